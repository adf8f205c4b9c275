"""Generated pictures as PNG files, marked as synthetic."""

import io
import struct
import zlib

import numpy as np
from PIL.PngImagePlugin import putchunk

from ivi_tf import __version__

# IPTC's term for a picture made by a trained model.
SYNTHETIC = "http://cv.iptc.org/newscodes/digitalsourcetype/trainedAlgorithmicMedia"
HEADER_BYTES = 33  # The signature and the IHDR chunk, after which text may stand.
_SIGNATURE, _COLOUR_TYPES, _UP_FILTER = b"\x89PNG\r\n\x1a\n", {1: 0, 3: 2}, 2


def compression(side: int) -> int:
    """zlib's level. Compressing a small picture takes most of the time that generating it does, to save a few kB."""
    return int(side > 64)


def marks(recipe: str = "") -> bytes:
    """The chunks of text that say what made a picture."""
    chunks = io.BytesIO()
    for key, text in {"Software": f"ivi-tf {__version__}", "DigitalSourceType": SYNTHETIC, "Recipe": recipe}.items():
        if text:
            putchunk(chunks, b"tEXt", f"{key}\0{text}".encode("latin-1"))
    return chunks.getvalue()


def encode(pixels: np.ndarray, recipe: str = "") -> bytes:
    """From uint8 [H, W, C]. Pillow's encoder tries several filters on each row, which would slow `ivi generate`."""
    height, width, channels = pixels.shape
    rows = np.full((height, 1 + width * channels), _UP_FILTER, np.uint8)
    rows[:, 1:] = pixels.reshape(height, -1)
    rows[1:, 1:] -= pixels[:-1].reshape(height - 1, width * channels)
    file = io.BytesIO()
    file.write(_SIGNATURE)
    putchunk(file, b"IHDR", struct.pack(">IIBBBBB", width, height, 8, _COLOUR_TYPES[channels], 0, 0, 0))
    file.write(marks(recipe))
    putchunk(file, b"IDAT", zlib.compress(rows.tobytes(), compression(max(height, width))))
    putchunk(file, b"IEND")
    return file.getvalue()
