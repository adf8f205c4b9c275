"""The ONNX operators of the usual face networks, in TensorFlow, so that those networks can give gradients.

Each takes its node's inputs, in ONNX's order of axes, and its attributes by their ONNX names.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf


def _by_channel(values: np.ndarray, x: tf.Tensor) -> np.ndarray:
    return np.reshape(values, [-1] + [1] * (len(x.shape) - 2))


def _channels_last(x: tf.Tensor, pads: Sequence[int], fill: float = 0.0) -> tf.Tensor:
    top, left, bottom, right = pads
    return tf.pad(tf.transpose(x, [0, 2, 3, 1]), [[0, 0], [top, bottom], [left, right], [0, 0]], constant_values=fill)


def _convolve(x: tf.Tensor, kernel: np.ndarray, bias: Any = 0.0, **given: Any) -> tf.Tensor:
    y, strides = _channels_last(x, given.get("pads", (0,) * 4)), [1, *given.get("strides", (1, 1)), 1]
    kernel, groups = np.transpose(kernel, [2, 3, 1, 0]), given.get("group", 1)
    if groups > 1 and kernel.shape[2] == 1:
        y = tf.nn.depthwise_conv2d(y, kernel.reshape(*kernel.shape[:2], groups, -1), strides, "VALID")
    else:  # On a CPU, TensorFlow's own groups have no gradient.
        parts = zip(tf.split(y, groups, -1), np.split(kernel, groups, -1), strict=True)
        y = tf.concat([tf.nn.conv2d(part, own, strides, "VALID") for part, own in parts], -1)
    return tf.transpose(y + bias, [0, 3, 1, 2])


def _pooling(pool: Callable[..., tf.Tensor], fill: float) -> Callable[..., tf.Tensor]:
    def pooled(x: tf.Tensor, **given: Any) -> tf.Tensor:
        y = _channels_last(x, given.get("pads", (0,) * 4), fill)
        return tf.transpose(pool(y, given["kernel_shape"], given.get("strides", 1), "VALID"), [0, 3, 1, 2])

    return pooled


def _batch_norm(x: tf.Tensor, *statistics: np.ndarray, epsilon: float = 1e-5, **_: Any) -> tf.Tensor:
    scale, bias, mean, variance = (_by_channel(each, x) for each in statistics)
    return (x - mean) * (scale / np.sqrt(variance + epsilon)) + bias


def _dense(x: tf.Tensor, kernel: np.ndarray, bias: Any = 0.0, **given: Any) -> tf.Tensor:
    return tf.matmul(x, kernel, transpose_b=bool(given.get("transB"))) + bias


def _reshape(x: tf.Tensor, shape: Sequence[int], **_: Any) -> tf.Tensor:
    """The first axis stays the batch, whatever batch the network was exported for."""
    sizes = [size or x.shape[axis] for axis, size in enumerate(shape)][1:]
    return tf.reshape(x, [-1, *(size if size > 0 else math.prod(x.shape[1:]) // -math.prod(sizes) for size in sizes)])


OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "AveragePool": _pooling(tf.nn.avg_pool2d, 0.0),
    "BatchNormalization": _batch_norm,
    "Clip": lambda x, low=-np.inf, high=np.inf, **given: tf.clip_by_value(
        x, given.get("min", low), given.get("max", high)
    ),
    "Concat": lambda *parts, axis: tf.concat(parts, axis),
    "Constant": lambda value: value,
    "Conv": _convolve,
    "Div": operator.truediv,
    "Dropout": lambda x, *_, **__: x,
    "Flatten": lambda x, **_: _reshape(x, (0, -1)),
    "Gemm": _dense,
    "GlobalAveragePool": lambda x: tf.reduce_mean(x, [2, 3], keepdims=True),
    "Identity": lambda x: x,
    "LeakyRelu": lambda x, alpha=0.01: tf.nn.leaky_relu(x, alpha),
    "MatMul": tf.matmul,
    "MaxPool": _pooling(tf.nn.max_pool2d, -1e30),
    "Mul": operator.mul,
    "Pad": lambda x, pads, *_, **__: tf.pad(x, np.reshape(pads, (2, -1)).T),
    "PRelu": lambda x, slope: tf.nn.relu(x) - _by_channel(slope, x) * tf.nn.relu(-x),
    "ReduceMean": lambda x, axes, keepdims=1, **_: tf.reduce_mean(x, axes, bool(keepdims)),
    "Relu": tf.nn.relu,
    "Reshape": _reshape,
    "Sigmoid": tf.sigmoid,
    "Squeeze": lambda x, axes: tf.squeeze(x, list(axes)),
    "Sub": operator.sub,
    "Transpose": lambda x, perm: tf.transpose(x, perm),
}
