"""Cutting the square around a pair of eyes out of a photograph, and putting a change to it back.

Points are complex numbers x + iy, which a product turns and scales. They count pixels from the top left corner.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ivi_tf.core.errors import UserError
from ivi_tf.images.pixels import as_image, as_picture

# Where the eyes lie in each framing that a data set can record: x and y of each, in fractions of the side.
EYES = {"celeba": (0.348, 0.426, 0.652, 0.426), "celeba_hq": (0.377, 0.473, 0.623, 0.473)}
_LARGEST_SQUARE = 4  # Times the photograph's longer side.
_CLOSEST = 3  # Pixels between two eyes.


def eye_points(eyes: Sequence[float], width: float, height: float, closest: float) -> tuple[complex, complex]:
    """The left and right eye, from four numbers that a user gave for a picture of this size."""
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
    def between(cls, left: complex, right: complex, model_eyes: Sequence[float]) -> Frame:
        """The square in which these two points lie where `model_eyes` says."""
        model_left, model_right = eye_points(model_eyes, 1, 1, 0)
        edge = (right - left) / (model_right - model_left)
        length = max(4, round(abs(edge)))
        return cls(left - edge * model_left, edge / length, length)

    @classmethod
    def around(cls, photo: np.ndarray, eyes: Sequence[float], model_eyes: Sequence[float]) -> Frame:
        """The same for eyes that a user gave, which are checked against the photograph."""
        height, width = photo.shape[:2]
        frame = cls.between(*eye_points(eyes, width, height, _CLOSEST), model_eyes)
        if frame.length > _LARGEST_SQUARE * max(height, width):
            raise UserError("With these eyes the face would be far larger than the photograph. Check their positions.")
        return frame

    def _bounds(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of the pixels that it touches, with room for interpolation."""
        corners = self.corner + self.step * self.length * np.array([0, 1, 1j, 1 + 1j])
        xs, ys = corners.real, corners.imag
        return math.floor(xs.min()) - 4, math.floor(ys.min()) - 4, math.ceil(xs.max()) + 4, math.ceil(ys.max()) + 4

    def outside(self, size: tuple[int, int]) -> float:
        """The share of the square that lies beyond a photograph of this width and height."""
        ticks = (np.arange(16) + 0.5) / 16
        points = self.corner + self.step * self.length * (ticks + 1j * ticks[:, None])
        return float(np.mean((points.real < 0) | (points.imag < 0) | (points.real > size[0]) | (points.imag > size[1])))

    def cut(self, photo: np.ndarray, margin: int = 0) -> np.ndarray:
        """uint8 [length + 2 margin, the same, C]. Beyond the photograph, its edge goes on."""
        left, top, right, bottom = self._bounds()
        region = photo.take(range(top, bottom), 0, mode="clip").take(range(left, right), 1, mode="clip")
        size, origin = self.length + 2 * margin, self.corner - complex(left, top) - self.step * margin * (1 + 1j)
        return _warp(as_picture(region), (size, size), origin, self.step).reshape(size, size, -1)

    def view(self, picture: Image.Image, resolution: int) -> Image.Image:
        """The square of an L or RGB picture at this resolution. A large one is averaged down before it is turned."""
        factor = max(1, self.length // (2 * resolution))
        box = np.clip(self._bounds(), 0, picture.size * 2).tolist()
        region, length = as_image(picture.reduce(factor, box)), round(self.length / factor)
        smaller = Frame((self.corner - complex(*box[:2])) / factor, self.step * self.length / factor / length, length)
        return as_picture(smaller.cut(region)).resize((resolution, resolution), Image.Resampling.LANCZOS)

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
