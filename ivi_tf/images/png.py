"""Generated pictures as PNG files, marked as synthetic."""

import base64
import struct
import zlib
from pathlib import Path

import numpy as np

from ivi_tf import __version__
from ivi_tf.core import files, seals
from ivi_tf.core.errors import UserError

# IPTC's term for a picture made by a trained model.
SYNTHETIC = "http://cv.iptc.org/newscodes/digitalsourcetype/trainedAlgorithmicMedia"
RETOUCHED = "http://cv.iptc.org/newscodes/digitalsourcetype/compositeWithTrainedAlgorithmicMedia"  # And one altered.
HEADER_BYTES = 33  # The signature and the IHDR chunk, after which text may stand.
_HEAD_BYTES = 2**16  # Our marks lie within these.
_SIGNATURE, _COLOUR_TYPES, _UP_FILTER = b"\x89PNG\r\n\x1a\n", {1: 0, 3: 2}, 2


def compression(resolution: int) -> int:
    """zlib's level. Compressing a small picture takes most of the time that generating it does, to save a few kB."""
    return int(resolution > 64)


def notes(recipe: str = "", source: str = SYNTHETIC) -> dict[str, str]:
    """What made a picture or a video."""
    given = {"Software": f"ivi-tf {__version__}", "DigitalSourceType": source, "Recipe": recipe}
    return {key: text for key, text in given.items() if text}


def _text_chunk(key: str, text: str) -> bytes:
    return seals.png_chunk(b"tEXt", f"{key}\0{text}".encode("latin-1"))


def marks(recipe: str = "", source: str = SYNTHETIC) -> bytes:
    """Those notes as chunks of text."""
    return b"".join(_text_chunk(key, text) for key, text in notes(recipe, source).items())


def encode(pixels: np.ndarray, recipe: str = "", source: str = SYNTHETIC, profile: bytes = b"") -> bytes:
    """From uint8 [H, W, C] and its ICC profile. Pillow's encoder tries several filters on each row, which is slow."""
    height, width, channels = pixels.shape
    rows = np.full((height, 1 + width * channels), _UP_FILTER, np.uint8)
    rows[:, 1:] = pixels.reshape(height, -1)
    rows[1:, 1:] -= pixels[:-1].reshape(height - 1, width * channels)
    parts = [
        _SIGNATURE,
        seals.png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, _COLOUR_TYPES[channels], 0, 0, 0)),
        marks(recipe, source),
        seals.png_chunk(b"iCCP", b"ICC\0\0" + zlib.compress(profile)) if profile else b"",
        seals.png_chunk(b"IDAT", zlib.compress(rows.tobytes(), compression(max(height, width)))),
        seals.png_chunk(b"IEND"),
    ]
    return seals.sealed(b"".join(parts), ".png")


def data_address(pixels: np.ndarray, recipe: str = "", source: str = SYNTHETIC, profile: bytes = b"") -> str:
    return f"data:image/png;base64,{base64.b64encode(encode(pixels, recipe, source, profile)).decode()}"


def save(pixels: np.ndarray, path: Path, recipe: str = "", source: str = SYNTHETIC, profile: bytes = b"") -> None:
    files.check_replaceable(path)
    with files.atomic_file(path, durable=False) as partial:
        partial.write_bytes(encode(pixels, recipe, source, profile))


def check_replaceable(path: Path, recipe: str) -> None:
    """Stricter than `files.check_replaceable`: our own picture too is kept, unless it came from this recipe."""
    files.check_replaceable(path)
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)  # Pillow refuses to open the largest sheets and colour profiles.
        if _text_chunk("Recipe", recipe) not in head:
            raise UserError(f"{path} is a picture from another model or setting. Choose another --out, or remove it.")
