"""The progressive discriminator."""

import math
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from ivi_tf.networks.layers import Conv, Dense, Network, blend, leaky_relu, minibatch_stddev, pool
from ivi_tf.networks.layout import Layout


class DiscriminatorOutput(NamedTuple):
    scores: tf.Tensor  # [N]; higher is more real.
    logits: tf.Tensor  # [N, L], of the labels; [N, 0] where the labels are input channels.
    auxiliary: tf.Tensor  # The factors as predicted from the picture; [N, 0] without that head.


class Discriminator(Network):
    def __init__(self, layout: Layout, rng: np.random.Generator | None, dtype: str = "float32") -> None:
        super().__init__(dtype)
        self.layout, networks, width = layout, layout.networks, layout.width
        options: dict[str, Any] = {"wscale": networks.use_wscale, "spectral": networks.spectral_norm}
        options |= {"rng": rng, "dtype": dtype}
        self.planes = layout.label_size if networks.conditioning == "channels" else 0
        self.heads = (1, layout.label_size - self.planes, layout.auxiliary_size)
        # Measured labels come to about unit size. For a projection, yes/no labels become +1 and -1.
        per_label = [factor for factor in layout.factors for _ in range(factor.label_size)]
        signed = np.array([networks.conditioning == "projection" and f.kind != "given" for f in per_label], np.float32)
        self.label_scale, self.label_offset = (1 + signed) / np.array([f.unit for f in per_label], np.float32), -signed
        self.second_conv = "Conv1_down" if networks.fused_scale else "Conv1"
        for size in layout.resolutions:
            inputs = layout.channels + self.planes
            self.parts[f"FromRGB_lod{layout.level(size)}"] = Conv(inputs, width(size), size=1, **options)
        for size in layout.resolutions[1:]:
            self.parts[f"{size}x{size}/Conv0"] = Conv(width(size), width(size), **options)
            self.parts[f"{size}x{size}/{self.second_conv}"] = Conv(
                width(size), width(size // 2), resample="down" if networks.fused_scale else None, **options
            )
        self.parts["4x4/Conv"] = Conv(width(4) + (networks.mbstd_group_size > 1), width(4), **options)
        self.parts["4x4/Dense0"] = Dense(16 * width(4), width(2), **options)
        self.parts["4x4/Dense1"] = Dense(width(2), sum(self.heads), gain=1.0, **options)

    def call(
        self, images: tf.Tensor, labels: tf.Tensor, fade: tf.Tensor | None = None, batches: int = 1
    ) -> DiscriminatorOutput:
        """Judge images [N, H, W, C] of any resolution, with their labels [N, L].

        `fade` is the weight of the path from the next smaller resolution. None: that path is absent.
        `images` may hold several equal `batches`, which do not affect each other.
        """
        networks, resolution = self.layout.networks, images.shape[1]
        labels = labels * self.label_scale + self.label_offset
        x = self._from_rgb(images, labels)
        for each in reversed(self.layout.resolutions[1 : resolution.bit_length() - 2]):
            for name in ("Conv0", self.second_conv):
                x = leaky_relu(self.parts[f"{each}x{each}/{name}"](x))
            if not networks.fused_scale:
                x = pool(x)
            if each == resolution and fade is not None:
                x = blend(x, self._from_rgb(pool(images), labels), fade)
        if networks.mbstd_group_size > 1:
            x = minibatch_stddev(x, networks.mbstd_group_size, batches)
        x = leaky_relu(self.parts["4x4/Conv"](x))
        x = leaky_relu(self.parts["4x4/Dense0"](tf.reshape(tf.transpose(x, [0, 3, 1, 2]), [-1, 16 * x.shape[-1]])))
        score, logits, auxiliary = tf.split(self.parts["4x4/Dense1"](tf.cast(x, tf.float32)), self.heads, 1)
        scores = tf.reshape(score, [-1])
        if networks.conditioning == "projection" and self.heads[1]:
            scores += tf.reduce_sum(logits * labels, 1) / math.sqrt(self.heads[1])
        return DiscriminatorOutput(scores, logits, auxiliary)

    def _from_rgb(self, images: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        layer = self.parts[f"FromRGB_lod{self.layout.level(images.shape[1])}"]
        return leaky_relu(layer(tf.cast(images, self.compute_dtype), labels if self.planes else None))
