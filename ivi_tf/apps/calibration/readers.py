"""Reading a measured column off pictures, with a regression fitted on the real ones."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ivi_tf.core.parallel import batches
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.regression import Ridge, features, fit_ridge

FEWEST_PICTURES, MOST_PICTURES = 50, 3000  # Real ones, for a column's reader.
LEAST_CORRELATION = 0.5  # Of a reader with the truth, on pictures that it was not fitted on.
BATCH = 100  # Pictures held at once.


@dataclass(frozen=True)
class Reader:
    """Reads one column off pictures."""

    ridge: Ridge
    deviation: float  # Of the real values.
    seen: tuple[float, float]  # Their range, less the rarest, beyond which the reader is untested.


def fit_readers(dataset: Dataset, columns: Sequence[str], side: int) -> tuple[dict[str, Reader], dict[str, str]]:
    """A reader for each column that can be read, and the reason for each of the others."""
    readers, refused, by_known = {}, dict[str, str](), defaultdict(list)
    for column in columns:
        by_known[np.isfinite(dataset.column(column)).tobytes()].append(column)
    for known, names in by_known.items():
        records = np.random.default_rng(0).permutation(np.flatnonzero(np.frombuffer(known, bool)))[:MOST_PICTURES]
        if len(records) < FEWEST_PICTURES:
            refused |= dict.fromkeys(names, f"{len(records)} pictures have a value, and it takes {FEWEST_PICTURES}")
            continue
        truths = np.column_stack([dataset.column(name)[records] for name in names])
        inputs = np.concatenate([features(dataset.images(part, side)) for part in batches(records, BATCH)])
        ridge, held_out = fit_ridge(inputs, truths)
        for place, name in enumerate(names):
            truth, read = truths[:, place], held_out[:, place]
            if not np.ptp(truth) or not np.corrcoef(truth, read)[0, 1] >= LEAST_CORRELATION:
                refused[name] = f"it cannot be read off the real pictures at {side} px"
                continue
            # A regression shrinks its readings towards the mean. Left so, every value asked for would be overshot.
            # It shrinks the extremes most, so they are kept out of the correction.
            first, low, high, last = np.percentile(truth, [0.5, 5, 95, 99.5])
            usual = (low <= truth) & (truth <= high) if low < high else np.ones(len(truth), bool)
            slope, offset = np.polyfit(truth[usual], read[usual], 1)
            unshrunk = Ridge(ridge.weights[:, [place]] / slope, (ridge.bias[[place]] - offset) / slope)
            readers[name] = Reader(unshrunk, float(truth.std()), (first, last))
    return readers, refused


def read(readers: Mapping[str, Reader], images: np.ndarray) -> np.ndarray:
    inputs = features(images)
    return np.column_stack([reader.ridge.predict(inputs) for reader in readers.values()])
