"""INIT's networks and the terms of its objective."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from ivi_tf.core.errors import UserError
from ivi_tf.models.attributes import Attributes
from ivi_tf.networks.init import InitDiscriminator, InitGenerator
from ivi_tf.training.losses import importance

HAIR = Attributes(("Smiling", "Black", "Blond", "Brown", "Young"), (("Black", "Blond", "Brown"),))


def parameters(network):
    return [int(np.prod(variable.shape)) for variable in network.named_variables().values()]


def test_the_supplements_counts_of_parameters():
    generator, discriminator = (
        parameters(InitGenerator(3, 10, 64, None)),
        parameters(InitDiscriminator(3, 10, 64, None)),
    )
    assert (sum(generator), sum(discriminator)) == (7_268_355, 2_779_457)
    by_layer = [np.add(each[::2], each[1::2]).tolist() for each in (generator, discriminator)]
    assert by_layer[0] == [40832, 128, 131200, 256, 524544, 512, *[590080, 512] * 10, 524416, 131136, 9411]
    assert by_layer[1] == [3136, 128, 151680, 256, 524544, 512, 2097664, 1024, 513]


def test_labels_survive_the_instance_norms():
    rng = np.random.default_rng(0)
    images, labels = rng.uniform(-1, 1, (2, 64, 64, 3)).astype(np.float32), tf.constant([[0.0, 1], [1, 1]])
    generator, discriminator = InitGenerator(3, 2, 4, rng), InitDiscriminator(3, 2, 4, rng)
    assert np.abs(generator.draw(images, labels) - generator.draw(images, 1 - labels)).mean() > 0.01
    scores = [discriminator(images, each).scores for each in (labels, 1 - labels)]
    assert scores[0].shape == (2, 16) and np.abs(scores[0] - scores[1]).mean() > 0.01
    np.testing.assert_allclose(generator(images, labels, labels).images, images, atol=1e-5)


def test_the_norm_is_of_each_channel_of_each_picture():
    x = np.random.default_rng(0).normal(3, 0.01, (2, 5, 5, 4)).astype(np.float32) - 3
    expected = (x - x.mean((1, 2), keepdims=True)) / np.sqrt(x.var((1, 2), keepdims=True) + 1e-5)
    np.testing.assert_allclose(InitGenerator(3, 1, 4, None).parts["Stem/Norm"](x), expected, atol=1e-4)


def test_importance_weights_by_hand():
    fakes, reals, shares = tf.constant([0.5, 2.5, 9.0]), tf.constant([1.0, 2.0, 0.0]), tf.constant([0.5, 0.5, 0.0])
    odds = np.e / (1 + np.e)
    for weighting, second in (("off", 0.5), ("on", odds), ("inverse", 1 - odds)):
        np.testing.assert_allclose(importance(fakes, reals, shares, weighting), [1 - second, second, 0], atol=1e-6)
    far_apart = importance(100 * fakes, reals, shares, "on")
    assert float(far_apart[1] / far_apart[0]) == pytest.approx(np.e**2)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 999), st.integers(1, 3), st.integers(1, 3))
def test_hops_change_disjoint_attributes_and_never_give_two_hair_colours(seed, flips, hops):
    rng = np.random.default_rng(seed)
    labels = np.column_stack([rng.integers(2, size=20), np.eye(4, 3)[rng.integers(4, size=20)], np.ones(20)])
    path = HAIR.draw_path(labels.astype(np.float32), np.full(20, flips), hops, rng)
    steps = np.abs(np.diff(path, axis=1, prepend=labels[:, None]))
    assert np.isin(path, (0, 1)).all() and path[..., 1:4].sum(2).max() <= 1 and steps.sum(1).max() == 1
    taken = steps.any(2).astype(int)
    assert taken[:, 0].all() and (np.diff(taken) <= 0).all()
    changed = steps.sum(1)
    assert (changed[:, 0] + changed[:, 1:4].any(1) + changed[:, 4] == flips).all()


def test_requests_become_signed_changes():
    changes = HAIR.changes({"Smiling": [1, 0], "Blond": True}, [1, 0.5], 2)
    assert changes.tolist() == [[1, 0, 1, 0, 0], [-0.5, 0, 0.5, 0, 0]]


@pytest.mark.parametrize(
    ("values", "strength", "message"),
    [
        ({"Black": 1, "Blond": 1}, 1, "Black and Blond exclude each other"),
        ({"smiling": 1}, 1, "Did you mean 'Smiling'"),
        ({"Young": 0.5}, 1, "Use 1 to add it"),
        ({"Young": [1, 0, 1]}, 1, "each of the 2 pictures"),
        ({"Young": 1}, 1.5, "from 0 to 1"),
        ({"Young": 1}, float("nan"), "from 0 to 1"),
    ],
)
def test_bad_requests(values, strength, message):
    with pytest.raises(UserError, match=message):
        HAIR.changes(values, strength, 2)
