"""Pictures in memory: squares, and conversion between Pillow's images and arrays."""

import numpy as np
from PIL import Image


def fit_square(picture: Image.Image, resolution: int, box: tuple[int, int, int, int] | None = None) -> Image.Image:
    """The central square of the picture, or of a box in it, at the given resolution."""
    left, top, right, bottom = box or (0, 0, *picture.size)
    length = min(right - left, bottom - top)
    left, top = (left + right - length) // 2, (top + bottom - length) // 2
    square = (left, top, left + length, top + length)
    if length % resolution == 0:
        # The plain mean, as between the levels of a data set: a lower --resolution then gives that level.
        return picture.reduce(length // resolution, square)
    return picture.crop(square).resize((resolution, resolution), Image.Resampling.LANCZOS, reducing_gap=2)


def as_picture(image: np.ndarray) -> Image.Image:
    """From uint8 [H, W, C]."""
    return Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)


def as_image(picture: Image.Image) -> np.ndarray:
    """The inverse of `as_picture`."""
    return np.atleast_3d(np.asarray(picture))


def colour_profile(picture: Image.Image) -> bytes:
    """Its ICC profile, if it has one that still describes the colours that `read_picture` gives."""
    profile = picture.info.get("icc_profile") or b""
    return profile if picture.mode == "RGB" and profile[16:20] == b"RGB " else b""


def stack_pictures(pictures: list[Image.Image], resolution: int, channels: int) -> np.ndarray:
    """uint8 [N, resolution, resolution, channels] from pictures of that resolution."""
    mode = "L" if channels == 1 else "RGB"
    pixels = bytearray().join(
        (picture if picture.mode == mode else picture.convert(mode)).tobytes() for picture in pictures
    )
    return np.frombuffer(pixels, np.uint8).reshape(len(pictures), resolution, resolution, channels)
