"""Labels for a user's pictures: from a table, from folder names, or from StyleGAN2-ADA's dataset.json."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.data.annotations import Annotations, matrix_annotations, numbered_columns, one_hot
from ivi_tf.data.labels.columns import table_annotations
from ivi_tf.data.labels.names import NameIndex
from ivi_tf.data.labels.tables import MAX_COLUMNS, read_bytes, read_table
from ivi_tf.data.pictures import SourceFile

_log = logging.getLogger(__name__)


def labels_from_file(
    source: Path | SourceFile, pictures: NameIndex, allow_gaps: bool = False
) -> tuple[Annotations, np.ndarray]:
    """The annotations of every picture, and which pictures have all their labels. Gaps hold NaN."""
    file = SourceFile(source.parent, source.name) if isinstance(source, Path) else source
    note = ""
    if file.name.lower().endswith(".json"):
        annotations, has_row = _from_json(file, pictures)
    else:
        table = read_table(file, pictures)
        rows = table.join(pictures)
        annotations, has_row = table_annotations(table, rows, allow_gaps), rows >= 0
        if (spare := np.setdiff1d(np.arange(len(table.names)), rows)).size:
            first = f"'{table.names[spare[0]]}' on line {table.lines[spare[0]]}"
            note = f" {len(spare):,} of its rows name no picture here, such as {first}."
    if not has_row.all() and not (allow_gaps and has_row.any()):
        absent = np.flatnonzero(~has_row)
        raise UserError(
            f"{file} has no row for {len(absent):,} of the {len(has_row):,} pictures, such as "
            f"'{pictures.names[absent[0]]}'.{note} Add the rows, correct their names, or pass --skip_unlabelled."
        )
    if note:
        _log.info(f"Read {file}.{note}")
    return annotations, np.all([has_row, *map(np.isfinite, annotations.labels.values())], axis=0)


def _from_json(file: SourceFile, pictures: NameIndex) -> tuple[Annotations, np.ndarray]:
    try:
        entries = json.loads(read_bytes(file))["labels"] or []
        found = [pictures.find(name) for name, _ in entries]
        values = np.array([label for _, label in entries], np.float32)
        if values.ndim > 2 or not np.isfinite(values).all():
            raise ValueError("a label is neither a class number nor a list of numbers")
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise UserError(f'{file} should hold {{"labels": [[name, label], ...]}} ({error}). Correct it.') from error
    if not entries:
        return Annotations(), np.ones(len(pictures.names), bool)
    rows = np.full(len(pictures.names), -1)
    for row, indices in enumerate(found):
        if len(indices) > 1 or (indices and rows[indices[0]] >= 0):
            raise UserError(f"{file}, entry {row + 1}: '{entries[row][0]}' is ambiguous or repeated. Correct it.")
        rows[list(indices)] = row
    if values.ndim == 2:
        return matrix_annotations(values[rows]), rows >= 0
    if not np.isin(values, range(MAX_COLUMNS)).all():
        raise UserError(f"{file} has a class that is not a whole number from 0 to {MAX_COLUMNS - 1}. Correct it.")
    return Annotations(one_hot(values[rows], numbered_columns(int(values.max()) + 1))), rows >= 0


def labels_from_folders(pictures: Sequence[SourceFile], meaning: str) -> Annotations:
    """The name of the folder that each picture is in, as one of the `classes` or of the `identities`."""
    for file in pictures:
        if not file.folder:
            raise UserError(f"{file} is in no subfolder, so it has none of the {meaning}. Move it into one.")
    names, numbers = np.unique([file.folder for file in pictures], return_inverse=True)
    if meaning == "identities":
        return Annotations(identities=numbers)
    if not 2 <= len(names) <= MAX_COLUMNS:
        raise UserError(
            f"{pictures[0].root} has pictures in {len(names)} folders, and classes need 2 to {MAX_COLUMNS}. "
            "Give the folder above the classes; for a folder per person, use --folders identities."
        )
    return Annotations(one_hot(numbers, names.tolist()))
