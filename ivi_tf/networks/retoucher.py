"""The quick editor's generator: a U-Net that is told how the labels change, and draws only the change."""

from typing import Any

import numpy as np
import tensorflow as tf

from ivi_tf.networks.init import Edit
from ivi_tf.networks.layers import Conv, Dense, Network, leaky_relu
from ivi_tf.networks.layout import Layout


class Retoucher(Network):
    def __init__(self, layout: Layout, rng: np.random.Generator | None, dtype: str = "float32") -> None:
        super().__init__(dtype)
        self.resolutions, width, code = layout.resolutions, layout.width, layout.width(4)
        options: dict[str, Any] = {"rng": rng, "dtype": dtype}
        self.parts["Code"] = Dense(2 * layout.label_size, code, gain=layout.label_size**0.5, **options)
        self.parts["FromRGB"] = Conv(layout.channels, width(layout.resolution), **options)
        # A picture of the code, which tells the convolutions where on an aligned face a change belongs.
        self.parts["4x4/Place"] = Dense(code, width(4), to_4x4=True, gain=0.5, **options)
        for size in self.resolutions:
            self.parts[f"{size}x{size}/Style"] = Dense(code, 2 * width(size), gain=0.5, **options)
            self.parts[f"{size}x{size}/Conv"] = Conv(width(size), width(size), **options)
        for size in self.resolutions[1:]:
            self.parts[f"{size}x{size}/Down"] = Conv(width(size), width(size // 2), 4, "stride", **options)
            self.parts[f"{size}x{size}/Up"] = Conv(width(size // 2), width(size), 3, "up", gain=1.0, **options)
        self.parts["ToRGB"] = Conv(width(layout.resolution), layout.channels, 1, gain=0.1, **options)

    def call(self, images: tf.Tensor, present: tf.Tensor, wanted: tf.Tensor) -> Edit:
        """Images [N, H, W, C] in [-1, 1], and labels [N, A]. The change is in proportion to the labels'."""
        strength = tf.reduce_max(tf.abs(wanted - present), 1, keepdims=True)
        direction = tf.math.divide_no_nan(wanted - present, strength)
        adding_and_removing = tf.nn.relu(tf.concat([direction, -direction], 1))
        code = leaky_relu(self.parts["Code"](tf.cast(adding_and_removing, self.compute_dtype)))
        skips = {self.resolutions[-1]: leaky_relu(self.parts["FromRGB"](tf.cast(images, self.compute_dtype)))}
        for size in reversed(self.resolutions[1:]):
            skips[size // 2] = leaky_relu(self.parts[f"{size}x{size}/Down"](skips[size]))
        x = self.parts["4x4/Place"](code)
        for size in self.resolutions:
            if size > 4:
                x = self.parts[f"{size}x{size}/Up"](x)
            gain, offset = tf.split(self.parts[f"{size}x{size}/Style"](code)[:, None, None], 2, -1)
            x = leaky_relu(self.parts[f"{size}x{size}/Conv"](leaky_relu(x + skips[size] * (1 + gain) + offset)))
        change = tf.cast(self.parts["ToRGB"](x), tf.float32)
        return Edit(images + strength[:, None, None] * change, images)
