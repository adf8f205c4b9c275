import dataclasses

import numpy as np
import pytest
import tensorflow as tf

from ivi_tf.core.factors import FACE_FACTORS, mask
from ivi_tf.networks.discriminator import Discriminator
from ivi_tf.networks.generator import Generator
from ivi_tf.networks.layers import Conv, minibatch_stddev
from ivi_tf.networks.layout import Layout
from ivi_tf.networks.settings import Networks
from ivi_tf.training.losses import orthogonality
from ivi_tf.training.optimizer import Adam

SMALL = Networks(16, fmap_base=32, fmap_max=8)


def normal(*shape, seed=0):
    return tf.constant(np.random.default_rng(seed).standard_normal(shape, np.float32))


def build(network, channels=3, dtype="float32", **changes):
    layout = Layout(dataclasses.replace(SMALL, **changes), channels, FACE_FACTORS)
    return network(layout, np.random.default_rng(0), dtype)


def test_stddev_groups_are_strided_and_stay_in_their_batch():
    x = tf.reshape(tf.constant([0.0, 5, 2, 5, 0, 0, 6, 8]), [8, 1, 1, 1])
    assert minibatch_stddev(x, 2, batches=2)[:, 0, 0, 1].numpy() == pytest.approx([1, 0, 1, 0, 3, 4, 3, 4], abs=1e-3)


def test_label_planes_equal_tiled_channels():
    layer, images, labels = Conv(5, 4, size=1, rng=np.random.default_rng(0)), normal(3, 4, 4, 3), normal(3, 2)
    tiled = tf.concat([images, tf.tile(labels[:, None, None], [1, 4, 4, 1])], -1)
    np.testing.assert_allclose(layer(images, labels), layer(tiled), atol=1e-5)


@pytest.mark.parametrize("fade", [None, 0.0, 1.0])
@pytest.mark.parametrize("conditioning", ["channels", "projection"])
def test_labels_reach_both_paths_of_the_discriminator(conditioning, fade):
    discriminator, images = build(Discriminator, 1, conditioning=conditioning), normal(4, 16, 16, 1)
    no, yes = (discriminator(images, tf.fill([4, 6], value), fade=fade).scores for value in (0.0, 1.0))
    assert np.abs(yes - no).min() > 1e-3


def test_the_additive_generator_averages_with_only_the_lighting_off():
    plain, additive = build(Generator), build(Generator, additive="lighting")
    latents, rho = normal(3, 8), normal(3, 12, seed=1)
    ambient = rho * (1 - mask(FACE_FACTORS, ["lighting"]))
    expected = (plain(latents, rho, resolution=16) + plain(latents, ambient, resolution=16)) / 2
    np.testing.assert_allclose(additive(latents, rho, resolution=16), expected, atol=1e-5)


@pytest.mark.parametrize("wscale", [True, False])
def test_orthogonal_start_costs_nothing(wscale):
    start, random = (build(Generator, orthogonal_init=flag, use_wscale=wscale) for flag in (True, False))
    assert float(orthogonality(start.convolutions(16))) < 1e-3
    assert float(orthogonality(random.convolutions(16))) > 10


def test_spectral_normalisation_reaches_one():
    layer = Conv(4, 6, rng=np.random.default_rng(0), spectral=True)
    for _ in range(100):
        layer.iterate_power()
    assert np.linalg.norm(layer.kernel().numpy().reshape(-1, 6), 2) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("policy", ["mixed_bfloat16", "mixed_float16"])
def test_mixed_precision_is_close_to_float32(policy):
    exact, mixed = (
        build(Generator, dtype=dtype)(normal(4, 8), normal(4, 12), resolution=16) for dtype in ("float32", policy)
    )
    assert mixed.dtype == tf.float32
    assert 0 < np.abs(mixed - exact).mean() < 0.05


def test_adam_follows_the_formula_and_skips_what_is_not_finite():
    network, average = build(Generator, dtype="mixed_float16"), build(Generator)
    adam, key = Adam("G", network, ema=average), "4x4/Conv/bias"

    def step(gradient):
        return float(adam.apply({key: tf.fill([8], gradient) * adam.loss_scale()}, tf.constant(0.1), tf.constant(0.9)))

    assert step(2.0) == 0
    before = {name: variable.numpy() for name, variable in adam.state().items() if "average" not in name}
    assert step(np.inf) == 1
    changed = [name for name, value in before.items() if (adam.state()[name].numpy() != value).any()]
    assert changed == ["G/own/scale"]
    assert float(adam.log2_scale) == pytest.approx(15.0005)
    step(-1.0)
    second = (0.99 * 0.01 * 4 + 0.01) / (1 - 0.99**2)
    assert adam.weights[key].numpy() == pytest.approx(-0.1 + 0.1 / np.sqrt(second), rel=1e-4)
    assert adam.ema[key].numpy() == pytest.approx(0.9 * -0.019 + 0.1 * adam.weights[key].numpy(), rel=1e-4)
