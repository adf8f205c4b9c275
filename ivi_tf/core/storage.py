"""The stored form of a model: a folder with model.json and weights.npz. Nothing in either can run."""

import hashlib
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ivi_tf.core import migrations
from ivi_tf.core.errors import UserError, naming
from ivi_tf.core.files import atomic_file, atomic_folder, write_json

FORMAT = migrations.present_format(migrations.MODEL)
DESCRIPTION, WEIGHTS, SNAPSHOTS = "model.json", "weights.npz", "snapshots"
DEMO = Path(__file__).resolve().parents[1] / "demo"  # The model that the name "demo" stands for.
KINDS = {
    "gan": "a generator of new pictures (such as ivi_fast trains)",
    "editor": "an editor of photographs (such as init_fast trains)",
    "recogniser": "a recogniser",
}


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with atomic_file(path) as partial:
        np.savez(partial, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Every array of an .npz file, each checked against its CRC."""
    try:
        with path.open("rb") as file:
            return dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except (zipfile.BadZipFile, ValueError, EOFError, MemoryError) as error:
        raise UserError(f"{path} is damaged ({error}). Restore it from a copy, or use an earlier one.") from error


def digest(arrays: Mapping[str, np.ndarray]) -> str:
    """A short name for these weights."""
    found = hashlib.sha256()
    for array in arrays.values():
        found.update(array.tobytes())
    return found.hexdigest()[:16]


@dataclass(frozen=True)
class Stored:
    folder: Path
    description: dict[str, Any]

    @cached_property
    def arrays(self) -> dict[str, np.ndarray]:
        return read_arrays(self.folder / WEIGHTS)

    @contextmanager
    def opening(self) -> Iterator[None]:
        """For code that builds a model from the description, which may be damaged in any way."""
        try:
            with naming(self.folder / DESCRIPTION):
                yield
        except UserError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise UserError(f"{self.folder} is damaged ({error!r}). Restore it from a copy.") from error

    @property
    def framing(self) -> str:
        """Its training data's, or empty if that is not known."""
        return self.description["provenance"].get("framing", "")


def write(folder: Path, kind: str, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    with atomic_folder(folder) as partial:
        write_arrays(partial / WEIGHTS, arrays)
        write_json(partial / DESCRIPTION, {"format": FORMAT, "kind": kind, **description})


def snapshots(run: Path) -> list[Path]:
    """A run's models, oldest first. Each is named by the count of images seen."""
    return sorted(file.parent for file in (run / SNAPSHOTS).glob(f"[0-9]*/{DESCRIPTION}"))


def is_model(path: Path) -> bool:
    return (path / DESCRIPTION).exists() or bool(snapshots(path))


def lasting_name(folder: Path) -> str:
    """What to call a model in a command that is used later, from any folder, and after its run has gone on."""
    return DEMO.name if folder == DEMO else str(folder.resolve())


def check_writable(folder: Path) -> None:
    """Refuse, before any work, to add to a model that is part of the installed package or is read-only."""
    if folder.resolve().is_relative_to(DEMO) or not os.access(folder, os.W_OK):
        raise UserError(f"{folder} must not be changed. Copy it to a folder of your own, and give that as the model.")


def read(path: str | Path, *kinds: str) -> Stored:
    """Open a model's folder, or the newest snapshot of a run. `kinds`: the only ones that will do."""
    folder = Path(path)
    if str(path) == DEMO.name and not is_model(folder):
        folder = DEMO
    if not is_model(folder):
        if folder.suffix == ".pkl":
            raise UserError(f"{path} is a pickle. Make a model of it first: ivi import {path} --out DIR")
        problem = "holds no model" if folder.exists() else "does not exist"
        raise UserError(f"{path} {problem}. Give a run's folder, such as results/000-demo, or one of its snapshots.")
    folder = [folder, *snapshots(folder)][-1]
    description = migrations.read(folder / DESCRIPTION, migrations.MODEL)
    if kinds and (kind := description["kind"]) not in kinds:
        raise UserError(f"{path} holds {KINDS.get(kind, kind)}, but this needs {' or '.join(KINDS[k] for k in kinds)}.")
    return Stored(folder, description)
