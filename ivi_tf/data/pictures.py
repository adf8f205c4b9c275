"""Finding and reading the pictures that people have: any common format, in folders or a zip."""

import io
import logging
import math
import os
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Protocol

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ivi_tf.core.errors import UserError
from ivi_tf.images.pixels import as_image, as_picture, colour_profile, fit_square, stack_pictures  # noqa: F401

ENDINGS = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".gif")
# Pillow goes by content, not ending, and for some formats that it knows it would start another program.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM", "GIF")
_UNREAD = (".heic", ".heif", ".avif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw")  # Pictures, not stray files.
MAX_PIXELS = 160_000_000
MAX_MEMBER_BYTES = 2**30
MAX_EXPANSION = 200  # Of a whole zip, once it unpacks to more than MAX_MEMBER_BYTES.


class BrokenPictureError(UserError):
    """One picture cannot be read; others may be fine."""


def unless_skipping(error: UserError, skip_broken: bool) -> str:
    """Why a picture is left out; or, if none may be, the error with its remedy."""
    if not skip_broken:
        raise UserError(f"{error} To carry on without such pictures, pass --skip_broken.") from error
    return str(error)


class Openable(Protocol):
    """Something that holds a picture's bytes, and whose `str` names it in messages."""

    def open(self) -> IO[bytes]: ...


@lru_cache(maxsize=2)
def _archive(path: Path, modified: int) -> zipfile.ZipFile:
    """Kept open, because reading a large zip's directory takes far longer than reading one picture."""
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise UserError(f"{path} is truncated or is not a zip ({error}). Download or pack it again.") from error
    sizes = [member.file_size for member in archive.infolist()]
    limit = max(MAX_MEMBER_BYTES, MAX_EXPANSION * path.stat().st_size)
    if sum(sizes) > limit or max(sizes, default=0) > MAX_MEMBER_BYTES:
        raise UserError(
            f"{path} unpacks to {sum(sizes) / 2**30:.1f} GiB; the limits are {MAX_EXPANSION} times a zip's size and "
            f"{MAX_MEMBER_BYTES / 2**30:.0f} GiB a file. If you trust it, unpack it and give the folder."
        )
    return archive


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
    def folder(self) -> str:
        """The name of the subfolder that it lies directly in; empty at the top."""
        return unicodedata.normalize("NFC", f"/{self.name}".split("/")[-2])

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


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def _walk(root: Path) -> Iterator[str]:
    seen = set()
    for top, folders, files in os.walk(root, followlinks=True):
        seen.add(Path(top).resolve())
        folders[:] = [name for name in folders if not _is_hidden(name) and Path(top, name).resolve() not in seen]
        prefix = "".join(f"{part}/" for part in Path(top).relative_to(root).parts)
        yield from (prefix + name for name in files if not _is_hidden(name))


def list_files(source: Path) -> list[SourceFile]:
    """Every visible file of a folder or zip, at any depth and sorted by name; or else the one file."""
    zipped = source.is_file() and source.suffix.lower() == ".zip"
    if zipped:
        members = _archive(source, source.stat().st_mtime_ns).namelist()
        names = {name for name in members if name[-1:] != "/" and not any(map(_is_hidden, name.split("/")))}
    elif source.is_dir():
        names = set(_walk(source))
    elif source.exists():
        return [SourceFile(source.parent, source.name)]
    else:
        raise UserError(f"{source} does not exist. Give a folder, a zip or a picture.")
    # macOS stores accents apart from their letters, which would otherwise change the order.
    ordered = sorted(names, key=lambda name: (unicodedata.normalize("NFC", name), name))
    return [SourceFile(source, name, zipped) for name in ordered]


def list_pictures(source: str | Path) -> list[SourceFile]:
    """The pictures of a file, folder or zip, without the stray files among them."""
    files = list_files(Path(source))
    if unread := [file for file in files if file.name.lower().endswith(_UNREAD)]:
        message = f"Left out {len(unread):,} picture(s) in formats that are not read, such as {unread[0]}."
        logging.getLogger(__name__).warning(f"{message} To use them, save them as JPEG or PNG.")
    pictures = [file for file in files if is_picture(file.name)]
    if not pictures:
        raise UserError(f"{source} holds no pictures. These endings are read: {' '.join(ENDINGS)}.")
    return pictures


@contextmanager
def open_picture(file: Openable | str | Path) -> Iterator[Image.Image]:
    """The picture with only its header read. Failures to decode it inside the block name the file."""
    try:
        with Path(file).open("rb") if isinstance(file, str | Path) else file.open() as stream:
            # Pillow warns of odd metadata, and of sizes below our own limit.
            with warnings.catch_warnings(action="ignore"):
                picture = Image.open(stream, formats=_FORMATS)
            if picture.width * picture.height > MAX_PIXELS:
                raise ValueError(f"{picture.width}x{picture.height} is past the limit of {MAX_PIXELS:,} pixels")
            yield picture
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        cause = "it is empty or in no format that we know" if isinstance(error, UnidentifiedImageError) else error
        raise BrokenPictureError(
            f"{file} cannot be read as a picture: {cause}. Replace it, or leave it out."
        ) from error


def _harmless_reduction(width: int, height: int, side: int) -> int:
    """One that leaves twice `side`, and after which `fit_square` still takes the same square with the same filter."""
    times, rest = divmod(min(width, height), side)
    return min(math.gcd(8, width, height, abs(width - height) // 2, 0 if rest else times), times // 2)


def read_picture(file: Openable | str | Path, for_side: int | None = None) -> Image.Image:
    """The picture upright, in mode L or RGB, on white where it was transparent.

    `for_side` lets a JPEG be decoded at a fraction of its size, which is quicker, down to twice that side.
    """
    with open_picture(file) as picture:
        if for_side and (factor := _harmless_reduction(*picture.size, for_side)):
            picture.draft(None, (picture.width // factor, picture.height // factor))
        picture.load()
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode == "F":
            raise ValueError("its floating-point pixels have no fixed range; save it with 8 or 16 bits")
        if picture.mode.startswith("I"):
            # Pillow's own conversion clips 16-bit values instead of scaling them.
            return Image.fromarray(np.rint(np.asarray(picture).clip(0, 65535) / 257).astype(np.uint8))
        mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
        if picture.has_transparency_data:
            white = Image.new("RGBA", picture.size, "white")
            white.info["icc_profile"] = picture.info.get("icc_profile")
            picture = Image.alpha_composite(white, picture.convert("RGBA"))
        return picture if picture.mode == mode else picture.convert(mode)
