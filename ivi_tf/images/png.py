"""Generated pictures as PNG files, marked as synthetic."""

import base64
import io
import struct
import zlib
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import putchunk

from ivi_tf import __version__
from ivi_tf.core import files, seals
from ivi_tf.core.errors import UserError

# IPTC's term for a picture made by a trained model.
SYNTHETIC = "http://cv.iptc.org/newscodes/digitalsourcetype/trainedAlgorithmicMedia"
RETOUCHED = "http://cv.iptc.org/newscodes/digitalsourcetype/compositeWithTrainedAlgorithmicMedia"  # And one altered.
HEADER_BYTES = 33  # The signature and the IHDR chunk, after which text may stand.
_SIGNATURE, _COLOUR_TYPES, _UP_FILTER = b"\x89PNG\r\n\x1a\n", {1: 0, 3: 2}, 2


def compression(side: int) -> int:
    """zlib's level. Compressing a small picture takes most of the time that generating it does, to save a few kB."""
    return int(side > 64)


def marks(recipe: str = "", source: str = SYNTHETIC) -> bytes:
    """The chunks of text that say what made a picture."""
    chunks = io.BytesIO()
    for key, text in {"Software": f"ivi-tf {__version__}", "DigitalSourceType": source, "Recipe": recipe}.items():
        if text:
            putchunk(chunks, b"tEXt", f"{key}\0{text}".encode("latin-1"))
    return chunks.getvalue()


def encode(pixels: np.ndarray, recipe: str = "", source: str = SYNTHETIC, profile: bytes = b"") -> bytes:
    """From uint8 [H, W, C] and its ICC profile. Pillow's encoder tries several filters on each row, which is slow."""
    height, width, channels = pixels.shape
    rows = np.full((height, 1 + width * channels), _UP_FILTER, np.uint8)
    rows[:, 1:] = pixels.reshape(height, -1)
    rows[1:, 1:] -= pixels[:-1].reshape(height - 1, width * channels)
    file = io.BytesIO()
    file.write(_SIGNATURE)
    putchunk(file, b"IHDR", struct.pack(">IIBBBBB", width, height, 8, _COLOUR_TYPES[channels], 0, 0, 0))
    file.write(marks(recipe, source))
    if profile:
        putchunk(file, b"iCCP", b"ICC\0\0" + zlib.compress(profile))
    putchunk(file, b"IDAT", zlib.compress(rows.tobytes(), compression(max(height, width))))
    putchunk(file, b"IEND")
    return seals.sealed(file.getvalue(), ".png")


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
        with Image.open(path, formats=["PNG"]) as image:
            if image.info.get("Recipe") != recipe:
                raise UserError(
                    f"{path} is a picture from another model or setting. Choose another --out, or remove it."
                )
