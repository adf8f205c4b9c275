"""The readout: a head of the discriminator that learns from the reals to read each factor off a picture. The generator
must then make pictures that read as it was asked. It never learns from fakes, so the two cannot agree on a code."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ivi_tf.core import storage
from ivi_tf.core.config import Config
from ivi_tf.core.factors import Factor, join, split
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import choose_factors, choose_records, label_table
from ivi_tf.tasks.gan import axes


def survey(config: Config, dataset: Dataset, path: Path) -> None:
    """Place the training pictures along the axes of each gaussian factor, and store that for the rest of the run."""
    factors = choose_factors(config.data.factors, dataset)
    records = np.unique(choose_records(config, dataset, factors))
    records = np.random.default_rng([config.seed, 4]).permutation(records)[: axes.MOST_PICTURES]
    places = {"records": records}
    if gaussian := [factor for factor in factors if factor.kind == "gaussian"]:
        components = axes.describe_pictures(dataset, records, config.data.mirror)
        for factor in gaussian:
            labels = label_table([factor], dataset)[records, 0]
            places[f"axes/{factor.name}"] = axes.find_axes(components, labels, factor.size)
    storage.write_arrays(path, places)


class Readout:
    """What the head should read: a factor's place along its axes if it has any, and otherwise its labels."""

    def __init__(self, path: Path, factors: Sequence[Factor], dataset: Dataset) -> None:
        stored, self.factors = storage.read_arrays(path), factors
        self.rows = np.full(len(dataset), -1, np.int32)
        self.rows[stored["records"]] = np.arange(len(stored["records"]))
        self.places = {
            name.removeprefix("axes/"): found for name, found in stored.items() if found.ndim == 3 and found.size
        }
        self.size = sum(self.places[f.name].shape[2] if f.name in self.places else f.label_size for f in factors)

    def of_reals(self, records: np.ndarray, mirrored: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
        """Targets [N, size], and their weights: zero for a picture that was not surveyed."""
        rows, targets, weights = self.rows[records], [], []
        for factor, label in zip(self.factors, self._by_factor(labels), strict=True):
            placed = factor.name in self.places
            targets.append(self.places[factor.name][rows, mirrored.astype(int)] if placed else label)
            known = (rows >= 0) / max(np.mean(rows >= 0), 1e-9) if placed else np.ones(len(rows))
            weights.append(np.broadcast_to(known[:, None], targets[-1].shape))
        return {"real_readout": join(targets, len(rows)), "real_readout_weights": join(weights, len(rows))}

    def of_fakes(self, rho: np.ndarray, labels: np.ndarray) -> np.ndarray:
        parts = zip(self.factors, split(rho, [f.size for f in self.factors]), self._by_factor(labels), strict=True)
        targets = [p[:, : self.places[f.name].shape[2]] if f.name in self.places else label for f, p, label in parts]
        return join(targets, len(rho))

    def _by_factor(self, labels: np.ndarray) -> list[np.ndarray]:
        """Measured columns at about unit size, and yes/no labels as +1 and -1."""
        parts = zip(self.factors, split(labels, [factor.label_size for factor in self.factors]), strict=True)
        return [part / factor.unit if factor.kind == "given" else 2 * part - 1 for factor, part in parts]
