from contextlib import nullcontext

import numpy as np
import pytest
import tensorflow as tf

from ivi_tf.networks.convolution import ENLARGING, convolve, tuned_for_cpu
from ivi_tf.training.devices import _best_precision


def by_definition(x, kernel, resample):
    if resample in ("up", "down"):
        padded = tf.pad(kernel, [[1, 1], [1, 1], [0, 0], [0, 0]])
        kernel = padded[1:, 1:] + padded[:-1, 1:] + padded[1:, :-1] + padded[:-1, :-1]
    if resample in ENLARGING:
        return tf.nn.conv2d_transpose(x, kernel, [len(x), 2 * x.shape[1], 2 * x.shape[2], kernel.shape[2]], 2, "SAME")
    return tf.nn.conv2d(x, kernel / (4 if resample == "down" else 1), 2 if resample else 1, "SAME")


def with_gradients(way, x, kernel, resample):
    """The output, and the gradients of both orders that a gradient penalty needs."""
    with tf.GradientTape() as outer:
        outer.watch([x, kernel])
        with tf.GradientTape() as inner:
            inner.watch([x, kernel])
            y = way(x, kernel, resample)
            total = tf.reduce_sum(tf.sin(y))
        first = inner.gradient(total, [x, kernel])
        penalty = tf.reduce_sum(first[0] ** 2)
    return [y, *first, *outer.gradient(penalty, [x, kernel])]


def sample(side, channels, resample):
    rng = np.random.default_rng(side)
    x = rng.standard_normal((3, side, side, channels[resample in ENLARGING]), np.float32)
    size = 4 if resample in ("stride", "transpose") else 3
    return tf.constant(x), tf.constant(rng.standard_normal((size, size, *channels), np.float32) / 40)


@pytest.mark.parametrize("resample", [None, "up", "down", "stride", "transpose"])
@pytest.mark.parametrize("side, channels", [(4, (65, 64)), (6, (257, 256)), (8, (3, 5))])
@pytest.mark.parametrize("tuning", [nullcontext, tuned_for_cpu])
def test_every_way_gives_nvidias_layer_and_its_gradients(tuning, side, channels, resample):
    x, kernel = sample(side, channels, resample)
    with tuning():
        found = with_gradients(convolve, x, kernel, resample)
    for ours, expected in zip(found, with_gradients(by_definition, x, kernel, resample), strict=True):
        np.testing.assert_allclose(ours, expected, atol=2e-5 * np.abs(expected).max())


@pytest.mark.skipif(_best_precision() != "bfloat16", reason="needs bfloat16 instructions, which sum in float32")
def test_winograd_keeps_bfloat16_within_a_hundredth():
    x, kernel = sample(8, (256, 256), None)
    expected, rounded = by_definition(x, kernel, None), [tf.cast(each, tf.bfloat16) for each in (x, kernel)]
    with tuned_for_cpu():
        traced = tf.function(convolve).get_concrete_function(*rounded)
    assert not any("Conv" in operation.type for operation in traced.graph.get_operations())
    assert tf.norm(tf.cast(traced(*rounded), tf.float32) - expected) < 0.01 * tf.norm(expected)
