import keras
import numpy as np
import pytest
import tensorflow as tf
from tiny import tiny_config

from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset
from ivi_tf.models.embedder import Embedder
from ivi_tf.training.train import train


def small_network(*extra):
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Conv2D(4, 3), *extra, keras.layers.Flatten(), keras.layers.Dense(5)]
    return keras.Sequential([keras.Input((8, 8, 3)), *layers])


def test_keras_files_and_saved_models_agree_and_have_gradients(tmp_path):
    network = small_network()
    network.save(tmp_path / "network.keras")
    network.export(tmp_path / "saved", verbose=False)
    images = tf.constant(np.random.default_rng(0).uniform(-1, 1, (2, 16, 16, 1)), tf.float32)
    expected = tf.math.l2_normalize(network(tf.tile(tf.nn.avg_pool2d(images, 2, 2, "VALID"), [1, 1, 1, 3])), 1)
    for name in ("network.keras", "saved"):
        with tf.GradientTape() as tape:
            tape.watch(images)
            embeddings = Embedder(str(tmp_path / name))(images)
        np.testing.assert_allclose(embeddings, expected, atol=1e-5)
        assert np.any(tape.gradient(embeddings, images))


def test_networks_that_carry_code_are_refused(tmp_path):
    small_network(keras.layers.Lambda(lambda x: x + 1)).save(tmp_path / "lambda.keras")
    with pytest.raises(UserError, match="without running code"):
        Embedder(str(tmp_path / "lambda.keras"))

    @tf.function(input_signature=[tf.TensorSpec([None, 8, 8, 3])])
    def serve(images):
        tf.io.write_file(str(tmp_path / "ran"), "")
        return images[:, 0, 0]

    tf.saved_model.save(tf.Module(), str(tmp_path / "writer"), serve)
    with pytest.raises(UserError, match="WriteFile"):
        Embedder(str(tmp_path / "writer"))


def test_our_own_embedder_learns_who_is_who(rendered, tmp_path):
    train(tiny_config(rendered, "recogniser", {"schedule.batch": 32, "schedule.total_kimg": 10}), tmp_path)
    dataset = Dataset(rendered)
    embeddings = Embedder(str(tmp_path)).embed(dataset.images(dataset.training_indices))
    nearest = (embeddings @ embeddings.T - 2 * np.eye(len(embeddings))).argmax(1)
    people = dataset.identities[dataset.training_indices]
    assert (people[nearest] == people).mean() > 0.9
