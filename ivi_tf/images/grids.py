"""Many pictures as one sheet, with captions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ivi_tf.core import files, limits
from ivi_tf.core.errors import UserError
from ivi_tf.images import png
from ivi_tf.images.pixels import as_image, as_picture

SMALLEST_CELL = 64  # Pixels. Smaller pictures are enlarged.
MOST_PIXELS = 2**28  # Of a sheet.
_CAPTION_HEIGHT, _GAP = 20, 8
_BYTES_PER_PIXEL = 20  # The copies that are held between drawing a sheet and encoding it.


def check_size(pictures: int, cell: int, remedy: str) -> None:
    """Refuse a sheet of this many pictures, each `cell` pixels square, if it is past the limit or the memory."""
    what, cell = f"A sheet of {pictures:,} pictures", max(cell, SMALLEST_CELL)
    if pictures * cell**2 > MOST_PIXELS:
        raise UserError(f"{what} is too large: at {cell:,} px, it holds {MOST_PIXELS // cell**2:,} at most. {remedy}")
    limits.check_memory(what, pictures * cell**2 * _BYTES_PER_PIXEL, remedy)


def grid(images: np.ndarray, columns: int, caption: str = "", smallest: int = SMALLEST_CELL) -> Image.Image:
    """uint8 [N, H, W, C], row by row. Pictures below `smallest` px are enlarged."""
    count, height, width, channels = images.shape
    padded = np.concatenate([images, np.full((-count % columns, height, width, channels), 255, np.uint8)])
    rows = padded.reshape(-1, columns, height, width, channels).swapaxes(1, 2)
    zoom = max(1, smallest // height)
    sheet = as_picture(rows.reshape(-1, columns * width, channels).repeat(zoom, 0).repeat(zoom, 1))
    return with_caption(sheet, caption) if caption else sheet


def with_caption(sheet: Image.Image, caption: str) -> Image.Image:
    captioned = Image.new(sheet.mode, (sheet.width, sheet.height + _CAPTION_HEIGHT), "white")
    captioned.paste(sheet, (0, _CAPTION_HEIGHT))
    ImageDraw.Draw(captioned).text((3, 2), caption, "black", ImageFont.load_default(13))
    return captioned


def tile(panels: Sequence[Image.Image], columns: int = 1) -> Image.Image:
    """Panels of one size, row by row, with a gap between columns."""
    width, height = panels[0].width + _GAP, panels[0].height
    sheet = Image.new(panels[0].mode, (width * columns - _GAP, height * -(-len(panels) // columns)), "white")
    for place, panel in enumerate(panels):
        sheet.paste(panel, (place % columns * width, place // columns * height))
    return sheet


def check_output(path: Path) -> None:
    """Refuse what `save` would refuse. Call it before long work."""
    if path.suffix.lower() != ".png":
        raise UserError(f"{path} must end in .png.")
    files.check_replaceable(path)


def save(sheet: Image.Image, path: Path, source: str = png.SYNTHETIC) -> None:
    """As a marked PNG. `source` is `png.RETOUCHED` for edited photographs, and empty for untouched ones."""
    check_output(path)
    png.save(as_image(sheet), path, source=source)
