"""Part of a pretrained ResNet-18, frozen, as layers that a discriminator stores with its own.

It has the first block of each of the first three stages. The second blocks cost more time than they repay.
"""

import numpy as np
import tensorflow as tf

from ivi_tf.networks.layers import Network, Weighted, fit_images
from ivi_tf.networks.timm_networks import Weights

WIDTHS = (64, 128, 256)
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])  # Of ImageNet, in [0, 1].


class _Frozen(Weighted):
    """A convolution with its batch norm folded in, padded as PyTorch pads."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int, dtype: str) -> None:
        super().__init__((size, size, inputs, outputs), None, wscale=False, frozen=True, dtype=dtype)
        self.stride = stride

    def call(self, x: tf.Tensor) -> tf.Tensor:
        padding, (size, _, inputs, outputs) = "SAME", self.weight.shape
        if x.shape[1] == 4 * self.stride and size == 3:  # oneDNN takes four times as long over so small a picture.
            picks = np.stack([np.eye(x.shape[1], k=tap)[:: self.stride] for tap in (-1, 0, 1)], 1)
            picks = np.einsum("yah,xbw->yxabhw", picks, picks).reshape(16 * 9, -1)
            patches = tf.constant(picks, x.dtype) @ tf.reshape(x, [-1, picks.shape[1], inputs])
            x = tf.reshape(patches, [-1, 9 * inputs]) @ tf.cast(tf.reshape(self.weight, [-1, outputs]), x.dtype)
            return tf.reshape(self.add_bias(x), [-1, 4, 4, outputs])
        if self.stride == 2 and self.weight.shape[0] == 3:  # With explicit padding, oneDNN has no gradient.
            x, padding = tf.pad(x, [[0, 0], [1, 0], [1, 0], [0, 0]]), "VALID"
        return self.add_bias(tf.nn.conv2d(x, tf.cast(self.weight, x.dtype), self.stride, padding))


class _Standardise(Weighted):
    def __init__(self, channels: int, dtype: str) -> None:
        super().__init__((channels,), None, wscale=False, frozen=True, dtype=dtype)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.add_bias(x * tf.cast(self.weight, x.dtype))


class FrozenResNet(Network):
    def __init__(self, resolution: int, dtype: str) -> None:
        super().__init__(dtype)
        self.resolution = int(np.clip(resolution, 64, 128))
        self.shapes = [(self.resolution >> (stage + 2), width) for stage, width in enumerate(WIDTHS)]
        # The 7x7 stem of stride 2, as a 4x4 kernel on blocks of 2x2 pixels, which is quicker.
        self.parts["conv1"] = _Frozen(12, 64, 4, 1, dtype)
        for stage, (inputs, width) in enumerate(zip((64, *WIDTHS), WIDTHS, strict=False), 1):
            name, stride = f"layer{stage}.0", 2 if inputs != width else 1
            self.parts[f"{name}.conv1"] = _Frozen(inputs, width, 3, stride, dtype)
            self.parts[f"{name}.conv2"] = _Frozen(width, width, 3, 1, dtype)
            if stride == 2:
                self.parts[f"{name}.downsample.0"] = _Frozen(inputs, width, 1, 2, dtype)
            self.parts[f"layer{stage}.scale"] = _Standardise(width, dtype)

    def load(self, weights: Weights, images: tf.Tensor) -> None:
        """Take timm's weights, and standardise each channel of the outputs over these pictures."""
        for name, layer in self.parts.items():
            if isinstance(layer, _Frozen):
                norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
                scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
                kernel = weights[f"{name}.weight"].transpose(2, 3, 1, 0) * scale
                if name == "conv1":
                    kernel = np.pad(kernel, [(1, 0), (1, 0), (0, 0), (0, 0)])
                    kernel = kernel.reshape(4, 2, 4, 2, 3, 64).swapaxes(1, 2).reshape(4, 4, 12, 64)
                layer.weight.assign(kernel)
                layer.bias.assign(weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale)
        for stage, features in enumerate(self._stages(images), 1):
            mean, variance = tf.nn.moments(tf.cast(features, tf.float32), [0, 1, 2])
            # Channels that these pictures hardly excite must not be blown up.
            scale = tf.math.rsqrt(variance + 0.1 * tf.reduce_mean(variance) + 1e-8)
            self.parts[f"layer{stage}.scale"].weight.assign(scale)
            self.parts[f"layer{stage}.scale"].bias.assign(-mean * scale)

    def _stages(self, images: tf.Tensor) -> list[tf.Tensor]:
        x = tf.nn.space_to_depth(fit_images(images, self.resolution, self.resolution, 3), 2)
        x = x * np.tile(0.5 / DEVIATION, 4) + np.tile((0.5 - MEAN) / DEVIATION, 4)
        x = self.parts["conv1"](tf.cast(x, self.compute_dtype))
        x, maps = tf.nn.relu(tf.nn.max_pool2d(x, 3, 2, "SAME")), []
        for name in (f"layer{stage + 1}.0" for stage in range(len(WIDTHS))):
            branch = self.parts[f"{name}.conv2"](tf.nn.relu(self.parts[f"{name}.conv1"](x)))
            x = tf.nn.relu(self.parts.get(f"{name}.downsample.0", tf.identity)(x) + branch)
            maps.append(x)
        return maps

    def call(self, images: tf.Tensor) -> list[tf.Tensor]:
        """[N, H, W, C] in [-1, 1] -> a map of each of `shapes`."""
        return [self.parts[f"layer{stage}.scale"](each) for stage, each in enumerate(self._stages(images), 1)]
