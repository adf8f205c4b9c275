"""Giving a model named sliders and checked units, and storing them with it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ivi_tf.apps.calibration.checking import check_scale
from ivi_tf.apps.calibration.effects import Effects
from ivi_tf.apps.calibration.fit import LEAST_CORRELATION, fit_scale
from ivi_tf.apps.calibration.naming import find_sliders
from ivi_tf.apps.calibration.readers import network_readers
from ivi_tf.apps.calibration.words import quantity_name
from ivi_tf.core import limits, storage
from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import find
from ivi_tf.data.dataset import Dataset
from ivi_tf.models import sliders
from ivi_tf.models.gan import Model
from ivi_tf.models.scales import Scale, write_scales
from ivi_tf.models.sliders import Slider

MOST_COLUMNS = 32  # In one call.
SAME_DIRECTION = 0.8  # The cosine between two sliders.


def look(model: Model, dataset: Dataset, columns: Sequence[str] = ()) -> Effects:
    """The first step of both naming and calibrating. `columns` go before the data set's other measured ones."""
    storage.check_writable(model.folder)
    if dataset.channels != model.channels:
        raise UserError(
            f"{dataset.path} has {dataset.channels} channel(s) and the model {model.channels}. "
            "Use pictures like those that it was trained on."
        )
    limits.check("The number of columns", len(set(columns)), MOST_COLUMNS, "Name fewer at a time.", least=0)
    names = list(dict.fromkeys([*columns, *dataset.measurements]))
    effects = Effects(model, dataset, names[:MOST_COLUMNS])
    effects.refused |= dict.fromkeys(names[MOST_COLUMNS:], f"only {MOST_COLUMNS} columns are tried, unless it is named")
    return effects


def _linked(slider: Slider, found: Sequence[Slider]) -> Slider:
    """A slider that is kept stands for the quantity of the newly found one that it runs along."""
    for other in found:
        if other.quantity and abs(cosine := np.dot(slider.direction, other.direction)) > SAME_DIRECTION:
            return replace(slider, quantity=other.quantity, falling=other.falling != bool(cosine < 0))
    return replace(slider, quantity="", falling=False)


def store_sliders(effects: Effects) -> None:
    """A factor keeps its sliders if a user renamed one, or if they were found with a label that this data lacks."""
    model, found = effects.model, []
    stored, were_found = sliders.read_sliders(model.folder, model.factors), (model.folder / sliders.FILE).exists()
    for factor in model.factors:
        before = [slider for slider in stored.values() if slider.factor == factor.name]
        knows_less = were_found and effects.label(factor) is None and factor not in effects.axes
        if not knows_less:
            new = find_sliders(effects, factor)
            before = [_linked(each, new) for each in before] if any(each.renamed for each in before) else new
        found += before
    chosen = [slider.name for slider in found if slider.renamed]
    found = [each if each.renamed else replace(each, name=sliders.free_name(each.name, chosen)) for each in found]
    model.sliders = sliders.by_name(found, model.factors)
    sliders.write_sliders(model.folder, model.sliders.values())


def _with_ends(effects: Effects, scale: Scale) -> Scale:
    """Each quantity takes the words for its ends from its slider."""
    found = find_sliders(effects, find(effects.model.factors, scale.factor))
    ends = {each.quantity: (each.ends[1], each.ends[0]) if each.falling else each.ends for each in found}
    return replace(scale, quantities=tuple(replace(q, ends=ends.get(q.name, q.ends)) for q in scale.quantities))


def fit_scales(effects: Effects, columns: Sequence[str]) -> tuple[list[Scale], dict[str, str]]:
    """The checked scales that give the columns, and the reason for each column that none does."""
    refused, fitted = {name: reason for name, reason in effects.refused.items() if name in columns}, []
    for name in columns:
        if name not in refused and effects.readers[name].correlation < LEAST_CORRELATION:
            refused[name] = f"it can be read off the real pictures only roughly at {effects.resolution} px"
    for factor, axes in effects.axes.items():
        scale, zeros, left_out = fit_scale(
            effects, factor, {n: a for n, a in axes.items() if n in columns and n not in refused}
        )
        refused |= left_out
        fitted += [(scale, zeros)] if scale else []
    if not fitted:
        return [], refused
    second = network_readers(effects.dataset, [name for _, zeros in fitted for name in zeros], effects.resolution)
    scales = []
    for unchecked, zeros in fitted:
        scale, left_out = check_scale(effects, unchecked, zeros, second)
        refused |= left_out
        scales += [_with_ends(effects, scale)] if scale else []
    return scales, refused


def store_scales(effects: Effects, scales: Sequence[Scale], refused: dict[str, str]) -> None:
    """Beside the model's scales for other factors, unless this data showed one of their quantities to be wrong."""
    model = effects.model
    tested = {quantity_name(model, column) for axes in effects.axes.values() for column in axes if column in refused}
    replaced = tested | {name for scale in scales for name in _names(scale)}
    model.scales = [*(scale for scale in model.scales if replaced.isdisjoint(_names(scale))), *scales]
    reasons = model.refused | {quantity_name(model, column): reason for column, reason in refused.items()}
    model.refused = {name: reason for name, reason in reasons.items() if name not in model.quantities}
    write_scales(model.folder, model.scales, model.refused)


def calibrate(model: Model, dataset: Dataset, columns: Sequence[str] = ()) -> dict[str, str]:
    """Fit, check and store scales, and name the sliders. Returns the reason for each column that was left out.

    Columns that are named must all succeed. With none, every measured column is tried.
    """
    if not columns and not dataset.measurements:
        raise UserError(f"{dataset.path} has no measured columns. Make it with a --labels table that has some.")
    effects = look(model, dataset, columns)
    wanted = list(dict.fromkeys(columns or dataset.measurements))
    for axes in effects.axes.values():  # A factor has one scale, so the quantities that it has are fitted again too.
        if not axes.keys().isdisjoint(wanted):
            wanted += [name for name in axes if name not in wanted and quantity_name(model, name) in model.quantities]
    scales, refused = fit_scales(effects, wanted)
    if not scales or not refused.keys().isdisjoint(columns):
        reasons = "".join(f"\n  {name}: {reason}." for name, reason in refused.items())
        raise UserError(f"{model.folder} is unchanged. Try other --columns, or a model trained for longer.{reasons}")
    store_scales(effects, scales, refused)
    store_sliders(effects)
    return refused


def _names(scale: Scale) -> list[str]:
    return [scale.factor, *(quantity.name for quantity in scale.quantities)]
