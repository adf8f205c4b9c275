"""How each factor is drawn for the pictures of a synthetic person."""

from collections.abc import Mapping

import numpy as np
from scipy.stats import truncnorm

from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import factor_name, join, mask, respell
from ivi_tf.models.gan import Model

FORMS = "data, person, on, off, normal:SD, uniform:LOW:HIGH, or numbers such as 1,0"


class Variation:
    """`choices` maps a factor, or a calibrated quantity, to one of `FORMS`. Left out, a binary factor such as gender is
    "person" (drawn as in the data, once for each person), and any other is "data" (the same, for each picture)."""

    def __init__(self, model: Model, choices: Mapping[str, str]) -> None:
        self.model, self.factors = model, {factor.name: factor for factor in model.factors}
        self.choices = {name: "person" for name, factor in self.factors.items() if factor.kind == "binary"} | {
            **{respell(name, model.settable): choice for name, choice in choices.items()}
        }
        self.personal = mask(model.factors, [name for name, choice in self.choices.items() if choice == "person"])
        # Both ends of every range are tried now, so that a bad choice is refused before any work.
        for end in (0.0, 1.0):
            model.rho(self._chosen(np.random.default_rng(0), 1, end), 1)

    @property
    def columns(self) -> list[str]:
        """Of what `pictures` returns: every parameter, and then the calibrated quantities that were chosen."""
        parameters = [f"{factor.name}_{place}" for factor in self.model.factors for place in range(factor.size)]
        return parameters + [factor_name(name) for name in self.choices if name not in self.factors]

    def neutral(self, rng: np.random.Generator) -> np.ndarray:
        """[P]: a new person's own factors, with the rest zero."""
        binary = mask(self.model.factors, [name for name, factor in self.factors.items() if factor.kind == "binary"])
        return self.pictures(self.model.draw_rho(1, rng)[0], 1, rng)[0, : len(binary)] * np.maximum(
            self.personal, binary
        )

    def pictures(self, neutral: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """[count, columns], for pictures of the person with these neutral parameters."""
        drawn, values = np.where(self.personal, neutral, self.model.draw_rho(count, rng)), self._chosen(rng, count)
        moved = [scale.factor for scale in self.model.scales if any(q.name in values for q in scale.quantities)]
        rho = np.where(mask(self.model.factors, [*values, *moved]), self.model.rho(values, count), drawn)
        return join([rho, *(np.broadcast_to(v, (count, 1)) for k, v in values.items() if k not in self.factors)], count)

    def _chosen(self, rng: np.random.Generator, count: int, end: float | None = None) -> dict[str, np.ndarray]:
        """The values that the choices set. `end`: 0 or 1, for that end of each range."""
        return {
            name: self._draw(name, choice, rng, count, end)
            for name, choice in self.choices.items()
            if name not in self.factors or choice not in ("data", "person")
        }

    def _draw(self, name: str, choice: str, rng: np.random.Generator, count: int, end: float | None) -> np.ndarray:
        factor, quantity = self.factors.get(name), self.model.quantities.get(name)
        if not (factor or quantity):
            self.model.rho({name: 0}, 1)  # Raises, with the nearest spelling.
        shape = (count, factor.size if factor else 1)
        form, *texts = choice.split(":")
        try:
            numbers = [float(text) for text in texts]
            if factor and choice in ("on", "off"):
                return factor.draw(np.full((count, factor.label_size), choice == "on", np.float32), rng)
            if form == "uniform" and len(numbers) == 2:
                return np.interp(rng.random(shape) if end is None else np.full(shape, end), (0, 1), numbers)
            if form == "normal" and len(numbers) == 1 and numbers[0] > 0:
                centre, *ends = (quantity.neutral, quantity.low, quantity.high) if quantity else (0, -np.inf, np.inf)
                return truncnorm.rvs(
                    *(np.array(ends) - centre) / numbers[0], centre, numbers[0], shape, random_state=rng
                )
            return np.array([float(text) for text in choice.split(",")])
        except ValueError:
            raise UserError(f"{name} cannot vary as '{choice}'. Use one of: {FORMS}.") from None
