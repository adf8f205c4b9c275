"""The part of an aligned picture that a face network expects, cut out differentiably."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
from PIL import Image


class Box(NamedTuple):
    """A square part of an image, in fractions of its width."""

    left: float
    top: float
    side: float


# By framing: ArcFace's crop, placed by the eyes. CelebA's is lowered by a fiftieth, to stay inside the picture.
ARCFACE_BOXES = {"celeba": Box(0.018, 0.0, 0.966), "celeba_hq": Box(0.110, 0.113, 0.782)}


def crop(images: tf.Tensor, box: Box, resolution: int) -> tf.Tensor:
    """[N, H, W, C] -> float32 [N, resolution, resolution, C]."""
    images, (_, height, width, _) = tf.cast(images, tf.float32), images.shape
    # Two matrix products, since XLA compiles neither crop_and_resize nor an antialiased resize.
    images = tf.einsum("nhwc,xw->nhxc", images, _resampling(width, box.left, box.side, resolution))
    return tf.einsum("nhxc,yh->nyxc", images, _resampling(height, box.top, box.side, resolution))


def _resampling(size: int, start: float, length: float, resolution: int) -> np.ndarray:
    """The [resolution, size] matrix that resamples part of an axis: bilinear, and antialiased when it shrinks."""
    identity = Image.fromarray(np.eye(size, dtype=np.float32))
    part = (0, start * size, size, (start + length) * size)
    return np.asarray(identity.resize((size, resolution), Image.Resampling.BILINEAR, part))
