"""Intra-class variation isolation: a yes/no label becomes a vector of continuous parameters, rho."""

from dataclasses import dataclass
from typing import Any

from ivi_tf.errors import UserError, unknown

# The four kinds of the paper's Appendix C, and "given": the parameters are the columns' own values, as in a C-GAN.
KINDS = ("binary", "gaussian", "positive", "unit", "given")


@dataclass(frozen=True)
class Factor:
    """One thing that the generator can be told to vary."""

    name: str
    kind: str = "gaussian"
    size: int = 2  # Number of parameters.
    columns: tuple[str, ...] = ()  # The one label column it is learnt from; for "given", a column per parameter.
    negated: bool = False  # The factor is on where its label says no.

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown("kind of factor", self.kind, KINDS)
        if self.size < 1 or (self.kind == "binary" and self.size != 1):
            allowed = "1" if self.kind == "binary" else "1 or more"
            raise UserError(f"The {self.kind} factor '{self.name}' cannot have size {self.size}. Use {allowed}.")

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Factor":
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
