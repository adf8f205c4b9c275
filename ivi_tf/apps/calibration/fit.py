"""Fitting one factor's scale to what its parameters do to the first reader's readings."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf
from scipy.spatial import KDTree

from ivi_tf.apps.calibration.effects import Axis, Effects, standard
from ivi_tf.apps.calibration.readers import BATCH, Reader, read
from ivi_tf.apps.calibration.words import for_column, quantity_name
from ivi_tf.core.factors import Factor
from ivi_tf.data.regression import features
from ivi_tf.evaluation.control import People
from ivi_tf.models.scales import Quantity, Scale, monomials

REACH = 2.5  # Standard deviations of the parameters. Training seldom draws them further out.
ROUNDS = 4  # Batches of generated people, for each column.
LEAST_CORRELATION = 0.7  # Of a reader with the truth. Below it, undoing its shrinkage magnifies every other fault.
LEAST_RANGE = 1.0  # Standard deviations of the real values.
_DEGREES = (5, 3, 1)


@dataclass(frozen=True)
class _Polynomial:
    powers: list[list[int]]
    coefficients: np.ndarray

    @classmethod
    def fit(cls, inputs: np.ndarray, outputs: np.ndarray, degree: int) -> _Polynomial:
        size = inputs.shape[1]
        terms = itertools.combinations_with_replacement(range(size + 1), degree)
        powers = [[term.count(axis) for axis in range(size)] for term in terms]
        return cls(powers, np.linalg.lstsq(monomials(inputs, powers).numpy(), outputs, rcond=None)[0])

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return monomials(inputs, self.powers).numpy() @ self.coefficients

    def is_rising(self, points: np.ndarray) -> bool:
        """Whether the Jacobian is positive definite there. Where that holds all over a box, the map is one to one."""
        jacobian = np.stack([self(points + 1e-4 * axis) - self(points) for axis in np.eye(points.shape[1])], 1)
        return bool((np.linalg.eigvalsh(jacobian + jacobian.swapaxes(1, 2)) > 0).all())


def _responsive(values: np.ndarray) -> slice:
    """The stretch of a curve, around its steepest point, over which it keeps rising at a useful rate."""
    rises = np.diff(values)
    steepest, flat = rises.argmax(), np.flatnonzero(rises < 0.25 * np.ptp(values) / len(rises))
    return slice(max(flat[flat < steepest], default=-1) + 1, min(flat[flat > steepest], default=len(rises)) + 1)


def too_narrow(low: float, high: float, reader: Reader) -> bool:
    return high - low < LEAST_RANGE * reader.deviation


def with_range(quantity: Quantity, low: float, high: float) -> Quantity:
    """The range is rounded inwards to about two digits."""
    digits = 1 - math.floor(math.log10(high - low))
    step = 10.0**-digits
    low, high = (round(end * step, digits) for end in (math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6)))
    return replace(quantity, low=low, high=high, neutral=round(float(np.clip(quantity.neutral, low, high)), digits + 1))


def narrowed(scale: Scale, quantities: Sequence[Quantity]) -> Scale:
    """The same map for some of its quantities, over parts of their ranges. The others stay neutral."""
    points = np.random.default_rng(0).uniform(-1, 1, (1000, len(quantities)))
    values = {q.name: np.interp(each, (-1, 1), (q.low, q.high)) for q, each in zip(quantities, points.T, strict=True)}
    asked = np.column_stack([values.get(each.name, np.full(len(points), each.neutral)) for each in scale.quantities])
    fit = _Polynomial.fit(points, scale.parameters(tf.constant(asked)).numpy(), max(map(sum, scale.powers)))
    return Scale(scale.factor, tuple(quantities), fit.powers, fit.coefficients.tolist())


def fit_scale(
    effects: Effects, factor: Factor, axes: Mapping[str, Axis]
) -> tuple[Scale | None, dict[str, float], dict[str, str]]:
    """The scale, unchecked; its columns' readings with the factor at zero; and the reason for each column left out."""
    readers, model, rng = {name: effects.readers[name] for name in axes}, effects.model, np.random.default_rng(0)
    if not (size := len(axes)):
        return None, {}, {}
    # A position is a distance along each direction, signed so that the column rises with it.
    signs, (origin, unit) = np.array([-1 if axis.falling else 1 for axis in axes.values()]), standard(model, factor)
    directions = np.array([axis.direction for axis in axes.values()]) * signs[:, None] * unit
    first, last = np.sort(np.array([(0 if axis.one_sided else -REACH, REACH) for axis in axes.values()]).T * signs, 0)
    positions, readings = rng.uniform(first, last, (ROUNDS * size, BATCH, size)), []
    for turn, each in enumerate(positions):
        pictures = effects.pictures(People(model, BATCH, turn + 1), factor, origin + each @ directions)
        readings.append(read(readers, features(pictures)))
    # The noise is in the readings, so they are fitted to the positions first, and that smooth fit is then inverted.
    response = _Polynomial.fit(np.concatenate(positions), np.concatenate(readings), _DEGREES[size > 2])

    quantities, zeros = [], dict(zip(axes, response(np.zeros((1, size)))[0].tolist(), strict=True))
    for axis, (column, reader) in enumerate(readers.items()):
        line = np.linspace(first[axis], last[axis], 101)
        values = response(line[:, None] * np.eye(size)[axis])[:, axis]
        usable = _responsive(values)
        first[axis], last[axis] = line[usable][[0, -1]]
        low, high = np.clip(values[usable][[0, -1]], *reader.seen).tolist()
        if too_narrow(low, high, reader):
            scale, zeros, refused = fit_scale(effects, factor, {name: axes[name] for name in axes if name != column})
            refused[column] = (
                f"it runs only from {low:.3g} to {high:.3g}, where the real values run from {reader.seen[0]:.3g} to "
                f"{reader.seen[1]:.3g}, so the model may be undertrained"
            )
            return scale, zeros, refused
        quantity = Quantity(
            quantity_name(model, column),
            low,
            high,
            zeros[column],
            unit=for_column(column, factor, effects.dataset).unit,
            model_labelled=column in effects.dataset.model_labelled,
        )
        quantities.append(with_range(quantity, low, high))

    bottom, top = np.array([(quantity.low, quantity.high) for quantity in quantities]).T
    candidates, wanted = rng.uniform(first, last, (20_000, size)), rng.uniform(-1, 1, (4000, size))
    nearest = candidates[KDTree((2 * response(candidates) - bottom - top) / (top - bottom)).query(wanted)[1]]
    fits = [_Polynomial.fit(wanted, nearest, degree) for degree in _DEGREES]
    inverse = next((fit for fit in fits if fit.is_rising(wanted)), fits[-1])
    final = _Polynomial.fit(wanted, origin + inverse(wanted) @ directions, max(map(sum, inverse.powers)))
    return Scale(factor.name, tuple(quantities), final.powers, final.coefficients.tolist()), zeros, {}
