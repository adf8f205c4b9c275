"""Intra-class variation isolation: a yes/no label becomes a vector of continuous parameters, rho."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ivi_tf.core.errors import UserError, unknown

# The four kinds of the paper's Appendix C, and "given": the parameters are the columns' own values, as in a C-GAN.
KINDS = ("binary", "gaussian", "positive", "unit", "given")

MOST_PARAMETERS = 100_000  # Of one factor.

# Arguments of `Model.generate` and inputs of the SavedModel, which no factor can be named.
_RESERVED = ("self", "seeds", "latents", "truncation")


def factor_name(column: str) -> str:
    """The column's name as a keyword argument, a SavedModel input and a file name can all have it."""
    name = re.sub(r"\W+", "_", unicodedata.normalize("NFC", column))
    return f"{name}_" if name in _RESERVED else name


def respell(text: str, known: Iterable[str]) -> str:
    """The known name that `text` stands for: "Is Bag" and "Is_Bag" are one. If there is none, `text` itself."""
    same = [name for name in known if factor_name(name) == factor_name(text)]
    return same[0] if same and text not in same else text


@dataclass(frozen=True)
class Factor:
    """One thing that the generator can be told to vary."""

    name: str
    kind: str = "gaussian"
    size: int = 2  # Number of parameters.
    columns: tuple[str, ...] = ()  # The one label column it is learnt from; for "given", a column per parameter.
    negated: bool = False  # The factor is on where its label says no.
    unit: float = 1.0  # The networks see the parameters divided by this: a "given" column may be in degrees.
    low: float = 0.0  # The usual range of a "given" factor's columns.
    high: float = 1.0

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown("kind of factor", self.kind, KINDS)
        if not 1 <= self.size <= MOST_PARAMETERS or (self.kind == "binary" and self.size != 1):
            allowed = "1" if self.kind == "binary" else f"1 to {MOST_PARAMETERS:,}"
            raise UserError(f"The {self.kind} factor '{self.name}' cannot have size {self.size}. Use {allowed}.")

    @property
    def label_size(self) -> int:
        """How many labels the discriminator sees for it."""
        return self.size if self.kind == "given" else 1

    @property
    def is_measured(self) -> bool:
        """Whether its columns hold numbers, such as degrees, and not yes/no labels or classes."""
        return self.kind == "given" and (self.unit, self.low, self.high) != (1, 0, 1)

    def draw(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Eq. 4 and Appendix C: labels [N, label_size] -> parameters [N, size], zero where the label is."""
        if self.kind in ("binary", "given"):
            return labels
        normal = rng.standard_normal((len(labels), self.size), np.float32)
        if self.kind == "unit":
            normal /= np.linalg.norm(normal, axis=1, keepdims=True).clip(1e-12)
        return labels * (np.abs(normal) if self.kind == "positive" else normal)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Factor:
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        return cls(**{**fields, "columns": tuple(fields["columns"])})


FACE_FACTORS = (
    Factor("gender", "binary", 1, ("Male",)),
    Factor("pose", "gaussian", 2, ("Non_Frontal",)),
    Factor("lighting", "gaussian", 4, ("Non_Ambient",)),
    Factor("expression", "gaussian", 2, ("Smiling",)),
    Factor("age", "positive", 1, ("Young",), negated=True),
    Factor("glasses", "unit", 2, ("Eyeglasses",)),
)


def split(values: Any, widths: Sequence[int]) -> list[Any]:
    """The consecutive groups of columns of an array or a tensor."""
    ends = np.cumsum(widths, dtype=int).tolist()
    return [values[:, end - width : end] for width, end in zip(widths, ends, strict=True)]


def join(parts: Sequence[np.ndarray], count: int) -> np.ndarray:
    """The inverse of `split`, as float32. No parts give [count, 0]."""
    return np.concatenate([np.zeros((count, 0)), *parts], axis=1, dtype=np.float32)


def draw_rho(factors: Sequence[Factor], labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Every factor's parameters, side by side, for rows of the label table."""
    parts = split(labels, [factor.label_size for factor in factors])
    return join([factor.draw(part, rng) for factor, part in zip(factors, parts, strict=True)], len(labels))


def mask(factors: Sequence[Factor], names: Sequence[str]) -> np.ndarray:
    """1 at the parameters of the named factors, and 0 at the rest."""
    return np.array([factor.name in names for factor in factors for _ in range(factor.size)], np.float32)


def summarise(factors: Sequence[Factor]) -> str:
    return ", ".join(f"{factor.name} ({factor.kind}, {factor.size})" for factor in factors) or "none"


def find(factors: Sequence[Factor], name: str) -> Factor:
    for factor in factors:
        if factor.name == name:
            return factor
    raise unknown("factor", name, [factor.name for factor in factors])


def assemble_rho(factors: Sequence[Factor], values: Mapping[str, ArrayLike], count: int) -> np.ndarray:
    """Rho for `count` pictures. A factor's value is one vector for all or one per picture; left out, it is zero."""
    parts = {factor.name: np.zeros((count, factor.size)) for factor in factors}
    for name, value in values.items():
        size = find(factors, name).size
        try:
            array = np.atleast_1d(np.asarray(value, np.float32))
            if array.ndim == 1 and size == 1:
                array = array[:, None]
            if array.shape[-1] != size or not np.isfinite(array).all():
                raise ValueError
            parts[name] = np.broadcast_to(array, (count, size))
        except ValueError, TypeError:
            example = ",".join(["1"] + ["0"] * (size - 1))
            raise UserError(
                f"The factor '{name}' takes {size} finite number(s), such as {name}={example}, "
                f"or a row of them per picture. It was given {value!r}."
            ) from None
    return join(list(parts.values()), count)
