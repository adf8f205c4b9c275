"""A table of labels, whatever it was read from: a row of cells beside each picture's name."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.data.labels.names import NameIndex

MAX_COLUMNS = 4096
MAX_CELLS = 2**28

Entry = tuple[str, int, str, list[str]]  # The file, the line in it, the picture's name and the other cells.


@dataclass(frozen=True)
class Table:
    """The cells are held as codes: a table may have millions, but few differ."""

    source: str  # What messages call it.
    columns: list[str]
    names: list[str]
    files: list[str]
    lines: np.ndarray
    codes: np.ndarray  # [rows, columns], indices into `texts`.
    texts: list[str]
    separator: str | None = ","  # Of a text file's cells. It hints at how numbers are written.
    unit: str = "line"  # What `lines` counts.

    @classmethod
    def build(
        cls,
        source: object,
        columns: list[str],
        entries: Iterable[Entry],
        separator: str | None = ",",
        unit: str = "line",
    ) -> Table:
        if len(columns) > MAX_COLUMNS:
            raise UserError(f"{source} has {len(columns)} columns, past the limit of {MAX_COLUMNS}. Drop some.")
        vocabulary: defaultdict[str, int] = defaultdict(count().__next__)
        files, names, lines, codes = [], [], array("q"), array("i")
        for file, line, name, cells in entries:
            files.append(file)
            lines.append(line)
            names.append(name)
            codes.extend(map(vocabulary.__getitem__, cells))
            if len(codes) > MAX_CELLS:
                raise UserError(f"{source} is past the limit of {MAX_CELLS:,} cells. Drop some columns.")
        grid = np.asarray(codes).reshape(len(names), len(columns))
        return cls(str(source), columns, names, files, np.asarray(lines), grid, list(vocabulary), separator, unit)

    @classmethod
    def stack(cls, source: object, tables: Sequence[Table], folders: Sequence[str]) -> Table:
        """The rows of several tables, each with its folder put before its names. A column that one lacks is empty."""
        columns = list(dict.fromkeys(name for table in tables for name in table.columns if name))

        def entries() -> Iterator[Entry]:
            for table, folder in zip(tables, folders, strict=True):
                for file, line, name, codes in zip(table.files, table.lines, table.names, table.codes, strict=True):
                    cells = dict(zip(table.columns, codes.tolist(), strict=True))
                    texts = [table.texts[cells[column]] if column in cells else "" for column in columns]
                    yield file, line, folder + name.removeprefix("./"), texts

        return cls.build(source, columns, entries(), tables[0].separator, tables[0].unit)

    def error(self, row: int, message: str) -> UserError:
        place = f", {self.unit} {self.lines[row]}" if self.unit else ""
        return UserError(f"{self.files[row]}{place}: {message}")

    def distinct(self, column: int, rows: np.ndarray) -> tuple[list[str], np.ndarray]:
        """The different cells that a column has in these rows, and which of them each row has."""
        codes, which = np.unique(self.codes[rows, column], return_inverse=True)
        return [self.texts[code].strip() for code in codes], which

    def join(self, pictures: NameIndex) -> np.ndarray:
        """Each picture's row, or -1. Rows of pictures that are not there are passed over."""
        rows = np.full(len(pictures.names), -1)
        for row, name in enumerate(self.names):
            found = pictures.find(name)
            if len(found) > 1:
                both = " or ".join(pictures.names[index] for index in found)
                raise self.error(row, f"'{name}' could be {both}. Write the name with its folder and ending.")
            if found:
                if (earlier := rows[found[0]]) >= 0:
                    place = f"{self.unit} {self.lines[earlier]}"
                    raise self.error(row, f"'{name}' already has a row, on {place}. Remove one.")
                rows[found[0]] = row
        return rows


def check_headings(place: str, columns: Sequence[str]) -> None:
    for name, times in Counter(map(str.casefold, filter(None, columns))).items():
        if times > 1:
            raise UserError(f"{place}: this header has '{name}' {times} times. Rename or remove one.")


def as_cell(value: object) -> str:
    """A value from a workbook, JSON or Python, as a text file would hold it."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
