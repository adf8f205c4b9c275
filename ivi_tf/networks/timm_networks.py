"""ResNet-18 and Inception-v3 for inference, on weights named and laid out as the timm library stores them."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf
from safetensors.numpy import load_file

from ivi_tf.core.downloads import HubFile, fetch

Weights = Mapping[str, np.ndarray]

RESNET18 = HubFile(
    "resnet18.a1_in1k.safetensors",
    "timm/resnet18.a1_in1k",
    "model.safetensors",
    revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
    sha256="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
)
INCEPTION_V3 = HubFile(
    "inception_v3.tv_in1k.safetensors",
    "timm/inception_v3.tv_in1k",
    "model.safetensors",
    revision="393d84cc85c467d8fbc0dc81a65c04e87a32572c",
    sha256="9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
)


def load_weights(source: HubFile) -> Weights:
    """A network's weights, downloaded the first time."""
    return load_file(fetch(source))


def _convolve(
    x: tf.Tensor, weights: Weights, conv: str, norm: str, epsilon: float, stride: int, padded: bool
) -> tf.Tensor:
    """A convolution with its batch norm folded in. Padding is PyTorch's: equal on both sides at any stride."""
    scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + epsilon)
    kernel = weights[f"{conv}.weight"].transpose(2, 3, 1, 0) * scale
    rows, columns = (size // 2 if padded else 0 for size in kernel.shape[:2])
    x = tf.nn.conv2d(x, kernel, stride, [[0, 0], [rows, rows], [columns, columns], [0, 0]])
    return tf.nn.bias_add(x, weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale)


def _bordered(x: tf.Tensor) -> tf.Tensor:
    return tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]])


def _shrink(x: tf.Tensor) -> tf.Tensor:
    return tf.nn.max_pool2d(x, 3, 2, "VALID")


def resnet18_stages(images: tf.Tensor, weights: Weights, stages: int = 4) -> list[tf.Tensor]:
    """[N, H, W, 3] in [0, 1] to the feature maps of the stem, before its pooling, and of the first `stages` stages."""

    def convolve(x: tf.Tensor, conv: str, norm: str, stride: int) -> tf.Tensor:
        return _convolve(x, weights, conv, norm, 1e-5, stride, padded=True)

    x = (images - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    maps = [tf.nn.relu(convolve(x, "conv1", "bn1", 2))]
    x = _shrink(_bordered(maps[0]))
    for block in (f"layer{stage + 1}.{index}" for stage in range(stages) for index in (0, 1)):
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        branch = tf.nn.relu(convolve(x, f"{block}.conv1", f"{block}.bn1", stride))
        if stride == 2:
            x = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = tf.nn.relu(x + convolve(branch, f"{block}.conv2", f"{block}.bn2", 1))
        maps.append(x)
    return maps[::2]


def resnet18(images: tf.Tensor, weights: Weights) -> tf.Tensor:
    """[N, H, W, 3] in [0, 1] to features [N, 512] (He et al. 2016)."""
    return tf.reduce_mean(resnet18_stages(images, weights)[-1], axis=(1, 2))


def inception_v3(images: tf.Tensor, weights: Weights) -> tf.Tensor:
    """[N, 299, 299, 3] in [0, 1] to features [N, 2048] (Szegedy et al. 2016)."""

    def unit(x: tf.Tensor, name: str, stride: int = 1, padded: bool = True) -> tf.Tensor:
        return tf.nn.relu(_convolve(x, weights, f"{name}.conv", f"{name}.bn", 1e-3, stride, padded and stride == 1))

    def chain(x: tf.Tensor, name: str, length: int, last_stride: int = 1) -> tf.Tensor:
        for index in range(1, length + 1):
            x = unit(x, f"{name}_{index}", last_stride if index == length else 1)
        return x

    def fork(x: tf.Tensor, name: str) -> list[tf.Tensor]:
        return [unit(x, f"{name}a"), unit(x, f"{name}b")]

    def mixed(x: tf.Tensor, block: str, *branches: tf.Tensor) -> tf.Tensor:
        """A block's own branches, between the two that all blocks of stride 1 have."""
        pooled = tf.nn.avg_pool2d(_bordered(x), 3, 1, "VALID")  # PyTorch counts the padding in the mean
        return tf.concat([unit(x, f"{block}.branch1x1"), *branches, unit(pooled, f"{block}.branch_pool")], axis=3)

    x = unit(2 * images - 1, "Conv2d_1a_3x3", stride=2)
    x = _shrink(unit(unit(x, "Conv2d_2a_3x3", padded=False), "Conv2d_2b_3x3"))
    x = _shrink(unit(unit(x, "Conv2d_3b_1x1"), "Conv2d_4a_3x3", padded=False))
    for block in ("Mixed_5b", "Mixed_5c", "Mixed_5d"):
        x = mixed(x, block, chain(x, f"{block}.branch5x5", 2), chain(x, f"{block}.branch3x3dbl", 3))
    x = tf.concat([unit(x, "Mixed_6a.branch3x3", 2), chain(x, "Mixed_6a.branch3x3dbl", 3, 2), _shrink(x)], axis=3)
    for block in ("Mixed_6b", "Mixed_6c", "Mixed_6d", "Mixed_6e"):
        x = mixed(x, block, chain(x, f"{block}.branch7x7", 3), chain(x, f"{block}.branch7x7dbl", 5))
    x = tf.concat([chain(x, "Mixed_7a.branch3x3", 2, 2), chain(x, "Mixed_7a.branch7x7x3", 4, 2), _shrink(x)], axis=3)
    for block in ("Mixed_7b", "Mixed_7c"):
        single = fork(chain(x, f"{block}.branch3x3", 1), f"{block}.branch3x3_2")
        double = fork(chain(x, f"{block}.branch3x3dbl", 2), f"{block}.branch3x3dbl_3")
        x = mixed(x, block, *single, *double)
    return tf.reduce_mean(x, axis=(1, 2))
