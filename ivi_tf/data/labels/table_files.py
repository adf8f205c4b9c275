"""Reading label tables: text as CelebA and spreadsheets write it, workbooks, JSON Lines and Parquet."""

import csv
import io
import json
import logging
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import Any

from ivi_tf.core.errors import UserError
from ivi_tf.data.labels.cells import is_value
from ivi_tf.data.labels.names import NameIndex
from ivi_tf.data.labels.table import MAX_CELLS, MAX_COLUMNS, Entry, Table, as_cell, check_headings
from ivi_tf.data.listing import SourceFile, check_is_content, is_picture, open_zip

MAX_TABLE_BYTES = 2**29
_SAMPLE_ROWS = 200
_PICTURE_HEADING = re.compile(r"(file|image|img|picture|photo)[ _-]?(name|path|file|id|no|nr|number)?|path")

Row = tuple[int, list[str]]  # A line number and its cells.

_log = logging.getLogger(__name__)


class _NoNamesError(UserError):
    """No cell names a picture."""


def read_bytes(file: SourceFile) -> bytes:
    with file.open() as stream:
        if stream.seek(0, io.SEEK_END) > MAX_TABLE_BYTES:
            raise UserError(f"{file} is past the limit of {MAX_TABLE_BYTES >> 20} MiB for a table. Drop some columns.")
        stream.seek(0)
        content = stream.read()
    check_is_content(file, content)
    return content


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


