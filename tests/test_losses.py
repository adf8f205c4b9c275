"""Each term on an input small enough to work out by hand."""

import numpy as np
import pytest
import tensorflow as tf

from ivi_tf.training import augment, losses


def test_adversarial_losses():
    scores = tf.constant([0.0, 2.0])
    assert float(losses.adversarial("wasserstein", scores, real=True)) == -1
    assert float(losses.adversarial("non_saturating", scores, real=False)) == pytest.approx((0.693147 + 2.126928) / 2)


def test_penalty_of_a_linear_critic():
    squared = losses.squared_gradient_norms(lambda x: 1.5 * tf.reduce_sum(x, [1, 2, 3]), tf.zeros([3, 2, 2, 1]), 1024.0)
    assert squared.numpy().tolist() == [9, 9, 9]
    assert float(losses.gradient_penalty(squared, 1.0)) == pytest.approx(4)
    assert float(losses.gradient_penalty(squared, 6.0)) == pytest.approx(0.25)
    assert float(losses.gradient_penalty(squared, 6.0, one_sided=True)) == 0


def test_a_zero_gradient_gives_no_nan():
    slope = tf.Variable(0.0)
    with tf.GradientTape() as tape:
        penalty = losses.gradient_penalty(
            losses.squared_gradient_norms(lambda x: slope * x, tf.ones([1, 2, 2, 1]), 1.0), 1.0
        )
    assert (float(penalty), float(tape.gradient(penalty, slope))) == (1, 0)


@pytest.mark.parametrize(
    ("weight", "squared_norm", "expected"),
    [(10, 2, (1.1, 10.1)), (10, 1.2, (1.02, 10)), (10, 0.5, (0.95, 9.9)), (0.05, 0, (0.9, 0)), (10, np.nan, (1, 9.9))],
)
def test_adaptive_penalty_weight(weight, squared_norm, expected):
    new = losses.adapt_penalty(*(tf.constant(value, tf.float32) for value in (1, weight, squared_norm)))
    assert tuple(map(float, new)) == pytest.approx(expected)


def test_identity_losses():
    people = tf.eye(4)
    assert float(losses.identity_distance(people, tf.roll(people, 1, 0))) == 2
    assert float(losses.identity_contrast(people, people)) < 0.01
    assert float(losses.identity_contrast(people, tf.roll(people, 1, 0))) > 5
    alike = tf.ones([4, 4]) / 2
    assert float(losses.identity_distance(alike, alike)) == 0
    assert float(losses.identity_contrast(alike, alike)) == pytest.approx(np.log(4))


def test_augmentation_is_nothing_at_probability_zero():
    rng = np.random.default_rng(0)
    images = rng.uniform(-1, 1, (8, 16, 16, 3)).astype(np.float32)
    np.testing.assert_allclose(augment.augment(images, augment.draw(8, rng), 0.0), images, atol=1e-6)


def test_augmentation_keeps_the_light_on_its_side():
    numbers = augment.draw(64, np.random.default_rng(0))
    numbers[:, 4] = 1  # A cut-out hides part of the picture, but says nothing false about it.
    images = np.broadcast_to(np.linspace(-0.8, 0.8, 16, dtype=np.float32)[:, None], (64, 16, 16, 3))
    changed = augment.augment(images, numbers, 0.99).numpy()
    assert (changed[:, :, 8:].mean((1, 2, 3)) > changed[:, :, :8].mean((1, 2, 3)) + 0.3).all()
    assert np.abs(changed - images).mean() > 0.1


@pytest.mark.parametrize(("sign", "expected"), [(1.0, 0.51), (0.6, 0.5), (-1.0, 0.49)])
def test_augmentation_follows_overfitting(sign, expected):
    augmenter = augment.Augmenter("on")
    probability = augmenter.state()["augment_probability"].assign(0.5)
    augmenter.steer(augment.RAMP_IMAGES // 100, {"Augment/real_sign": tf.constant(sign)})
    assert float(probability) == pytest.approx(expected)
