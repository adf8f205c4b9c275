"""Keeping the encoder's noisy latents white, and uncorrelated with the parameters, as drawn latents are.

A KL term alone does that only at a weight that costs detail. A direction that the pictures do not need becomes noise.
"""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from ivi_tf.networks.encoder import Encoder
from ivi_tf.networks.layers import Network, Weighted
from ivi_tf.training.optimizer import Optimizer

MEMORY_STEPS = 90  # About how many batches the running moments remember.
NOISE = 0.2  # The deviation of what is added to the encoder's outputs. They grow or shrink against it.


def shielded(codes: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """The codes, with a gradient that cannot teach them the pictures' `places` [N, K] on the axes.

    The running moments lag, so an encoder that kept moving pose into its latent would stay ahead of them.
    """
    design = tf.concat([tf.ones_like(codes[:, :1]), places], 1)[:, : codes.shape[0] // 4]  # Most of the gradient stays.
    gram = tf.matmul(design, design, transpose_a=True) + 0.1 * tf.eye(design.shape[1])
    fitted = design @ tf.linalg.inv(gram) @ tf.matmul(design, codes, transpose_a=True)
    return codes - fitted + tf.stop_gradient(fitted)


class Whitening(Optimizer):
    """Follows the second moments of `Encoder.codes`, and sets the encoder's last layer from them.

    It is an optimiser so that they are averaged over devices, skipped and stored as gradients are.
    """

    def __init__(self, encoder: Encoder) -> None:
        self.kernel = encoder.parts["Whitening"].weight.value
        self.size, self.latents = self.kernel.shape
        holder = Network("float32")
        holder.parts["Moments"] = Weighted((self.size, self.size), None)
        super().__init__("W", holder)
        self.moments = self.weights["Moments/weight"]

    def loss(self, codes: tf.Tensor) -> tf.Tensor:
        """Its own loss, whose gradient is the batch's second moments."""
        codes = tf.stop_gradient(codes)
        return tf.reduce_sum(self.moments * tf.matmul(codes, codes, transpose_a=True)) / codes.shape[0]

    def noisy(self, codes: tf.Tensor, noise: tf.Tensor) -> tf.Tensor:
        return codes + NOISE * tf.pad(noise, [[0, 0], [self.size - self.latents, 0]])

    def update(self, gradients: Mapping[str, tf.Tensor], rate: tf.Tensor, taken: tf.Tensor) -> None:
        share = taken * tf.maximum(1 / MEMORY_STEPS, 4 / (self.steps + 4))
        moments = self.moments + share * (gradients["Moments/weight"] - self.moments)
        self.moments.assign(moments)
        # The noise has its share of the variance. The rest covers the first steps, whose moments are rough.
        ridge = 1 / (self.steps + 1) + np.repeat([1e-3, NOISE**2], [self.size - self.latents, self.latents])
        # The Cholesky factor's inverse takes out of each number whatever those before it predict.
        lower = tf.linalg.cholesky(tf.cast(moments + tf.linalg.diag(ridge), tf.float64))
        last = tf.eye(self.size, dtype=tf.float64)[:, -self.latents :]
        self.kernel.assign(tf.cast(tf.linalg.triangular_solve(lower, last, adjoint=True), tf.float32))