def _find_start(source: str, rows: Iterator[Row], pictures: NameIndex) -> tuple[list[Row], list[Row], int]:
    """Consume the first rows. Returns those above the data, those of the data, and the likeliest column of names."""

    def evidence(cell: str) -> int:
        return 2 * is_picture(cell.strip()) + bool(pictures.find(cell.strip()))

    head: list[Row] = []
    for row in rows:
        head.append(row)
        if len(row[1]) > 1 and any(map(evidence, row[1])):
            break
    else:
        raise _NoNamesError(
            f"{source} has no row with a picture's name, such as '{pictures.names[0]}', and a label beside it. "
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


def _name_column(source: str, header: list[str], sample: list[Row], likeliest: int, pictures: NameIndex) -> int:
    """The column that names the pictures. Row numbers can look like names, so if two fit, the headings must decide."""
    cells = [[row[column].strip() if column < len(row) else "" for _, row in sample] for column in range(len(header))]
    if likeliest >= len(header):
        return likeliest  # The rows are longer than the header, which is reported later.
    found = [[pictures.find(cell) for cell in column] for column in cells]
    numbered = all(map(is_value, cells[likeliest]))
    headed = [column for column, name in enumerate(header) if _PICTURE_HEADING.fullmatch(name.strip().lower())]

    def is_rival(column: int) -> bool:
        names = list(filter(None, cells[column]))
        if found[column] == found[likeliest] or len(set(names)) < max(len(names), 2):
            return False
        if any(map(is_picture, cells[likeliest])) and not any(map(is_picture, names)):
            return False
        matches = sum(map(bool, found[column]))
        return (numbered and column in headed) or 2 * matches >= max(1, sum(map(bool, found[likeliest])))

    candidates = [likeliest, *filter(is_rival, range(len(header)))]
    chosen = [column for column in candidates if column in headed] or candidates
    if len(chosen) > 1:
        first, second = (f"column {column + 1} ('{header[column].strip()}')" for column in sorted(chosen)[:2])
        raise UserError(
            f"{source} is ambiguous: {first} or {second} could name the pictures. Head the right one 'file'."
        )
    return chosen[0]


def _grid_table(
    source: str, rest: Iterator[Row], pictures: NameIndex, headerless: Sequence[str], separator: str | None, unit: str
) -> Table:
    """From rows of cells, among which the header and the column of names must be found."""
    above, data, key = _find_start(source, rest, pictures)
    if not above and not headerless:
        raise UserError(f"{source}, {unit} {data[0][0]}: there is no header above this row. Add one: file,Smiling,...")
    header_line, header = (0, ["", *headerless]) if headerless else above[-1]
    if separator is None and len(header) == Counter(len(row[1]) for row in data).most_common(1)[0][0] - 1:
        header = ["", *header]  # CelebA gives the column of names no heading, and R that of row numbers.
    if not headerless and len(header) <= MAX_COLUMNS + 1:
        key = _name_column(source, header, data, key, pictures)
    columns = [cell.strip() for cell in header[:key] + header[key + 1 :]]
    check_headings(f"{source}, {unit} {header_line}", columns)

    def entries() -> Iterator[Entry]:
        for line, cells in chain(data, rest):
            if len(cells) != len(header):
                # Spaces leave no trace of which cell is missing; with a separator, it is the last ones.
                if separator is None or any(map(str.strip, cells[len(header) :])):
                    raise UserError(
                        f"{source}, {unit} {line}: this row has {len(cells)} cells, and should have {len(header)}. "
                        "Correct it; if names hold spaces or commas, save the table from a spreadsheet as CSV."
                    )
                cells = (cells + [""] * len(header))[: len(header)]
            yield source, line, cells.pop(key).strip(), cells

    return Table.build(source, columns, entries(), separator, unit)


def _lines(file: SourceFile) -> list[str]:
    try:
        return io.StringIO(read_bytes(file).decode("utf-8-sig"), newline=None).readlines()
    except UnicodeDecodeError as error:
        raise UserError(f"{file} is not UTF-8 text ({error}). Save it as 'CSV UTF-8'.") from error


def _sheet_rows(source: str, results: Any, formulas: Any) -> Iterator[Row]:
    """A sheet is opened twice, since a formula that was never calculated would read as an empty cell."""
    for sheet in (results, formulas):
        sheet.reset_dimensions()  # Some programs store the wrong size.
    total = 0
    for line, (row, written) in enumerate(zip(results.iter_rows(), formulas.values, strict=True), 1):
        if (total := total + len(row)) > MAX_CELLS:
            raise UserError(f"{source} is past the limit of {MAX_CELLS:,} cells. Drop some columns.")
        for cell, formula in zip(row, written, strict=True):
            if cell.value is None and formula is not None and cell.data_type != "str":
                raise UserError(
                    f"{source}, cell {cell.coordinate}: this formula has no stored result. "
                    "Open the workbook in a spreadsheet program, and save it."
                )
        if any(cells := [as_cell(cell.value) for cell in row]):
            yield line, cells


def _read_workbook(file: SourceFile, pictures: NameIndex) -> Table:
    """The one visible sheet that names pictures."""
    import openpyxl

    content, tables = read_bytes(file), []
    open_zip(file, io.BytesIO(content), len(content)).close()
    try:
        with warnings.catch_warnings(action="ignore"):  # Of styles and extensions that it drops.
            books = [openpyxl.load_workbook(io.BytesIO(content), True, data_only=only) for only in (True, False)]
            for results, formulas in zip(books[0].worksheets, books[1].worksheets, strict=True):
                source = f"{file}, sheet '{results.title}'"
                try:
                    if results.sheet_state != "visible":
                        raise _NoNamesError
                    tables.append(_grid_table(source, _sheet_rows(source, results, formulas), pictures, (), ",", "row"))
                except _NoNamesError:
                    _log.info(f"Passed over {source}, which is hidden or names no picture.")
    except UserError:
        raise
    except (LookupError, ValueError, TypeError, SyntaxError, OSError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{file} is damaged or is not a workbook ({error!r}). Save it again, or as CSV.") from error
    if not tables:
        raise UserError(f"{file} has no sheet with a picture's name, such as '{pictures.names[0]}', beside a label.")
    if len(tables) > 1:
        both = " and ".join(table.source for table in tables[:2])
        raise UserError(f"{both} both name pictures. Put the rows on one sheet, or hide the others.")
    return tables[0]


def _record_table(file: SourceFile, records: Iterable[tuple[int, Any]], unit: str) -> Table:
    """From Hugging Face's metadata: a mapping for each picture, which names it under `file_name`."""
    records = list(records)
    for line, record in records:
        if not isinstance(record, dict) or not isinstance(record.get("file_name"), str):
            raise UserError(f'{file}, {unit} {line}: it should be such as {{"file_name": "a.jpg", "Hat": true}}.')
    columns = list(dict.fromkeys(key for _, record in records for key in record if key != "file_name"))
    check_headings(str(file), columns)
    nested = {key for _, record in records for key, value in record.items() if isinstance(value, list | dict | bytes)}
    if nested:
        _log.warning(f"{file}: left out {', '.join(sorted(nested))}. Lists and nested values are not read as labels.")
    columns, source = [key for key in columns if key not in nested], str(file)
    entries = ((source, line, row["file_name"], [as_cell(row.get(key)) for key in columns]) for line, row in records)
    return Table.build(source, columns, entries, unit=unit)


def _json_lines(file: SourceFile) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(_lines(file), 1):
        try:
            if line.strip():
                yield number, json.loads(line)
        except (ValueError, RecursionError) as error:
            raise UserError(f"{file}, line {number}: this is not JSON ({error}). Correct it.") from error


def _parquet_rows(file: SourceFile) -> Iterator[tuple[int, Any]]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError as error:
        raise UserError(f"Reading {file} needs the pyarrow package. Run: pip install pyarrow") from error
    try:
        opened = parquet.ParquetFile(io.BytesIO(read_bytes(file)))
        if opened.metadata.num_rows * opened.metadata.num_columns > MAX_CELLS:
            raise UserError(f"{file} is past the limit of {MAX_CELLS:,} cells. Drop some columns.")
        return enumerate(opened.read().to_pylist(), 1)
    except (ArrowException, OSError) as error:
        raise UserError(f"{file} is damaged or is not Parquet ({error}). Download it again.") from error


def read_table(file: SourceFile, pictures: NameIndex, headerless: Sequence[str] = ()) -> Table:
    """`headerless` names the columns after the first, for a text file that may come without a header."""
    match file.name.lower().rpartition(".")[2]:
        case "xlsx" | "xlsm":
            return _read_workbook(file, pictures)
        case "xls" | "xlsb" | "ods" | "numbers":
            raise UserError(f"{file} is a kind of workbook that is not read. Save it as .xlsx or as 'CSV UTF-8'.")
        case "jsonl":
            return _record_table(file, _json_lines(file), "line")
        case "parquet":
            return _record_table(file, _parquet_rows(file), "row")
    lines = _lines(file)
    separator = _separator(file, lines)
    return _grid_table(str(file), _rows(file, lines, separator), pictures, headerless, separator, "line")
