"""Finding, in a photograph, the square that is framed like a model's training pictures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image

from ivi_tf.core.errors import UserError
from ivi_tf.data.pictures import as_picture
from ivi_tf.data.sources.celeba import ALIGNED_CROP, ALIGNED_SIZE
from ivi_tf.images.eyes import NoFaceError, find_eyes, has_detector

# Where the eyes lie, by a data set's framing: x and y of each, in fractions of the side.
EYES = {"celeba": (0.348, 0.426, 0.652, 0.426), "celeba_hq": (0.377, 0.473, 0.623, 0.473)}
_LARGEST_SQUARE = 4  # Times the photograph's longer side.
_NEAR = 0.08  # Eyes within this share of the usual square of where they belong need no other frame.
_CLOSEST = 3  # Pixels between two eyes.

# x and y of each eye in pixels; "auto", to find them; "none", for the usual square; or None, for `locate` to decide.
Eyes = Sequence[float] | str | None


def _is_aligned_celeba(height: Any, width: Any, framing: str) -> Any:
    """Whether a picture has the shape of one, at any scale, for a model of them. On numbers or tensors."""
    across, down = ALIGNED_SIZE
    return (abs(height * across - width * down) < across) & (width >= across // 4) & (framing == "celeba")


def has_usual_shape(shape: Sequence[int], framing: str) -> bool:
    height, width = shape
    return height == width or _is_aligned_celeba(height, width, framing)


def usual_square(shape: Sequence[int | tf.Tensor], framing: str) -> tf.Tensor:
    """Top, left and length of what a data set would keep of such a picture: its central square, or CelebA's crop."""
    height, width = shape
    length = tf.minimum(height, width)
    central = tf.stack([(height - length) // 2, (width - length) // 2, length])
    crop = tf.constant(ALIGNED_CROP) * width // ALIGNED_SIZE[0]
    return tf.where(_is_aligned_celeba(height, width, framing), crop, central)


def training_eyes(framing: str, given: Sequence[float] | None) -> Sequence[float]:
    """Where a model's training pictures have their eyes."""
    if given is None and framing not in EYES:
        raise UserError(
            "This model does not record where the eyes lie in its training pictures. Give that as --model_eyes, in "
            "fractions of their side, such as 0.35,0.43,0.65,0.43."
        )
    eyes = EYES[framing] if given is None else given
    _points(eyes, 1, 1, 0.01)
    return eyes


def locate(
    photo: np.ndarray, eyes: Eyes, framing: str, resolution: int, model_eyes: Sequence[float] | None
) -> Sequence[float] | None:
    """The eyes to frame a photograph by. None: take its usual square.

    Unless told otherwise, a model of faces looks for one, and frames it if it is not already where it belongs.
    A picture of the model's own resolution is taken to be framed already.
    """
    if isinstance(eyes, str):
        if eyes not in ("auto", "none"):
            raise UserError(f"The eyes cannot be '{eyes}'. Give auto, none, or x and y of each.")
        return find_eyes(photo) if eyes == "auto" else None
    height, width = photo.shape[:2]
    is_for_faces = framing in EYES or model_eyes is not None
    is_framed = height == width == resolution or _is_aligned_celeba(height, width, framing)
    if eyes is not None or not is_for_faces or is_framed or not has_detector():
        return eyes
    try:
        found = find_eyes(photo)
    except NoFaceError:
        return None
    top, left, length = usual_square((height, width), framing).numpy()
    within_square = (np.array(found) - (left, top) * 2) / length
    return None if np.abs(within_square - training_eyes(framing, model_eyes)).max() < _NEAR else found


def _points(eyes: Sequence[float], width: float, height: float, closest: float) -> tuple[complex, complex]:
    """As complex numbers, which a product turns and scales."""
    if np.shape(eyes) != (4,):
        raise UserError(f"The eyes cannot be {eyes}. Give four numbers: x and y of the left eye, then of the right.")
    left, right = complex(*eyes[:2]), complex(*eyes[2:])
    if not all(0 <= eye.real <= width and 0 <= eye.imag <= height for eye in (left, right)):
        raise UserError(f"The eyes {list(eyes)} are not within {width} x {height}. Count from the top left corner.")
    if abs(right - left) < closest:
        raise UserError(f"The eyes {list(eyes)} are too close together within {width} x {height}. Check their units.")
    # Which eye is "left" is easily mistaken, and faces are seldom upside down.
    return (right, left) if (right - left).real < -abs((right - left).imag) else (left, right)


def _warp(plane: Image.Image, size: tuple[int, int], origin: complex, step: complex) -> np.ndarray:
    """The picture whose point z is `plane`'s origin + step * z."""
    matrix = (step.real, -step.imag, origin.real, step.imag, step.real, origin.imag)
    return np.asarray(plane.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC))


@dataclass(frozen=True)
class Frame:
    """A square of a photograph, at any angle and at the photograph's own scale."""

    corner: complex
    step: complex  # One pixel along its top edge.
    length: int

    @classmethod
    def around(cls, photo: np.ndarray, eyes: Sequence[float], model_eyes: Sequence[float]) -> "Frame":
        """The square in which the photograph's eyes lie where `model_eyes` says."""
        height, width = photo.shape[:2]
        left, right = _points(eyes, width, height, _CLOSEST)
        model_left, model_right = _points(model_eyes, 1, 1, 0)
        edge = (right - left) / (model_right - model_left)
        if abs(edge) > _LARGEST_SQUARE * max(height, width):
            raise UserError("With these eyes the face would be far larger than the photograph. Check their positions.")
        length = max(4, round(abs(edge)))
        return cls(left - edge * model_left, edge / length, length)

    def _bounds(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of the pixels that it touches, with room for interpolation."""
        corners = self.corner + self.step * self.length * np.array([0, 1, 1j, 1 + 1j])
        xs, ys = corners.real, corners.imag
        return math.floor(xs.min()) - 4, math.floor(ys.min()) - 4, math.ceil(xs.max()) + 4, math.ceil(ys.max()) + 4

    def cut(self, photo: np.ndarray, margin: int = 0) -> np.ndarray:
        """uint8 [length + 2 margin, the same, C]. Beyond the photograph, its edge goes on."""
        left, top, right, bottom = self._bounds()
        region = photo.take(range(top, bottom), 0, mode="clip").take(range(left, right), 1, mode="clip")
        size, origin = self.length + 2 * margin, self.corner - complex(left, top) - self.step * margin * (1 + 1j)
        return _warp(as_picture(region), (size, size), origin, self.step).reshape(size, size, -1)

    def add(self, photo: np.ndarray, change: np.ndarray) -> np.ndarray:
        """The photograph, with a change [length, length, C] to the square."""
        left, top, right, bottom = np.clip(self._bounds(), 0, photo.shape[1::-1] * 2).tolist()
        size, origin = (right - left, bottom - top), (complex(left, top) - self.corner) / self.step
        result = photo.copy()
        for channel, plane in enumerate(np.moveaxis(change, 2, 0)):
            moved = _warp(Image.fromarray(plane.astype(np.float32)), size, origin, 1 / self.step)
            part = np.s_[top:bottom, left:right, channel]
            result[part] = np.rint(photo[part] + moved).clip(0, 255)
        return result
