"""Arrays that take long to compute and can always be computed again: judges' weights, and real pictures' features."""

import hashlib
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ivi_tf.core.downloads import cache_folder
from ivi_tf.core.files import atomic_file

Arrays = dict[str, np.ndarray]


def cache_file(folder: str, name: str, key: object) -> Path:
    """`key` must hold everything that the arrays depend on, and have a stable `repr`."""
    return cache_folder() / folder / f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.npz"


def read(path: Path) -> Arrays | None:
    """None if the file is absent or damaged."""
    try:
        with path.open("rb") as file:
            return dict(np.load(file))
    except FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile:
        return None


def write(path: Path, arrays: Arrays) -> None:
    with atomic_file(path) as partial:
        np.savez(partial, allow_pickle=False, **arrays)


def cached(path: Path, compute: Callable[[], Arrays]) -> Arrays:
    if (arrays := read(path)) is None:
        write(path, arrays := compute())
    return arrays
