"""How each factor is drawn for a synthetic person, and for the pictures of one."""

from collections.abc import Mapping

import numpy as np
from scipy.stats import truncnorm

from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import Factor, factor_name, join, respell, split
from ivi_tf.models.gan import Model

FORMS = "data, person, on, off, normal:SD, uniform:LOW:HIGH, numbers such as 1,0, or person: before any of these"
_LASTING = {"age", "young", "old", "gender", "sex", "male", "female"}

Values = dict[str, np.ndarray]  # By the name of a factor, quantity or slider: a row for each picture.


def _lasts(factor: Factor, model: Model) -> bool:
    """Whether it belongs to the person, and not to the moment."""
    names = [factor.name, *factor.columns, *(name for name in model.settable if model.factor_of(name) == factor.name)]
    return factor.kind == "binary" or not _LASTING.isdisjoint(factor_name("_".join(names)).lower().split("_"))


def _length(rows: np.ndarray) -> np.ndarray:
    return np.linalg.norm(rows, axis=1, keepdims=True)


class Variation:
    """`choices` maps a factor, a calibrated quantity or a slider to one of `FORMS`. Left out, a binary factor, gender
    or age is "person" (drawn as in the data, once for each person), and any other is "data" (for each picture)."""

    def __init__(self, model: Model, choices: Mapping[str, str]) -> None:
        self.model, self.factors = model, {factor.name: factor for factor in model.factors}
        asked = {respell(name, model.settable): choice for name, choice in choices.items()}
        for name in asked:
            model.meaning(name, 0)  # Refuses an unknown name.
        self.lasting = [name for name, factor in self.factors.items() if _lasts(factor, model)]
        self.moved = moved = [model.factor_of(name) for name in asked]
        asked = {
            name: "person" if name in self.lasting else "data" for name in self.factors if name not in moved
        } | asked
        self.personal = [
            name for name, how in asked.items() if how.startswith("person") or (name in self.lasting and how == "on")
        ]
        self.choices = {name: "data" if how == "person" else how.removeprefix("person:") for name, how in asked.items()}
        # Both ends of every range are tried now, so that a bad choice is refused before any work.
        for end in (0.0, 1.0):
            model.rho(self._draw_all(np.random.default_rng(0), 1, end), 1)

    @property
    def columns(self) -> list[str]:
        """Of `table`: every parameter, and then the quantities and sliders that were chosen."""
        parameters = [f"{factor.name}_{place}" for factor in self.model.factors for place in range(factor.size)]
        others = [name for name in self.choices if name not in self.factors]
        return parameters + [factor_name(n if n in self.model.quantities else f"slider_{n}") for n in others]

    def table(self, values: Values, count: int) -> np.ndarray:
        """[count, columns]."""
        others = [rows for name, rows in values.items() if name not in self.factors]
        return join([self.model.rho(values, count), *others], count)

    def person(self, rng: np.random.Generator) -> Values:
        """One row, for a new person's neutral picture: what is their own, with the rest left out."""
        drawn = self._draw_all(rng, 1)
        return {n: row for n, row in drawn.items() if n in self.personal or self.model.factor_of(n) in self.lasting}

    def labels(self, person: Values) -> str:
        """Which of a person's own factors are on. Only someone with the same may take their place."""
        own = [(person[name][0] != 0, self.factors[name]) for name in self.personal if self._has_label(name)]
        return "".join(str(int(each)) for on, factor in own for each in (on if factor.kind == "given" else [on.any()]))

    def pictures(self, person: Values, count: int, rng: np.random.Generator) -> Values:
        return self._draw_all(rng, count) | {name: person[name].repeat(count, 0) for name in self.personal}

    def redrawn(self, values: Values, count: int, rng: np.random.Generator, keep_strength: bool) -> Values:
        """Other pictures with the same labels, such as another kind of glasses, but never none.

        `keep_strength`: each factor only changes direction, and values that the choices set stay as they are.
        """
        fresh = dict(values)
        for name in (name for name in values if name not in self.personal):
            if not self._has_label(name):
                fresh[name] = values[name] if keep_strength else self._draw(name, rng, count)
            elif (factor := self.factors[name]).kind not in ("binary", "given"):
                drawn, length = factor.draw(np.ones((count, 1), np.float32), rng), _length(values[name])
                fresh[name] = drawn * (length / _length(drawn) if keep_strength else length > 0)
        return fresh

    def _has_label(self, name: str) -> bool:
        return name in self.factors and self.choices[name] in ("data", "on", "off")

    def _draw_all(self, rng: np.random.Generator, count: int, end: float | None = None) -> Values:
        parts = split(self.model.draw_rho(count, rng), [factor.size for factor in self.model.factors])
        as_in_data = dict(zip(self.factors, parts, strict=True))
        return {
            name: as_in_data[name] if name in as_in_data and choice == "data" else self._draw(name, rng, count, end)
            for name, choice in self.choices.items()
        }

    def _draw(self, name: str, rng: np.random.Generator, count: int, end: float | None = None) -> np.ndarray:
        """`end`: 0 or 1, for that end of a range."""
        choice, factor = self.choices[name], self.factors.get(name)
        shape, (form, *texts) = (count, factor.size if factor else 1), choice.split(":")
        if not factor and choice in ("data", "on", "off"):
            raise UserError(f"'{name}' has no label of its own. Give it a range, or vary {self.model.factor_of(name)}.")
        try:
            numbers = [float(text) for text in texts]
            if factor and choice in ("on", "off"):
                return factor.draw(np.full((count, factor.label_size), choice == "on", np.float32), rng)
            if form == "uniform" and len(numbers) == 2:
                return np.interp(rng.random(shape) if end is None else np.full(shape, end), (0, 1), numbers)
            if form == "normal" and len(numbers) == 1 and 0 < numbers[0] < np.inf:
                span = None if factor else self.model.quantities.get(name) or self.model.sliders[name]
                centre, *ends = (span.neutral, span.low, span.high) if span else (0, -np.inf, np.inf)
                return truncnorm.rvs(
                    *(np.array(ends) - centre) / numbers[0], centre, numbers[0], shape, random_state=rng
                )
            return np.tile([float(text) for text in choice.split(",")], (count, 1))
        except ValueError:
            raise UserError(f"{name} cannot vary as '{choice}'. Use one of: {FORMS}.") from None
