"""Labels for a user's pictures: from a table, from files that come with a download, or from the pictures' names."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.data.annotations import Annotations, matrix_annotations, one_hot
from ivi_tf.data.labels.meanings import table_annotations
from ivi_tf.data.labels.names import NameIndex
from ivi_tf.data.labels.patterns import pattern_table
from ivi_tf.data.labels.table import MAX_COLUMNS, Table
from ivi_tf.data.labels.table_files import read_bytes, read_table
from ivi_tf.data.listing import SourceFile

_STYLEGAN, _HUGGING_FACE = "dataset.json", ("metadata.jsonl", "metadata.csv", "metadata.parquet")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Given:
    """What one source of labels says about some of the pictures."""

    source: str
    annotations: Annotations  # With a row for every picture.
    has_row: np.ndarray
    spare_rows: str = ""  # A sentence on its rows that name no picture, if there are any.


def _from_table(table: Table, rows: np.ndarray, stored: Annotations | None) -> Given:
    note = ""
    if (spare := np.setdiff1d(np.arange(len(table.names)), rows)).size:
        first = f"'{table.names[spare[0]]}' on {table.unit} {table.lines[spare[0]]}"
        note = f"{len(spare):,} of its rows name no picture here, such as {first}."
    if not (rows >= 0).any():
        raise UserError(f"{table.source} has no row for any of the pictures. {note} Correct the names.")
    if note:
        _log.info(f"Read {table.source}. {note}")
    annotations = table_annotations(table, rows, None if (rows >= 0).all() else stored)
    return Given(table.source, annotations, rows >= 0, note)


def labels_from_file(source: Path | SourceFile, pictures: NameIndex, stored: Annotations | None = None) -> Given:
    """From a table or StyleGAN2-ADA's JSON. `stored` are the annotations of the data set that it adds to."""
    file = SourceFile(source.parent, source.name) if isinstance(source, Path) else source
    if file.name.lower().endswith(".json"):
        return _from_json(file, pictures)
    table = read_table(file, pictures)
    return _from_table(table, table.join(pictures), stored)


def labels_from_pattern(pattern: str, names: Sequence[str], stored: Annotations | None = None) -> Given:
    table, rows = pattern_table(pattern, names), np.full(len(names), -1)
    rows[table.lines] = np.arange(len(table.lines))
    return _from_table(table, rows, stored)


def labels_from_download(files: Sequence[SourceFile], names: Sequence[str]) -> Given | None:
    """From the label files among a source's own, if it has any. Hugging Face has one in each split's folder."""
    found = [file for file in files if file.base_name in (_STYLEGAN, *_HUGGING_FACE)]
    if not found:
        return None
    folders = [file.name.removesuffix(file.base_name) for file in found]
    if len(found) > 1 and (len(set(folders)) < len(found) or any(file.base_name == _STYLEGAN for file in found)):
        raise UserError(f"{found[0]} and {found[1]} both hold labels. Choose one with --labels.")
    _log.info(f"Reading labels from {', '.join(map(str, found[:4]))}.")
    if found[0].base_name == _STYLEGAN:
        return _from_json(found[0], NameIndex(names))
    tables = []
    for file, folder in zip(found, folders, strict=True):
        if not (beside := [name.removeprefix(folder) for name in names if name.startswith(folder)]):
            raise UserError(f"{file} has no pictures in its folder. Download them, or remove it.")
        tables.append(read_table(file, NameIndex(beside)))
    table = Table.stack(found[0] if len(found) == 1 else f"The metadata of {found[0].root}", tables, folders)
    return _from_table(table, table.join(NameIndex(names)), None)


def check_gaps(given: Given, names: Sequence[str]) -> None:
    """A picture without a row has unknown labels, unless there is a sign that it should have had one."""
    if given.has_row.all():
        return
    absent = np.flatnonzero(~given.has_row)
    gap = f"{given.source} has no row for {len(absent):,} of the {len(names):,} pictures, such as '{names[absent[0]]}'."
    if given.spare_rows:
        raise UserError(f"{gap} {given.spare_rows} Correct the names, remove those rows, or pass --skip_unlabelled.")
    if given.annotations.is_test is not None:
        raise UserError(f"{gap} They may belong to the test partition. Add their rows, or pass --skip_unlabelled.")
    _log.warning(f"{gap} Their labels are unknown. To leave them out, pass --skip_unlabelled.")


def _from_json(file: SourceFile, pictures: NameIndex) -> Given:
    content = read_bytes(file)
    try:
        entries = json.loads(content)["labels"] or []
        found = [pictures.find(name) for name, _ in entries]
        values = np.array([label for _, label in entries], np.float32)
        if values.ndim > 2 or not np.isfinite(values).all():
            raise ValueError("a label is neither a class number nor a list of numbers")
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise UserError(f'{file} should hold {{"labels": [[name, label], ...]}} ({error}). Correct it.') from error
    if not entries:
        return Given(str(file), Annotations(), np.ones(len(pictures.names), bool))
    rows = np.full(len(pictures.names), -1)
    for row, indices in enumerate(found):
        if len(indices) > 1 or (indices and rows[indices[0]] >= 0):
            raise UserError(f"{file}, entry {row + 1}: '{entries[row][0]}' is ambiguous or repeated. Correct it.")
        rows[list(indices)] = row
    has_row = rows >= 0
    if not has_row.any():
        raise UserError(f"{file} names none of the pictures, such as '{pictures.names[0]}'. Correct its names.")
    note = f"Its entry '{entries[found.index(())][0]}' names no picture here." if () in found else ""
    if values.ndim == 2:
        return Given(str(file), matrix_annotations(np.where(has_row[:, None], values[rows], np.nan)), has_row, note)
    if not np.isin(values, range(MAX_COLUMNS)).all():
        raise UserError(f"{file} has a class that is not a whole number from 0 to {MAX_COLUMNS - 1}. Correct it.")
    # Classes may be counted from one, or have gaps, and nothing can be learnt from a class without pictures.
    present = np.unique(values[rows[has_row]])
    classes = np.where(has_row, np.searchsorted(present, values[rows]), -1)
    return Given(str(file), Annotations(one_hot(classes, [f"label{number:.0f}" for number in present])), has_row, note)
