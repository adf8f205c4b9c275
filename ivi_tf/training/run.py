"""A run's folder: its settings, checkpoints and snapshots."""

import itertools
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
from ivi_tf.core import migrations, storage
from ivi_tf.core.config import Config, flatten, override, to_json
from ivi_tf.core.errors import UserError, naming
from ivi_tf.core.files import check_own_folder, claim, remove, write_json

KEPT_CHECKPOINTS = 2  # The older one stands in if the newest is damaged.
SUPERSEDED = "superseded"  # Within snapshots/: the models of steps that the run has since taken again differently.
# Settings that leave the result as it is, or that another machine may need, and so can change on a resume.
_FREE = {"name", "precision", "xla", "tf32", "data.path"}
_FREE |= {"schedule.checkpoint_kimg", "schedule.keep_snapshots", "schedule.accumulate"}


@dataclass
class Progress:
    images: int = 0
    steps: int = 0
    kimg: float = 0.0  # Where the schedule was last read.
    seconds: float = 0.0  # Of wall time, over all resumes.
    skipped: int = 0  # Updates dropped for not being finite.
    snapshots: tuple[int, ...] = ()  # The image counts of those written on the way here. No other is ever removed.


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
        self.snapshots = folder / storage.SNAPSHOTS
        self.identity = folder / "identity"  # The run of the identity network that it trains, if it does.

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Hold the folder against other processes."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with claim(self.folder):
            for left_by_a_kill in [*self.checkpoints.glob(".partial-*"), *self.snapshots.glob(".partial-*")]:
                remove(left_by_a_kill)
            yield

    def has_begun(self) -> bool:
        """Whether the folder holds work that must be kept. Raises UserError if it holds anything but a run."""
        check_own_folder(self.folder, "a run", lambda _: self.description.exists() and bool(self._described()))
        runs = [self, *(Run(inner.parent) for inner in self.folder.glob(f"*/{self.description.name}"))]
        return bool(self.finished()) or any(run.has_checkpoint() or storage.snapshots(run.folder) for run in runs)

    def record(self, config: Config, fingerprint: str, minutes: float | None, generator_loss: str | None) -> None:
        """Store what a new run is. `generator_loss`: the name of the user's function."""
        header = {"format": migrations.present_format(migrations.RUN), "version": __version__}
        content = {"settings": to_json(config), "data": fingerprint, "minutes": minutes, "whole_groups": True}
        write_json(self.description, header | content | {"generator_loss": generator_loss})

    def fill_in[AnyConfig: Config](self, config: AnyConfig) -> AnyConfig:
        """The settings, with the run's own in place of those that the user left to the run's preset.

        Presets are retuned between versions, and fitted to the data and the devices when a run begins.
        """
        stored = flatten(self._stored_like(config))
        if (stored["name"], stored["task"]) != (config.name, config.task):
            return config
        keys = (config.unasked() - _FREE) | (set() if config.data.path else {"data.path"})
        return override(config, {key: stored[key] for key in keys})

    def continued[AnyConfig: Config](
        self, config: AnyConfig, fingerprint: str, minutes: float | None, resolve: Callable[[AnyConfig], AnyConfig]
    ) -> AnyConfig:
        """The settings to resume with: its own, but for those that may change. Refuses to do any other work.

        `resolve` fits settings to the data, as the stored ones were.
        """
        limit = f" --minutes {self.minutes()}" if self.minutes() else ""
        build_on = f"To build on it, use another --out with --set start_from={self.folder}"
        remedy = (
            f"To resume it as it was begun, give --config {self.description} --out {self.folder}{limit}. {build_on}"
        )
        if storage.snapshots(self.folder) and not self.has_checkpoint() and not self.finished():
            raise UserError(f"{self.folder} holds models, but no checkpoint to resume from. {build_on}")
        if self.fingerprint() != fingerprint:
            raise UserError(f"{self.folder} was trained on other data than {config.data.path} now holds. {remedy}")
        stored = self._stored_like(config)
        before = flatten(stored) | {"--minutes": self.minutes()}

        def differences(asked: Config) -> list[str]:
            after = flatten(asked) | {"--minutes": minutes}
            return [f"{k} was {before[k]}, not {v}" for k, v in after.items() if v != before[k] and k not in _FREE]

        if differences(config) and (changed := differences(resolve(config))):
            raise UserError(f"{self.folder} is a run with other settings: {'; '.join(changed)}. {remedy}")
        return override(stored, {key: value for key, value in flatten(config).items() if key in _FREE})

    def check_generator_loss(self, name: str | None) -> None:
        """A function is not stored, so a run that had one must be given it again."""
        if (before := self._described().get("generator_loss")) != name:
            raise UserError(
                f"{self.folder} was begun with generator_loss={before}, not {name}. Resume it from Python as it was "
                f"begun, or build on it in another --out with --set start_from={self.folder}"
            )

    def _described(self) -> dict[str, Any]:
        try:
            described = migrations.read(self.description, migrations.RUN)
            if not {"settings", "data", "minutes"} <= described.keys():
                raise UserError(f"{self.description} is damaged or is not ours.")
        except UserError as error:
            raise UserError(f"{error} To start a new run, choose another --out.") from error
        return described

    def _stored_like[AnyConfig: Config](self, config: AnyConfig) -> AnyConfig:
        stored = self.stored_settings()
        with naming(self.description):
            return override(type(config)(), stored)

    def stored_settings(self) -> dict[str, Any]:
        """All of them, by dotted key."""
        return flatten(self._described()["settings"])

    def settings(self) -> Config:
        """Those that every run has."""
        common = flatten(Config())
        return override(Config(), {key: value for key, value in self.stored_settings().items() if key in common})

    def identity_network(self) -> str:
        """What its identity loss used, as `Embedder` takes it, or "none"."""
        network = self.stored_settings()["identity.network"]
        return str(self.identity) if network == "train" else network

    def fingerprint(self) -> str:
        """Of the data set that it was trained on."""
        return self._described()["data"]

    def minutes(self) -> float | None:
        return self._described()["minutes"]

    def keeps_groups_whole(self) -> bool:
        """Whether it was begun under the rule that no stddev group is split between devices."""
        return self._described()["whole_groups"]

    def has_checkpoint(self) -> bool:
        return bool(self._checkpoints())

    def finished(self) -> Progress | None:
        found = self.description.exists() and self._described().get("finished")
        return Progress(**found) if found else None

    def finish(self, progress: Progress) -> None:
        """The last snapshot stands for the run, so any later ones, of steps that were taken again, are set aside."""
        for snapshot in storage.snapshots(self.folder):
            if snapshot.name.isdecimal() and int(snapshot.name) > progress.images:
                self._set_aside(snapshot)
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
        return sorted(path for path in self.checkpoints.glob("*.npz") if re.fullmatch(r"\d{10,}", path.stem))

    def snapshot(self, images: int) -> Path:
        return self.snapshots / f"{images:010d}"

    def note_snapshot(self, progress: Progress) -> None:
        """Note that this run is about to write a snapshot, unless one is already in its place. The checkpoint that
        is saved first then knows of it."""
        present = [images for images in progress.snapshots if self.snapshot(images).exists()]
        progress.snapshots = (*present, *([] if self.snapshot(progress.images).exists() else [progress.images]))

    def save_snapshot(self, save: Callable[[Path], None], progress: Progress, keep: int) -> Path:
        """Add the newest snapshot, and thin the run's own where they lie closest together."""
        folder = self.snapshot(progress.images)
        if not folder.exists():
            save(folder)
        else:  # The run went back to an earlier checkpoint, and has come this far again.
            save(again := folder.with_name(f".partial-again-{folder.name}"))
            if _same_weights(folder, again):
                remove(again)
            else:
                self._set_aside(folder)
                again.rename(folder)
        older = [images for images in progress.snapshots if images < progress.images]
        older = [images for images in older if _is_untouched(self.snapshot(images))]
        while len(older) >= keep:
            counts = np.array([0, *older, progress.images])
            thinned = self.snapshot(older.pop(int(np.argmin(counts[2:] - counts[:-2]))))
            # It is renamed first, so that a kill cannot leave half a model.
            remove(thinned.rename(thinned.with_name(f".partial-old-{thinned.name}")))
        return folder

    def _set_aside(self, snapshot: Path) -> None:
        places = (self.snapshots / SUPERSEDED / f"{snapshot.name}-{number}" for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        place.parent.mkdir(exist_ok=True)
        snapshot.rename(place)
        print(f"{snapshot} is from an earlier attempt at these steps. It is now {place}.")


def _is_untouched(snapshot: Path) -> bool:
    """Whether it holds only what training wrote: no calibration, and no file of the user's."""
    visible = {path.name for path in snapshot.glob("*") if not path.name.startswith(".")}
    return visible == {storage.DESCRIPTION, storage.WEIGHTS}


def _same_weights(first: Path, second: Path) -> bool:
    try:
        return storage.digest(storage.read(first).arrays) == storage.digest(storage.read(second).arrays)
    except UserError, FileNotFoundError:
        return False


def run_of(snapshot: Path) -> Run | None:
    """The run that a model's folder lies in. None: it was imported, or copied out of its run."""
    run = Run(snapshot.resolve().parent.parent)
    return run if run.description.exists() else None
