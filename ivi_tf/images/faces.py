"""Finding faces and their landmarks, with YuNet (Wu, Peng and Yu 2023) run by OpenCV.

YuNet is accurate only on upright faces. So a small copy of the photograph is searched, and each candidate is then
turned upright and looked at again, close up.
"""

import cmath
import math
import multiprocessing
import threading
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ivi_tf.core.downloads import HubFile, fetch
from ivi_tf.core.errors import UserError
from ivi_tf.images.alignment import EYES, Frame

YUNET = HubFile(
    "face_detection_yunet_2023mar.onnx",
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    revision="main",
    sha256="8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
SEARCH_SIDES = (320, 1280)  # The longer side of the copy that is searched. The second is tried if no face is found.
# YuNet's scores: worth a closer look; a face; and so clearly an upright one that no other way up need be tried.
CANDIDATE, ACCEPTED, CERTAIN = 0.5, 0.8, 0.88
_MOST_CANDIDATES = 100  # In one search, the largest first.
_CLOSE_UP, _CLOSE_FACE = 96, 64  # Pixels: the side of a close-up, and the longer side of the face's box in it.
_MOST_LOOKS, _LEVEL_DEGREES = 4, 8.0  # Close-ups are repeated until the face is this near to upright in one.
_ROLL_GAIN = 3.2  # YuNet's landmarks show only a third of a face's roll, up to 30 degrees.
_SAME = 0.4  # Two boxes whose centres are within this share of their size hold one face.
_MOUTH_DROP = 1.07  # From the eyes down to the mouth of a frontal face, in distances between the eyes.
# Fitted to Pointing'04: how far the nose's tip stands out, in that unit; and its share of the way down to the mouth
# when the head is level, which YuNet sees a little higher with each degree of yaw.
_NOSE_DEPTH, _NOSE_DROP, _NOSE_DROP_BY_YAW = 0.5, 0.55, 0.001
_PITCH_GAIN = 2.5  # YuNet understates a nod: by 1.7 times on CelebA, and by 4.5 on Pointing'04.
# Against the eyes of aligned CelebA, YuNet's are this much too far apart, and this many eye distances too low.
_TOO_WIDE, _TOO_LOW = 1.045, 0.04
BLURRED = 0.8  # `blur` of a face that a Gaussian of about 1.3 px has blurred at 64 px. Sharp ones give 0.3 to 0.6.

_detectors = threading.local()  # A detector keeps its working state in itself.


class FinderUnavailableError(UserError):
    """OpenCV or YuNet's file is missing."""


@dataclass(frozen=True, eq=False)
class Face:
    """Positions are in pixels from the picture's top left corner."""

    box: tuple[float, float, float, float]  # Left, top, right and bottom.
    # [5, 2]: x and y of the eyes, the nose's tip and the mouth's corners. Of a pair, the first is on the left when the
    # face is seen upright.
    landmarks: np.ndarray
    score: float  # From 0 to 1.

    @property
    def size(self) -> float:
        """The longer side of the box."""
        left, top, right, bottom = self.box
        return max(right - left, bottom - top)

    @property
    def centre(self) -> complex:
        return (complex(*self.box[:2]) + complex(*self.box[2:])) / 2

    @cached_property
    def _points(self) -> np.ndarray:
        return self.landmarks[:, 0] + 1j * self.landmarks[:, 1]

    @cached_property
    def _across(self) -> complex:
        """From one eye to the other, were the head facing the camera.

        A turn shortens the line between the eyes, and a nod the line from them to the mouth. The largest stretch of the
        linear map from a frontal face to this one is changed by neither.
        """
        left, right, _, *mouth = self._points
        by_eyes, by_mouth = right - left, (sum(mouth) - left - right) / (2j * _MOUTH_DROP)
        return cmath.rect((abs(by_eyes + by_mouth) + abs(by_eyes - by_mouth)) / 2, cmath.phase(by_eyes + by_mouth))

    @property
    def eye_distance(self) -> float:
        """Pixels between the eyes, were the head facing the camera."""
        return abs(self._across) / _TOO_WIDE

    @property
    def roll(self) -> float:
        """Degrees clockwise from upright."""
        return math.degrees(cmath.phase(self._across))

    @property
    def _nose(self) -> complex:
        """Across, from the line between the eyes' middle and the mouth's, in eye distances; and its share of the way
        down that line. The tip stands out from the plane of the other landmarks, so it shifts as the head turns."""
        _, _, nose, *corners = (self._points - self._points[:2].mean()) / self._across
        mouth = sum(corners) / 2
        down = nose.imag / mouth.imag
        return complex(nose.real - down * mouth.real, down)

    @property
    def yaw(self) -> float:
        """An estimate in degrees. Positive faces image-left. The nose shifts as its sine, and the eyes close up as its
        cosine. A full profile reads as about 70."""
        left, right = self._points[:2]
        return math.degrees(math.atan2(-self._nose.real / _NOSE_DEPTH, ((right - left) / self._across).real))

    @property
    def pitch(self) -> float:
        """A rough estimate in degrees, since noses differ in length. Positive faces up."""
        level = _NOSE_DROP - _NOSE_DROP_BY_YAW * abs(self.yaw)
        return _PITCH_GAIN * math.degrees(math.atan((level - self._nose.imag) * _MOUTH_DROP / _NOSE_DEPTH))

    @property
    def eyes(self) -> list[float]:
        """x and y of the eyes to frame it by: level, and as far apart as if it faced the camera."""
        middle, half = self._points[:2].mean() - 1j * _TOO_LOW * self._across, self._across / _TOO_WIDE / 2
        return np.array([middle - half, middle + half]).view(float).tolist()

    def frame(self, framing: str = "celeba") -> Frame:
        """The square that shows it in one of the framings of `EYES`."""
        eyes = self.eyes
        return Frame.between(complex(*eyes[:2]), complex(*eyes[2:]), EYES[framing])


@cache
def check_finder() -> Path:
    """YuNet's file, downloaded if need be. Call it before long work, and before starting other processes."""
    try:
        import cv2  # noqa: F401

        return fetch(YUNET)
    except ImportError as error:
        raise FinderUnavailableError('Finding faces needs OpenCV: pip install "opencv-python-headless<5".') from error
    except UserError as error:
        raise FinderUnavailableError(str(error)) from error


def _detector(use: str, overlap: float) -> Any:
    """This thread's detector for one use, since each change of its input's size costs as much as a search."""
    if not hasattr(_detectors, use):
        path = check_finder()
        import cv2

        if multiprocessing.parent_process():
            cv2.setNumThreads(1)  # The other cores have workers of their own.
        # From bytes, because OpenCV cannot open every path on Windows.
        weights, no_config = np.fromfile(path, np.uint8), np.empty(0, np.uint8)
        setattr(_detectors, use, cv2.FaceDetectorYN.create("onnx", weights, no_config, (64, 64), CANDIDATE, overlap))
    return getattr(_detectors, use)


def _detect(detector: Any, view: np.ndarray) -> np.ndarray:
    """[K, 15] from a BGR picture, the best first: the box's corner and size, the landmarks, and the score."""
    detector.setInputSize(view.shape[1::-1])
    _, rows = detector.detect(view)
    return np.empty((0, 15)) if rows is None else rows.astype(float)


def _as_face(row: np.ndarray) -> Face:
    return Face((row[0], row[1], row[0] + row[2], row[1] + row[3]), row[4:14].reshape(5, 2), row[14])


def _view(pixels: np.ndarray, size: tuple[int, int], origin: complex, step: complex) -> np.ndarray:
    """The picture whose point z is origin + step * z of `pixels`."""
    import cv2

    first = origin + (step - 1) * (0.5 + 0.5j)  # OpenCV counts from the centre of the first pixel.
    matrix = np.array([[step.real, -step.imag, first.real], [step.imag, step.real, first.imag]])
    return cv2.warpAffine(pixels, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _moved(face: Face, origin: complex, step: complex) -> Face:
    """With each point z at origin + step * z. The box keeps its shape, or turns by a quarter if that is nearer."""
    points, centre = origin + step * face._points, origin + step * face.centre
    width, height = face.box[2] - face.box[0], face.box[3] - face.box[1]
    half = abs(step) / 2 * (complex(width, height) if abs(step.real) > abs(step.imag) else complex(height, width))
    start, end = complex(centre - half), complex(centre + half)
    landmarks = np.stack([points.real, points.imag], 1)
    return Face((start.real, start.imag, end.real, end.imag), landmarks, float(face.score))


def _reduced(picture: Image.Image, box: tuple[int, int, int, int], scale: float) -> tuple[np.ndarray, int]:
    """A box of the picture as BGR, reduced by the whole factor that comes nearest to `scale`; and that factor."""
    factor = max(1, round(1 / scale))
    return np.ascontiguousarray(np.asarray(picture.reduce(factor, box).convert("RGB"))[..., ::-1]), factor


def _central(close_up: np.ndarray) -> np.ndarray | None:
    """The row of the face in the middle: the mean of YuNet's best guesses, which is steadier than any one of them."""
    rows = _detect(_detector("close_up", overlap=1.0), close_up)
    rows = rows[np.hypot(*(rows[:, :2] + rows[:, 2:4] / 2 - _CLOSE_UP / 2).T) < _SAME * _CLOSE_FACE]
    if not len(rows):
        return None
    best = rows[:, 14].max()
    return np.append(rows[rows[:, 14] > best - 0.05, :14].mean(0), best)


def _mirrored(row: np.ndarray) -> np.ndarray:
    """The row of the same face in a close-up's mirror image."""
    landmarks = row[4:14].reshape(5, 2)[[1, 0, 2, 4, 3]] * (-1, 1) + (_CLOSE_UP, 0)
    return np.array([_CLOSE_UP - row[0] - row[2], *row[1:4], *landmarks.ravel(), row[14]])


def _fully_rolled(row: np.ndarray) -> Face:
    """The face of a close-up's row, turned about its centre by the roll that YuNet missed."""
    face = _as_face(row)
    turn = cmath.rect(1, math.radians(np.clip((_ROLL_GAIN - 1) * face.roll, -25, 25)))
    return _moved(face, face.centre * (1 - turn), turn)


def _look_closer(picture: Image.Image, face: Face) -> Face | None:
    """A candidate with better landmarks, or None if it is no face."""
    reach = 1.2 * face.size * (1 + 1j)
    start, end = face.centre - reach, face.centre + reach
    left, top, right, bottom = map(int, np.clip([start.real, start.imag, end.real, end.imag], 0, picture.size * 2))
    if min(right - left, bottom - top) < 2:
        return None
    pixels, factor = _reduced(picture, (left, top, right, bottom), _CLOSE_FACE / face.size)
    face = _moved(face, -complex(left, top) / factor, 1 / factor)
    for _ in range(_MOST_LOOKS):
        step = cmath.rect(face.size / _CLOSE_FACE, math.radians(face.roll))
        origin = face.centre - step * _CLOSE_UP * (0.5 + 0.5j)
        if (row := _central(close_up := _view(pixels, (_CLOSE_UP, _CLOSE_UP), origin, step))) is None:
            return None
        if abs((seen := _fully_rolled(row)).roll) < _LEVEL_DEGREES:
            break
        face = _moved(seen, origin, step)
    # Averaging with the mirror image's takes out YuNet's own bias to one side.
    if (other := _central(np.ascontiguousarray(close_up[:, ::-1]))) is None:
        return None
    face = _moved(_fully_rolled((row + _mirrored(other)) / 2), complex(left, top) + factor * origin, factor * step)
    return face if face.score >= ACCEPTED else None


def _is_same(one: Face, other: Face) -> bool:
    return abs(one.centre - other.centre) < _SAME * max(one.size, other.size)


def _search(picture: Image.Image, side: int) -> list[Face]:
    scale = min(side / max(picture.size), max(1.0, _CLOSE_UP / max(picture.size)))
    pixels, factor = _reduced(picture, (0, 0, *picture.size), scale)
    detector, faces = _detector("search", overlap=0.3), list[Face]()
    for turn in (1, 1j, -1j, -1):
        width, height = (math.ceil(each * scale) for each in picture.size[:: 1 if turn.real else -1])
        step = turn / scale / factor
        origin = (complex(*picture.size) / factor - step * complex(width, height)) / 2
        # OpenCV pads to a multiple of 32 anyway, and cannot take less than 64.
        size = (max(64, -(-width // 32) * 32), max(64, -(-height // 32) * 32))
        rows = _detect(detector, _view(pixels, size, origin, step))
        candidates = [_moved(_as_face(row), factor * origin, factor * step) for row in rows]
        candidates.sort(key=lambda face: -face.size)
        faces += filter(None, (_look_closer(picture, face) for face in candidates[:_MOST_CANDIDATES]))
        if any(face.score >= CERTAIN and abs(cmath.phase(face._across / turn)) < math.pi / 4 for face in faces):
            break
    distinct: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.score):
        if not any(_is_same(face, other) for other in distinct):
            distinct.append(face)
    middle = complex(*picture.size) / 2
    return sorted(distinct, key=lambda face: -face.size * (1 - abs(face.centre - middle) / abs(2 * middle)))


def find_faces(picture: Image.Image) -> list[Face]:
    """The faces in an L or RGB picture, whichever way up they are.

    The main one comes first: the largest, where a face in a corner counts as half its size.
    """
    for side in SEARCH_SIDES:
        if (faces := _search(picture, side)) or max(picture.size) <= side:
            break
    return faces


def align(picture: Image.Image, face: Face, resolution: int, framing: str = "celeba") -> Image.Image:
    """The face upright, in a square of one of the framings of `EYES`. Beyond the picture, its edge goes on."""
    return face.frame(framing).view(picture, resolution)


def blur(aligned: Image.Image) -> float:
    """From 0 to 1: the share of the face's gradients that survive a further blur, along the worse axis.

    It takes what `align` gave, and judges it at 64 px at most. Contrast does not change it.
    """
    side = min(64, max(16, aligned.width))
    grey = np.asarray(aligned.convert("L").resize((side, side), Image.Resampling.BOX), np.float32)
    face = grey[side // 4 : side - side // 8, side // 4 : side - side // 4]
    # The difference over 3 pixels is 3 times the gradient after a box filter of that length.
    before = np.array([np.square(rows[1:] - rows[:-1]).mean() for rows in (face, face.T)])
    after = np.array([np.square(rows[3:] - rows[:-3]).mean() / 9 for rows in (face, face.T)])
    return min(1.0, float(((after + 1e-6) / (before + 1e-6)).max()))
