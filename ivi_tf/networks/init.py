"""The networks of INIT's supplement (Cao, Huang, Li, He and Sun 2020), layer for layer."""

from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from ivi_tf.networks.discriminator import DiscriminatorOutput
from ivi_tf.networks.layers import GAIN, Conv, Network, leaky_relu

BLOCKS = 5
SMALLEST_RESOLUTION = 32  # Below this, the discriminator's last instance norm would see one pixel, and erase it.


class Edit(NamedTuple):
    images: tf.Tensor  # float32, nominally in [-1, 1].
    rebuilt: tf.Tensor  # What the network makes of its input when asked for no change.


def _with_labels(x: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    """Labels join as planes of +1 and -1. Instance norm removes whatever is constant over a picture, so they survive
    the next layer only through its zero padding: any other padding would blind the network to them."""
    return tf.concat([x, tf.ones_like(x[..., :1]) * tf.cast(2 * labels - 1, x.dtype)[:, None, None]], -1)


class _Normalised(Network):
    def add(self, name: str, inputs: int, outputs: int, size: int, **options: Any) -> None:
        """A convolution and its instance norm."""
        self.parts[name] = Conv(inputs, outputs, size, **options)
        norm = keras.layers.GroupNormalization(groups=-1, epsilon=1e-5, name="Norm", dtype=options["dtype"])
        norm.build((None, None, None, outputs))
        self.parts[f"{name}/Norm"] = norm

    def normalised(self, name: str, x: tf.Tensor) -> tf.Tensor:
        return self.parts[f"{name}/Norm"](self.parts[name](x))


class InitGenerator(_Normalised):
    """Table 1, whose `width` is 64."""

    def __init__(
        self, channels: int, attributes: int, width: int, rng: np.random.Generator | None, dtype: str = "float32"
    ) -> None:
        super().__init__(dtype)
        options: dict[str, Any] = {"rng": rng, "dtype": dtype}
        self.add("Stem", channels + attributes, width, 7, **options)
        self.add("Down0", width, 2 * width, 4, resample="stride", **options)
        self.add("Down1", 2 * width, 4 * width, 4, resample="stride", **options)
        for block in range(BLOCKS):
            for name in ("Conv0", "Conv1"):
                self.add(f"Block{block}/{name}", 4 * width, 4 * width, 3, **options)
        self.parts["Up0"] = Conv(4 * width, 2 * width, 4, "transpose", **options)
        # Only a quarter of a transposed kernel reaches each pixel. The blocks' sum is large enough to spare Up0 this.
        self.parts["Up1"] = Conv(2 * width, width, 4, "transpose", gain=2 * GAIN, **options)
        self.parts["Output"] = Conv(width, channels, 7, gain=0.5, **options)

    def draw(self, images: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """The table's own function: images and the labels wanted -> images, both in [-1, 1]."""
        x = _with_labels(tf.cast(images, self.compute_dtype), labels)
        for name in ("Stem", "Down0", "Down1"):
            x = tf.nn.relu(self.normalised(name, x))
        for block in range(BLOCKS):
            x += self.normalised(f"Block{block}/Conv1", tf.nn.relu(self.normalised(f"Block{block}/Conv0", x)))
        for name in ("Up0", "Up1"):
            x = tf.nn.relu(self.parts[name](x))
        return 2 * tf.sigmoid(tf.cast(self.parts["Output"](x), tf.float32)) - 1

    def call(self, images: tf.Tensor, present: tf.Tensor, wanted: tf.Tensor) -> Edit:
        """We depart from the supplement by adding only the difference that the labels make to the picture. What the
        network cannot redraw is then kept, and no change leaves the picture as it is."""
        edited, rebuilt = tf.split(self.draw(tf.concat([images, images], 0), tf.concat([wanted, present], 0)), 2)
        return Edit(images + (edited - rebuilt), rebuilt)


class InitDiscriminator(_Normalised):
    """Table 2, whose `width` is 64. Its counts of parameters put the labels after the first block, where its prose
    puts them at the input."""

    def __init__(
        self, channels: int, attributes: int, width: int, rng: np.random.Generator | None, dtype: str = "float32"
    ) -> None:
        super().__init__(dtype)
        options: dict[str, Any] = {"rng": rng, "dtype": dtype}
        for block, inputs in enumerate((channels, width + attributes, 2 * width, 4 * width)):
            self.add(f"Down{block}", inputs, width << block, 4, resample="stride", **options)
        self.parts["Output"] = Conv(8 * width, 1, 1, gain=1.0, **options)

    def call(self, images: tf.Tensor, labels: tf.Tensor) -> DiscriminatorOutput:
        """Its scores are [N, patches]."""
        x = _with_labels(leaky_relu(self.normalised("Down0", tf.cast(images, self.compute_dtype))), labels)
        for name in ("Down1", "Down2", "Down3"):
            x = leaky_relu(self.normalised(name, x))
        scores = tf.reshape(tf.cast(self.parts["Output"](x), tf.float32), [-1, x.shape[1] * x.shape[2]])
        return DiscriminatorOutput(scores, scores[:, :0], scores[:, :0])
