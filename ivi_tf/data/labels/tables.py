"""Label tables as CelebA and spreadsheets write them, joined to pictures by name."""

import csv
import io
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice, takewhile

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.data.labels.cells import is_value
from ivi_tf.data.labels.names import NameIndex
from ivi_tf.data.pictures import SourceFile, is_picture

MAX_TABLE_BYTES = 2**29
MAX_COLUMNS = 4096
_SAMPLE_ROWS = 200

Row = tuple[int, list[str]]  # A line number and its cells.


@dataclass(frozen=True)
class Table:
    """The cells beside each picture's name. They are held as codes: a table may have millions, but few differ."""

    file: SourceFile
    columns: list[str]
    names: list[str]
    lines: np.ndarray
    codes: np.ndarray  # [rows, columns], indices into `texts`.
    texts: list[str]

    def error(self, row: int, message: str) -> UserError:
        return UserError(f"{self.file}, line {self.lines[row]}: {message}")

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
                    raise self.error(row, f"'{name}' already has a row, on line {self.lines[earlier]}. Remove one.")
                rows[found[0]] = row
        return rows


def read_bytes(file: SourceFile) -> bytes:
    with file.open() as stream:
        if stream.seek(0, io.SEEK_END) > MAX_TABLE_BYTES:
            raise UserError(f"{file} is past the limit of {MAX_TABLE_BYTES >> 20} MiB for a table. Drop some columns.")
        stream.seek(0)
        return stream.read()


def _rows(file: SourceFile, lines: Sequence[str], separator: str | None) -> Iterator[Row]:
    """The rows that are not empty. No separator means runs of spaces."""
    if separator is None:
        yield from ((number, cells) for number, line in enumerate(lines, 1) if (cells := line.split()))
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
    except csv.Error as error:
        raise UserError(f"{file}, line {reader.line_num}: {error}. Look for an unclosed quote above it.") from error


def _separator(file: SourceFile, lines: Sequence[str]) -> str | None:
    """The one that splits the longest unbroken run of rows. The comma loses ties, as it is also a decimal mark."""
    runs = {}
    for separator in "\t;|,":
        splits = [len(cells) > 1 for _, cells in islice(_rows(file, lines, separator), _SAMPLE_ROWS)]
        run = len(list(takewhile(bool, reversed(splits))))
        if run >= 2 or 2 * sum(splits) > len(splits):
            runs[separator] = run
    return max(runs, key=runs.__getitem__, default=None)


def _find_start(file: SourceFile, rows: Iterator[Row], pictures: NameIndex) -> tuple[list[Row], list[Row], int]:
    """Consume the first rows. Returns those above the data, those of the data, and the column of names."""

    def evidence(cell: str) -> int:
        return 2 * is_picture(cell.strip()) + bool(pictures.find(cell.strip()))

    head: list[Row] = []
    for row in rows:
        head.append(row)
        if len(row[1]) > 1 and any(map(evidence, row[1])):
            break
    else:
        raise UserError(
            f"{file} has no row with a picture's name, such as '{pictures.names[0]}', and a label beside it. "
            "Write one row per picture: its name, then its labels."
        )
    head.extend(islice(rows, _SAMPLE_ROWS))
    votes: Counter[int] = Counter()
    for column, cell in {pair for _, cells in head[-_SAMPLE_ROWS - 1 :] for pair in enumerate(cells)}:
        votes[column] += evidence(cell)
    key = max(sorted(votes), key=votes.__getitem__)

    start = next(i for i, (_, cells) in enumerate(head) if len(cells) > max(key, 1) and evidence(cells[key]))
    seen = {pair for _, cells in head[start:] for pair in enumerate(cells)}

    def is_data(cells: list[str]) -> bool:
        """Rows of absent pictures may come first, and without endings only their other cells give them away."""
        filled = {column: cell for column, cell in enumerate(cells) if cell.strip()}
        usual = [is_value(cell.strip()) or (column, cell) in seen for column, cell in filled.items() if column != key]
        return key in filled and 2 * sum(usual) > len(usual)

    while start and is_data(head[start - 1][1]):
        start -= 1
    return head[:start], head[start:], key


def read_table(file: SourceFile, pictures: NameIndex, headerless: Sequence[str] = ()) -> Table:
    """`headerless` names the columns after the first, for a file that may come without a header."""
    try:
        lines = io.StringIO(read_bytes(file).decode("utf-8-sig"), newline=None).readlines()
    except UnicodeDecodeError as error:
        raise UserError(f"{file} is not UTF-8 text ({error}). Save it as 'CSV UTF-8'.") from error
    separator = _separator(file, lines)
    rest = _rows(file, lines, separator)
    above, data, key = _find_start(file, rest, pictures)
    if not above and not headerless:
        raise UserError(f"{file}, line {data[0][0]}: there is no header above this row. Add one: file,Smiling,...")
    header_line, header = (0, ["", *headerless]) if headerless else above[-1]
    if separator is None and key == 0 and len(header) == Counter(len(row[1]) for row in data).most_common(1)[0][0] - 1:
        header = ["", *header]  # CelebA gives the column of names no heading.
    columns = [cell.strip() for cell in header[:key] + header[key + 1 :]]
    if len(columns) > MAX_COLUMNS:
        raise UserError(f"{file} has {len(columns)} columns, past the limit of {MAX_COLUMNS}. Drop some.")
    for name, times in Counter(map(str.casefold, filter(None, columns))).items():
        if times > 1:
            raise UserError(
                f"{file}, line {header_line}: this header has '{name}' {times} times. Rename or remove one."
            )

    vocabulary: defaultdict[str, int] = defaultdict(count().__next__)
    names, numbers, codes = [], array("q"), array("i")
    for line, cells in chain(data, rest):
        if len(cells) != len(header):
            # Spaces leave no trace of which cell is missing; with a separator, it is the last ones.
            if separator is None or any(map(str.strip, cells[len(header) :])):
                raise UserError(
                    f"{file}, line {line}: this row has {len(cells)} cells, and should have {len(header)}. "
                    "Correct it; if names hold spaces or commas, save the table from a spreadsheet as CSV."
                )
            cells = (cells + [""] * len(header))[: len(header)]
        names.append(cells.pop(key).strip())
        numbers.append(line)
        codes.extend(map(vocabulary.__getitem__, cells))
    grid = np.asarray(codes).reshape(len(names), len(columns))
    return Table(file, columns, names, np.asarray(numbers), grid, list(vocabulary))
