"""Ways to compute one convolution. They give the same result but for rounding, and differ in speed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view

# "up" and "down" are NVIDIA's fused layers: nearest-neighbour enlargement and then a 3x3 convolution, or a 3x3
# convolution and then the mean of 2x2 pixels. "transpose" and "stride" change the resolution with the bare kernel.
Resample = Literal["up", "down", "transpose", "stride"] | None
ENLARGING = ("up", "transpose")  # Their kernels are [size, size, outputs, inputs].

# Winograd's method along one axis: two outputs are `_SUMS @ ((_TAPS @ kernel) * (_WINDOW @ four inputs))`.
_TAPS = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]])
_WINDOW = np.array([[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]])
_SUMS = np.array([[1, 1, 1, 0], [0, 1, -1, -1]])

_WithGradient = tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]]
_tuned_for_cpu = ContextVar("tuned_for_cpu", default=False)


@contextmanager
def tuned_for_cpu() -> Iterator[None]:
    """For tracing a training step: each convolution takes the method that is quickest for its shape on a CPU.
    A GPU's own library makes such choices by itself."""
    token = _tuned_for_cpu.set(True)
    try:
        yield
    finally:
        _tuned_for_cpu.reset(token)


def convolve(x: tf.Tensor, kernel: tf.Tensor, resample: Resample = None) -> tf.Tensor:
    """Square pictures, with zeros beyond their edges. The kernel has the dtype of `x`."""
    count, resolution, channels = x.shape[0] or tf.shape(x)[0], x.shape[1], kernel.shape[2]
    # NVIDIA widens a fused layer's kernel to 4x4. Taking the mean of 2x2 pixels instead saves 7 products in 16.
    if resample == "up":
        direct = _Direct((count, 2 * resolution + 1, 2 * resolution + 1, channels), 2, "VALID")
        return tf.nn.avg_pool2d(direct.transposed(x, 4 * kernel), 2, 1, "VALID")
    if resample == "down":
        direct = _Direct((count, resolution + 1, resolution + 1, channels), 2, "VALID")
        # The transpose of that pooling is the same pooling of a picture with a border of zeros.
        means = tf.raw_ops.AvgPoolGrad(
            orig_input_shape=direct.shape, grad=x, ksize=[1, 2, 2, 1], strides=[1] * 4, padding="VALID"
        )
        return direct.forward(means, kernel)
    if resample == "transpose":
        return _Direct((count, 2 * resolution, 2 * resolution, channels), 2, "SAME").transposed(x, kernel)
    is_wide = min(kernel.shape[2:]) >= max(256, 8 * resolution)  # Otherwise the transforms cost more than they save.
    if _tuned_for_cpu.get() and is_wide and not resample and kernel.shape[0] == 3 and resolution % 2 == 0:
        return _winograd(x, kernel)
    return _Direct((count, resolution, resolution, channels), 2 if resample else 1, "SAME").forward(x, kernel)


@dataclass
class _Direct:
    """TensorFlow's own convolution of inputs of this shape, and its transpose. Each is the other's gradient.

    For small pictures, oneDNN's gradient for the kernel takes up to ten times as long as a product with their patches.
    """

    shape: tuple[int, int, int, int]
    stride: int
    padding: Literal["SAME", "VALID"]

    def forward(self, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        return self._apply(self._forward, x, kernel)

    def transposed(self, y: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        return self._apply(self._transposed, y, kernel)

    def _apply(self, way: Callable[..., _WithGradient], x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        is_small = kernel.shape[3] * self.stride**2 >= 16 * (self.shape[1] // self.stride)
        if _tuned_for_cpu.get() and is_small and kernel.shape[0] > 1:
            return tf.custom_gradient(way)(x, kernel)
        return way(x, kernel)[0]

    def _forward(self, x: tf.Tensor, kernel: tf.Tensor) -> _WithGradient:
        y = tf.nn.conv2d(x, kernel, self.stride, self.padding)
        return y, lambda dy: (self.transposed(dy, kernel), self._for_kernel(x, dy, kernel.shape))

    def _transposed(self, y: tf.Tensor, kernel: tf.Tensor) -> _WithGradient:
        x = tf.nn.conv2d_transpose(y, kernel, self.shape, self.stride, self.padding)
        return x, lambda dx: (self.forward(dx, kernel), self._for_kernel(dx, y, kernel.shape))

    def _for_kernel(self, x: tf.Tensor, y: tf.Tensor, shape: tf.TensorShape) -> tf.Tensor:
        size, _, inputs, outputs = shape
        if border := (y.shape[1] - 1) * self.stride + size - x.shape[1]:
            x = tf.pad(x, [[0, 0], *[[border // 2, border - border // 2]] * 2, [0, 0]])
        # A gather is ten times as quick as tf.image.extract_patches.
        places = np.arange(x.shape[1] * x.shape[2], dtype=np.int32).reshape(x.shape[1:3])
        windows = sliding_window_view(places, (size, size))[:: self.stride, :: self.stride].ravel()
        patches = tf.gather(tf.reshape(x, [-1, places.size, inputs]), windows, axis=1)
        rows = tf.reshape(patches, [-1, size * size * inputs]), tf.reshape(y, [-1, outputs])
        return tf.reshape(tf.matmul(*rows, transpose_a=True), shape)


def _winograd(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """A 3x3 convolution with 4 products in 9. It is all matrix products, which have quick gradients of every order."""
    resolution, (inputs, outputs) = x.shape[1], kernel.shape[2:]
    starts = range(0, resolution, 2)
    spread = np.stack([_WINDOW @ np.eye(4, resolution, start - 1) for start in starts], 1).reshape(
        2 * resolution, resolution
    )
    collect = np.stack([np.eye(resolution, 2, -start) @ _SUMS for start in starts], 2).reshape(
        resolution, 2 * resolution
    )
    taps, spread, collect = (tf.constant(each, x.dtype) for each in (np.kron(_TAPS, _TAPS), spread, collect))
    kernel = tf.reshape(taps @ tf.reshape(kernel, [9, -1]), [16, inputs, outputs])
    x = tf.reshape(
        spread @ tf.reshape(x, [-1, resolution, resolution * inputs]), [-1, 4, resolution // 2, resolution, inputs]
    )
    x = spread @ tf.reshape(tf.transpose(x, [1, 3, 0, 2, 4]), [4, resolution, -1])
    x = tf.reshape(x, [16, -1, inputs]) @ kernel
    x = tf.reshape(collect @ tf.reshape(x, [4, 2 * resolution, -1]), [4, resolution, -1, resolution // 2, outputs])
    x = collect @ tf.reshape(tf.transpose(x, [2, 0, 3, 1, 4]), [-1, 2 * resolution, resolution * outputs])
    return tf.reshape(x, [-1, resolution, resolution, outputs])
