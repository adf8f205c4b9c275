"""The progressive GAN's layers, with NVIDIA's weight names and layouts."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ivi_tf.core.errors import UserError
from ivi_tf.networks.convolution import ENLARGING, Resample, convolve

GAIN = math.sqrt(2)
_MISMATCH = "the model's description does not match its weights. Restore it from a copy."
_weights_left = ContextVar("weights_left", default=math.inf)  # While `restore` builds a network.
_held = ContextVar("held", default=False)


@contextmanager
def held_weights() -> Iterator[None]:
    """Layers that are called in this block pass gradients to their inputs, and none to their weights."""
    token = _held.set(True)
    try:
        yield
    finally:
        _held.reset(token)


def _value(variable: keras.Variable) -> tf.Tensor:
    return tf.stop_gradient(variable) if _held.get() else tf.convert_to_tensor(variable)


def from_bytes(images: tf.Tensor | np.ndarray) -> tf.Tensor:
    """uint8 -> float32 in [-1, 1]."""
    return tf.cast(images, tf.float32) / 127.5 - 1


def to_bytes(images: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.clip_by_value(tf.round(images * 127.5 + 127.5), 0, 255), tf.uint8)


def fit_channels(images: tf.Tensor, channels: int) -> tf.Tensor:
    if images.shape[-1] == channels:
        return images
    return tf.reduce_mean(images, -1, keepdims=True) if channels == 1 else tf.concat([images] * channels, -1)


def fit_images(images: tf.Tensor, height: int, width: int, channels: int) -> tf.Tensor:
    """Bring images, differentiably, to the size and the channels that a network was made for."""
    images = fit_channels(images, channels)
    while images.shape[1] >= 2 * height and images.shape[2] >= 2 * width:
        images = pool(images)
    return images if images.shape[1:3] == (height, width) else tf.image.resize(images, (height, width))


def never_alone(function: Callable[..., Any], *batch: tf.Tensor) -> Any:
    """Call a function of batches, with a lone row doubled. On a CPU without AVX-512, oneDNN takes a hundred times as
    long to convolve one picture as two."""
    count = tf.shape(batch[0])[0]
    rows = tf.minimum(tf.range(tf.maximum(count, tf.minimum(2 * count, 2))), count - 1)
    return tf.nest.map_structure(lambda each: each[:count], function(*(tf.gather(each, rows) for each in batch)))


def leaky_relu(x: tf.Tensor) -> tf.Tensor:
    return tf.nn.leaky_relu(x, 0.2)


def pixel_norm(x: tf.Tensor, epsilon: float = 1e-8) -> tf.Tensor:
    if x.dtype == tf.float16:  # Its squares would overflow, and epsilon would vanish.
        return tf.cast(pixel_norm(tf.cast(x, tf.float32), epsilon), x.dtype)
    return x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), -1, keepdims=True) + epsilon)


def enlarge(x: tf.Tensor, factor: int = 2) -> tf.Tensor:
    """Nearest-neighbour enlargement."""
    return x if factor == 1 else tf.nn.depth_to_space(tf.concat([x] * factor**2, -1), factor)


def pool(x: tf.Tensor, factor: int = 2) -> tf.Tensor:
    return x if factor == 1 else tf.nn.avg_pool2d(x, factor, factor, "VALID")


def blend(fine: tf.Tensor, coarse: tf.Tensor, fade: tf.Tensor | float) -> tf.Tensor:
    """`fade` is the weight of the coarser path, the fractional part of the level of detail."""
    return fine + (coarse - fine) * tf.cast(fade, fine.dtype)


def minibatch_stddev(x: tf.Tensor, group_size: int, batches: int = 1) -> tf.Tensor:
    """Append each group's mean standard deviation as a channel. Groups are strided, and stay within each of the
    `batches` equal batches that `x` holds one after the other."""
    count, (height, width) = x.shape[0] or tf.shape(x)[0], x.shape[1:3]
    size = min(group_size, count // batches) if x.shape[0] else group_size
    grouped = tf.reshape(tf.cast(x, tf.float32), [batches, size, count // batches // size, -1])
    variance = tf.reduce_mean(tf.square(grouped - tf.reduce_mean(grouped, 1, keepdims=True)), 1, keepdims=True)
    spread = tf.reduce_mean(tf.sqrt(variance + 1e-8), -1, keepdims=True)
    plane = tf.reshape(tf.tile(spread, [1, size, 1, height * width]), [count, height, width, 1])
    return tf.concat([x, tf.cast(plane, x.dtype)], -1)


class Weighted(keras.layers.Layer):
    """A kernel and a bias, stored in float32. With `wscale`, the kernel is stored at unit scale and brought to He's on
    every use: the equalised learning rate."""

    def __init__(
        self,
        shape: tuple[int, ...],
        rng: np.random.Generator | None,  # None: start at zero, for weights that are about to be loaded.
        *,
        gain: float = GAIN,
        outputs_axis: int = -1,
        bias_size: int = 0,  # 0: one per output.
        wscale: bool = True,
        orthogonal: bool = False,
        spectral: bool = False,
        frozen: bool = False,
        dtype: str = "float32",
    ) -> None:
        # Keras would number it within the process, and TensorFlow orders a sum's terms by their names.
        super().__init__(name=type(self).__name__, dtype=dtype, autocast=False)
        if _weights_left.get() < math.prod(shape):
            raise UserError(_MISMATCH)
        _weights_left.set(_weights_left.get() - math.prod(shape))
        self.outputs_axis, outputs = outputs_axis, shape[outputs_axis]
        self.fan_in = math.prod(shape) // outputs
        he = gain / math.sqrt(self.fan_in)
        self.scale, self.stored_scale = (he, 1.0) if wscale else (1.0, he)
        start = rng.standard_normal(shape, np.float32) if rng else np.zeros(shape, np.float32)
        if orthogonal and rng:
            start = _orthogonalise(start, outputs_axis)
        self.weight = self._variable("weight", start * self.stored_scale, not frozen)
        self.bias = self._variable("bias", np.zeros(bias_size or outputs), not frozen)
        self.singular_vector = None
        if spectral:
            self.singular_vector = self._variable("singular_vector", np.full((1, outputs), outputs**-0.5), False)
        self.built = True

    def _variable(self, name: str, value: np.ndarray, trainable: bool = True) -> keras.Variable:
        variable = self.add_weight(
            name=name, shape=value.shape, initializer="zeros", trainable=trainable, autocast=False
        )
        variable.assign(value)
        return variable

    def filters(self) -> tf.Tensor:
        """[outputs, fan_in]: a filter to a row, each of about unit length at the start."""
        moved = keras.ops.moveaxis(self.weight, self.outputs_axis, 0)
        return tf.reshape(moved, [-1, self.fan_in]) / (self.stored_scale * math.sqrt(self.fan_in))

    def kernel(self) -> tf.Tensor:
        """The kernel as it is applied, in float32."""
        weight = _value(self.weight)
        if self.singular_vector is None:
            return weight if self.scale == 1 else weight * self.scale
        return weight / tf.norm(
            tf.matmul(self.singular_vector, tf.reshape(weight, [self.fan_in, -1]), transpose_b=True)
        )

    def iterate_power(self) -> None:
        """Bring the estimate of the largest singular value, for spectral normalisation, a step closer."""
        if self.singular_vector is not None:
            filters = self.filters()
            moved = tf.matmul(tf.matmul(self.singular_vector, filters), filters, transpose_b=True)
            self.singular_vector.assign(tf.math.l2_normalize(moved))

    def add_bias(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.bias_add(x, tf.cast(_value(self.bias), x.dtype))


def _orthogonalise(normal: np.ndarray, outputs_axis: int) -> np.ndarray:
    """Orthogonal filters (or, where they outnumber their inputs, orthogonal columns) with entries of unit power."""
    moved = np.moveaxis(normal, outputs_axis, 0)
    rows = moved.reshape(len(moved), -1)
    tall = len(rows) > rows.shape[1]
    q, r = np.linalg.qr(rows if tall else rows.T)
    q *= np.sign(np.diag(r)) * math.sqrt(max(rows.shape))
    return np.moveaxis((q if tall else q.T).reshape(moved.shape), 0, outputs_axis)


class Dense(Weighted):
    """With `to_4x4`, the outputs are a 4x4 picture in NVIDIA's order, with a bias per channel."""

    def __init__(self, inputs: int, outputs: int, to_4x4: bool = False, **options: Any) -> None:
        super().__init__((inputs, outputs * (16 if to_4x4 else 1)), bias_size=outputs, **options)
        self.to_4x4 = to_4x4

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.matmul(x, tf.cast(self.kernel(), x.dtype))
        if self.to_4x4:
            x = tf.transpose(tf.reshape(x, [-1, self.bias.shape[0], 4, 4]), [0, 2, 3, 1])
        return self.add_bias(x)


