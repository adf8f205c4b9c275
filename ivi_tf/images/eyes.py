"""Finding the eyes in a photograph, with the cascades that come with OpenCV."""

import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.data.pictures import as_picture

SEARCH_SIDE, FACE_SIDE = 640, 160  # The photograph is searched at the first size at most, and a face at the second.
SMALLEST_FACE = 32  # At that first size.
USUAL = np.array([[0.32, 0.39], [0.68, 0.39]])  # Where the eyes are in the cascade's box around a face.
REACH = 0.1  # Of that box: what is found further from the usual place is a brow or a nostril.

_ONE_AT_A_TIME = threading.Lock()  # A cascade keeps its working state in itself.


class NoFaceError(UserError):
    """One photograph shows no face; others may."""


@cache
def _cascade(name: str) -> Any:
    """None: OpenCV is absent, or is a version without it."""
    try:
        import cv2.data
    except ImportError:
        return None
    path = Path(cv2.data.haarcascades, f"haarcascade_{name}.xml")
    return cv2.CascadeClassifier(str(path)) if path.exists() else None


def has_detector() -> bool:
    return _cascade("eye") is not None


def check_detector() -> None:
    if not has_detector():
        raise UserError('Finding eyes needs the eyes extra: pip install "opencv-python-headless<5". Or give X,Y,X,Y.')


def _boxes(name: str, grey: np.ndarray, **options: Any) -> np.ndarray:
    """[K, 4]: left, top, width and height."""
    with _ONE_AT_A_TIME:
        return np.reshape(_cascade(name).detectMultiScale(grey, scaleFactor=1.1, **options), (-1, 4))


def find_eyes(photo: np.ndarray) -> list[float]:
    """uint8 [H, W, C] -> x and y of the two eyes of its largest upright face."""
    check_detector()
    grey = as_picture(photo).convert("L")
    searched = grey.copy()
    searched.thumbnail((SEARCH_SIDE, SEARCH_SIDE))
    faces = _boxes("frontalface_alt2", np.asarray(searched), minNeighbors=3, minSize=(SMALLEST_FACE,) * 2)
    if not len(faces):
        raise NoFaceError("No face was found in it. Say where the eyes are, or crop it to the face.")
    left, top, length, _ = max(faces.tolist(), key=lambda box: (box[2], box)) * np.array(grey.width / searched.width)
    face = grey.crop((left, top, left + length, top + length)).resize((FACE_SIDE, FACE_SIDE))
    sizes = {"minSize": (FACE_SIDE // 8,) * 2, "maxSize": (FACE_SIDE // 3,) * 2}
    boxes = _boxes("eye", np.asarray(face)[: FACE_SIDE * 2 // 3], minNeighbors=2, **sizes)
    found, eyes = (boxes[:, :2] + boxes[:, 2:] / 2) / FACE_SIDE, USUAL.copy()
    for eye in eyes:  # One that is shut or behind dark glasses stays at the usual place.
        if len(found) and (distances := np.linalg.norm(found - eye, axis=1)).min() < REACH:
            eye[:] = found[distances.argmin()]
    return (eyes * length + (left, top)).ravel().tolist()
