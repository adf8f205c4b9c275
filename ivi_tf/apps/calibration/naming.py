"""Naming a model's sliders after what they do, with the same direction whichever way training happened to turn out."""

from dataclasses import replace

import numpy as np
from scipy.linalg import null_space

from ivi_tf.apps.calibration import words
from ivi_tf.apps.calibration.effects import LEAST_EFFECT, Axis, Effects, separable
from ivi_tf.core.factors import Factor, factor_name
from ivi_tf.models.sliders import REACH, Slider, plain_sliders


def _slider(name: str, factor: Factor, axis: Axis, ends: tuple[str, str]) -> Slider:
    direction = tuple((axis.direction.round(6) + 0.0).tolist())
    return Slider(factor_name(name), factor.name, direction, 0.0 if axis.one_sided else -REACH, REACH, ends)


def _for_column(effects: Effects, factor: Factor, column: str, axis: Axis) -> Slider:
    found = words.for_column(column, factor, effects.dataset)
    ends, falling = found.ends or (f"low {column}", f"high {column}"), found.falling
    if found.brightness is not None:
        rise = axis.direction @ effects.slopes[factor].brightness[:, found.brightness]
        falling = bool(rise < 0) != axis.falling
    if falling != axis.falling:  # The direction leads towards the first end.
        if axis.one_sided:
            ends, falling = (ends[1], ends[0]), axis.falling
        else:
            axis = replace(axis, direction=-axis.direction)
    quantity = words.quantity_name(effects.model, column)
    return replace(_slider(found.name, factor, axis, ends), quantity=quantity, falling=falling)


def _for_light(effects: Effects, factor: Factor, earlier: list[Slider]) -> list[Slider]:
    """Where no column says which way the light comes from, the pictures' shading does."""
    free = _free(factor, earlier)
    wanted = {each.name: each for each in words.LIGHT if each.name not in [slider.name for slider in earlier]}
    found = separable({name: free.T @ effects.slopes[factor].brightness[:, w.brightness] for name, w in wanted.items()})
    return [
        _slider(name, factor, Axis(free @ each, False), wanted[name].ends or ("", "")) for name, each in found.items()
    ]


def _free(factor: Factor, earlier: list[Slider]) -> np.ndarray:
    """[size, rest]: an orthonormal basis of the directions that the sliders leave."""
    return null_space(np.array([np.zeros(factor.size), *(slider.direction for slider in earlier)]))


def _for_the_rest(effects: Effects, factor: Factor, earlier: list[Slider]) -> list[Slider]:
    """Numbered, by how much they change the picture. Each rises with the measure of brightness that it moves most."""
    free, slopes, sliders = _free(factor, earlier), effects.slopes[factor], []
    for number, each in enumerate(np.linalg.svd(free.T @ slopes.features, full_matrices=False)[0].T, len(earlier) + 1):
        direction = free @ each
        direction *= np.sign(max(direction @ slopes.brightness, key=abs)) or 1
        slider = _slider(f"{factor.name}_{number}", factor, Axis(direction, False), ("one way", "the other"))
        sliders.append(replace(slider, minor=bool(earlier) or not effects.goes_both_ways(factor, direction)))
    return sliders


def _for_gaussian(effects: Effects, factor: Factor) -> list[Slider]:
    named = [_for_column(effects, factor, column, axis) for column, axis in effects.axes.get(factor, {}).items()]
    if words.is_light(factor):
        named += _for_light(effects, factor, named)
    rest = _for_the_rest(effects, factor, named)
    found, axes = words.for_label(factor), dict(zip(effects.model.factors, effects.model.layout.axes, strict=False))
    # The VAE-GAN recipe gives a factor without axes the same strength in every direction.
    is_radial = axes.get(factor) == 0
    if named or not (all(slider.minor for slider in rest) or (is_radial and found.ends)):
        return named + rest
    axis = None
    if is_radial:  # The direction whose style changes the least else.
        axis = Axis(np.linalg.svd(effects.slopes[factor].features, full_matrices=False)[0][:, -1], True)
    elif factor.columns and factor.columns[0] in effects.readers:
        strongest, rise = effects.strongest(factor, factor.columns[0])
        axis = strongest if rise >= 2 * LEAST_EFFECT else None
    if not axis:
        return [replace(slider, minor=False) for slider in rest]
    named = [_slider(found.name, factor, axis, found.ends or ("off", "strong"))]
    return named + _for_the_rest(effects, factor, named)


def _for_fixed(effects: Effects, factor: Factor) -> list[Slider]:
    """The other kinds' parameters have their directions from the labels, so they need only words."""
    sliders = plain_sliders(factor)
    if len(sliders) == 1 and factor.kind != "given":
        sliders = [replace(sliders[0], ends=words.for_label(factor).ends or sliders[0].ends)]
    for column, axis in effects.axes.get(factor, {}).items():
        place = int(np.abs(axis.direction).argmax())
        falling = axis.falling or bool(axis.direction[place] < 0)
        sliders[place] = replace(sliders[place], quantity=words.quantity_name(effects.model, column), falling=falling)
    return sliders


def find_sliders(effects: Effects, factor: Factor) -> list[Slider]:
    return (_for_gaussian if factor.kind == "gaussian" else _for_fixed)(effects, factor)
