"""What an evaluation is asked to measure, on how many pictures, and where it may write. It imports quickly."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from ivi_tf.core import files, limits
from ivi_tf.core.errors import UserError, unknown

MOST_FAKES = 200_000  # Four times what papers use. Precision and recall take time with its square.
LIMITS = {"count": (1, MOST_FAKES), "people": (10, 20_000), "rounds": (1, 100)}


def check_report_folder(folder: Path) -> None:
    """Refuse a folder that holds an earlier evaluation, or cannot be written to."""
    if (folder / "results.json").exists():
        raise UserError(f"{folder} already holds a report. Choose another --out, or remove it.")
    files.check_replaceable(folder / "report.html")


def refuse(metrics: Sequence[str], obstacles: Mapping[str, str]) -> None:
    for name in metrics:
        if name in obstacles:
            raise UserError(f"'{name}' cannot be measured: {obstacles[name]}")


@dataclass(frozen=True)
class Options:
    metrics: tuple[str, ...] = ()  # Empty: all that apply.
    count: int = 10_000  # Of fakes, for the quality metrics. For an editor, the most pictures to edit.
    backbone: str = "inception"
    identity_judge: str = ""  # As for identity.network. Empty: trained on the data set's identities.
    people: int = 1000  # For each factor's control.
    rounds: int = 4  # How often each person is turned, for rank-1.
    references: bool = True  # Also score real pictures, for the quality metrics and rank-1.

    @classmethod
    def of(cls, metrics: Sequence[str] | str = (), **given: Any) -> Options:
        """From a user's arguments, checked."""
        known = [field.name for field in dataclasses.fields(cls)]
        for name in given.keys() - known:
            raise unknown("option", name, known)
        given["identity_judge"] = str(given.get("identity_judge") or "")
        options = cls((metrics,) if isinstance(metrics, str) else tuple(dict.fromkeys(metrics)), **given)
        for name, (least, most) in LIMITS.items():
            if not isinstance(value := getattr(options, name), Integral):
                raise UserError(f"The evaluation's {name} must be a whole number, not {value!r}.")
            limits.check(f"The evaluation's {name}", int(value), most, least=least)
        return options

    def choose(
        self, known: Collection[str], usual: Sequence[str], obstacles: Mapping[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """The metrics to measure, and why each of the other `usual` ones is left out. A named one must work."""
        for name in self.metrics:
            if name not in known:
                raise unknown("metric for this kind of model", name, known)
        refuse(self.metrics, obstacles)
        if self.metrics:
            return list(self.metrics), {}
        return [name for name in usual if name not in obstacles], {n: obstacles[n] for n in usual if n in obstacles}
