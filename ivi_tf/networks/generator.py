"""The progressive generator."""

import math
from typing import Any

import numpy as np
import tensorflow as tf

from ivi_tf.core.factors import mask
from ivi_tf.networks.layers import GAIN, Conv, Dense, Network, blend, enlarge, leaky_relu, pixel_norm
from ivi_tf.networks.layout import Layout


class Generator(Network):
    def __init__(self, layout: Layout, rng: np.random.Generator | None, dtype: str = "float32") -> None:
        super().__init__(dtype)
        self.layout, networks, width = layout, layout.networks, layout.width
        options: dict[str, Any] = {"wscale": networks.use_wscale, "orthogonal": networks.orthogonal_init}
        options |= {"rng": rng, "dtype": dtype}
        self.parts["4x4/Dense"] = Dense(len(layout.inputs()), width(4), to_4x4=True, gain=GAIN / 4, **options)
        self.parts["4x4/Conv"] = Conv(width(4), width(4), **options)
        self.first_conv = "Conv0_up" if networks.fused_scale else "Conv0"
        for size in layout.resolutions[1:]:
            self.parts[f"{size}x{size}/{self.first_conv}"] = Conv(
                width(size // 2), width(size), resample="up" if networks.fused_scale else None, **options
            )
            self.parts[f"{size}x{size}/Conv1"] = Conv(width(size), width(size), **options)
        for size in layout.resolutions:
            self.parts[self._to_rgb(size)] = Conv(width(size), layout.channels, size=1, gain=1.0, **options)

    def call(self, latents: tf.Tensor, rho: tf.Tensor, resolution: int = 0, fade: tf.Tensor | None = None) -> tf.Tensor:
        """Latents [N, Z] and parameters [N, P] -> float32 [N, H, W, C], nominally in [-1, 1].

        `resolution` is the one that growth has reached. 0: the highest.
        `fade` is the weight of the next smaller resolution's picture. None: that path is absent.
        """
        additive, resolution = self.layout.networks.additive, resolution or self.layout.resolution
        if not additive:
            return self._synthesise(latents, rho, resolution, fade)
        # Eq. 8. The second pass zeroes only the lighting, so that the two pictures line up.
        ambient = rho * (1 - mask(self.layout.factors, [additive]))
        both = self._synthesise(tf.concat([latents, latents], 0), tf.concat([rho, ambient], 0), resolution, fade)
        return tf.add(*tf.split(both, 2)) / 2

    def convolutions(self, resolution: int) -> list[Conv]:
        """The convolutions that make a picture of this resolution."""
        return [self.parts[name] for each in self._resolutions_to(resolution) for name in self._block(each)] + [
            self.parts[self._to_rgb(resolution)]
        ]

    def _resolutions_to(self, resolution: int) -> list[int]:
        return [each for each in self.layout.resolutions if each <= resolution]

    def _block(self, size: int) -> list[str]:
        return ["4x4/Conv"] if size == 4 else [f"{size}x{size}/{self.first_conv}", f"{size}x{size}/Conv1"]

    def _to_rgb(self, resolution: int) -> str:
        return f"ToRGB_lod{self.layout.level(resolution)}"

    def _inputs(self, latents: tf.Tensor, rho: tf.Tensor) -> tf.Tensor:
        networks = self.layout.networks
        weights = [networks.rho_scale / factor.unit for factor in self.layout.factors for _ in range(factor.size)]
        x = tf.concat([tf.math.erf(latents / math.sqrt(2)) if networks.uniform_latents else latents, rho * weights], 1)
        return pixel_norm(x, networks.pixelnorm_epsilon) if networks.normalize_latents else x

    def _activate(self, x: tf.Tensor) -> tf.Tensor:
        networks = self.layout.networks
        x = leaky_relu(x) if networks.use_leakyrelu else tf.nn.relu(x)
        return pixel_norm(x, networks.pixelnorm_epsilon) if networks.use_pixelnorm else x

    def _synthesise(self, latents: tf.Tensor, rho: tf.Tensor, resolution: int, fade: tf.Tensor | None) -> tf.Tensor:
        x = coarse = self._activate(self.parts["4x4/Dense"](tf.cast(self._inputs(latents, rho), self.compute_dtype)))
        for each in self._resolutions_to(resolution):
            coarse = x
            if each > 4 and not self.layout.networks.fused_scale:
                x = enlarge(x)
            for name in self._block(each):
                x = self._activate(self.parts[name](x))
        images = tf.cast(self.parts[self._to_rgb(resolution)](x), tf.float32)
        if fade is None:
            return images
        return blend(images, enlarge(tf.cast(self.parts[self._to_rgb(resolution // 2)](coarse), tf.float32)), fade)
