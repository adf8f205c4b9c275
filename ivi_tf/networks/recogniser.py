"""A small convolutional network that learns identities or labels: the identity network, and the judges."""

from typing import Any

import numpy as np
import tensorflow as tf

from ivi_tf.networks.layers import Conv, Dense, Network, leaky_relu


class RecogniserNetwork(Network):
    def __init__(
        self,
        resolution: int,
        channels: int,
        width: int,
        outputs: int,
        rng: np.random.Generator | None,
        dtype: str = "float32",
    ) -> None:
        super().__init__(dtype)
        options: dict[str, Any] = {"rng": rng, "dtype": dtype}
        size = resolution
        while size > 4:
            size //= 2
            self.parts[f"{size}x{size}/Down"] = Conv(channels, width, size=4, resample="stride", **options)
            self.parts[f"{size}x{size}/Conv"] = Conv(width, width, **options)
            channels, width = width, min(2 * width, 256)
        self.parts["Dense"] = Dense(16 * channels, outputs, gain=1.0, **options)

    def call(self, images: tf.Tensor) -> tf.Tensor:
        """[N, H, W, C] -> float32 [N, outputs]."""
        mean, variance = tf.nn.moments(images, [1, 2, 3], keepdims=True)
        x = tf.cast((images - mean) * tf.math.rsqrt(variance + 0.01), self.compute_dtype)
        *convolutions, dense = self.parts.values()
        for layer in convolutions:
            x = leaky_relu(layer(x))
        return tf.cast(dense(tf.reshape(x, [-1, 16 * x.shape[-1]])), tf.float32)
