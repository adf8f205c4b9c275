"""A user's own term in a generator's loss."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import split
from ivi_tf.networks.layers import enlarge
from ivi_tf.networks.layout import Layout


@dataclass(frozen=True)
class CustomLoss:
    """`function(images)` or `function(images, factors)`, whose result is averaged.

    `images` are the fakes, float32 [N, H, W, C] in about [-1, 1], at the full resolution even while the networks grow.
    `factors` holds the parameters [N, size] that they were made from, by name.
    """

    function: Callable[..., Any]
    layout: Layout

    def __call__(self, images: tf.Tensor, rho: tf.Tensor) -> tf.Tensor:
        factors = self.layout.factors
        by_name = dict(zip((each.name for each in factors), split(rho, [each.size for each in factors]), strict=True))
        images = enlarge(images, self.layout.resolution // images.shape[1])
        value = self.function(images, by_name) if self._takes_factors() else self.function(images)
        if not tf.is_tensor(value):
            raise UserError(f"generator_loss returned {value!r}. It should return a tensor, computed from the images.")
        return tf.reduce_mean(tf.cast(value, tf.float32))

    def _takes_factors(self) -> bool:
        parameters = list(inspect.signature(self.function).parameters.values())
        return any(each.kind == each.POSITIONAL_OR_KEYWORD and each.default is each.empty for each in parameters[1:2])

    def check(self) -> None:
        """Refuse, before any work, a function that cannot be traced or that would teach the generator nothing."""
        if not callable(self.function):
            raise UserError(f"generator_loss is {self.function!r}. Give a function of the images.")
        layout = self.layout
        inputs = tf.zeros([2, layout.resolution, layout.resolution, layout.channels]), tf.zeros([2, layout.rho_size])
        self(*inputs)  # Any Keras layers in it make their weights now, since they cannot in a step.

        def has_gradient(images: tf.Tensor, rho: tf.Tensor) -> bool:
            return tf.gradients(self(images, rho), images)[0] is not None

        if not tf.function(has_gradient, autograph=False)(*inputs):
            raise UserError(
                "generator_loss has no gradient for the images, so it would teach the generator nothing. "
                "Compute it from them with tf or keras.ops, and without rounding or comparisons."
            )
