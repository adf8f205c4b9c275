"""The one cache folder, and the pretrained networks that are downloaded into it once."""

import bz2
import hashlib
import os
import shutil
import tarfile
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from ivi_tf.core.errors import UserError
from ivi_tf.core.files import atomic_file, claim

TIMEOUT_SECONDS = 15  # of silence from the server, not for the whole download
LONGEST_WAIT_SECONDS = 3600  # for another process to finish its download


@dataclass(frozen=True)
class Download:
    """A file at a web address."""

    name: str  # of the unpacked file in the cache, and of the member if the URL is a .tgz
    url: str  # a plain file, a .bz2 or a .tgz
    sha256: str | None  # of the unpacked file; None where we know of none

    @property
    def packed_name(self) -> str | None:
        """The name of the archive at the URL, or None if the file comes as it is."""
        served = PurePosixPath(urlsplit(self.url).path)
        return served.name if served.suffix in (".bz2", ".tgz") else None


@dataclass(frozen=True)
class HubFile:
    """A file on the Hugging Face Hub."""

    name: str  # of a copy saved in the cache by hand
    repository: str
    file: str
    revision: str  # a commit where we know one, so that a later upload changes nothing
    sha256: str

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.file}"


def cache_folder() -> Path:
    return Path(os.environ.get("IVI_CACHE") or "~/.cache/ivi-tf").expanduser()


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fetch(source: Download | HubFile) -> Path:
    """The file, checked against its SHA-256. A copy saved in the cache by hand is used before any download."""
    path = cache_folder() / source.name
    if not path.exists():
        path = _from_hub(source) if isinstance(source, HubFile) else _from_web(source)
    if not _is_intact(source, path):
        raise UserError(
            f"{path.resolve()} is damaged or is another file: its SHA-256 should be {source.sha256}. "
            f"Delete it, and it will be downloaded from {source.url}."
        )
    return path


def _is_intact(source: Download | HubFile, path: Path) -> bool:
    return source.sha256 is None or sha256_of(path) == source.sha256


def _failure(source: Download | HubFile, error: Exception, by_hand: Path) -> UserError:
    cause = str(error).strip().partition("\n")[0] or type(error).__name__
    return UserError(
        f"Could not get {source.name} ({cause}). Download {source.url} on any machine and save it as {by_hand}. "
        "IVI_CACHE names another cache folder."
    )


def _from_hub(source: HubFile) -> Path:
    """It goes into our cache, unless the user has chosen a folder for the Hub's files or already has it there."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(known := try_to_load_from_cache(source.repository, source.file, revision=source.revision), str):
        return Path(known)
    folder = None if os.environ.get("HF_HOME") or os.environ.get("HF_HUB_CACHE") else cache_folder() / "hub"
    try:
        return Path(hf_hub_download(source.repository, source.file, revision=source.revision, cache_dir=folder))
    except Exception as error:  # The client's errors share no base class: some are those of its HTTP library.
        raise _failure(source, error, cache_folder() / source.name) from error


def _from_web(source: Download) -> Path:
    path = cache_folder() / source.name
    by_hand = path.with_name(source.packed_name or source.name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with claim(path.parent, wait=LONGEST_WAIT_SECONDS):
            if not path.exists():  # another process may have fetched it while we waited
                _install(source, by_hand, path)
    except (OSError, EOFError, KeyError, tarfile.TarError, zlib.error) as error:
        raise _failure(source, error, by_hand) from error
    return path


def _install(source: Download, by_hand: Path, path: Path) -> None:
    """Checksums are of unpacked files, and pooch's processors leave half a file when they fail, so we unpack."""
    import pooch

    with tempfile.TemporaryDirectory(prefix=".download-", dir=path.parent) as folder, atomic_file(path) as partial:
        served = by_hand if by_hand.exists() else Path(folder) / by_hand.name
        if not served.exists():
            pooch.HTTPDownloader(progressbar=True, chunk_size=2**16, timeout=TIMEOUT_SECONDS)(source.url, served, None)
        _unpack(source, served, partial)
        if not _is_intact(source, partial):
            raise OSError(f"the SHA-256 of {served.name}, unpacked, is not {source.sha256}")


def _unpack(source: Download, served: Path, target: Path) -> None:
    if source.packed_name is None:
        served.replace(target)
    elif served.suffix == ".bz2":
        with bz2.open(served) as packed, target.open("wb") as file:
            shutil.copyfileobj(packed, file)
    else:
        with tarfile.open(served, "r:gz") as archive, target.open("wb") as file:
            member = archive.extractfile(source.name)
            if member is None:
                raise OSError(f"{source.name} is not a file in the archive")
            shutil.copyfileobj(member, file)
