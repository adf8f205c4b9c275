"""The cache folder, and pretrained networks that are downloaded into it once."""

import bz2
import hashlib
import os
import shutil
import tarfile
import tempfile
import urllib.request
import zlib
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from filelock import FileLock
from tqdm import tqdm

from ivi_tf.core.errors import UserError
from ivi_tf.core.files import atomic_file

TIMEOUT_SECONDS = 15  # of silence from the server, not for the whole download


@dataclass(frozen=True)
class Download:
    name: str  # of the unpacked file in the cache, and of the member if the URL is a .tgz
    url: str  # a plain file, a .bz2 or a .tgz
    sha256: str | None  # of the unpacked file; None where we know of none

    @property
    def packed_name(self) -> str | None:
        """The name of the archive at the URL, or None if the file comes as it is."""
        served = PurePosixPath(urlsplit(self.url).path)
        return served.name if served.suffix in (".bz2", ".tgz") else None


def cache_folder() -> Path:
    return Path(os.environ.get("IVI_CACHE") or "~/.cache/ivi-tf").expanduser()


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fetch(download: Download) -> Path:
    """The checked file in the cache. If absent, it is unpacked from an archive put there by hand, or downloaded."""
    path = cache_folder() / download.name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            if not path.exists():  # another process may have fetched it while we waited
                _install(download, path)
    if not _is_intact(download, path):
        raise UserError(
            f"{path} is damaged or is another file: its SHA-256 should be {download.sha256}. "
            f"Delete it, and it will be downloaded from {download.url}."
        )
    return path


def _is_intact(download: Download, path: Path) -> bool:
    return download.sha256 is None or sha256_of(path) == download.sha256


def _install(download: Download, path: Path) -> None:
    by_hand = path.with_name(download.packed_name or download.name)
    source = by_hand if by_hand.exists() else download.url
    try:
        with tempfile.TemporaryDirectory(prefix=".download-", dir=path.parent) as folder, atomic_file(path) as partial:
            served = by_hand if by_hand.exists() else _receive(download, Path(folder) / by_hand.name)
            _unpack(download, served, partial)
            if not _is_intact(download, partial):
                raise OSError(f"its SHA-256 is not {download.sha256}")
    except (OSError, HTTPException, EOFError, KeyError, tarfile.TarError, zlib.error) as error:
        raise UserError(
            f"Could not get {download.name} from {source} ({error}). Download {download.url} on any machine "
            f"and save it as {by_hand}. IVI_CACHE names another cache folder."
        ) from error


def _receive(download: Download, target: Path) -> Path:
    with urllib.request.urlopen(download.url, timeout=TIMEOUT_SECONDS) as response, target.open("wb") as file:
        with tqdm.wrapattr(file, "write", response.length, desc=download.name, leave=False, disable=None) as counted:
            shutil.copyfileobj(response, counted)
        if response.length:  # what is left of the length that the server announced
            raise OSError("the connection closed early")
    return target


def _unpack(download: Download, served: Path, target: Path) -> None:
    if download.packed_name is None:
        served.replace(target)
    elif served.suffix == ".bz2":
        with bz2.open(served) as packed, target.open("wb") as file:
            shutil.copyfileobj(packed, file)
    else:
        with tarfile.open(served, "r:gz") as archive, target.open("wb") as file:
            member = archive.extractfile(download.name)
            if member is None:
                raise OSError(f"{download.name} is not a file in the archive")
            shutil.copyfileobj(member, file)
