"""Fitting one factor's scale to what its parameters do to the readings."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ivi_tf.apps.calibration.readers import BATCH, Reader, read
from ivi_tf.core.factors import Factor, mask
from ivi_tf.evaluation.control import People
from ivi_tf.models.gan import Model
from ivi_tf.models.scales import Quantity, Scale, monomials

REACH = 2.5  # Standard deviations of the parameters. Training seldom draws them further out.
ROUNDS = 16  # Batches of generated people.
_DEGREES = (5, 3, 1)


def standard(model: Model, factor: Factor) -> tuple[np.ndarray, np.ndarray]:
    """The origin and the unit of a factor's parameters. Those of a "given" one are the data's own."""
    if factor.kind != "given":
        return np.zeros(factor.size), np.ones(factor.size)
    drawn = model.draw_rho(1000, np.random.default_rng(0))[:, mask(model.factors, [factor.name]) > 0]
    return drawn.mean(0), drawn.std(0) + 1e-9


def _directions(factor: Factor, slopes: np.ndarray) -> np.ndarray:
    """From slopes [size, K], a unit vector [K, size] for each column that moves it and leaves the others."""
    directions = np.linalg.pinv(slopes)
    if factor.kind == "positive":
        directions = (directions * np.sign(directions.sum())).clip(0)
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


@dataclass(frozen=True)
class _Polynomial:
    powers: list[list[int]]
    coefficients: np.ndarray

    @classmethod
    def fit(cls, inputs: np.ndarray, outputs: np.ndarray, degree: int) -> "_Polynomial":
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


def _quantity(name: str, low: float, high: float, neutral: float) -> Quantity:
    """With its range rounded inwards to about two digits."""
    digits = 1 - math.floor(math.log10(high - low))
    low, high = math.ceil(low * 10**digits) / 10**digits, math.floor(high * 10**digits) / 10**digits
    return Quantity(name, low, high, round(float(np.clip(neutral, low, high)), digits + 1))


def _name(model: Model, column: str) -> str:
    """A factor's own name always means its parameters."""
    return f"{column}_measured" if column in [factor.name for factor in model.factors] else column


def fit_scale(model: Model, factor: Factor, readers: Mapping[str, Reader], slopes: np.ndarray) -> Scale | None:
    """None: the values that the factor gives lie outside those of the real pictures."""
    rng, size, (origin, unit) = np.random.default_rng(0), len(readers), standard(model, factor)
    directions = _directions(factor, slopes)
    # A position is a distance along each direction, signed so that the column rises with it.
    signs = np.sign(np.diag(directions @ slopes))
    directions *= signs[:, None] * unit
    first, last = np.sort(np.outer([0 if factor.kind == "positive" else -REACH, REACH], signs), 0)
    positions, readings = rng.uniform(first, last, (ROUNDS, BATCH, size)), []
    for turn, each in enumerate(positions):
        readings.append(read(readers, People(model, BATCH, turn + 1).images(factor.name, origin + each @ directions)))
    # The noise is in the readings, so they are fitted to the positions first, and that smooth fit is then inverted.
    response = _Polynomial.fit(np.concatenate(positions), np.concatenate(readings), _DEGREES[size > 2])

    quantities, neutral = [], response(np.zeros((1, size)))[0]
    for axis, (column, reader) in enumerate(readers.items()):
        line = np.linspace(first[axis], last[axis], 101)
        values = response(line[:, None] * np.eye(size)[axis])[:, axis]
        usable = _responsive(values)
        first[axis], last[axis] = line[usable][[0, -1]]
        low, high = np.clip(values[usable][[0, -1]], *reader.seen)
        if high <= low:
            return None
        quantities.append(_quantity(_name(model, column), low, high, neutral[axis]))

    low, high = np.array([(quantity.low, quantity.high) for quantity in quantities]).T
    candidates, wanted = rng.uniform(first, last, (20_000, size)), rng.uniform(-1, 1, (4000, size))
    nearest = candidates[KDTree((2 * response(candidates) - low - high) / (high - low)).query(wanted)[1]]
    fits = [_Polynomial.fit(wanted, nearest, degree) for degree in _DEGREES]
    inverse = next((fit for fit in fits if fit.is_rising(wanted)), fits[-1])
    final = _Polynomial.fit(wanted, origin + inverse(wanted) @ directions, max(map(sum, inverse.powers)))
    return Scale(factor.name, tuple(quantities), final.powers, final.coefficients.tolist())
