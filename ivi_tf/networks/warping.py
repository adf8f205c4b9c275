"""The warping generator: wide and shallow, with a flow field that moves its features to where the parameters say."""

from typing import Any

import numpy as np
import tensorflow as tf

from ivi_tf.core.factors import split
from ivi_tf.networks.layers import GAIN, Conv, Dense, Network, leaky_relu
from ivi_tf.networks.layout import Layout

WARP_RESOLUTION = 16
FLOW_RESOLUTION = 6  # The flow is interpolated from so few points, which keeps it smooth.
MAP_CHANNELS = 8
GATE_SLOPE = 4.0  # A factor without axes is fully on once its parameters have a length of about a half.


def describe(layout: Layout, rho: tf.Tensor) -> tf.Tensor:
    """Features [N, F] of the parameters: a one, and then for each factor its parameters, their sizes, and whether it is
    on. A smile is there in every direction, which one layer could not otherwise tell."""
    features = [tf.ones([tf.shape(rho)[0], 1])]
    parts = split(rho, [factor.size for factor in layout.factors])
    for factor, part, axes in zip(layout.factors, parts, layout.axes, strict=True):
        if factor.kind in ("binary", "given"):
            features.append(part * (1.5 / factor.unit))
            continue
        features += [part, tf.sqrt(tf.square(part) + 0.25) - 0.5]
        if not axes:
            features.append(1.5 * tf.tanh(GATE_SLOPE * tf.sqrt(tf.reduce_sum(tf.square(part), 1, True) + 1e-8)))
    return tf.concat(features, 1)


def feature_names(layout: Layout) -> list[tuple[Any, ...]]:
    """One for each of `describe`'s, which is the same wherever the feature means the same."""
    names: list[tuple[Any, ...]] = [()]
    for factor, axes in zip(layout.factors, layout.axes, strict=True):
        is_plain = factor.kind in ("binary", "given")
        count = factor.size if is_plain else 2 * factor.size + (not axes)
        names += [(factor.name, factor.kind, factor.size, place) for place in range(count)]
    return names


def _interpolation(coarse: int, fine: int) -> np.ndarray:
    """[coarse ** 2, fine ** 2]: bilinear enlargement."""
    weights = (1 - np.abs(np.linspace(0, coarse - 1, fine) - np.arange(coarse)[:, None])).clip(0)
    return np.kron(weights, weights).astype(np.float32)


def _slide(x: tf.Tensor, flow: tf.Tensor) -> tf.Tensor:
    """Resample each row of [N, H, W, C] at its own places plus `flow` [N, H, W]. A product with tent weights has a
    cheap gradient, and converts to every runtime."""
    places = np.arange(x.shape[2], dtype=np.float32)
    sources = tf.clip_by_value(places + flow, 0, places[-1])
    return tf.cast(tf.nn.relu(1 - tf.abs(sources[..., None] - places)), x.dtype) @ x


def _start_smooth(layer: Conv) -> None:
    """Make a transposed kernel the same for the four pixels of each block, so that it starts with no checkerboard."""
    spread = np.eye(4, 3) + np.eye(4, 3, -1)
    layer.weight.assign(np.einsum("ya,xb,aboi->yxoi", spread, spread, layer.weight.numpy()[:3, :3]) / 1.5)


class WarpingGenerator(Network):
    """One transposed convolution for each resolution. The last layer works at half the resolution, and gives each
    place its four pixels. A turn that the flow makes costs no detail, so the person stays the same."""

    def __init__(self, layout: Layout, rng: np.random.Generator | None, dtype: str = "float32") -> None:
        super().__init__(dtype)
        self.layout, width, features = layout, layout.width, len(feature_names(layout))
        self.resolutions = [size for size in layout.resolutions if size == 4 or size < layout.resolution]
        self.warped = warped = min(WARP_RESOLUTION, self.resolutions[-1])
        options, styles = dict[str, Any](rng=rng, dtype=dtype), min(128, width(4))
        self.parts["Mapping"] = Dense(layout.latent_size + features, styles, **options)
        self.parts["4x4/Dense"] = Dense(styles + layout.latent_size + features, 16 * width(4), **options)
        for size in self.resolutions[1:]:
            up = Conv(width(size // 2), width(size), 4, "transpose", gain=2 * GAIN, **options)
            self.parts[f"{size}x{size}/Up"] = up
            if rng:
                _start_smooth(up)
            if size <= warped:
                self.parts[f"{size}x{size}/Style"] = Dense(styles + features, width(size), gain=0.3, **options)
        self.parts["Warp/Map"] = Dense(features, warped**2 * MAP_CHANNELS, gain=1.0, **options)
        self.parts["Warp/Planes"] = Conv(MAP_CHANNELS, width(warped), 1, gain=0.5, **options)
        self.parts["Warp/Flow"] = Dense(features, 2 * FLOW_RESOLUTION**2, gain=3 * warped / 16, rng=None)
        self.parts["Warp/Conv"] = Conv(width(warped), width(warped), **options)
        self.block = layout.resolution // self.resolutions[-1]
        outputs = self.block**2 * layout.channels
        self.parts["ToRGB"] = Conv(width(self.resolutions[-1]), outputs, gain=0.5, rng=None, dtype=dtype)

    def call(self, latents: tf.Tensor, rho: tf.Tensor) -> tf.Tensor:
        """[N, Z] and [N, P] -> float32 [N, H, W, C], in about [-1, 1]."""
        features = describe(self.layout, rho)
        latents, given = (tf.cast(each, self.compute_dtype) for each in (latents, features))
        style = leaky_relu(self.parts["Mapping"](tf.concat([latents, given], 1)))
        x = self.parts["4x4/Dense"](tf.concat([style, latents, given], 1))
        x = leaky_relu(tf.reshape(x, [-1, 4, 4, self.layout.width(4)]))
        for size in self.resolutions:
            if size > 4:
                x = leaky_relu(self.parts[f"{size}x{size}/Up"](x))
            if 4 < size <= self.warped:
                x *= 1 + self.parts[f"{size}x{size}/Style"](tf.concat([style, given], 1))[:, None, None]
            if size == self.warped:
                x = self._warp(x, features)
        images = tf.cast(self.parts["ToRGB"](x), tf.float32)
        return tf.nn.depth_to_space(images, self.block) if self.block > 1 else images

    def _warp(self, x: tf.Tensor, features: tf.Tensor) -> tf.Tensor:
        size = self.warped
        planes = tf.reshape(self.parts["Warp/Map"](tf.cast(features, x.dtype)), [-1, size, size, MAP_CHANNELS])
        x += self.parts["Warp/Planes"](planes)
        flow = tf.reshape(self.parts["Warp/Flow"](features), [-1, FLOW_RESOLUTION**2])
        flow = tf.reshape(flow @ _interpolation(FLOW_RESOLUTION, size), [-1, 2, size, size])
        down, across = tf.unstack(flow, axis=1)
        x = _slide(tf.transpose(_slide(tf.transpose(x, [0, 2, 1, 3]), down), [0, 2, 1, 3]), across)
        return leaky_relu(self.parts["Warp/Conv"](x))
