"""The files that hold a data set's annotations, beside its records.

A change must replace several of them at once. So the new files are first written to the folder `.update`, which
appears whole or not at all, and are then moved into place. Readers prefer the files in `.update` while there are any.
"""

import zipfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import Factor
from ivi_tf.core.files import atomic_folder, read_description, write_json
from ivi_tf.data.annotations import Annotations, label_matrix, numbered_columns

FORMAT = 1
DESCRIPTION, ARRAYS, NAMES, LABELS = "description.json", "annotations.npz", "names.npy", "[!.]*.labels"
_UPDATE = ".update"


def find(folder: Path, pattern: str) -> Path | None:
    """The current version of a side file, if there is one."""
    return min((folder / _UPDATE).glob(pattern), default=None) or min(folder.glob(pattern), default=None)


def save_annotations(
    folder: Path, dataset: Path, annotations: Annotations, count: int, names: Sequence[str] | None = None
) -> None:
    """Write the files of `dataset` into a folder that nobody reads yet."""
    if (labels := find(dataset, LABELS)) or annotations.labels:
        labels_name = labels.name if labels else f"{dataset.resolve().name}-rxx.labels"
        with (folder / labels_name).open("wb") as file:
            np.save(file, label_matrix(annotations, count))
    if names is not None:
        np.save(folder / NAMES, np.array(names, str))
    arrays = {
        f"measurement{i}": values.astype(np.float32) for i, values in enumerate(annotations.measurements.values())
    }
    if annotations.identities is not None:
        known = annotations.identities >= 0
        arrays["identities"] = np.full(count, -1, np.int32)
        numbers, arrays["identities"][known] = np.unique(annotations.identities[known], return_inverse=True)
        if annotations.people:
            arrays["people"] = np.array(annotations.people, str)[numbers]
    if annotations.is_test is not None:
        arrays["is_test"] = annotations.is_test.astype(bool)
    np.savez(folder / ARRAYS, allow_pickle=False, **arrays)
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


def _finish_update(folder: Path) -> None:
    if (update := folder / _UPDATE).is_dir():
        for file in list(update.iterdir()):
            file.replace(folder / file.name)
        update.rmdir()


def replace_annotations(folder: Path, annotations: Annotations, count: int, names: Sequence[str] | None) -> None:
    """Change a data set's files all at once. The caller holds its lock."""
    _finish_update(folder)  # One that was interrupted.
    with atomic_folder(folder / _UPDATE) as update:
        save_annotations(update, folder, annotations, count, names)
    _finish_update(folder)


def read_array(path: Path, count: int, dimensions: int) -> np.ndarray:
    """A .npy stream that must have a row for each of `count` images."""
    try:
        with path.open("rb") as file:
            array = np.lib.format.read_array(file)
    except (ValueError, MemoryError) as error:
        raise UserError(f"{path} is truncated or is not a NumPy array ({error}). Restore it from a copy.") from error
    if array.ndim != dimensions or len(array) != count:
        raise UserError(
            f"{path} has shape {list(array.shape)}, but should have a row for each of {count} images. "
            "It may be left from another data set: remove or replace it."
        )
    return array


def _load(folder: Path, count: int) -> Annotations:
    labels_file = find(folder, LABELS)
    matrix = read_array(labels_file, count, 2) if labels_file else np.empty((count, 0))
    columns = numbered_columns(matrix.shape[1])
    annotations = Annotations()
    if described_in := find(folder, DESCRIPTION):
        description = read_description(described_in, FORMAT)
        try:
            named, described = description["columns"], description["count"]
            with (find(folder, ARRAYS) or folder / ARRAYS).open("rb") as file, np.load(file) as arrays:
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
                    people=arrays["people"].tolist() if "people" in arrays else (),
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


def _versions(folder: Path) -> list[object]:
    """Differs after any step of a change."""
    try:
        files = filter(None, (find(folder, pattern) for pattern in (DESCRIPTION, ARRAYS, LABELS)))
        return [(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files]
    except FileNotFoundError:
        return []


def load_annotations(folder: Path, count: int) -> Annotations:
    """Readers take no lock, since a data set may be read-only. If it changes meanwhile, they read it again."""
    while True:
        before = _versions(folder)
        try:
            annotations = _load(folder, count)
        except UserError, FileNotFoundError:
            if _versions(folder) == before:
                raise
        else:
            if _versions(folder) == before:
                return annotations
