"""The files of a user's folder or zip, and which of them are pictures."""

import io
import logging
import os
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, NoReturn

from ivi_tf.core.errors import UserError

ENDINGS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".heic", ".heif", ".hif", ".avif"),
    *(".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".pbm", ".pnm", ".gif"),
)
MAX_MEMBER_BYTES = 2**30
MAX_EXPANSION = 200  # Of a whole zip, once it unpacks to more than MAX_MEMBER_BYTES.
_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "lost+found", "$RECYCLE.BIN", "System Volume Information")
# Files that hold pictures which we do not read, and what to do about them.
_REMEDIES = {
    (".jxl", ".jp2", ".psd", ".tga", ".exr", ".dcm", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"): (
        "Save them as JPEG or PNG"
    ),
    (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar"): "Unpack them",
}

_log = logging.getLogger(__name__)


def check_is_content(file: object, start: bytes) -> None:
    """Refuse what a failed download leaves in a file's place, by its first bytes."""
    start = start[:200].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if start.startswith((b"<!doctype html", b"<html", b"<?xml")):
        raise UserError(
            f"{file} holds a web page, such as a server sends when it refuses a download. "
            "Download it again, in a browser or from another source."
        )
    if start.startswith(b"version https://git-lfs"):
        raise UserError(f"{file} is only a pointer of Git LFS. Fetch the files themselves with `git lfs pull`.")


def require_file(path: Path) -> Path:
    """The path of a downloaded file, once it is known to be there."""
    if not path.is_file():
        raise UserError(f"{path} does not exist. Give the folder of the download that holds {path.name}.")
    with path.open("rb") as file:
        check_is_content(path, file.read(200))
    return path


def open_zip(file: object, content: Path | IO[bytes], size: int) -> zipfile.ZipFile:
    """A zip of `size` bytes that Python can unpack, within the limits. `file` names it in messages."""
    try:
        archive = zipfile.ZipFile(content)
    except zipfile.BadZipFile as error:
        raise UserError(f"{file} is truncated or is not a zip ({error}). Download or pack it again.") from error
    members = archive.infolist()
    sizes = [member.file_size for member in members]
    if sum(sizes) > max(MAX_MEMBER_BYTES, MAX_EXPANSION * size) or max(sizes, default=0) > MAX_MEMBER_BYTES:
        raise UserError(
            f"{file} unpacks to {sum(sizes) / 2**30:.1f} GiB; the limits are {MAX_EXPANSION} times a zip's size and "
            f"{MAX_MEMBER_BYTES / 2**30:.0f} GiB a file. If you trust it, unpack it and give the folder."
        )
    if any(member.flag_bits & 1 for member in members):
        raise UserError(f"{file} is protected by a password. Unpack it, and give the folder.")
    if any(member.compress_type not in _COMPRESSIONS for member in members):
        raise UserError(
            f"{file} is packed by a method that Python cannot read, such as the Deflate64 that Windows uses for "
            "large zips. Unpack it, and give the folder."
        )
    return archive


@lru_cache(maxsize=2)
def _archive(path: Path, modified: int) -> zipfile.ZipFile:
    """Kept open, because reading a large zip's directory takes far longer than reading one picture."""
    return open_zip(path, require_file(path), path.stat().st_size)


@dataclass(frozen=True, slots=True)
class SourceFile:
    """A file in a folder or a zip. Its `name` is relative to that, with forward slashes."""

    root: Path
    name: str
    zipped: bool = False

    def __str__(self) -> str:
        return f"{self.root}/{self.name}"

    @property
    def base_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return without_ending(self.base_name)

    @property
    def folders(self) -> tuple[str, ...]:
        """The subfolders that it lies in, the outermost first."""
        return tuple(unicodedata.normalize("NFC", self.name).split("/")[:-1])

    @property
    def folder(self) -> str:
        """The subfolder that it lies directly in; empty at the top."""
        return ("", *self.folders)[-1]

    def open(self) -> IO[bytes]:
        if not self.zipped:
            return (self.root / self.name).open("rb")
        try:
            return io.BytesIO(_archive(self.root, self.root.stat().st_mtime_ns).read(self.name))
        except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
            raise OSError(f"{self} cannot be unpacked: {error}") from error


def is_picture(name: str) -> bool:
    return name.lower().endswith(ENDINGS)


def without_ending(name: str) -> str:
    return name.rpartition(".")[0] if is_picture(name) else name


def _is_system(name: str) -> bool:
    return name.startswith("._") or name in _SYSTEM_FOLDERS


def _unlistable(error: OSError) -> NoReturn:
    raise UserError(
        f"The folder {error.filename} cannot be listed ({error.strerror}), so its pictures would be missing. "
        "Check its permissions or its connection, or move it out of the source."
    ) from error


def _walk(root: Path) -> Iterator[str]:
    """Hidden files too, but nothing within hidden folders, which stand for themselves."""
    for top, folders, files in os.walk(root, onerror=_unlistable, followlinks=True):
        here = Path(top)
        parts = here.relative_to(root).parts
        prefix = "".join(f"{part}/" for part in parts)
        above = {root.joinpath(*parts[:depth]).resolve() for depth in range(len(parts) + 1)} if folders else set()
        yield from (f"{prefix}{name}/" for name in folders if name.startswith("."))
        # A link to a folder above would repeat its pictures without end.
        folders[:] = [n for n in folders if n[0] != "." and not _is_system(n) and (here / n).resolve() not in above]
        for name in files:
            if "." not in name and not (here / name).exists():
                raise UserError(f"{here / name} is a link to something that is not there. Restore that, or remove it.")
            yield prefix + name


def _visible(source: Path, names: set[str]) -> list[str]:
    visible, hidden = [], []
    for name in names:
        parts = name.split("/")
        if any(map(_is_system, parts)):
            continue
        if not any(part.startswith(".") and part != "." for part in parts):
            visible.append(name)
        elif name.endswith(".icloud") and is_picture(name.removesuffix(".icloud")):
            raise UserError(f"{source}/{name} stands for a picture that is still in iCloud. Download the whole folder.")
        elif is_picture(name) or name.endswith("/"):
            hidden.append(name)
    if hidden:
        _log.info(f"Passed over {len(hidden):,} hidden picture(s) or folder(s), such as {source}/{min(hidden)}.")
    return visible


def list_files(source: Path) -> list[SourceFile]:
    """Every visible file of a folder or zip, at any depth and sorted by name; or else the one file."""
    zipped = source.is_file() and source.suffix.lower() == ".zip"
    if zipped:
        names = {name for name in _archive(source, source.stat().st_mtime_ns).namelist() if name[-1:] != "/"}
    elif source.is_dir():
        names = set(_walk(source))
    elif source.exists():
        return [SourceFile(source.parent, source.name)]
    else:
        raise UserError(f"{source} does not exist. Give a folder, a zip or a picture.")
    # macOS stores accents apart from their letters, which would otherwise change the order.
    ordered = sorted(_visible(source, names), key=lambda name: (unicodedata.normalize("NFC", name), name))
    return [SourceFile(source, name, zipped) for name in ordered]


def pictures_among(source: Path, files: Sequence[SourceFile]) -> list[SourceFile]:
    """The pictures among a source's files. It says what the others are."""
    pictures = [file for file in files if is_picture(file.name)]
    others = [file for file in files if not is_picture(file.name)]
    notes = []
    for endings, remedy in _REMEDIES.items():
        if unread := [file for file in others if file.name.lower().endswith(endings)]:
            notes.append(f"{len(unread):,} file(s) such as {unread[0]} are not read. {remedy} to use them.")
    if not pictures:
        raise UserError(" ".join([f"{source} holds no pictures. These endings are read: {' '.join(ENDINGS)}.", *notes]))
    if others:
        kinds = Counter(PurePosixPath(file.name).suffix.lower() or "without an ending" for file in others)
        commonest = ", ".join(f"{count:,} {ending}" for ending, count in kinds.most_common(6))
        _log.info(f"{source} holds {len(pictures):,} pictures, and {len(others):,} other file(s): {commonest}.")
    for note in notes:
        _log.warning(note)
    return pictures
