"""The Python interface: training with callbacks and a loss of one's own, and the networks as Keras models."""

import csv
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from tiny import ROOT, TINY, assert_same_state

import ivi_tf
from ivi_tf import UserError

SETTINGS = TINY | {
    "networks.resolution": 8,
    "data.factors": "gender",
    "loss.penalty": "none",
    "loss.simultaneous": True,
    "schedule.checkpoint_kimg": 0.04,
    "schedule.smoothing": 0.5,
}
GROWING = SETTINGS | {"schedule.initial_resolution": 4, "schedule.hold_kimg": 0, "schedule.fade_kimg": 0.1}


def red_men(images, factors):
    """Its weight drowns the scores of a critic that has no penalty."""
    assert images.shape[1:] == (8, 8, 3)
    return 1e8 * tf.square(images - (2 * factors["gender"][:, None, None] - 1) * [0.5, 0, -0.5])


@pytest.fixture(scope="module")
def model(rendered, tmp_path_factory):
    """It ends in the middle of a fade."""
    return ivi_tf.train("progan", rendered, tmp_path_factory.mktemp("growing"), settings=GROWING)


def test_a_loss_of_ones_own_teaches_the_generator_and_is_needed_to_resume(rendered, tmp_path):
    settings = SETTINGS | {"schedule.total_kimg": 0.8, "schedule.checkpoint_kimg": 1, "schedule.learning_rate": 0.02}
    settings |= {"networks.rho_scale": 4, "schedule.decay_share": 0.5}
    taught = ivi_tf.train("progan", rendered, tmp_path, settings=settings, generator_loss=red_men)
    women, men = (taught.generate(range(16), gender=value).mean((0, 1, 2)) for value in (0, 1))
    assert men[0] - men[2] > 50 and women[2] - women[0] > 50
    with pytest.raises(UserError, match="begun with generator_loss=red_men, not None"):
        ivi_tf.train("progan", rendered, tmp_path, settings=settings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"generator_loss": lambda images: 1.0}, "should return a tensor"),
        ({"generator_loss": lambda images: tf.cast(images > 0, tf.float32)}, "no gradient"),
        ({"generator_loss": tf.reduce_mean, "preset": "init_fast", "settings": TINY}, "trains none"),
        ({"callbacks": [print]}, "LambdaCallback"),
        ({"callbacks": [keras.callbacks.EarlyStopping(restore_best_weights=True)]}, "cannot restore"),
        ({"data": np.zeros((9, 8, 8, 3))}, "create_dataset"),
        ({"settings": {"schedule": {"bach": 8}}}, "Did you mean 'schedule.batch'"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(arguments, message, rendered, tmp_path):
    with pytest.raises(UserError, match=message):
        ivi_tf.train(**{"preset": "progan", "data": rendered, "out": tmp_path, "settings": SETTINGS} | arguments)
    assert not list(tmp_path.iterdir())


def test_callbacks_follow_a_run_and_can_stop_it_without_changing_it(rendered, model, tmp_path):
    events, out = [], tmp_path / "run"

    class Watcher(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs):
            events.append(batch)
            self.model.stop_training = batch == 6

        def on_epoch_end(self, epoch, logs):
            newest = ivi_tf.load(self.params["folder"])
            inputs = [newest.latents([1]), np.ones((1, 1))]
            np.testing.assert_allclose(self.model(inputs), newest.generator(inputs), atol=1e-6)
            events.append(f"epoch {epoch}")

    for last in ("0000000056", "0000000080"):
        callbacks = [Watcher(), keras.callbacks.CSVLogger(tmp_path / "log.csv", append=True)]
        assert ivi_tf.train("progan", rendered, out, settings=GROWING, callbacks=callbacks).folder.name == last
    assert events == [0, 1, 2, 3, 4, "epoch 0", 5, 6, "epoch 1", 7, 8, 9, "epoch 1"]
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    assert [row["kimg"] for row in rows] == ["0.04", "0.056", "0.08"] and float(rows[0]["Loss/G"])
    assert_same_state(out, model.folder.parents[1])


def test_the_networks_are_keras_models(model, capsys):
    latents, rho = model.latents(range(10)), model.rho({"gender": 1}, 10)
    images = model.generator.predict([latents, rho], batch_size=4, verbose=0)
    assert np.abs((images * 127.5 + 127.5).clip(0, 255) - model.render(latents, rho)).max() <= 0.51
    np.testing.assert_array_equal(model.generator(latents), model.generator(latents, 0 * rho))
    scores = model.discriminator.predict([images, rho], batch_size=4, verbose=0)
    assert scores.shape == (10,)
    np.testing.assert_allclose(
        scores[:4], model.network("D")(images[:4], rho[:4], fade=model.generator.lod).scores, 1e-4
    )
    with pytest.raises(ValueError, match=r"takes latents \[N, 8\] and rho \[N, 1\]"):
        model.generator([rho, latents])

    inputs = keras.Input([8])
    assert keras.Model(inputs, model.discriminator(model.generator(inputs)))(latents).shape == (10,)
    model.generator.summary()
    model.discriminator.summary()
    summary = capsys.readouterr().out
    assert "8x8_Conv1 " in summary and "(None, 8, 8, 3)" in summary and "?" not in summary


def test_keras_files_load_in_a_process_that_only_imports_the_package(model, tmp_path):
    model.generator.save(tmp_path / "G.keras")
    model.discriminator.save(tmp_path / "D.keras")
    program = f"""
import ivi_tf, keras, numpy
G, D = (keras.saving.load_model(f"{tmp_path}/{{name}}.keras") for name in "GD")
print(*D(G(numpy.eye(8))).numpy())
"""
    printed = subprocess.run([sys.executable, "-c", program], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
    np.testing.assert_allclose(
        np.array(printed.stdout.split(), float), model.discriminator(model.generator(np.eye(8))), 1e-4
    )
