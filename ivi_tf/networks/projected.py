"""A discriminator of several small heads: on the pixels, and on a frozen network's features (Sauer et al. 2021)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from ivi_tf.networks.layers import Conv, Dense, Network, leaky_relu
from ivi_tf.networks.layout import Layout
from ivi_tf.networks.resnet import FrozenResNet

PLACES = 16  # Each head ends at 4x4.


class Judgement(NamedTuple):
    scores: tf.Tensor  # [N, heads, scores]: half for the head's places, and half for the whole. Higher is more real.
    auxiliary: tf.Tensor  # [N, auxiliary_size]: the picture's coordinates.
    features: Sequence[tf.Tensor]  # The frozen network's maps.


class ProjectedDiscriminator(Network):
    def __init__(
        self, layout: Layout, rng: np.random.Generator | None, dtype: str = "float32", backbone_resolution: int = 0
    ) -> None:
        super().__init__(dtype)
        self.layout, options = layout, dict[str, Any](rng=rng, dtype=dtype)
        self.width, self.patch = min(96, layout.width(4)), 2 if layout.resolution >= 32 else 1
        inputs = [(layout.resolution // self.patch, self.patch**2 * layout.channels)]
        if layout.networks.pretrained:
            backbone = FrozenResNet(backbone_resolution or layout.resolution, dtype)
            # Keras would list the network itself as a layer, beside its layers.
            self.run_backbone, self.load_backbone, inputs = backbone.__call__, backbone.load, inputs + backbone.shapes
            self.parts |= {f"ResNet/{name}": layer for name, layer in backbone.parts.items()}
        self.heads = [self._add_head(f"Head{head}", *shape, options) for head, shape in enumerate(inputs)]

    def _add_head(self, head: str, size: int, channels: int, options: dict[str, Any]) -> list[str]:
        """Returns the names of its convolutions."""
        names: list[str] = []
        while size > 4 or not names:
            kernel = 1 if size <= 4 else 4 if head == "Head0" and not names else 3
            size = max(4, size // 2)
            width = min(self.width, max(16, self.width * 8 // size))
            names.append(f"{head}/{size}x{size}")
            self.parts[names[-1]] = Conv(channels, width, kernel, "stride" if kernel > 1 else None, **options)
            channels = width
        outputs = 1 + self.layout.label_size + self.layout.auxiliary_size
        self.parts[f"{head}/Whole"] = Dense(PLACES * self.width, outputs, gain=1.0, **options)
        self.parts[f"{head}/Places"] = Conv(self.width, 1, 1, gain=1.0, **options)
        return names

    def call(self, images: tf.Tensor, labels: tf.Tensor) -> Judgement:
        """[N, H, W, C] in [-1, 1], and their labels [N, L]."""
        layout = self.layout
        features = self.run_backbone(images) if layout.networks.pretrained else []
        pixels = tf.cast(2 * images, self.compute_dtype)
        pixels = tf.nn.space_to_depth(pixels, self.patch) if self.patch > 1 else pixels
        # A factor with axes is often near zero where its label is yes, so its label is no condition.
        weights = [0 if axes else 0.5 / factor.unit for factor, axes in zip(layout.factors, layout.axes, strict=True)]
        labels *= np.repeat(weights, [factor.label_size for factor in layout.factors]).astype(np.float32)
        condition = tf.pad(labels, [[0, 0], [1, 0]], constant_values=1)
        scores, auxiliary = [], []
        for head, (x, names) in enumerate(zip([pixels, *features], self.heads, strict=True)):
            for name in names:
                x = leaky_relu(self.parts[name](x))
            outputs = tf.cast(self.parts[f"Head{head}/Whole"](tf.reshape(x, [-1, PLACES * self.width])), tf.float32)
            projected, coordinates = tf.split(outputs, [1 + layout.label_size, layout.auxiliary_size], 1)
            whole = tf.reduce_sum(projected * condition, 1, keepdims=True)
            places = tf.reshape(tf.cast(self.parts[f"Head{head}/Places"](x), tf.float32), [-1, PLACES])
            scores.append(tf.concat([places, tf.tile(whole, [1, PLACES])], 1))
            auxiliary.append(coordinates)
        return Judgement(tf.stack(scores, 1), tf.add_n(auxiliary) / len(auxiliary) ** 0.5, features)