class Conv(Weighted):
    def __init__(self, inputs: int, outputs: int, size: int = 3, resample: Resample = None, **options: Any) -> None:
        enlarges = resample in ENLARGING
        channels = (outputs, inputs) if enlarges else (inputs, outputs)
        super().__init__((size, size, *channels), outputs_axis=-2 if enlarges else -1, **options)
        self.resample = resample

    def call(self, x: tf.Tensor, planes: tf.Tensor | None = None) -> tf.Tensor:
        """`planes` [N, L] are further input channels, each constant over the picture, of a 1x1 convolution. They
        amount to a bias per sample, so they are never tiled."""
        kernel = tf.cast(self.kernel(), x.dtype)
        if planes is None:
            return self.add_bias(convolve(x, kernel, self.resample))
        kernel, for_planes = tf.split(kernel, [x.shape[-1], planes.shape[-1]], 2)
        offsets = self.add_bias(tf.matmul(tf.cast(planes, x.dtype), tf.reshape(for_planes, for_planes.shape[2:])))
        return convolve(x, kernel) + offsets[:, None, None]


class Network(keras.Model):
    """A model whose layers, and so whose stored weights, have names like NVIDIA's "8x8/Conv1"."""

    def __init__(self, dtype: str) -> None:
        super().__init__(name=type(self).__name__, dtype=dtype, autocast=False)
        self.parts: dict[str, keras.layers.Layer] = {}
        self.built = True

    def named_variables(self) -> dict[str, tf.Variable]:
        return {f"{scope}/{v.name}": v.value for scope, layer in self.parts.items() for v in layer.weights}

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {f"{prefix}/{name}": variable.numpy() for name, variable in self.named_variables().items()}

    def assign(self, arrays: Mapping[str, np.ndarray], prefix: str) -> None:
        """The inverse of `arrays`."""
        for name, variable in self.named_variables().items():
            array = arrays.get(f"{prefix}/{name}")
            if array is None or array.shape != variable.shape:
                raise UserError(f"at {prefix}/{name}, {_MISMATCH}")
            variable.assign(array.astype(np.float32, copy=False))  # The bundled model has float16.


def restore[AnyNetwork: Network](
    build: Callable[[], AnyNetwork], arrays: Mapping[str, np.ndarray], prefix: str
) -> AnyNetwork:
    """A network with stored weights. Building stops at the first layer that needs more weights than are stored, so
    a description with huge widths is refused before it takes any memory."""
    token = _weights_left.set(sum(array.size for name, array in arrays.items() if name.startswith(f"{prefix}/")))
    try:
        network = build()
    finally:
        _weights_left.reset(token)
    network.assign(arrays, prefix)
    return network
