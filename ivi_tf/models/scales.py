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
from ivi_tf.core.files import read_description, write_json

FORMAT = 1
FILE = "calibration.json"


def monomials(points: ArrayLike, powers: ArrayLike) -> tf.Tensor:
    """Points [N, K] and the terms' exponents [T, K] -> the terms of a polynomial, float64 [N, T]."""
    return tf.reduce_prod(tf.cast(points, tf.float64)[:, None] ** tf.constant(powers, tf.float64), 2)


@dataclass(frozen=True)
class Quantity:
    """Something measured that can be asked for by name."""

    name: str
    low: float
    high: float
    neutral: float  # Its value with the factor at zero. It stands in where only the factor's other quantities are set.

    @property
    def rule(self) -> str:
        return f"'{self.name}' is calibrated from {self.low:g} to {self.high:g}"

    def checked(self, value: ArrayLike, count: int) -> np.ndarray:
        """float32 [count], from one number for all the pictures or one for each."""
        try:
            values = np.broadcast_to(np.ravel(np.asarray(value, np.float32)), count)
        except (ValueError, TypeError):
            raise UserError(f"'{self.name}' takes one number, or one per picture. It was given {value!r}.") from None
        outside = values[~((values >= self.low) & (values <= self.high))]
        if len(outside):
            raise UserError(f"{self.rule}, and {outside[0]:g} is outside that. Choose a value within it.")
        return values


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


def to_parameters(scales: Sequence[Scale], values: Mapping[str, ArrayLike], count: int) -> dict[str, ArrayLike]:
    """`values`, with the quantities among them replaced by their factors' parameters."""
    values = dict(values)
    for scale in scales:
        if asked := [quantity.name for quantity in scale.quantities if quantity.name in values]:
            if scale.factor in values:
                raise UserError(f"'{asked[0]}' works by setting '{scale.factor}'. Give only one of the two.")
            columns = [each.checked(values.pop(each.name, each.neutral), count) for each in scale.quantities]
            values[scale.factor] = scale.parameters(tf.constant(np.column_stack(columns))).numpy()
    return values


def write_scales(folder: Path, scales: Sequence[Scale]) -> None:
    write_json(folder / FILE, {"format": FORMAT, "scales": [dataclasses.asdict(scale) for scale in scales]})


def read_scales(folder: Path) -> list[Scale]:
    """Those stored with a model: none, if it was never calibrated."""

    def scale(quantities: list[dict[str, Any]], **fields: Any) -> Scale:
        return Scale(quantities=tuple(Quantity(**each) for each in quantities), **fields)

    path = folder / FILE
    try:
        return [scale(**fields) for fields in read_description(path, FORMAT)["scales"]] if path.exists() else []
    except (KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged ({error!r}). Remove it, and run `ivi calibrate` again.") from error
