"""The map from values such as degrees of yaw to a factor's parameters, and its stored form."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import Factor, find
from ivi_tf.core.files import read_description, write_json

FORMAT = 2  # Format 1 has no errors, so its quantities open as unchecked.
FILE = "calibration.json"


def monomials(points: ArrayLike, powers: ArrayLike) -> tf.Tensor:
    """Points [N, K] and the terms' exponents [T, K] -> the terms of a polynomial, float64 [N, T]."""
    return tf.reduce_prod(tf.cast(points, tf.float64)[:, None] ** tf.constant(powers, tf.float64), 2)


def within(name: str, value: ArrayLike, count: int, low: float, high: float, rule: str) -> np.ndarray:
    """float32 [count], from one number for all the pictures or one for each. `rule` states the range in words."""
    try:
        values = np.broadcast_to(np.ravel(np.asarray(value, np.float32)), count)
    except ValueError, TypeError:
        raise UserError(f"'{name}' takes one number, or one per picture. It was given {value!r}.") from None
    outside = values[~((values >= low) & (values <= high))]
    if len(outside):
        raise UserError(f"{rule}, and {outside[0]:g} is outside that. Choose a value within it.")
    return values


@dataclass(frozen=True)
class Quantity:
    """Something measured that can be asked for by name."""

    name: str
    low: float
    high: float
    neutral: float  # Its value with the factor at zero. It stands in where only the factor's other quantities are set.
    error: float | None = None  # Mean absolute, of one picture, by the second reader. None: it was never checked.
    bias: float | None = None  # Of the mean over many people, in the part of the range where that is worst.
    unit: str = ""  # Such as "degrees". Empty: the data set's own.
    ends: tuple[str, str] = ("", "")  # Words for the low and the high end, where they are known.
    model_labelled: bool = False  # The data set's values were themselves estimated by a model.

    @property
    def rule(self) -> str:
        return f"'{self.name}' is calibrated from {self.low:g} to {self.high:g}"

    @property
    def accuracy(self) -> str:
        """How far to trust it, in words."""
        if self.error is None:
            return "unchecked, and may be far off: run `ivi calibrate` again"
        source = ", against model-labelled values" if self.model_labelled else ""
        return f"typically off by {self.error:g} {self.unit}".strip() + source

    @property
    def description(self) -> str:
        """Such as "-35 (right) to 40 (left) degrees; typically off by 3.1 degrees"."""
        low, high = (
            f"{value:g} ({end})" if end else f"{value:g}"
            for value, end in zip((self.low, self.high), self.ends, strict=True)
        )
        return f"{low} to {high} {self.unit}".strip() + f"; {self.accuracy}"

    def checked(self, value: ArrayLike, count: int) -> np.ndarray:
        return within(self.name, value, count, self.low, self.high, self.rule)


@dataclass(frozen=True)
class Scale:
    """One factor's parameters as a polynomial in its quantities, each brought to [-1, 1] over its range."""

    factor: str
    quantities: tuple[Quantity, ...]
    powers: list[list[int]]  # [T, K]
    coefficients: list[list[float]]  # [T, the factor's size]

    def parameters(self, values: tf.Tensor) -> tf.Tensor:
        """float32 [N, K] -> float32 [N, size]. The command, the page and the SavedModel all come through here."""
        low, high = np.array([(quantity.low, quantity.high) for quantity in self.quantities], float).T
        terms = monomials((2 * tf.cast(values, tf.float64) - low - high) / (high - low), self.powers)
        return tf.cast(terms @ tf.constant(self.coefficients, tf.float64), tf.float32)


def write_scales(folder: Path, scales: Sequence[Scale], refused: Mapping[str, str] = {}) -> None:
    """`refused`: the reason for each quantity that calibration would not offer."""
    stored = [dataclasses.asdict(scale) for scale in scales]
    write_json(folder / FILE, {"format": FORMAT, "scales": stored, "refused": dict(refused)})


def _scale(factors: Sequence[Factor], quantities: list[dict[str, Any]], **fields: Any) -> Scale:
    made = tuple(dataclasses.replace(Quantity(**each), ends=tuple(each.get("ends", ("", "")))) for each in quantities)
    scale = Scale(quantities=made, **fields)
    terms, size = len(scale.powers), find(factors, scale.factor).size
    numbers = [[each.low, each.neutral, each.high, each.error or 0, each.bias or 0] for each in made]
    if (
        (np.shape(scale.powers), np.shape(scale.coefficients)) != ((terms, len(made)), (terms, size))
        or not all(np.isfinite(part).all() for part in (numbers, scale.powers, scale.coefficients))
        or not all(isinstance(each.name, str) and each.low < each.high and len(each.ends) == 2 for each in made)
    ):
        raise ValueError(f"the scale of '{scale.factor}' does not fit this model")
    return scale


def read_calibration(folder: Path, factors: Sequence[Factor]) -> tuple[list[Scale], dict[str, str]]:
    """What `write_scales` stored with a model: nothing, if it was never calibrated."""
    if not (path := folder / FILE).exists():
        return [], {}
    stored = read_description(path, FORMAT)
    try:
        return [_scale(factors, **fields) for fields in stored["scales"]], dict(stored.get("refused", {}))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise UserError(f"{path} is damaged ({error}). Remove it, and run `ivi calibrate` again.") from error
