"""The encoder: from a picture to its factors, and to the latent that draws the rest of it."""

from typing import Any

import numpy as np
import tensorflow as tf

from ivi_tf.networks import coordinates
from ivi_tf.networks.layers import Conv, Dense, Network, Weighted, leaky_relu, pool
from ivi_tf.networks.layout import Layout
from ivi_tf.networks.warping import describe, feature_names

HIGHEST_RESOLUTION = 64  # Larger pictures are shrunk first.


class Encoder(Network):
    def __init__(self, layout: Layout, rng: np.random.Generator | None, dtype: str = "float32") -> None:
        super().__init__(dtype)
        self.layout, options = layout, dict[str, Any](rng=rng, dtype=dtype)
        self.shrink = max(1, layout.resolution // HIGHEST_RESOLUTION)
        self.patch = max(1, layout.resolution // self.shrink // 16)
        size, widest = layout.resolution // self.shrink // self.patch, min(128, layout.width(4))
        width = max(1, widest * 3 // 8)
        self.parts["Patches"] = Conv(self.patch**2 * layout.channels, width, 3, **options)
        while size > 4:
            size, wider = size // 2, widest if size == 8 else max(1, widest * 3 // 4)
            self.parts[f"{size}x{size}/Down"] = Conv(width, wider, 3, "stride", **options)
            width = wider
        self.parts["Hidden"] = Dense(16 * width, 2 * widest, **options)
        self.parts["Coordinates"] = Dense(2 * widest, max(1, layout.auxiliary_size), gain=1.0, **options)
        self.parts["Latent"] = Dense(2 * widest, layout.latent_size, gain=1.0, **options)
        # Training sets this layer from the codes' moments, and not by its gradient.
        shape = (len(feature_names(layout)) + layout.latent_size, layout.latent_size)
        self.parts["Whitening"] = Weighted(shape, None, wscale=False, frozen=True)
        self.parts["Whitening"].weight.assign(np.eye(*shape, k=shape[1] - shape[0]))

    def call(self, images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """[N, H, W, C] in [-1, 1] -> features for `codes`, and float32 [N, auxiliary_size]: the coordinates."""
        x = tf.cast(2 * pool(images, self.shrink), self.compute_dtype)
        x = tf.nn.space_to_depth(x, self.patch) if self.patch > 1 else x
        for layer in self.parts.values():
            if isinstance(layer, Conv):
                x = leaky_relu(layer(x))
        hidden = leaky_relu(self.parts["Hidden"](tf.reshape(x, [-1, 16 * x.shape[-1]])))
        return hidden, tf.cast(self.parts["Coordinates"](hidden), tf.float32)[:, : self.layout.auxiliary_size]

    def codes(self, hidden: tf.Tensor, rho: tf.Tensor) -> tf.Tensor:
        """The parameters' features, and then the latent before it is whitened."""
        return tf.concat([describe(self.layout, rho), tf.cast(self.parts["Latent"](hidden), tf.float32)], 1)

    def latents(self, codes: tf.Tensor) -> tf.Tensor:
        return codes @ self.parts["Whitening"].kernel()

    def encode(self, images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The latents and the parameters of pictures whose labels are not known."""
        hidden, predicted = self(images)
        rho = coordinates.to_rho(self.layout, predicted, coordinates.read_labels(self.layout, predicted))
        return self.latents(self.codes(hidden, rho)), rho
