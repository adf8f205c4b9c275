"""How every command writes: nothing that a user made is replaced or deleted, and results appear whole or not at all.

- A file that the user names goes through `output_file`. It replaces only a file that we wrote and nobody has changed.
- A folder that the user names goes through `atomic_folder`. It must be new or empty.
- A folder that we add to over time, such as a run, passes `check_own_folder` and is held with `claim`.
  Inside it, `atomic_file` and `write_json` replace our own files.
"""

import errno
import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from ivi_tf.core import seals
from ivi_tf.core.errors import UserError

_LOCK, _SOFT_LOCK, _PARTIAL = ".lock", ".lock-held", ".partial-"
_UNSUPPORTED = {errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL}
_USE_A_LOCAL_DISK = "Write to a local disk, and copy the result there afterwards."


def check_place(path: Path) -> None:
    """Refuse a folder, existing or not, that files could not be written into."""
    nearest = next(folder for folder in (path.absolute(), *path.absolute().parents) if os.path.lexists(folder))
    if not nearest.is_dir():
        raise UserError(f"{nearest} is not a folder. Choose another place for the output.")
    if not os.access(nearest, os.W_OK):
        raise UserError(f"{nearest} cannot be written to. Choose another place for the output.")


def check_replaceable(path: Path) -> None:
    """Refuse to write a file over anything but an empty file, or one that we sealed. Call it before long work."""
    check_place(path.parent)
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not path.is_file():
        raise UserError(f"{path} is a folder, a link or a device. Choose another name for the file.")
    if path.stat().st_size and not seals.is_sealed(path):
        raise UserError(f"{path} already exists, and may be your own work. Choose another --out, or remove it first.")


def is_vacant(path: Path) -> bool:
    """Whether a folder can be made at `path` without losing anything."""
    if not path.is_dir():
        return not os.path.lexists(path)
    return all(entry.name.startswith(_PARTIAL) or entry.name == "lost+found" for entry in path.iterdir())


def check_vacant(path: Path) -> None:
    """Refuse what `atomic_folder` would refuse. Call it before long work."""
    if not is_vacant(path):
        raise UserError(f"{path} already exists and is not an empty folder. Choose another, or remove it first.")
    check_place(path)


def check_own_folder(folder: Path, what: str, is_ours: Callable[[Path], bool]) -> None:
    """Refuse to add to a folder with anything visible in it, unless `is_ours(folder)`. `what` is such as "a run"."""
    check_place(folder)
    entries = folder.iterdir() if folder.exists() else ()
    if any(not entry.name.startswith(".") and entry.name != "lost+found" for entry in entries) and not is_ours(folder):
        raise UserError(f"{folder} holds something other than {what}. Choose another --out.")


def check_space(path: Path, needed: float, remedy: str = "Free some space, or choose another disk.") -> None:
    """Refuse to write `needed` bytes at a path whose disk lacks them. Cloud mounts report no size, and pass."""
    usage = shutil.disk_usage(next(each for each in (path.absolute(), *path.absolute().parents) if each.exists()))
    if usage.total and needed > usage.free:
        raise UserError(
            f"{path} needs {needed / 1e9:,.2f} GB, and its disk has {usage.free / 1e9:,.2f} GB free. {remedy}"
        )


def _flush(path: Path) -> None:
    try:
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    except OSError as error:
        if error.errno not in _UNSUPPORTED:  # Some network mounts store a file when it is closed, and have no fsync.
            raise


def _rename(source: Path, target: Path, shown: Path) -> None:
    try:
        source.replace(target)
    except OSError as error:
        raise UserError(
            f"{shown} cannot be put in place by renaming ({error.strerror}). {_USE_A_LOCAL_DISK}"
        ) from error


@contextmanager
def atomic_file(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` once the block has ended without an error.

    `durable`: wait for the disk, so that it survives a power cut too.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # It keeps the ending, by which libraries pick a format. Two processes must not write into one file.
    partial = path.with_name(f"{_PARTIAL}{os.getpid()}-{path.name[-50:]}")
    try:
        yield partial
        if durable:
            _flush(partial)
        _rename(partial, path, path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def output_file(path: Path) -> Iterator[Path]:
    """As `atomic_file`, for a name that the user chose. It is sealed, so that repeating the command may replace it."""
    check_replaceable(path)
    with atomic_file(path) as partial:
        yield partial
        seals.seal(partial)
        check_replaceable(path)  # The block may have taken hours.


def remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


@contextmanager
def claim(folder: Path, wait: float = 0, shown: Path | None = None) -> Iterator[None]:
    """Hold a folder against other processes, waiting up to `wait` seconds for it. Errors call it `shown`.

    The lock dies with this process. On a mount without locks a file stands in for it, which can outlast a kill.
    """
    busy = f"Another process is writing to {shown or folder}. Stop it, or choose another folder."
    with ExitStack() as stack:
        try:
            try:
                stack.enter_context(filelock.FileLock(folder / _LOCK, timeout=wait))
            except (OSError, NotImplementedError) as error:
                if isinstance(error, OSError) and error.errno not in _UNSUPPORTED:
                    raise
                busy += f" If none is, remove {folder / _SOFT_LOCK}."
                stack.enter_context(filelock.SoftFileLock(folder / _SOFT_LOCK, timeout=wait))
        except filelock.Timeout:
            raise UserError(busy) from None
        except OSError as error:
            raise UserError(f"{shown or folder} cannot be locked ({error}). {_USE_A_LOCAL_DISK}") from error
        yield


def _must_stay(folder: Path) -> bool:
    """Whether an existing folder has to be filled, because another cannot take its place."""
    fixed = os.path.ismount(folder) or folder == Path.cwd() or not os.access(folder.parent, os.W_OK)
    return fixed or any(folder.iterdir())


def _put_in_place(content: Path, path: Path) -> None:
    if path.is_dir():
        with suppress(OSError):
            if not _must_stay(path):
                path.rmdir()  # Windows does not rename onto an empty folder.
    if not path.is_dir():
        _rename(content, path, path)
        return
    # Descriptions go last, since readers take a folder with one to be whole.
    for entry in sorted(content.iterdir(), key=lambda entry: entry.suffix == ".json"):
        shutil.move(entry, path / entry.name)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill, which becomes `path` once the block has ended without an error."""
    check_vacant(path)
    path = path.resolve()
    work = (path if path.is_dir() and _must_stay(path) else path.parent) / f"{_PARTIAL}{path.name}"
    work.mkdir(parents=True, exist_ok=True)
    trial, content = work / "trial", work / "content"
    with ExitStack() as stack, claim(work, shown=path):
        stack.callback(shutil.rmtree, work, ignore_errors=True)  # Only the holder of the lock may clear up.
        for left_by_a_kill in work.glob("[!.]*"):
            remove(left_by_a_kill)
        # Some cloud mounts cannot rename a folder that holds files. Find that out before the work.
        trial.mkdir()
        (trial / "file").touch()
        _rename(trial, content, path)
        (content / "file").unlink()
        yield content
        for file in content.rglob("*"):
            if file.is_file():
                _flush(file)
        check_vacant(path)
        _put_in_place(content, path)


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
