"""Reading a data set's columns off pictures, in two unrelated ways that both learn from roughened real ones."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ivi_tf.apps.calibration.convolutional import fit_network
from ivi_tf.apps.calibration.roughening import roughen
from ivi_tf.core.parallel import batches
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.regression import features, fit_ridge

RESOLUTION = 32  # At most. A generator's flaws are mostly finer than this.
FEWEST_PICTURES, MOST_PICTURES = 50, 3000  # Real ones, for a column's reader.
RIDGE_PICTURES = 1200  # Of those. A ridge's cost grows as their square.
ROUGH_PICTURES = 6000  # For the network, which sees each real picture roughened in several ways.
BATCH = 100  # Pictures held at once.


def shrunk(images: np.ndarray, resolution: int) -> np.ndarray:
    """uint8 [N, H, W, C], averaged down by a whole factor."""
    step = images.shape[1] // resolution
    rows = images.reshape(len(images), resolution, step, -1, images.shape[3]).sum(2, dtype=np.float32)
    return np.rint(sum(rows[:, :, offset::step] for offset in range(step)) / step**2).astype(np.uint8)


def known_records(dataset: Dataset, column: str) -> np.ndarray:
    """A sample of the training pictures that have a value."""
    records = np.random.default_rng(0).permutation(dataset.training_indices)
    return records[np.isfinite(dataset.column(column)[records])][:MOST_PICTURES]


@dataclass(frozen=True)
class Reader:
    """Reads one column."""

    read: Callable[[np.ndarray], np.ndarray]  # What its design takes -> values [N].
    deviation: float  # Of the real values.
    seen: tuple[float, float]  # Their range, less the rarest, beyond which the reader is untested.
    correlation: float  # With the truth, on roughened real pictures that it did not learn from.
    error: float  # Mean absolute, on those.


def _reader(predict: Callable[[np.ndarray], np.ndarray], truth: np.ndarray, held_out: np.ndarray) -> Reader | None:
    """A regression shrinks its readings towards the mean. Left so, every value asked for would be overshot."""
    if len(truth) < 3 or not (np.ptp(truth) and np.ptp(held_out)):
        return None
    # It shrinks the extremes most, so they are kept out of the correction.
    first, low, high, last = np.percentile(truth, [0.5, 5, 95, 99.5])
    usual = (low <= truth) & (truth <= high)
    usual |= not np.ptp(truth[usual])
    slope, offset = np.polyfit(truth[usual], held_out[usual], 1)
    if slope <= 0:
        return None
    correlation, error = np.corrcoef(truth, held_out)[0, 1], np.abs((held_out - offset) / slope - truth).mean()
    return Reader(lambda inputs: (predict(inputs) - offset) / slope, truth.std(), (first, last), correlation, error)


def _output(predict: Callable[[np.ndarray], np.ndarray], place: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda inputs: predict(inputs)[:, place]


def ridge_readers(dataset: Dataset, columns: Sequence[str], resolution: int) -> dict[str, Reader]:
    """Ridge regressions on `features`, for the columns that have enough values to learn from."""
    readers, by_records = {}, defaultdict(list)
    for column in columns:
        if len(records := known_records(dataset, column)) >= FEWEST_PICTURES:
            by_records[tuple(records[:RIDGE_PICTURES])].append(column)
    for shared, names in by_records.items():
        records, rng = np.array(shared), np.random.default_rng(1)
        truths = np.column_stack([dataset.column(name)[records] for name in names]).astype(float)
        inputs = [features(roughen(dataset.images(part, resolution), rng)) for part in batches(records, BATCH)]
        ridge, held_out = fit_ridge(np.concatenate(inputs), truths)
        for place, name in enumerate(names):
            readers[name] = _reader(_output(ridge.predict, place), truths[:, place], held_out[:, place])
    return {name: reader for name in columns if (reader := readers.get(name))}


def network_readers(dataset: Dataset, columns: Sequence[str], resolution: int) -> dict[str, Reader]:
    """The outputs of one convolutional network, which takes the pictures themselves."""
    rng = np.random.default_rng(2)
    records = rng.permutation(np.unique(np.concatenate([known_records(dataset, name) for name in columns])))
    images = dataset.images(records, resolution)
    truths = np.column_stack([dataset.column(name)[records] for name in columns]).astype(float)

    def roughened(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        rows = np.resize(rows, max(count, len(rows)))
        return np.concatenate([roughen(images[part], rng) for part in batches(rows, BATCH)]), truths[rows]

    held_out, learnt = np.split(np.arange(len(records)), [len(records) // 6])
    pictures, targets = roughened(learnt, min(ROUGH_PICTURES, 10 * len(learnt)))
    predict = fit_network(pictures, (targets - np.nanmean(truths, 0)) / np.nanstd(truths, 0))
    pictures, targets = roughened(held_out, 2 * len(held_out))
    readings, readers = np.concatenate([predict(part) for part in batches(pictures, BATCH)]), {}
    for place, name in enumerate(columns):
        known = np.isfinite(targets[:, place])
        if reader := _reader(_output(predict, place), targets[known, place], readings[known, place].astype(float)):
            readers[name] = reader
    return readers


def read(readers: Mapping[str, Reader], inputs: np.ndarray) -> np.ndarray:
    """[N, readers]."""
    return np.column_stack([np.zeros((len(inputs), 0)), *(reader.read(inputs) for reader in readers.values())])
