"""What a folder of synthetic people remembers, so that a later call continues the same work or none."""

import csv
import dataclasses
import hashlib
import io
import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ivi_tf.apps.identities.request import Request
from ivi_tf.apps.identities.screening import Screen
from ivi_tf.core.errors import UserError
from ivi_tf.core.files import check_own_folder, read_description, write_json
from ivi_tf.data.dataset import Dataset
from ivi_tf.models.gan import Model

FORMAT = 2  # Format 1 drew attributes in another way, so its unfinished sets cannot be continued.
STATE = ".identities"
_REQUEST = "request.json"


def describe_work(model: Model, request: Request, screen: Screen | None = None) -> dict[str, Any]:
    """Everything that decides the pictures. The data and the network are known by their content, not their place."""
    meanings = [model.meaning(name, 0).name for name in request.vary]
    scales = [
        (each.factor, each.coefficients) for each in model.scales if set(meanings) & {q.name for q in each.quantities}
    ]
    ranges = [(each.low, each.high, each.neutral) for name, each in model.quantities.items() if scales]
    sliders = [each.direction for name, each in model.sliders.items() if name in meanings]
    units = hashlib.sha256(json.dumps([scales, ranges, sliders]).encode()).hexdigest()[:16]
    work = {"format": FORMAT, "model": model.fingerprint, "calibration": units, **dataclasses.asdict(request)}
    del work["network"], work["data"]
    work["copies_of"] = request.copies_of and Dataset(request.copies_of).fingerprint
    return work | (screen.fingerprints if screen else {})


def check_same_work(out: Path, work: dict[str, Any]) -> None:
    check_own_folder(out, "a set of synthetic people", lambda folder: (folder / STATE / _REQUEST).exists())
    if not (out / STATE / _REQUEST).exists():
        return
    if (before := read_description(out / STATE / _REQUEST, FORMAT))["format"] < FORMAT:
        raise UserError(f"{out} was begun by version 0.3.0, which drew people differently. Choose another --out.")
    if changed := [f"{name} {before.get(name)}" for name in work if before.get(name) != work[name]]:
        raise UserError(
            f"{out} was begun with other options: {', '.join(changed)}. Repeat those, or choose another --out."
        )


def record_work(out: Path, work: dict[str, Any]) -> None:
    """Hold the folder's state while calling this: shards may start together."""
    check_same_work(out, work)
    write_json(out / STATE / _REQUEST, work)


@dataclass
class Tally:
    people: int = 0
    next_number: int = 0  # Of the first person not yet dealt with.
    vacant: dict[str, list[int]] = field(default_factory=dict)  # Numbers that need a spare person, by their labels.
    rejected_people: dict[str, int] = field(default_factory=dict)
    rejected_pictures: int = 0
    weakened_pictures: int = 0
    people_without_enough_pictures: int = 0
    manifest_bytes: int = 0
    manifest_crc: int = 0


class Manifest:
    """One shard's table of pictures, and its tally. Rows are held back until `save`, so that the two agree."""

    def __init__(self, path: Path, tally_path: Path) -> None:
        self.path, self._tally_path, self._held = path, tally_path, io.StringIO()
        self.tally = Tally(**read_description(tally_path, FORMAT)["tally"]) if tally_path.exists() else Tally()
        if not tally_path.exists() and path.exists():
            self._refuse(f"{tally_path} is missing")
        crc, left = 0, self.tally.manifest_bytes
        if left and path.exists():
            with path.open("rb") as file:
                while left and (line := file.readline(left)):
                    if left < self.tally.manifest_bytes and not self._has(name := line.partition(b",")[0]):
                        self._refuse(f"{name.decode(errors='replace')} is missing")
                    crc, left = zlib.crc32(line, crc), left - len(line)
        if left or crc != self.tally.manifest_crc:
            self._refuse(f"{path.name} has been changed or removed")

    def _has(self, name: bytes) -> bool:
        return (self.path.parent / name.decode(errors="replace")).is_file()

    def _refuse(self, reason: str) -> None:
        raise UserError(f"{self.path.parent} cannot be continued: {reason}. Put that back, or choose another --out.")

    def add(self, rows: Iterable[Sequence[Any]]) -> None:
        csv.writer(self._held).writerows(rows)

    def save(self) -> None:
        rows, self._held = self._held.getvalue().encode(), io.StringIO()
        if not self._tally_path.exists():
            write_json(self._tally_path, {"format": FORMAT, "tally": vars(Tally())})
        with self.path.open("ab") as file:
            file.truncate(self.tally.manifest_bytes)  # A kill may have left rows that the tally does not know.
            file.write(rows)
        self.tally.manifest_bytes += len(rows)
        self.tally.manifest_crc = zlib.crc32(rows, self.tally.manifest_crc)
        write_json(self._tally_path, {"format": FORMAT, "tally": vars(self.tally)})
