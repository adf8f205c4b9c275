"""What is known about a data set's images: labels, measurements, identities and the partition."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ivi_tf.core import limits
from ivi_tf.core.factors import Factor, factor_name


@dataclass
class Annotations:
    """Every array has a row per image."""

    labels: dict[str, np.ndarray] = field(default_factory=dict)  # 0 or 1, NaN where unknown.
    measurements: dict[str, np.ndarray] = field(default_factory=dict)  # Real values, NaN where unknown.
    identities: np.ndarray | None = None  # Any integers; -1 where unknown.
    is_test: np.ndarray | None = None
    factors: tuple[Factor, ...] = ()
    model_labelled: dict[str, int] = field(default_factory=dict)  # Column: number of images.
    missing: dict[str, str] = field(default_factory=dict)  # A column that users will expect: how to get it.
    framing: str = ""  # Where the face is: "celeba", "celeba_hq", or empty if unknown.
    people: Sequence[str] = ()  # What the source called each identity, by its number; empty where it had no name.
    classes: list[list[str]] = field(default_factory=list)  # Labels that came from one column. It is not stored.

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return self.labels | self.measurements

    def take(self, rows: np.ndarray) -> Annotations:
        return replace(
            self,
            labels={name: values[rows] for name, values in self.labels.items()},
            measurements={name: values[rows] for name, values in self.measurements.items()},
            identities=None if self.identities is None else self.identities[rows],
            is_test=None if self.is_test is None else self.is_test[rows],
        )

    def merged(self, new: Annotations) -> Annotations:
        """These annotations with the new ones added. Where both have a column, the new one wins in every row."""
        replaced, with_people = new.columns, self if new.identities is None else new
        return Annotations(
            {name: values for name, values in self.labels.items() if name not in new.measurements} | new.labels,
            {name: values for name, values in self.measurements.items() if name not in new.labels} | new.measurements,
            with_people.identities,
            self.is_test if new.is_test is None else new.is_test,
            new.factors or self.factors,
            {name: count for name, count in self.model_labelled.items() if name not in replaced} | new.model_labelled,
            {name: remedy for name, remedy in (self.missing | new.missing).items() if name not in replaced},
            new.framing or self.framing,
            with_people.people,
        )

    def hold_out(self, is_test: np.ndarray | None) -> None:
        """Add to the test partition. A picture that any source holds out stays held out."""
        if is_test is not None:
            self.is_test = is_test if self.is_test is None else self.is_test | is_test

    def record_factors(self, columns: Sequence[str]) -> None:
        """Add a factor of the usual kind for each label."""
        taken = {factor.name for factor in self.factors}
        self.factors += tuple(Factor(factor_name(each), columns=(each,)) for each in columns if each not in taken)

    def has_all_labels(self, count: int) -> np.ndarray:
        return np.all([np.ones(count, bool), *map(np.isfinite, self.labels.values())], axis=0)


def one_hot(classes: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
    """A label column for each class. All are unknown where the class is -1."""
    what = f"A label for each of {len(names):,} classes and {len(classes):,} pictures"
    limits.check_memory(what, 12 * len(classes) * len(names), "Use fewer classes, or make them identities.")
    unknown = np.where(classes < 0, np.float32("nan"), np.float32(0))
    return {name: unknown + (classes == index) for index, name in enumerate(names)}


def numbered_columns(count: int) -> list[str]:
    return [f"label{index}" for index in range(count)]


def matrix_annotations(matrix: np.ndarray) -> Annotations:
    """Unnamed [N, L] columns: those of 0 and 1 as labels, and the others as measurements."""
    annotations = Annotations()
    for name, values in zip(numbered_columns(matrix.shape[1]), matrix.T, strict=True):
        is_label = np.isin(values[~np.isnan(values)], (0, 1)).all()
        (annotations.labels if is_label else annotations.measurements)[name] = values
    return annotations


def label_matrix(annotations: Annotations, count: int) -> np.ndarray:
    """float32 [N, L]."""
    matrix = np.empty((count, len(annotations.labels)), np.float32)
    for index, values in enumerate(annotations.labels.values()):
        matrix[:, index] = values
    return matrix
