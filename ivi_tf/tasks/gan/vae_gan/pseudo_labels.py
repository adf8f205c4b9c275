"""Pseudo-labels for every parameter of a sample of the pictures, from their yes/no labels and fixed features."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.linalg import eigh

from ivi_tf.core import storage
from ivi_tf.core.config import Config
from ivi_tf.core.factors import Factor, join, split
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import label_table
from ivi_tf.models.gan import Model
from ivi_tf.networks.coordinates import counts, label_targets
from ivi_tf.tasks.gan import axes

MOST_PICTURES = 8000


def write(path: Path, dataset: Dataset, factors: Sequence[Factor], records: np.ndarray, config: Config) -> None:
    """Store each factor's coordinates after its labels, [pictures, views, coordinates], and its number of axes."""
    shuffled = np.random.default_rng([config.seed, 4]).permutation(records)
    records = shuffled[np.sort(np.unique(shuffled, return_index=True)[1])[:MOST_PICTURES]]
    arrays = {"records": records, "axes": np.zeros(len(factors), int)}
    if varied := [factor for factor in factors if factor.kind not in ("binary", "given")]:
        components = axes.describe_pictures(dataset, records, config.data.mirror)
        count, views, size = components.shape
        labels = {factor.name: label_table([factor], dataset)[records, 0] for factor in varied}
        found = {f.name: axes.find_axes(components, labels[f.name], f.size * (f.kind == "gaussian")) for f in varied}
        inputs = components.reshape(-1, size).astype(float)
        table = np.nan_to_num(label_table(factors, dataset)[records]).repeat(views, 0)
        known = np.column_stack([table, *(places.reshape(len(inputs), -1) for places in found.values() if places.size)])
        for factor in varied:
            own, yes = found[factor.name], labels[factor.name].repeat(views) > 0
            _, axis_count, strengths, styles = counts(factor, own.shape[2])
            strength = _strength(inputs, yes)[:, :strengths]
            rest = np.column_stack([strength, _styles(inputs, yes, np.column_stack([known, strength]), styles)])
            known = np.column_stack([known, rest * yes[:, None]])
            arrays[f"coordinates/{factor.name}"] = np.dstack([own, rest.reshape(count, views, -1)]).astype(np.float32)
            arrays["axes"][factors.index(factor)] = axis_count
        if config.start_from:
            _orient(arrays, factors, Model(config.start_from), dataset.images(records[:500]))
    storage.write_arrays(path, arrays)


def _orient(arrays: dict[str, np.ndarray], factors: Sequence[Factor], model: Model, pictures: np.ndarray) -> None:
    """Give each coordinate the sign that a model reads, so that its sliders keep their directions."""
    sizes = [counts(*each) for each in zip(model.factors, model.layout.axes, strict=True)]
    read = model.editor.encoder(model.editor.squares(pictures))[1].numpy()
    for factor, own, part in zip(model.factors, sizes, split(read, list(map(sum, sizes))), strict=True):
        found = arrays.get(f"coordinates/{factor.name}")
        if factor in factors and found is not None and found.shape[2] == sum(own[1:]):
            signs = np.where(np.sum(found[: len(part), 0] * part[:, 1:], 0) < 0, -1, 1)
            signs[own[1] : own[1] + own[2]] = 1  # A strength has a sign of its own.
            found *= signs


def _spread(values: np.ndarray, floor: float) -> np.ndarray:
    return values.T @ values / max(1, len(values)) + floor * np.eye(values.shape[1])


def _standardised(values: np.ndarray, yes: np.ndarray) -> np.ndarray:
    return ((values - values[yes].mean(0)) / (values[yes].std(0) + 1e-9)).clip(-4, 4) if yes.any() else 0 * values


def _strength(inputs: np.ndarray, yes: np.ndarray) -> np.ndarray:
    """[N, 1]: how far each picture lies on the label's side of a linear discriminant."""
    spread = _spread(inputs, axes.FLOOR * inputs.var(0).max() + 1e-12)
    return _standardised(inputs @ np.linalg.solve(spread, inputs.T @ (yes - yes.mean()))[:, None], yes)


def _styles(inputs: np.ndarray, yes: np.ndarray, known: np.ndarray, count: int) -> np.ndarray:
    """[N, count]: places along the directions in which the label's pictures spread most compared with the others,
    once all that is `known` of them is taken out."""
    design, left = np.column_stack([known, np.ones(len(known))]), inputs.copy()
    for kind in (yes, ~yes):
        left[kind] -= design[kind] @ np.linalg.lstsq(design[kind], inputs[kind], rcond=None)[0]
    floor = axes.FLOOR * inputs.var(0).max() + 1e-12
    directions = eigh(_spread(left[yes], floor), _spread(left[~yes], floor))[1][:, ::-1]
    return _standardised(left @ directions[:, np.arange(count) % directions.shape[1]], yes)


class RealCoordinates:
    """What `write` stored, for a data set of `count` pictures."""

    def __init__(self, path: Path, factors: Sequence[Factor], count: int) -> None:
        self.stored, self.factors = storage.read_arrays(path), factors
        self.rows = np.full(count, -1, np.int32)
        self.rows[self.stored["records"]] = np.arange(len(self.stored["records"]))
        self.axes = tuple(self.stored["axes"].tolist())
        self.size = sum(sum(counts(factor, own)) for factor, own in zip(factors, self.axes, strict=True))

    def of(self, records: np.ndarray, mirrored: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their coordinates [N, size], and 1 for each that is known."""
        rows, targets, weights = self.rows[records], [], []
        parts = split(labels, [factor.label_size for factor in self.factors])
        for factor, own, label in zip(self.factors, self.axes, parts, strict=True):
            targets.append(label_targets(factor, label))
            weights.append(np.ones(label.shape))
            if (stored := self.stored.get(f"coordinates/{factor.name}")) is not None:
                targets.append(stored[rows, mirrored.astype(int)])
                weights.append((rows >= 0)[:, None] * np.maximum(label, np.arange(stored.shape[2]) < own))
        return join(targets, len(rows)), join(weights, len(rows))
