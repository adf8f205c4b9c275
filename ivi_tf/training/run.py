"""A run's folder: its settings, checkpoints and snapshots."""

import dataclasses
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from ivi_tf import __version__
from ivi_tf.core import storage
from ivi_tf.core.config import Config, flatten, override
from ivi_tf.core.errors import UserError
from ivi_tf.core.files import claim, read_description, remove, write_json
from ivi_tf.presets import PRESETS

FORMAT = 1
KEPT_CHECKPOINTS = 2  # The older one stands in if the newest is damaged.
# Settings that leave the result as it is, or that another machine may need, and so can change on a resume.
_FREE = ("name", "precision", "data.path", "schedule.checkpoint_kimg", "schedule.keep_snapshots", "schedule.accumulate")


@dataclass
class Progress:
    images: int = 0
    steps: int = 0
    kimg: float = 0.0  # Where the schedule was last read.
    seconds: float = 0.0  # Of wall time, over all resumes.
    skipped: int = 0  # Updates dropped for not being finite.


def next_folder(name: str, results: Path = Path("results")) -> Path:
    """A new, numbered folder."""
    while True:
        numbers = [int(found[1]) for path in results.glob("*") if (found := re.match(r"(\d+)-", path.name))]
        folder = results / f"{max(numbers, default=-1) + 1:03d}-{name}"
        try:
            folder.mkdir(parents=True)
            return folder
        except FileExistsError:  # Another run, started at the same moment, took the number.
            continue


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder, self.description, self.checkpoints = folder, folder / "run.json", folder / "checkpoints"
        self.identity = folder / "identity"  # The run of the identity network that it trains, if it does.

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Hold the folder, unless it is someone else's."""
        visible = [path for path in self.folder.glob("*") if not path.name.startswith(".")]
        if self.folder.is_file() or (visible and not self.description.exists()):
            raise UserError(f"{self.folder} holds something other than a run. Choose another --out.")
        self.folder.mkdir(parents=True, exist_ok=True)
        with claim(self.folder):
            for left_by_a_kill in self.folder.glob("*/.partial-*"):
                remove(left_by_a_kill)
            yield

    def as_begun(self, config: Config) -> Config:
        """Presets are retuned between versions. A run from another version keeps what its preset said then."""
        if config.name not in PRESETS or not self.description.exists() or not self.has_checkpoint():
            return config
        preset, stored = flatten(PRESETS[config.name]), flatten(self.settings())
        if stored["name"] != config.name or self._described().get("version") == __version__:
            return config
        print(f"{self.folder} was begun by another version, and keeps the settings that {config.name} had then.")
        untouched = [key for key, value in flatten(config).items() if value == preset[key] and key not in _FREE]
        return override(config, {key: stored[key] for key in untouched})

    def record(self, config: Config, fingerprint: str, minutes: float | None) -> None:
        """Store what the run is, or check that it is still what was stored."""
        self.check(config, fingerprint, minutes)
        if not self.has_checkpoint():
            now = {"settings": dataclasses.asdict(config), "data": fingerprint, "minutes": minutes}
            write_json(self.description, {"format": FORMAT, "version": __version__, **now})

    def check(self, config: Config, fingerprint: str, minutes: float | None) -> None:
        """Refuse to resume with other data or settings."""
        if not self.has_checkpoint():
            return
        began_with = self._described()["minutes"]
        limit = f" --minutes {began_with}" if began_with else ""
        remedy = (
            f"To resume it as it was begun, give --config {self.description} --out {self.folder}{limit}. "
            f"To build on it, use another --out with --set start_from={self.folder}"
        )
        if self.fingerprint() != fingerprint:
            raise UserError(f"{self.folder} was trained on other data than {config.data.path} now holds. {remedy}")
        before = flatten(self.settings()) | {"--minutes": began_with}
        after = flatten(config) | {"--minutes": minutes}
        if changed := [f"{k} was {before[k]}, not {v}" for k, v in after.items() if v != before[k] and k not in _FREE]:
            raise UserError(f"{self.folder} is a run with other settings: {'; '.join(changed)}. {remedy}")

    def _described(self) -> dict[str, Any]:
        return read_description(self.description, FORMAT)

    def settings(self) -> Config:
        return override(Config(), flatten(self._described()["settings"]))

    def identity_network(self) -> str:
        """What its identity loss used, as `Embedder` takes it, or "none"."""
        network = self.settings().identity.network
        return str(self.identity) if network == "train" else network

    def fingerprint(self) -> str:
        """Of the data set that it was trained on."""
        return self._described()["data"]

    def has_checkpoint(self) -> bool:
        """Its own, or its identity network's."""
        return any(self.folder.glob("**/checkpoints/[0-9]*.npz"))

    def finished(self) -> Progress | None:
        found = self.description.exists() and self._described().get("finished")
        return Progress(**found) if found else None

    def finish(self, progress: Progress) -> None:
        write_json(self.description, self._described() | {"finished": vars(progress)})

    def save_checkpoint(self, state: Mapping[str, tf.Variable], progress: Progress) -> None:
        arrays: dict[str, Any] = {name: variable.numpy() for name, variable in state.items()}
        path = self.checkpoints / f"{progress.images:010d}.npz"
        storage.write_arrays(path, arrays | {"progress": json.dumps(vars(progress))})
        kept = [each for each in self._checkpoints() if each <= path][-KEPT_CHECKPOINTS:]
        for stale in set(self._checkpoints()) - set(kept):
            stale.unlink()

    def restore(self, state: Mapping[str, tf.Variable], say: Callable[[str], None]) -> Progress | None:
        """Load the newest sound checkpoint. None: the run has not saved one yet."""
        for path in reversed(self._checkpoints()):
            try:
                arrays = storage.read_arrays(path)
            except UserError:
                say(f"{path} is damaged; passing over it.")
                continue
            for name, variable in state.items():
                variable.assign(arrays[name])
            return Progress(**json.loads(arrays["progress"].item()))
        if self._checkpoints():
            raise UserError(
                f"Every checkpoint in {self.checkpoints} is damaged. Restore one from a copy, or go on from the "
                f"newest snapshot in another --out with --set start_from={self.folder}"
            )
        return None

    def _checkpoints(self) -> list[Path]:
        return sorted(self.checkpoints.glob("[0-9]*.npz"))

    def save_snapshot(self, save: Callable[[Path], None], images: int, keep: int) -> Path:
        """Add the newest snapshot, and thin the others where they lie closest together."""
        folder = self.folder / storage.SNAPSHOTS / f"{images:010d}"
        for overtaken in (each for each in storage.snapshots(self.folder) if each >= folder):
            self._remove(overtaken)
        save(folder)
        while len(snapshots := storage.snapshots(self.folder)) > keep:
            counts = np.array([0] + [int(snapshot.name) for snapshot in snapshots])
            self._remove(snapshots[int(np.argmin(counts[2:] - counts[:-2]))])
        return folder

    @staticmethod
    def _remove(snapshot: Path) -> None:
        """Out of sight first, so that a kill cannot leave half a model."""
        remove(snapshot.rename(snapshot.with_name(f".partial-old-{snapshot.name}")))


def run_of(snapshot: Path) -> Run | None:
    """The run that a model's folder lies in. None: it was imported, or copied out of its run."""
    run = Run(snapshot.resolve().parent.parent)
    return run if run.description.exists() else None
