"""The three ways to set a generator's factors: by raw parameters, by calibrated quantities and by named sliders."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from scipy.optimize import lsq_linear

from ivi_tf.core import storage
from ivi_tf.core.errors import UserError, unknown
from ivi_tf.core.factors import Factor, assemble_rho, factor_name, find, mask, respell, split
from ivi_tf.models.scales import Quantity, read_calibration
from ivi_tf.models.sliders import LONGEST_NAME, Slider, names_barred, read_sliders, write_sliders

_READING_STEPS = 12
_ARGUMENTS = ("all", "images", "strength", "eyes", "model_eyes")  # Of `ivi sweep` and `Model.edit`.


@dataclass(frozen=True)
class Dial:
    """One control to show a person: a named slider, in real units where the model has them."""

    name: str  # What to set, as in `generate(seeds, **{name: value})`: the quantity's name, or else the slider's.
    label: str  # What to call it, such as "turn".
    factor: str
    low: float
    high: float
    neutral: float
    ends: tuple[str, str]  # Words for `low` and `high`.
    unit: str = ""
    accuracy: str = ""  # Empty unless it is a quantity.
    minor: bool = False

    @property
    def caption(self) -> str:
        """Such as "smile: none, broad", or "turn: right, left (-35 to 40 degrees)"."""
        span = f"{self.low:g} to {self.high:g} {self.unit}".strip()
        return f"{self.label}: {', '.join(self.ends)}" + (f" ({span})" if self.accuracy else "")


def _dial(factor: str, slider: Slider | None, quantity: Quantity | None) -> Dial:
    either = quantity or slider
    assert either
    label, ends = (slider or either).name.replace("_", " "), either.ends if all(either.ends) else ("low", "high")
    if not quantity:
        minor = bool(slider and slider.minor)
        return Dial(either.name, label, factor, either.low, either.high, either.neutral, ends, minor=minor)
    if slider and slider.renamed:
        ends = slider.ends[::-1] if slider.falling else slider.ends
    low, high, neutral = quantity.low, quantity.high, quantity.neutral
    return Dial(quantity.name, label, factor, low, high, neutral, ends, quantity.unit, quantity.accuracy)


class Controls:
    """A name means a factor first, then a quantity, then a slider. A slider may have its own factor's name, as
    glasses does: a single number then sets the slider, and a whole vector the parameters."""

    def __init__(self, folder: Path, factors: Sequence[Factor]) -> None:
        self.folder, self.factors = folder, factors
        self.scales, self.refused = read_calibration(folder, factors)
        self.sliders = read_sliders(folder, factors)

    @property
    def quantities(self) -> dict[str, Quantity]:
        """What can be set in real units, once the model is calibrated."""
        return {quantity.name: quantity for scale in self.scales for quantity in scale.quantities}

    @property
    def settable(self) -> list[str]:
        return list(dict.fromkeys([*(factor.name for factor in self.factors), *self.quantities, *self.sliders]))

    @property
    def dials(self) -> list[Dial]:
        """Factor by factor, one for each slider, and for each quantity that no slider stands for."""
        dials = []
        for factor in self.factors:
            quantities = {name: each for name, each in self.quantities.items() if self.factor_of(name) == factor.name}
            sliders = [slider for slider in self.sliders.values() if slider.factor == factor.name]
            apart = [each for name, each in quantities.items() if name not in [slider.quantity for slider in sliders]]
            dials += [_dial(factor.name, None, quantity) for quantity in apart]
            for slider in sliders:
                # Sliders that were not found together with the quantities would move those unseen.
                is_wanted = not apart or (slider.renamed and factor.size > 1)
                if slider.quantity in quantities or (is_wanted and slider.name not in self.quantities):
                    dials.append(_dial(factor.name, slider, quantities.get(slider.quantity)))
        return dials

    def factor_of(self, name: str) -> str:
        """The factor that one of `settable` moves."""
        moved = {slider.name: slider.factor for slider in self.sliders.values()}
        moved |= {quantity.name: scale.factor for scale in self.scales for quantity in scale.quantities}
        return moved.get(name, name)

    def meaning(self, name: str, value: ArrayLike) -> Factor | Quantity | Slider:
        """What `name=value` sets."""
        if (name := respell(name, self.settable)) not in self.settable:
            if reason := self.refused.get(respell(name, self.refused)):
                raise UserError(f"This model cannot be trusted to give '{name}': {reason}. See `ivi sliders`.")
            hint = " Real units, such as yaw, come from `ivi calibrate`." if self.factors and not self.scales else ""
            raise UserError(f"{unknown('factor', name, self.settable)}{hint}")
        if name == self.factor_of(name):
            factor = find(self.factors, name)
            is_single = np.asarray(value, object).shape[-1:] in ((), (1,))
            return self.sliders[name] if name in self.sliders and factor.size > 1 and is_single else factor
        return self.quantities.get(name) or self.sliders[name]

    def _clash(self, one: Factor | Quantity | Slider, other: Factor | Quantity | Slider) -> bool:
        """Whether the two set the same thing. A factor's different sliders and quantities add up."""
        if self.factor_of(one.name) != self.factor_of(other.name):
            return False
        measured = [(isinstance(each, Slider) and each.quantity) or each.name for each in (one, other)]
        return isinstance(one, Factor) or isinstance(other, Factor) or measured[0] == measured[1]

    def rho(self, values: Mapping[str, ArrayLike], count: int) -> np.ndarray:
        """[count, P]: every factor's parameters, from values of factors, quantities and sliders."""
        given = [(self.meaning(name, value), value) for name, value in values.items()]
        for place, (one, _) in enumerate(given):
            for other, _ in given[:place]:
                if self._clash(one, other):
                    raise UserError(f"'{other.name}' and '{one.name}' set the same thing. Give only one of the two.")
        parameters = {each.name: value for each, value in given if isinstance(each, Factor)}
        asked = {each.name: value for each, value in given if isinstance(each, Quantity)}
        for scale in self.scales:
            if any(each.name in asked for each in scale.quantities):
                columns = [each.checked(asked.get(each.name, each.neutral), count) for each in scale.quantities]
                parameters[scale.factor] = scale.parameters(tf.constant(np.column_stack(columns))).numpy()
        for each, value in given:
            if isinstance(each, Slider):
                parameters[each.factor] = np.add(parameters.get(each.factor, 0), each.parameters(value, count))
        return assemble_rho(self.factors, parameters, count)

    def directions(self, values: Mapping[str, ArrayLike]) -> np.ndarray:
        """[P, P]: the projection onto the parameters that these values set. Setting yaw leaves pitch free."""
        rows = [np.zeros(sum(factor.size for factor in self.factors))]
        for name, value in values.items():
            meant = self.meaning(name, value)
            factor = find(self.factors, self.factor_of(meant.name))
            sliders = [each for each in self.sliders.values() if each is meant or each.quantity == meant.name]
            is_part = sliders and factor.kind in ("gaussian", "given") and not isinstance(meant, Factor)
            # Where a label is one-sided, as a smile is, its other directions are only styles of the same thing.
            is_part = is_part and (factor.kind == "given" or sliders[0].low < 0)
            own = [sliders[0].direction] if is_part else np.eye(factor.size)
            rows += list(assemble_rho(self.factors, {factor.name: own}, len(own)))
        return np.linalg.pinv(np.array(rows), 1e-4) @ np.array(rows)

    def overlay(self, values: Mapping[str, ArrayLike], changes: Mapping[str, ArrayLike]) -> dict[str, ArrayLike]:
        """`values` with `changes` on top. Each change replaces whatever set the same thing."""
        changed = [self.meaning(name, value) for name, value in changes.items()]
        return {
            name: value
            for name, value in values.items()
            if not any(self._clash(self.meaning(name, value), each) for each in changed)
        } | dict(changes)

    def read_dials(self, rho: ArrayLike) -> dict[str, float]:
        """The inverse of `rho`: from one picture's parameters [P], the value that each of `dials` stands at.

        Where the dials cannot reach the parameters, these are the nearest values within their ranges.
        """
        found, dials = dict[str, float](), self.dials
        parts = split(np.reshape(rho, (1, -1)), [factor.size for factor in self.factors])
        for factor, part in zip(self.factors, parts, strict=True):
            found |= self._nearest(factor, [dial for dial in dials if dial.factor == factor.name], part[0])
        return found

    def _nearest(self, factor: Factor, dials: Sequence[Dial], parameters: np.ndarray) -> dict[str, float]:
        names, places = [dial.name for dial in dials], mask(self.factors, [factor.name]) > 0
        if factor.kind == "unit":  # It is on in every direction, each of which is another kind, such as of glasses.
            return dict.fromkeys(names, min(float(np.linalg.norm(parameters)), 1.0))
        low, high, values = np.array([(dial.low, dial.high, dial.neutral) for dial in dials], float).reshape(-1, 3).T
        # Gauss-Newton steps, with the slopes from a step towards the middle of each range.
        for _ in range(_READING_STEPS if dials and parameters.any() else 0):
            steps = (high - low) * np.where(2 * values > low + high, -1e-3, 1e-3)
            tried = values + np.vstack([np.zeros(len(dials)), np.diag(steps)])
            here, *near = self.rho(dict(zip(names, tried.T[:, :, None], strict=True)), len(tried))[:, places]
            slopes = (np.array(near) - here).T / steps
            change = lsq_linear(slopes, parameters - here, (low - values, high - values), "bvls").x
            values = np.clip(values + change, low, high)
            if (np.abs(change) < np.abs(steps) / 10).all():
                break
        return dict(zip(names, values.tolist(), strict=True))

    def describe_controls(self) -> str:
        """What can be set, and what was refused, as `ivi sliders` prints it."""
        spans = {
            name: f"{each.low:g} ({each.ends[0]}) to {each.high:g} ({each.ends[1]})"
            for name, each in self.sliders.items()
            if name not in self.quantities
        }
        sections = {
            "Sliders, as in --set NAME=1:": {
                name: span for name, span in spans.items() if not self.sliders[name].minor
            },
            "Real units:": {name: each.description for name, each in self.quantities.items()},
            "No units for:": self.refused,
            "Minor sliders:": {name: span for name, span in spans.items() if self.sliders[name].minor},
            "Raw parameters:": {
                each.name: ",".join("X" * min(each.size, 9)) + ",..." * (each.size > 9) for each in self.factors
            },
        }
        width = max((len(name) for rows in sections.values() for name in rows), default=0)
        lines = [
            "\n  ".join([title, *(f"{name:<{width}}  {text}" for name, text in rows.items())])
            for title, rows in sections.items()
            if rows
        ]
        return "\n".join(lines) or f"{self.folder} has no sliders: it was trained without labels."

    def rename_slider(self, name: str, new_name: str | None = None, ends: Sequence[str] | None = None) -> Slider:
        """Give a slider another name, or other words for its low and high ends, and store that with the model."""
        storage.check_writable(self.folder)
        sliders = read_sliders(self.folder, self.factors)  # Another process may have renamed one since.
        if (name := respell(name, sliders)) not in sliders:
            raise unknown("slider", name, sliders)
        slider = sliders[name]
        new_name, ends = name if new_name is None else new_name, slider.ends if ends is None else ends
        if isinstance(ends, str) or len(ends) != 2:
            raise UserError(f"A slider has two ends, such as ('left', 'right'). It was given {ends!r}.")
        for text in (new_name, *ends):
            if not (isinstance(text, str) and text.strip() and text.isprintable() and len(text) <= LONGEST_NAME):
                raise UserError(f"{text!r} cannot name a slider or its end. Use 1 to {LONGEST_NAME} plain characters.")
        new_name = factor_name(new_name.strip())
        taken = [*_ARGUMENTS, *self.quantities, *sliders, *names_barred(slider, self.factors)]
        if new_name != name and respell(new_name, taken) in taken:
            raise UserError(f"'{new_name}' already means something else in {self.folder}. Choose another name.")
        renamed = dataclasses.replace(slider, name=new_name, ends=(ends[0], ends[1]), minor=False, renamed=True)
        self.sliders = {each.name: each for each in (sliders | {name: renamed}).values()}
        write_sliders(self.folder, self.sliders.values())
        return renamed
