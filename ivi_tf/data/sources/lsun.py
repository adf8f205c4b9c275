"""Data sets from the LMDB databases of LSUN (Yu et al. 2015)."""

import io
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from ivi_tf.core.errors import UserError
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.loading import load_squares
from ivi_tf.data.writer import check_output, write_dataset


@cache
def _database(path: Path) -> Any:
    """Cached, because LMDB lets a process open a database only once."""
    try:
        import lmdb
    except ImportError as error:
        raise UserError("Reading LSUN needs the lmdb package. Run: pip install lmdb") from error
    try:
        database = lmdb.open(str(path), readonly=True, lock=False)
    except lmdb.Error as error:
        raise UserError(f"{path} is not an LMDB database ({error}). Give the folder that holds data.mdb.") from error
    # LMDB maps the file into memory, and would crash on a page past its end.
    if (path / "data.mdb").stat().st_size < (database.info()["last_pgno"] + 1) * database.stat()["psize"]:
        raise UserError(f"{path / 'data.mdb'} is truncated. Download it again.")
    return database


@dataclass(frozen=True, slots=True)
class _Entry:
    database: Path
    key: bytes

    def __str__(self) -> str:
        return f"Entry {self.key!r} of {self.database}"

    def open(self) -> IO[bytes]:
        with _database(self.database).begin() as transaction:
            return io.BytesIO(transaction.get(self.key))


def create_lsun(out: Path, source: Path, resolution: int = 256, max_images: int | None = None) -> None:
    """In the database's order. Entries that are not pictures are skipped."""
    check_output(out, resolution, max_images)
    source = source.resolve()
    with _database(source).begin() as transaction:
        entries = [_Entry(source, key) for key in islice(transaction.cursor().iternext(values=False), max_images)]
    write_dataset(out, entries, partial(load_squares, resolution, 3, True), resolution, 3, Annotations())
