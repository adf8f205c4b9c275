"""Momentum, whitened along each axis of a kernel: PSGD's Kronecker-factored preconditioner (Li 2018)."""

import math
from collections.abc import Mapping

import tensorflow as tf

from ivi_tf.networks.layers import Network
from ivi_tf.training.optimizer import Optimizer

INTERVAL = 4  # Steps between updates of the preconditioners.
PACE = 0.25  # The most by which one such update shrinks or stretches a direction.
FLOOR = 0.002  # Added to their eigenvalues each time, which bounds the ratio of the largest to the least.
WIDEST = 512  # A longer axis is not whitened.


def axes_of(shape: tf.TensorShape) -> tuple[int, ...]:
    """The sizes of the axes that are whitened apart. A kernel's taps are one, as are the places of a 4x4 picture."""
    if len(shape) == 4:
        return (shape[0] * shape[1], *shape[2:])
    return tuple(part for size in shape for part in ((16, size // 16) if size > WIDEST and not size % 16 else (size,)))


def _along(matrix: tf.Tensor, x: tf.Tensor, sizes: tuple[int, ...], axis: int) -> tf.Tensor:
    """A symmetric matrix, applied along one axis."""
    if axis == len(sizes) - 1:
        return tf.reshape(x, [-1, sizes[axis]]) @ matrix
    return matrix @ tf.reshape(x, [math.prod(sizes[:axis])] * (axis > 0) + [sizes[axis], -1])


def _refined(matrix: tf.Tensor, step: tf.Tensor, sizes: tuple[int, ...], axis: int) -> tf.Tensor:
    """The preconditioner, moved towards the one under which this step would have had equal power in all directions."""
    size, eye = sizes[axis], tf.eye(sizes[axis])
    rows = tf.reshape(tf.transpose(tf.reshape(step, [math.prod(sizes[:axis]), size, -1]), [1, 0, 2]), [size, -1])
    gram = tf.cast(tf.matmul(rows, rows, transpose_b=True), tf.float32)
    excess = tf.math.divide_no_nan(gram * size, tf.linalg.trace(gram)) - eye
    excess *= PACE / tf.maximum(1.0, tf.norm(excess))
    change = tf.cast(tf.cast(excess, step.dtype) @ tf.cast(matrix, step.dtype), tf.float32)
    # (1 - excess) matrix (1 - excess). The last term keeps it positive definite.
    matrix += tf.cast(tf.cast(change, step.dtype) @ tf.cast(excess, step.dtype), tf.float32) - 2 * change
    matrix += tf.transpose(matrix)
    return matrix * (size / tf.linalg.trace(matrix)) + FLOOR * eye


class Kron(Optimizer):
    """Each step has a root mean square of the learning rate, as Adam's about has."""

    def __init__(self, name: str, network: Network, ema: Network | None = None, momentum: float = 0.9) -> None:
        super().__init__(name, network, ema)
        self.momentum = momentum  # A task may change it before a step is traced.
        self.dtype = tf.bfloat16 if network.compute_dtype == "bfloat16" else tf.float32
        self.velocity = self.zeros(self.weights)
        self.sizes = {key: axes_of(weight.shape) for key, weight in self.weights.items()}
        self.matrices = {
            key: {
                axis: tf.Variable(tf.eye(size), trainable=False)
                for axis, size in enumerate(sizes)
                if 1 < size <= WIDEST and self.weights[key].shape.rank > 1
            }
            for key, sizes in self.sizes.items()
        }
        self.slots["velocity"] = self.velocity

    def state(self) -> dict[str, tf.Variable]:
        named = ((key, axis, matrix) for key, each in self.matrices.items() for axis, matrix in each.items())
        return super().state() | {f"{self.name}/whitening{axis}/{key}": matrix for key, axis, matrix in named}

    def update(self, gradients: Mapping[str, tf.Tensor], rate: tf.Tensor, taken: tf.Tensor) -> None:
        steps, decay = {}, 1 - taken * (1 - self.momentum)
        for key, gradient in gradients.items():
            velocity = decay * self.velocity[key] + gradient
            self.velocity[key].assign(velocity)
            step = tf.cast(velocity, self.dtype)
            for axis, matrix in self.matrices[key].items():
                step = _along(tf.cast(matrix, self.dtype), step, self.sizes[key], axis)
            steps[key], step = step, tf.reshape(tf.cast(step, tf.float32), velocity.shape)
            scale = tf.math.rsqrt(2 * tf.nn.l2_loss(step) / math.prod(step.shape) + 1e-30)
            self.weights[key].assign_sub(step * (scale * rate * taken))
        places = [(key, axis) for key in steps for axis in self.matrices[key]]
        now = [tf.convert_to_tensor(self.matrices[key][axis]) for key, axis in places]

        def refine() -> list[tf.Tensor]:
            return [_refined(m, steps[key], self.sizes[key], axis) for m, (key, axis) in zip(now, places, strict=True)]

        is_due = (taken > 0) & ((tf.equal(self.steps % INTERVAL, 0)) | (self.steps < 10 * INTERVAL))
        for (key, axis), matrix in zip(places, tf.cond(is_due, refine, lambda: now), strict=True):
            self.matrices[key][axis].assign(matrix)
