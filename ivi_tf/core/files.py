"""Files and folders that appear whole or not at all, and versioned JSON descriptions."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import filelock

from ivi_tf.core.errors import UserError

_LOCK = ".lock"


def _partial(path: Path) -> Path:
    """The hidden name that `path` is written under. It keeps the ending, by which libraries pick a format."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".partial-{path.name}")


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def atomic_file(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` once the block has ended without an error.

    `durable`: wait for the disk, so that it survives a power cut too.
    """
    partial = _partial(path)
    try:
        yield partial
        if durable:
            _flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def claim(folder: Path) -> AbstractContextManager:
    """Hold a folder against other processes. The lock dies with this one, however it ends."""
    try:
        return filelock.FileLock(folder / _LOCK).acquire(timeout=0)
    except filelock.Timeout:
        raise UserError(f"Another process is writing to {folder}. Stop it, or choose another folder.") from None


def is_vacant(path: Path) -> bool:
    """Whether a folder can be made at `path` without losing anything."""
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill, which becomes `path` once the block has ended without an error."""
    if not is_vacant(path):
        raise UserError(f"{path} already exists and is not an empty folder. Choose another, or remove it first.")
    path = path.resolve()
    partial = _partial(path)
    partial.mkdir(exist_ok=True)
    with claim(partial):
        try:
            for left_by_a_kill in set(partial.iterdir()) - {partial / _LOCK}:
                remove(left_by_a_kill)
            yield partial
            for file in partial.rglob("*"):
                if file.is_file():
                    _flush(file)
        except BaseException:
            shutil.rmtree(partial, ignore_errors=True)
            raise
    (partial / _LOCK).unlink(missing_ok=True)
    partial.replace(path)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with atomic_file(path) as partial:
        partial.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def read_description(path: Path, version: int) -> dict[str, Any]:
    """Read the JSON file that describes something we stored, whose "format" may be `version` at most."""
    try:
        content = json.loads(path.read_bytes())
        newer = content["format"] > version
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged or is not ours ({error!r}). Restore it from a copy.") from error
    if newer:
        raise UserError(f"{path} has format {content['format']}; this version reads up to {version}. Upgrade ivi-tf.")
    return content
