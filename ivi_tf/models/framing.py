"""Finding, in a photograph, the square that is framed like a model's training pictures."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from ivi_tf.core.errors import UserError
from ivi_tf.data.sources.celeba import ALIGNED_CROP, ALIGNED_SIZE
from ivi_tf.images.alignment import EYES, Frame, eye_points
from ivi_tf.images.eyes import main_face
from ivi_tf.images.pixels import as_image, as_picture, fit_square

MOST_YAW = 45  # Degrees. Beyond it the far eye is hidden, and an editor's changes land beside the face.
# A face needs no frame of its own if its eyes are off by less than this share of the usual square, and the line between
# them by less than this share of its length, which covers both scale and roll.
_NEAR, _ALIKE = 0.04, 0.1
_PHOTOGRAPH_SIDE = 128  # From here up, a picture of the model's own size may have that size by chance.
_NO_FACE = "No face was found in it."

# x and y of each eye in pixels; "auto", to find them; "none", for the usual square; or None, for `place` to decide.
Eyes = Sequence[float] | str | None

_log = logging.getLogger(__name__)


class UneditableError(UserError):
    """One photograph shows no face that the model can work on; others may."""


@dataclass(frozen=True)
class Placement:
    """Where a model is to look in a photograph."""

    eyes: Sequence[float] | None = None  # To frame it by. None: take its usual square.
    problem: str = ""  # Why an edit of it would be a smear, as a sentence. Empty if it would not.
    faces: int = 0  # How many were found. Only the main one is framed.

    def checked(self) -> Placement:
        """Itself, unless it has a problem."""
        if not self.problem:
            return self
        if self.eyes is None:
            remedy = "Say where the eyes are with --eyes X,Y,X,Y, or take its central square with --eyes none."
        else:
            remedy = f"To edit it anyway, give --eyes {','.join(str(round(number)) for number in self.eyes)}."
        raise UneditableError(f"{self.problem} {remedy}")


def _is_aligned_celeba(height: Any, width: Any, framing: str) -> Any:
    """Whether a picture has the shape of one, at any scale, for a model of them. On numbers or tensors."""
    across, down = ALIGNED_SIZE
    return (abs(height * across - width * down) < across) & (width >= across // 4) & (framing == "celeba")


def has_usual_shape(shape: Sequence[int], framing: str) -> bool:
    """Whether `usual_square` keeps as much of such a picture as a data set would."""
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
    eye_points(eyes, 1, 1, 0.01)
    return eyes


def _is_in_place(eyes: Sequence[float], shape: Sequence[int], framing: str, model_eyes: Sequence[float]) -> bool:
    """Whether the usual square already shows the face at the model's position, scale and roll."""
    top, left, length = usual_square(shape, framing).numpy()
    found = (np.array(eyes, float).view(complex) - complex(left, top)) / length
    wanted = np.array(eye_points(model_eyes, 1, 1, 0))
    return abs((found - wanted).mean()) < _NEAR and abs((found[1] - found[0]) / (wanted[1] - wanted[0]) - 1) < _ALIKE


def place(
    photo: np.ndarray, eyes: Eyes, framing: str, resolution: int, model_eyes: Sequence[float] | None = None
) -> Placement:
    """Where to look in uint8 [H, W, C], and whether what is there can be edited.

    Unless told otherwise, a model of faces looks for one, and frames it if it is not already where it belongs. A small
    picture of the model's own size is taken to be framed already, and so is one of aligned CelebA's size.
    """
    if isinstance(eyes, str) and eyes not in ("auto", "none"):
        raise UserError(f"The eyes cannot be '{eyes}'. Give auto, none, or x and y of each.")
    if not (eyes is None or isinstance(eyes, str)):
        return Placement(eyes)
    height, width = photo.shape[:2]
    is_own_size = eyes is None and height == width == resolution
    is_aligned = framing == "celeba" and (width, height) == ALIGNED_SIZE
    is_framed = is_aligned or (is_own_size and resolution < _PHOTOGRAPH_SIDE)
    is_for_faces = framing in EYES or model_eyes is not None
    if eyes == "none" or (eyes is None and (is_framed or not is_for_faces)):
        return Placement()
    if not (face := main_face(photo)):
        return Placement(problem="" if is_own_size else _NO_FACE)
    if not all(0 <= at <= extent for at, extent in zip(face.eyes, (width, height) * 2, strict=True)):
        return Placement(problem="The face is cut off by the picture's edge.", faces=face.faces)
    if abs(face.yaw) > MOST_YAW:
        problem = f"The head is turned too far: by about {abs(face.yaw):.0f} degrees, where {MOST_YAW} is the most."
        return Placement(face.eyes, problem, face.faces)
    stays = eyes is None and _is_in_place(face.eyes, (height, width), framing, training_eyes(framing, model_eyes))
    return Placement(None if stays else face.eyes, faces=face.faces)


def locate(
    photo: np.ndarray, eyes: Eyes, framing: str, resolution: int, model_eyes: Sequence[float] | None
) -> Sequence[float] | None:
    """The eyes that `place` gives, for Python's callers: a problem is an error with "auto", and otherwise a warning."""
    found = place(photo, eyes, framing, resolution, model_eyes)
    if found.problem and eyes is None:
        _log.warning(f'A picture is edited regardless. {found.problem} With eyes="auto", this is an error.')
        return found.eyes
    return found.checked().eyes


def framed(
    photo: np.ndarray, eyes: Eyes, framing: str, resolution: int, model_eyes: Sequence[float] | None = None
) -> np.ndarray:
    """uint8 [resolution, resolution, C]: the photograph as a model's data set would hold it, at any yaw."""
    found = place(photo, eyes, framing, resolution, model_eyes)
    if found.eyes is None:
        found.checked()
        top, left, length = usual_square(photo.shape[:2], framing).numpy()
        return as_image(fit_square(as_picture(photo[top : top + length, left : left + length]), resolution))
    frame = Frame.around(photo, found.eyes, training_eyes(framing, model_eyes))
    return as_image(frame.view(as_picture(photo), resolution))
