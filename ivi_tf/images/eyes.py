"""The eyes of a photograph's main face: by YuNet, or by OpenCV's own cascades where YuNet cannot be downloaded."""

import logging
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ivi_tf.images.faces import FinderUnavailableError, check_finder, find_faces
from ivi_tf.images.pixels import as_picture

# For the cascades.
SEARCH_SIDE, FACE_SIDE = 640, 160  # The photograph is searched at the first size at most, and a face at the second.
SMALLEST_FACE = 32  # At that first size.
USUAL = np.array([[0.32, 0.39], [0.68, 0.39]])  # Where the eyes are in the cascade's box around a face.
REACH = 0.1  # Of that box: what is found further from the usual place is a brow or a nostril.

_ONE_AT_A_TIME = threading.Lock()  # A cascade keeps its working state in itself.


@dataclass(frozen=True)
class MainFace:
    eyes: list[float]  # x and y of each, in pixels.
    yaw: float = 0.0  # In degrees. The cascades find only faces that are roughly frontal.
    faces: int = 1  # How many the photograph shows.


def main_face(photo: np.ndarray) -> MainFace | None:
    """From uint8 [H, W, C]. None: no face was found."""
    with _ONE_AT_A_TIME:
        use_yunet = has_yunet()
    if not use_yunet:
        return by_cascades(photo)
    faces = find_faces(as_picture(photo))
    return MainFace(faces[0].eyes, faces[0].yaw, len(faces)) if faces else None


@cache
def has_yunet() -> bool:
    """Tries the download once in a process. Refuses if the cascades are missing too."""
    try:
        check_finder()
    except FinderUnavailableError as error:
        if _cascade("eye") is None:
            raise FinderUnavailableError(f"{error} Or give --eyes X,Y,X,Y or --eyes none.") from error
        logging.getLogger(__name__).warning(f"{error} Until then, only upright and frontal faces are found.")
        return False
    return True


@cache
def _cascade(name: str) -> Any:
    """None: OpenCV is absent, or is a version without it."""
    try:
        import cv2.data
    except ImportError:
        return None
    path = Path(cv2.data.haarcascades, f"haarcascade_{name}.xml")
    return cv2.CascadeClassifier(str(path)) if path.exists() else None


def _boxes(name: str, grey: np.ndarray, **options: Any) -> np.ndarray:
    """[K, 4]: left, top, width and height."""
    with _ONE_AT_A_TIME:
        return np.reshape(_cascade(name).detectMultiScale(grey, scaleFactor=1.1, **options), (-1, 4))


def by_cascades(photo: np.ndarray) -> MainFace | None:
    grey = as_picture(photo).convert("L")
    searched = grey.copy()
    searched.thumbnail((SEARCH_SIDE, SEARCH_SIDE))
    faces = _boxes("frontalface_alt2", np.asarray(searched), minNeighbors=3, minSize=(SMALLEST_FACE,) * 2)
    if not len(faces):
        return None
    left, top, length, _ = max(faces.tolist(), key=lambda box: (box[2], box)) * np.array(grey.width / searched.width)
    face = grey.crop((left, top, left + length, top + length)).resize((FACE_SIDE, FACE_SIDE))
    sizes = {"minSize": (FACE_SIDE // 8,) * 2, "maxSize": (FACE_SIDE // 3,) * 2}
    boxes = _boxes("eye", np.asarray(face)[: FACE_SIDE * 2 // 3], minNeighbors=2, **sizes)
    found, eyes = (boxes[:, :2] + boxes[:, 2:] / 2) / FACE_SIDE, USUAL.copy()
    for eye in eyes:  # One that is shut or behind dark glasses stays at the usual place.
        if len(found) and (distances := np.linalg.norm(found - eye, axis=1)).min() < REACH:
            eye[:] = found[distances.argmin()]
    return MainFace((eyes * length + (left, top)).ravel().tolist(), faces=len(faces))
