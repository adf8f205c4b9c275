"""Asking a model for values, and reading its pictures with the second reader, which had no part in the fit."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import tensorflow as tf

from ivi_tf.apps.calibration.effects import Effects
from ivi_tf.apps.calibration.fit import LEAST_CORRELATION, narrowed, too_narrow, with_range
from ivi_tf.apps.calibration.readers import Reader
from ivi_tf.core.factors import Factor, find
from ivi_tf.evaluation.control import People
from ivi_tf.models.scales import Quantity, Scale

LEVELS, PEOPLE = 9, 32  # Values asked for along a range, and people at each.
FIRST_GROUP = 1000  # Of people. The fit saw only seeds far below theirs.
MOST_BIAS = 0.2, 0.5  # Standard deviations of the real values: with a perfect reader, and with any.
MOST_ERROR = 0.2  # Of the range. A slider that did nothing would reach 0.25.
MOST_OFFSET = 0.5  # Standard deviations, between the factor at zero and the real pictures without its label.


class Untrusted(Exception):
    """The message is the reason to refuse a quantity."""


def _errors(effects: Effects, scale: Scale, reader: Reader, place: int, asked: np.ndarray) -> np.ndarray:
    """Values [LEVELS, PEOPLE, K] -> how far one quantity reads from them, [LEVELS, PEOPLE]."""
    factor, errors = find(effects.model.factors, scale.factor), []
    for level, values in enumerate(asked):
        people = People(effects.model, PEOPLE, FIRST_GROUP + level)
        pictures = effects.pictures(people, factor, scale.parameters(tf.constant(values)).numpy())
        errors.append(reader.read(pictures) - values[:, place])
    return np.array(errors)


def _check_zero(effects: Effects, factor: Factor, column: str, reader: Reader, first_reading: float) -> None:
    """The one value that is known without a reader: a factor at zero stands for the pictures without its label."""
    labels, records = effects.label(factor), effects.dataset.training_indices
    if labels is None or not effects.sides(factor, column):
        return
    real = np.nanmean(effects.dataset.column(column)[records][labels[records] == 0])
    pictures = effects.pictures(People(effects.model, 2 * PEOPLE, FIRST_GROUP), factor, np.zeros(factor.size))
    found = max(reader.read(pictures).mean(), first_reading, key=lambda reading: abs(reading - real))
    if abs(found - real) > MOST_OFFSET * reader.deviation:
        raise Untrusted(
            f"the model is undertrained: with '{factor.name}' off its pictures read as {found:.3g}, "
            f"where the real ones average {real:.3g}"
        )


def _agreed(effects: Effects, scale: Scale, place: int, reader: Reader) -> Quantity:
    """The quantity, less the ends of its range at which the readers disagree."""
    quantity = scale.quantities[place]
    levels = np.linspace(quantity.low, quantity.high, LEVELS)
    asked = np.tile(np.array([each.neutral for each in scale.quantities], float), (LEVELS, PEOPLE, 1))
    asked[:, :, place] = levels[:, None]
    biases = np.abs(_errors(effects, scale, reader, place, asked).mean(1))
    tolerance = np.clip(1.5 * reader.error, *np.multiply(MOST_BIAS, reader.deviation))
    good = np.flatnonzero(biases <= tolerance)
    kept = slice(good[0], good[-1] + 1) if len(good) > 1 else slice(None)
    if biases[kept].max() > 1.5 * tolerance or len(good) < 2 or too_narrow(levels[kept][0], levels[kept][-1], reader):
        worst = biases.argmax()
        raise Untrusted(
            f"asked for {levels[worst]:.3g}, the pictures are {biases[worst]:.2g} off on average by a second reader, "
            "so the model may be undertrained"
        )
    return replace(with_range(quantity, *levels[kept][[0, -1]]), bias=float(f"{biases[kept].max():.2g}"))


def _with_error(effects: Effects, scale: Scale, place: int, reader: Reader) -> Quantity:
    """Over its whole range. For every second person, the factor's other quantities are drawn over theirs too."""
    quantity = scale.quantities[place]
    low, high, neutral = np.array([(each.low, each.high, each.neutral) for each in scale.quantities]).T
    asked = np.random.default_rng(place).uniform(low, high, (LEVELS // 2, PEOPLE, len(low)))
    asked[:, ::2] = np.where(np.arange(len(low)) == place, asked[:, ::2], neutral)
    error = np.abs(_errors(effects, scale, reader, place, asked)).mean()
    if error > MOST_ERROR * (quantity.high - quantity.low):
        raise Untrusted(
            f"a picture is typically off by {error:.2g}, too much for a range of {quantity.low:g} to {quantity.high:g}"
        )
    return replace(quantity, error=float(f"{error:.2g}"))


def check_scale(
    effects: Effects, scale: Scale, zeros: Mapping[str, float], readers: Mapping[str, Reader]
) -> tuple[Scale | None, dict[str, str]]:
    """The scale with its errors, less what cannot be trusted, and the reason for each column that it lost.

    `zeros`: for the column of each of its quantities, the first reader's value with the factor at zero.
    """
    factor, refused, kept = find(effects.model.factors, scale.factor), {}, {}
    for place, column in enumerate(zeros):
        try:
            if column not in readers or readers[column].correlation < LEAST_CORRELATION:
                raise Untrusted("it cannot be checked, since a second reader does not learn it from the real pictures")
            _check_zero(effects, factor, column, readers[column], zeros[column])
            kept[column] = _agreed(effects, scale, place, readers[column])
        except Untrusted as reason:
            refused[column] = str(reason)
    if not kept:
        return None, refused
    scale, passed = narrowed(scale, list(kept.values())), []
    for place, column in enumerate(kept):
        try:
            passed.append(_with_error(effects, scale, place, readers[column]))
        except Untrusted as reason:
            refused[column] = str(reason)
    return narrowed(scale, passed) if passed else None, refused
