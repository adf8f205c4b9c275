"""Adaptive discriminator augmentation (Karras et al. 2020), limited to changes that leave every label true.

Nothing is flipped or rotated, which would change pose and the direction of light. Each change is skipped with some
probability, which is what keeps it from leaking into the generator's pictures.
"""

from typing import Literal

import numpy as np
import tensorflow as tf

from ivi_tf.training.task import Tensors

TARGET = 0.6  # The mean sign of the reals' scores that the probability is steered towards.
LIMIT = 0.8  # The highest probability: nearer 1, the changes would leak.
RAMP_IMAGES = 50_000  # The probability can cross its whole range in this many images.

Role = Literal["real", "fake"]


def draw(count: int, rng: np.random.Generator) -> np.ndarray:
    """The random numbers that `augment` needs for `count` pictures."""
    return rng.random((count, 12), np.float32)


def draw_offsets(count: int, resolution: int, rng: np.random.Generator) -> np.ndarray:
    """Small ones for `shift`, as a recogniser trains with."""
    reach = 1.5 * resolution / 32
    return rng.uniform(-reach, reach, (count, 2)).astype(np.float32)


def shift(images: tf.Tensor, offsets: tf.Tensor) -> tf.Tensor:
    """Move each picture by whole pixels [N, 2], reflecting at the edges."""
    resolution = images.shape[1]
    for axis in (1, 2):
        places = tf.abs(tf.range(resolution) + tf.cast(tf.round(offsets[:, axis - 1 : axis]), tf.int32))
        # A product with a permutation matrix has a cheap gradient that repeats exactly, unlike a gather.
        picks = tf.one_hot(resolution - 1 - tf.abs(resolution - 1 - places), resolution)
        images = tf.einsum("nyh,nhwc->nywc" if axis == 1 else "nxw,nhwc->nhxc", picks, images)
    return images


def augment(images: tf.Tensor, numbers: tf.Tensor, probability: tf.Tensor | float) -> tf.Tensor:
    """Shift, change of exposure, of saturation and of black level, and a cut-out, each with this probability."""
    resolution = images.shape[1]
    on, amounts = tf.cast(numbers[:, :5] < probability, tf.float32), 2 * numbers[:, 5:] - 1
    images = shift(images, on[:, :1] * amounts[:, :2] * resolution / 8)
    gain, saturation, level = tf.split((on[:, 1:4] * amounts[:, 2:5])[:, None, None], 3, -1)
    grey = tf.reduce_mean(images, -1, keepdims=True)
    images = (grey + (images - grey) * 2**saturation + 1) * 1.5**gain - 1 + 0.2 * level
    near = tf.cast(tf.abs(tf.linspace(-1.0, 1.0, resolution) - amounts[:, 5:, None]) < 0.4, tf.float32)
    return images * (1 - on[:, 4, None, None] * near[:, 0, :, None] * near[:, 1, None, :])[..., None]


class Augmenter:
    """A task's augmentation, with the probability that it has reached. Switched off, every method does nothing."""

    def __init__(self, setting: str) -> None:
        self.probability = tf.Variable(0.0, trainable=False) if setting == "on" else None

    def state(self) -> dict[str, tf.Variable]:
        return {} if self.probability is None else {"augment_probability": self.probability}

    def draw(self, role: Role, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """What a batch must hold for `apply`."""
        return {} if self.probability is None else {f"{role}_augment": draw(count, rng)}

    def apply(self, role: Role, images: tf.Tensor, batch: Tensors) -> tf.Tensor:
        return images if self.probability is None else augment(images, batch[f"{role}_augment"], self.probability)

    def watch(self, real_scores: tf.Tensor, fake_scores: tf.Tensor) -> dict[str, tf.Tensor]:
        """The scalars that `steer` goes by."""
        if self.probability is None:
            return {}
        middle = (tf.reduce_mean(real_scores) + tf.reduce_mean(fake_scores)) / 2
        sign = tf.reduce_mean(tf.sign(real_scores - middle))
        return {"Augment/real_sign": sign, "Augment/probability": tf.identity(self.probability)}

    def steer(self, batch_size: int, scalars: Tensors) -> None:
        """Augment more while the discriminator is sure of its training pictures, a sign that it has memorised them."""
        if self.probability is None:
            return
        excess = scalars["Augment/real_sign"] - TARGET
        change = tf.where(tf.math.is_finite(excess), tf.clip_by_value(excess / (1 - TARGET), -1.0, 1.0), 0.0)
        self.probability.assign(tf.clip_by_value(self.probability + change * batch_size / RAMP_IMAGES, 0.0, LIMIT))
