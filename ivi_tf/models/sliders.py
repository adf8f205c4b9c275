"""Named sliders: directions among a factor's parameters, with words for them and their ends, and their stored form."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import Factor, factor_name, find
from ivi_tf.core.files import read_description, write_json
from ivi_tf.models.scales import within

FORMAT = 1
FILE = "sliders.json"
REACH = 2.0  # A slider runs this many standard deviations from zero.
LONGEST_NAME = 60  # Characters, of a name or an end that a user gives.


@dataclass(frozen=True)
class Slider:
    """A position from `low` to `high` adds that multiple of `direction` to the factor's parameters."""

    name: str
    factor: str
    direction: tuple[float, ...]  # Of unit length.
    low: float
    high: float
    ends: tuple[str, str]  # Words for `low` and `high`. Left and right are the picture's.
    quantity: str = ""  # The quantity that measures the same thing. The model has it only if calibration passed it.
    falling: bool = False  # That quantity falls as the slider rises.
    minor: bool = False  # Nothing was found to name it after, so it is best shown out of the way.
    renamed: bool = False  # A user chose its words, and they are never replaced.

    @property
    def neutral(self) -> float:
        return float(np.clip(0, self.low, self.high))

    @property
    def caption(self) -> str:
        """Such as "turn: left, right"."""
        return f"{self.name.replace('_', ' ')}: {', '.join(self.ends)}"

    def parameters(self, value: ArrayLike, count: int) -> np.ndarray:
        """[count, the factor's size], from one position for all the pictures or one for each."""
        rule = f"The slider '{self.name}' runs from {self.low:g} ({self.ends[0]}) to {self.high:g} ({self.ends[1]})"
        return np.outer(within(self.name, value, count, self.low, self.high, rule), self.direction)


def free_name(name: str, taken: Iterable[str]) -> str:
    """`name`, or the first of name_2, name_3 and so on that is not taken."""
    taken = set(taken)
    return next(each for each in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 2))) if each not in taken)


def plain_sliders(factor: Factor) -> list[Slider]:
    """What can be said of a factor without looking at pictures: a slider for each parameter."""
    axes = [tuple(axis) for axis in np.eye(factor.size).tolist()]
    if factor.kind == "given":
        names = [factor.name] if factor.size == 1 else [factor_name(column) for column in factor.columns]
        return [
            Slider(name, factor.name, axis, factor.low, factor.high, ("low", "high"))
            for name, axis in zip(names, axes, strict=True)
        ]
    if factor.kind in ("binary", "unit"):  # Trained only at zero and at a length of one.
        label = factor.columns[0].replace("_", " ").lower() if factor.columns else factor.name
        ends = (label, f"not {label}") if factor.negated else (f"not {label}", label)
        return [Slider(factor.name, factor.name, axes[0], 0.0, 1.0, ends if factor.kind == "binary" else ("off", "on"))]
    low, ends = (0.0, ("off", "strong")) if factor.kind == "positive" else (-REACH, ("one way", "the other"))
    names = [factor.name] if factor.size == 1 else [f"{factor.name}_{place + 1}" for place in range(factor.size)]
    return [Slider(name, factor.name, axis, low, REACH, ends) for name, axis in zip(names, axes, strict=True)]


def names_barred(slider: Slider, factors: Sequence[Factor]) -> list[str]:
    """The factors' names, less its own factor's if a single number given to that name could mean nothing else."""
    may_share = len(slider.direction) > 1 or slider.direction == (1,)
    return [factor.name for factor in factors if not (factor.name == slider.factor and may_share)]


def by_name(sliders: Iterable[Slider], factors: Sequence[Factor]) -> dict[str, Slider]:
    """A slider whose name an earlier one has, or another factor, is numbered."""
    named: dict[str, Slider] = {}
    for slider in sliders:
        name = free_name(slider.name, [*named, *names_barred(slider, factors)])
        named[name] = dataclasses.replace(slider, name=name)
    return named


def write_sliders(folder: Path, sliders: Iterable[Slider]) -> None:
    write_json(folder / FILE, {"format": FORMAT, "sliders": [dataclasses.asdict(slider) for slider in sliders]})


def _slider(factors: Sequence[Factor], direction: list[float], ends: list[str], **fields: Any) -> Slider:
    low_end, high_end = ends
    slider = Slider(direction=tuple(direction), ends=(low_end, high_end), **fields)
    if (
        np.shape(direction) != (find(factors, slider.factor).size,)
        or not np.isfinite([slider.low, slider.high, *direction]).all()
        or not all(isinstance(text, str) for text in (slider.name, slider.quantity, *ends))
    ):
        raise ValueError(f"the slider '{slider.name}' does not fit this model")
    return slider


def read_sliders(folder: Path, factors: Sequence[Factor]) -> dict[str, Slider]:
    """Those stored with a model, or plain ones if it has none."""
    if not (path := folder / FILE).exists():
        return by_name((slider for factor in factors for slider in plain_sliders(factor)), factors)
    stored = read_description(path, FORMAT)
    try:
        return by_name((_slider(factors, **fields) for fields in stored["sliders"]), factors)
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path} is damaged ({error}). Remove it, and run `ivi calibrate` again.") from error
