"""Finding which factor moves each measured column, and storing its scale with the model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ivi_tf.apps.calibration.fit import fit_scale, standard
from ivi_tf.apps.calibration.readers import BATCH, Reader, fit_readers, read
from ivi_tf.core import storage
from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import Factor
from ivi_tf.data.dataset import Dataset
from ivi_tf.evaluation.control import People
from ivi_tf.models.gan import Model
from ivi_tf.models.scales import Scale, write_scales

LEAST_EFFECT = 0.25  # Standard deviations of a column, for one of the parameters.
LEAST_APART = 0.75  # Of a column's effect, across earlier columns'. Holding it still narrows their range as much.
LEAST_WIDENING = 2.5  # Of a column's mean square in the real pictures, from a label's no to its yes.
ROUNDS = 2  # Batches of generated people, for each factor.


def _effects(model: Model, factor: Factor, readers: Mapping[str, Reader]) -> dict[str, np.ndarray]:
    """For each column, its slope along each of the factor's parameters, both in standard deviations."""
    unit, settings, changes = standard(model, factor)[1], [], []
    for turn in range(ROUNDS):
        people = People(model, BATCH, turn + 1)
        # Two settings for each person, so that what people differ in cancels.
        first, second = people.switched_on(factor.name), people.switched_on(factor.name)
        settings.append((first - second) / unit)
        changes.append(np.subtract(*(read(readers, people.images(factor.name, each)) for each in (first, second))))
    slopes = np.linalg.lstsq(np.concatenate(settings), np.concatenate(changes), rcond=None)[0]
    return {name: slope / reader.deviation for (name, reader), slope in zip(readers.items(), slopes.T, strict=True)}


def _bears_on(factor: Factor, column: str, dataset: Dataset) -> bool:
    """Whether real pictures with the factor's label stray further in the column than those without. If they do not,
    the factor moves it only as a side effect. Data without that label cannot rule a factor out."""
    if factor.kind == "given" or factor.columns[0] not in dataset.columns:
        return True
    values, labels = dataset.column(column), dataset.column(factor.columns[0])
    off, on = (values[np.isfinite(values) & (labels == (label != factor.negated))] for label in (False, True))
    return min(len(off), len(on)) < 10 or np.mean((on - off.mean()) ** 2) >= LEAST_WIDENING * off.var()


def _separable(factor: Factor, effects: Mapping[str, np.ndarray]) -> list[str]:
    """The columns that the factor can move each on its own. Earlier ones go first."""
    left, chosen = dict(effects), []
    for name in effects:
        slope = left.pop(name)
        if np.linalg.norm(slope) >= max(LEAST_EFFECT, LEAST_APART * np.linalg.norm(effects[name])):
            chosen.append(name)
            left = {each: other - slope * (other @ slope) / (slope @ slope) for each, other in left.items()}
    # A positive factor has no second direction: holding one column still would take negative parameters.
    return chosen[:1] if factor.kind == "positive" else chosen


def fit_scales(model: Model, dataset: Dataset, columns: Sequence[str]) -> tuple[list[Scale], dict[str, str]]:
    """The scales that give the columns, and the reason for each column that none does."""
    readers, refused = fit_readers(dataset, columns, min(model.resolution, dataset.resolution))
    # The other kinds were trained only at separate points, or on a sphere.
    factors = [factor for factor in model.factors if factor.kind in ("gaussian", "positive", "given")]
    effects = {factor: _effects(model, factor, readers) for factor in factors if readers}
    moved: dict[Factor, dict[str, np.ndarray]] = defaultdict(dict)
    for name in readers:
        strengths = {f: float(np.linalg.norm(effects[f][name])) for f in factors if _bears_on(f, name, dataset)}
        if max(strengths.values(), default=0) < LEAST_EFFECT:
            refused[name] = "no factor that bears on it moves it steadily one way"
        else:
            factor = max(strengths, key=strengths.__getitem__)
            moved[factor][name] = effects[factor][name]
    scales = []
    for factor, slopes in moved.items():
        names = _separable(factor, slopes)
        reason = f"'{factor.name}' moves it, but not apart from {' and '.join(names)}"
        refused |= {name: reason for name in slopes if name not in names}
        chosen = {name: readers[name] for name in names}
        if scale := fit_scale(model, factor, chosen, np.column_stack([slopes[name] for name in names])):
            scales.append(scale)
        else:
            refused |= dict.fromkeys(names, "the model's pictures read as unlike any of the real ones")
    return scales, refused


def calibrate(model: Model, dataset: Dataset, columns: Sequence[str] = ()) -> dict[str, str]:
    """Fit scales and store them with the model, beside those it has for other factors.

    Columns that are named must all succeed. With none, every measured column is tried, and the reason is returned for
    each one that failed.
    """
    storage.check_writable(model.folder)
    if dataset.channels != model.channels:
        raise UserError(
            f"{dataset.path} has {dataset.channels} channel(s) and the model {model.channels}. "
            "Calibrate on pictures like those that it was trained on."
        )
    if not columns and not dataset.measurements:
        raise UserError(f"{dataset.path} has no measured columns. Make it with a --labels table that has some.")
    scales, refused = fit_scales(model, dataset, list(dict.fromkeys(columns or dataset.measurements)))
    if not scales or (columns and refused):
        reasons = "".join(f"\n  {name}: {reason}." for name, reason in refused.items())
        raise UserError(f"{model.folder} is unchanged. Try other --columns, or a model trained for longer.{reasons}")
    taken = {name for scale in scales for name in _names(scale)}
    model.scales = [*(scale for scale in model.scales if taken.isdisjoint(_names(scale))), *scales]
    write_scales(model.folder, model.scales)
    return refused


def _names(scale: Scale) -> list[str]:
    return [scale.factor, *(quantity.name for quantity in scale.quantities)]
