"""Reading the pictures that people have: any common format, bit depth and orientation."""

import math
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Protocol

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

from ivi_tf.core.errors import UserError
from ivi_tf.data.listing import SourceFile, check_is_content, list_files, pictures_among

from ivi_tf.data.listing import is_picture, without_ending  # noqa: F401  # isort: skip
from ivi_tf.images.pixels import as_image, as_picture, colour_profile, fit_square, stack_pictures  # noqa: F401

MAX_PIXELS = 160_000_000
# Pillow goes by content, not ending, and for some formats that it knows it would start another program.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "TIFF", "PPM", "GIF")
# What Pillow and its decoders raise for a damaged file.
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, LookupError, TypeError, struct.error)
# By EXIF orientation.
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener(thumbnails=False)
# Colour profiles and editing histories pass Pillow's 1 MiB for one chunk. Its 64 MiB for all of them still holds.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY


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


def list_pictures(source: str | Path) -> list[SourceFile]:
    """The pictures of a file, folder or zip, without the stray files among them."""
    return pictures_among(Path(source), list_files(Path(source)))


@contextmanager
def open_picture(file: Openable | str | Path) -> Iterator[Image.Image]:
    """The picture with only its header read. Failures to decode it inside the block name the file."""
    try:
        with Path(file).open("rb") if isinstance(file, str | Path) else file.open() as stream:
            check_is_content(file, stream.read(200))
            # Pillow warns of odd metadata, and of sizes below our own limit.
            with warnings.catch_warnings(action="ignore"):
                picture = Image.open(stream, formats=_FORMATS)
                if picture.width * picture.height > MAX_PIXELS:
                    raise ValueError(f"{picture.width}x{picture.height} is past the limit of {MAX_PIXELS:,} pixels")
                yield picture
    except UserError as error:
        raise BrokenPictureError(str(error)) from error
    except (*_DAMAGE, Image.DecompressionBombError) as error:
        cause = "it is empty or in no format that we know" if isinstance(error, UnidentifiedImageError) else error
        raise BrokenPictureError(
            f"{file} cannot be read as a picture: {cause}. Replace it, or leave it out."
        ) from error


def _harmless_reduction(width: int, height: int, side: int) -> int:
    """One that leaves twice `side`, and after which `fit_square` still takes the same square with the same filter."""
    times, rest = divmod(min(width, height), side)
    return min(math.gcd(8, width, height, abs(width - height) // 2, 0 if rest else times), times // 2)


def _orientation(picture: Image.Image) -> int:
    """Its EXIF orientation, as whichever type a camera stored it. The rest of the EXIF block may be damaged."""
    try:
        value = picture.getexif().get(ExifTags.Base.Orientation, 1)
        return value[0] if isinstance(value, bytes | tuple) else int(value)
    except _DAMAGE:
        return 1


def _eight_bits(picture: Image.Image) -> Image.Image:
    """A grey picture of more bits, scaled. Pillow's own conversion clips."""
    tags = getattr(picture, "tag_v2", {})
    bits, values = tags.get(TiffImagePlugin.BITSPERSAMPLE, (16,))[0], np.asarray(picture)
    if picture.mode == "F" or bits > 16 or tags.get(TiffImagePlugin.SAMPLEFORMAT, (1,))[0] != 1:
        raise ValueError("its signed, 32-bit or floating-point pixels have no fixed range; save it with 8 or 16 bits")
    # Multiples of 257 are 8-bit values, scaled.
    if bits == 16 and values.max() < 2**12 and (values % 257).any():
        raise ValueError(
            f"its 16-bit pixels reach only {values.max()}, so it is either almost black or has fewer bits than it "
            "says; scale it so that white is 65535"
        )
    grey = np.rint(values * np.float32(255 / (2**bits - 1))).astype(np.uint8)
    white_is_zero = tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0
    return Image.fromarray(255 - grey if white_is_zero else grey)


def as_grey_or_rgb(picture: Image.Image) -> Image.Image:
    """Any of Pillow's pictures upright, in mode L or RGB, on white where it was transparent."""
    picture.load()
    turn = _TO_UPRIGHT.get(_orientation(picture))
    if picture.mode.startswith(("I", "F")):
        picture = _eight_bits(picture)
    mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        white.info["icc_profile"] = picture.info.get("icc_profile")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    if turn is not None:
        picture = picture.transpose(turn)
        picture.info = {"icc_profile": picture.info.get("icc_profile")}  # Without the orientation, which is done.
    return picture if picture.mode == mode else picture.convert(mode)


def read_picture(file: Openable | str | Path, for_resolution: int | None = None) -> Image.Image:
    """A file's picture upright, in mode L or RGB, on white where it was transparent.

    `for_resolution` lets a JPEG be decoded at a fraction of its size, which is quicker, down to twice that side.
    """
    with open_picture(file) as picture:
        if for_resolution and (factor := _harmless_reduction(*picture.size, for_resolution)):
            picture.draft(None, (picture.width // factor, picture.height // factor))
        return as_grey_or_rgb(picture)
