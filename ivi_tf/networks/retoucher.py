"""The quick editors' generator: a U-Net that is told how the labels change, and draws only the change."""

from typing import Any

import numpy as np
import tensorflow as tf

from ivi_tf.networks.init import Edit
from ivi_tf.networks.layers import Conv, Dense, Network, leaky_relu
from ivi_tf.networks.layout import Layout


class Retoucher(Network):
    """`block`: it works on blocks of so many pixels each way, which spares the thin layers of the largest sizes. It
    then draws 2x2 places for each block, and also a gain for the picture, with which it can erase finer detail."""

    def __init__(self, layout: Layout, rng: np.random.Generator | None, dtype: str = "float32", block: int = 1) -> None:
        super().__init__(dtype)
        self.resolutions = [size for size in layout.resolutions if size * block <= layout.resolution]
        self.block, width, code = block, layout.width, layout.width(4)
        options, top = dict[str, Any](rng=rng, dtype=dtype), width(self.resolutions[-1])
        self.parts["Code"] = Dense(2 * layout.label_size, code, gain=layout.label_size**0.5, **options)
        self.parts["FromRGB"] = Conv(block**2 * layout.channels, top, 3 if block <= 2 else 1, **options)
        # A picture of the code, which tells the convolutions where on an aligned face a change belongs.
        self.parts["4x4/Place"] = Dense(code, width(4), to_4x4=True, gain=0.5, **options)
        for size in self.resolutions:
            self.parts[f"{size}x{size}/Style"] = Dense(code, 2 * width(size), gain=0.5, **options)
            self.parts[f"{size}x{size}/Conv"] = Conv(width(size), width(size), **options)
        for size in self.resolutions[1:]:
            self.parts[f"{size}x{size}/Down"] = Conv(width(size), width(size // 2), 4, "stride", **options)
            self.parts[f"{size}x{size}/Up"] = Conv(width(size // 2), width(size), 3, "up", gain=1.0, **options)
        if block == 1:
            self.parts["ToRGB"] = Conv(top, layout.channels, 1, gain=0.1, **options)
        else:
            self.parts["ToRGB"] = Conv(top, 4 * (layout.channels + 1), gain=0.3, rng=None, dtype=dtype)

    def call(self, images: tf.Tensor, present: tf.Tensor, wanted: tf.Tensor) -> Edit:
        """Images [N, H, W, C] in [-1, 1], and labels [N, A]. The change is in proportion to the labels'."""
        strength = tf.reduce_max(tf.abs(wanted - present), 1, keepdims=True)
        direction = tf.math.divide_no_nan(wanted - present, strength)
        adding_and_removing = tf.nn.relu(tf.concat([direction, -direction], 1))
        code = leaky_relu(self.parts["Code"](tf.cast(adding_and_removing, self.compute_dtype)))
        x = tf.cast(tf.nn.space_to_depth(2 * images, self.block) if self.block > 1 else images, self.compute_dtype)
        skips = {self.resolutions[-1]: leaky_relu(self.parts["FromRGB"](x))}
        for size in reversed(self.resolutions[1:]):
            skips[size // 2] = leaky_relu(self.parts[f"{size}x{size}/Down"](skips[size]))
        x = self.parts["4x4/Place"](code)
        for size in self.resolutions:
            if size > 4:
                x = self.parts[f"{size}x{size}/Up"](x)
            gain, offset = tf.split(self.parts[f"{size}x{size}/Style"](code)[:, None, None], 2, -1)
            x = leaky_relu(self.parts[f"{size}x{size}/Conv"](leaky_relu(x + skips[size] * (1 + gain) + offset)))
        change = tf.cast(self.parts["ToRGB"](x), tf.float32)
        if self.block > 1:
            change = tf.nn.depth_to_space(change, 2)
            change = tf.image.resize(change, images.shape[1:3]) if self.block > 2 else change
            gain, offset = tf.split(change, [1, images.shape[-1]], -1)
            change = 2 * gain * images + offset
        return Edit(images + strength[:, None, None] * change, images)
