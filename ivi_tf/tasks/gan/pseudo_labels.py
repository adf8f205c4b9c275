"""Targets for the auxiliary head of the discriminator, which learns from the reals to predict each factor.

The generator must then make pictures for which the head predicts what was asked. The head never learns from fakes, so
the two cannot agree on a hidden code. A gaussian factor's targets are pseudo-labels: each picture's coordinates along
the axes that `axes.py` finds. Any other factor's are its labels.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ivi_tf.core import storage
from ivi_tf.core.factors import Factor, join, split
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import label_table
from ivi_tf.tasks.gan import axes


def write(
    path: Path, dataset: Dataset, factors: Sequence[Factor], records: np.ndarray, seed: int, mirror: bool
) -> None:
    """Find the pseudo-labels of a sample of these records, and store them for the rest of the run."""
    records = np.random.default_rng([seed, 4]).permutation(np.unique(records))[: axes.MOST_PICTURES]
    coordinates = {"records": records}
    if gaussian := [factor for factor in factors if factor.kind == "gaussian"]:
        components = axes.describe_pictures(dataset, records, mirror)
        for factor in gaussian:
            labels = label_table([factor], dataset)[records, 0]
            coordinates[f"axes/{factor.name}"] = axes.find_axes(components, labels, factor.size)
    storage.write_arrays(path, coordinates)


class PseudoLabels:
    """What `write` stored, for a data set of `count` pictures."""

    def __init__(self, path: Path, factors: Sequence[Factor], count: int) -> None:
        stored, self.factors = storage.read_arrays(path), factors
        self.rows = np.full(count, -1, np.int32)
        self.rows[stored["records"]] = np.arange(len(stored["records"]))
        self.coordinates = {
            name.removeprefix("axes/"): found for name, found in stored.items() if found.ndim == 3 and found.size
        }
        self.size = sum(
            self.coordinates[f.name].shape[2] if f.name in self.coordinates else f.label_size for f in factors
        )

    def of_reals(self, records: np.ndarray, mirrored: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
        """Targets [N, size], and their weights: zero for a picture that has no pseudo-label."""
        rows, targets, weights = self.rows[records], [], []
        for factor, label in zip(self.factors, self._by_factor(labels), strict=True):
            has_axes = factor.name in self.coordinates
            targets.append(self.coordinates[factor.name][rows, mirrored.astype(int)] if has_axes else label)
            known = (rows >= 0) / max(np.mean(rows >= 0), 1e-9) if has_axes else np.ones(len(rows))
            weights.append(np.broadcast_to(known[:, None], targets[-1].shape))
        return {"real_targets": join(targets, len(rows)), "real_target_weights": join(weights, len(rows))}

    def of_fakes(self, rho: np.ndarray, labels: np.ndarray) -> np.ndarray:
        parts = zip(self.factors, split(rho, [f.size for f in self.factors]), self._by_factor(labels), strict=True)
        targets = [
            p[:, : self.coordinates[f.name].shape[2]] if f.name in self.coordinates else label for f, p, label in parts
        ]
        return join(targets, len(rho))

    def _by_factor(self, labels: np.ndarray) -> list[np.ndarray]:
        """Measured columns at about unit size, and yes/no labels as +1 and -1."""
        parts = zip(self.factors, split(labels, [factor.label_size for factor in self.factors]), strict=True)
        return [part / factor.unit if factor.kind == "given" else 2 * part - 1 for factor, part in parts]
