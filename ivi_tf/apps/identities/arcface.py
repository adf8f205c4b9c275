"""The crop that most face recognisers are trained on (ArcFace; Deng, Guo, Xue and Zafeiriou 2019)."""

import numpy as np

from ivi_tf.images.alignment import Frame
from ivi_tf.images.faces import find_faces
from ivi_tf.images.pixels import as_picture

RESOLUTION = 112
# Where the crop has each landmark, as x + iy. Left and right are the picture's.
TEMPLATE = {
    "left_eye": 38.29 + 51.70j,
    "right_eye": 73.53 + 51.50j,
    "nose": 56.03 + 71.74j,
    "mouth_left": 41.55 + 92.37j,
    "mouth_right": 70.73 + 92.20j,
}
COLUMNS = [f"{name}_{axis}" for name in TEMPLATE for axis in "xy"]
_CENTRE = 0.5 + 0.5j  # The template counts from the centre of the first pixel, as OpenCV does.


def crop(image: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """From uint8 [H, W, C]: the crop, and its landmarks in it, float32 [10]. None: no face was found."""
    picture = as_picture(image)
    if not (faces := find_faces(picture)):
        return None
    found, wanted = faces[0].landmarks @ [1, 1j], np.array(list(TEMPLATE.values())) + _CENTRE
    # A complex linear fit is a similarity transform.
    scale, shift = np.polyfit(found, wanted, 1)
    length = max(4, round(RESOLUTION / abs(scale)))
    view = Frame(-shift / scale, RESOLUTION / scale / length, length).view(picture, RESOLUTION)
    return np.atleast_3d(view), (scale * found + shift - _CENTRE).view(float).round(2).astype(np.float32)
