"""What is known about a data set's images, and the files that hold it beside the records."""

import zipfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import Factor
from ivi_tf.core.files import atomic_file, read_description, write_json

FORMAT = 1
DESCRIPTION, ARRAYS, NAMES = "description.json", "annotations.npz", "names.npy"


@dataclass
class Annotations:
    """Every array has a row per image."""

    labels: dict[str, np.ndarray] = field(default_factory=dict)  # 0 or 1.
    measurements: dict[str, np.ndarray] = field(default_factory=dict)  # Real values, NaN where unknown.
    identities: np.ndarray | None = None  # Any integers; -1 where unknown.
    is_test: np.ndarray | None = None
    factors: tuple[Factor, ...] = ()
    model_labelled: dict[str, int] = field(default_factory=dict)  # Column: number of images.
    missing: dict[str, str] = field(default_factory=dict)  # A column that users will expect: how to get it.
    framing: str = ""  # Where the face is: "celeba", "celeba_hq", or empty if unknown.

    def take(self, rows: np.ndarray) -> "Annotations":
        return replace(
            self,
            labels={name: values[rows] for name, values in self.labels.items()},
            measurements={name: values[rows] for name, values in self.measurements.items()},
            identities=None if self.identities is None else self.identities[rows],
            is_test=None if self.is_test is None else self.is_test[rows],
        )

    def merged(self, new: "Annotations") -> "Annotations":
        """These annotations with the new ones added. Where both have something, the new one wins."""
        replaced = new.labels | new.measurements
        return Annotations(
            {name: values for name, values in self.labels.items() if name not in new.measurements} | new.labels,
            {name: values for name, values in self.measurements.items() if name not in new.labels} | new.measurements,
            self.identities if new.identities is None else new.identities,
            self.is_test if new.is_test is None else new.is_test,
            new.factors or self.factors,
            {name: count for name, count in self.model_labelled.items() if name not in replaced} | new.model_labelled,
            {name: remedy for name, remedy in (self.missing | new.missing).items() if name not in replaced},
            new.framing or self.framing,
        )


def one_hot(classes: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
    """A label column for each class."""
    return {name: classes == index for index, name in enumerate(names)}


def numbered_columns(count: int) -> list[str]:
    return [f"label{index}" for index in range(count)]


def matrix_annotations(matrix: np.ndarray) -> Annotations:
    """Unnamed [N, L] columns: those of 0 and 1 as labels, and the others as measurements."""
    annotations = Annotations()
    for name, values in zip(numbered_columns(matrix.shape[1]), matrix.T, strict=True):
        (annotations.labels if np.isin(values, (0, 1)).all() else annotations.measurements)[name] = values
    return annotations


def label_matrix(annotations: Annotations, count: int) -> np.ndarray:
    """float32 [N, L]."""
    matrix = np.empty((count, len(annotations.labels)), np.float32)
    for index, values in enumerate(annotations.labels.values()):
        matrix[:, index] = values
    return matrix


def _labels_file(folder: Path) -> Path | None:
    return min(folder.glob("[!.]*.labels"), default=None)


def save_annotations(folder: Path, name: str, annotations: Annotations, count: int) -> None:
    """The description goes last, and files that are ahead of it still load, so an interrupted update loses nothing."""
    if annotations.labels:
        with atomic_file(_labels_file(folder) or folder / f"{name}-rxx.labels") as path, path.open("wb") as file:
            np.save(file, label_matrix(annotations, count))
    arrays = {
        f"measurement{i}": values.astype(np.float32) for i, values in enumerate(annotations.measurements.values())
    }
    if annotations.identities is not None:
        known = annotations.identities >= 0
        arrays["identities"] = np.full(count, -1, np.int32)
        arrays["identities"][known] = np.unique(annotations.identities[known], return_inverse=True)[1]
    if annotations.is_test is not None:
        arrays["is_test"] = annotations.is_test.astype(bool)
    with atomic_file(folder / ARRAYS) as path:
        np.savez(path, allow_pickle=False, **arrays)
    description = {
        "format": FORMAT,
        "count": count,
        "columns": list(annotations.labels),
        "measurements": list(annotations.measurements),
        "factors": [asdict(factor) for factor in annotations.factors],
        "model_labelled": annotations.model_labelled,
        "missing": annotations.missing,
        "framing": annotations.framing,
    }
    write_json(folder / DESCRIPTION, description)


def read_array(path: Path, count: int, dimensions: int) -> np.ndarray:
    """A .npy stream that must have a row for each of `count` images."""
    try:
        with path.open("rb") as file:
            array = np.lib.format.read_array(file)
    except ValueError as error:
        raise UserError(f"{path} is truncated or is not a NumPy array ({error}). Restore it from a copy.") from error
    if array.ndim != dimensions or len(array) != count:
        raise UserError(
            f"{path} has shape {list(array.shape)}, but should have a row for each of {count} images. "
            "It may be left from another data set: remove or replace it."
        )
    return array


def load_annotations(folder: Path, count: int) -> Annotations:
    labels_file = _labels_file(folder)
    matrix = read_array(labels_file, count, 2) if labels_file else np.empty((count, 0))
    columns = numbered_columns(matrix.shape[1])
    annotations = Annotations()
    if (folder / DESCRIPTION).exists():
        description = read_description(folder / DESCRIPTION, FORMAT)
        try:
            named, described = description["columns"], description["count"]
            with (folder / ARRAYS).open("rb") as file, np.load(file) as arrays:
                annotations = Annotations(
                    measurements={
                        name: arrays[f"measurement{i}"] for i, name in enumerate(description["measurements"])
                    },
                    identities=arrays.get("identities"),
                    is_test=arrays.get("is_test"),
                    factors=tuple(map(Factor.from_json, description["factors"])),
                    model_labelled=description["model_labelled"],
                    missing=description["missing"],
                    framing=description["framing"],
                )
        except (KeyError, TypeError, ValueError, EOFError, FileNotFoundError, zipfile.BadZipFile) as error:
            raise UserError(
                f"{folder / ARRAYS} or {DESCRIPTION} is missing or damaged ({error!r}). Restore it from a copy."
            ) from error
        per_image = [*annotations.measurements.values(), annotations.identities, annotations.is_test]
        if described != count or any(values is not None and len(values) != count for values in per_image):
            raise UserError(
                f"{folder / DESCRIPTION} or {ARRAYS} does not describe the {count} images that the records hold. "
                "Files are truncated or mixed from two data sets: copy or create the data set again."
            )
        if len(named) > len(columns):
            raise UserError(
                f"{folder} should have a *-rxx.labels file with {len(named)} columns, and has {len(columns)}. "
                "Restore that file from a copy."
            )
        columns[: len(named)] = named
    annotations.labels = dict(zip(columns, matrix.T, strict=True))
    return annotations
