"""Our networks and losses against values that NVIDIA's code computed."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import ivi_tf
from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import Factor
from ivi_tf.models.nvidia import import_pickle
from ivi_tf.networks.discriminator import Discriminator
from ivi_tf.networks.generator import Generator
from ivi_tf.networks.layout import Layout
from ivi_tf.networks.settings import Networks
from ivi_tf.tasks.gan.objective import Objective
from ivi_tf.tasks.loss_settings import Loss
from ivi_tf.training.augment import Augmenter
from ivi_tf.training.schedule import Stage

REFERENCE = Path(__file__).parent / "reference"


def nhwc(images):
    return images.transpose(0, 2, 3, 1)


def close(ours, theirs):
    np.testing.assert_allclose(ours, np.reshape(theirs, np.shape(ours)), rtol=2e-4, atol=2e-5 * np.abs(theirs).max())


@pytest.mark.parametrize("case", range(5))
@pytest.mark.parametrize("name", ["fused", "unfused"])
def test_outputs_losses_and_gradients(name, case):
    stored, fused = np.load(REFERENCE / f"{name}.npz"), name == "fused"
    networks = Networks(16, fmap_base=32, fmap_max=8, fused_scale=fused, mbstd_group_size=4 if fused else 16)
    layout = Layout(networks, 3, (Factor("label", "given", 2),) if fused else ())
    generator, discriminator = Generator(layout, None), Discriminator(layout, None)
    generator.assign(stored, "G")
    discriminator.assign(stored, "D")
    expected = {key.split("/")[1]: stored[key] for key in stored if key.startswith(f"case{case}/")}
    side, fade = layout.active(float(stored["lods"][case]))
    latents, labels = tf.constant(stored["latents"]), tf.constant(stored["labels"])
    reals, mix = nhwc(expected["real_bytes"]), tf.constant(stored["mix"].ravel())
    batch = {"latents": latents, "rho": labels, "labels": labels}
    batch |= {f"fresh_{key}": value for key, value in batch.items()} | {"images": reals, "mix": mix}
    stage, loss = Stage(side, fade > 0, 8), Loss(classifier_weight=0)
    objective = Objective(loss, layout, stage, generator, discriminator, Augmenter("off"), 10.0)
    controls = {"fade": fade}

    fakes = generator(latents, labels, resolution=side, fade=fade or None)
    close(fakes, nhwc(expected["fakes"]))
    output = discriminator(fakes, labels, fade=fade or None)
    close(output.scores, expected["fake_scores"])
    if fused:
        close(output.logits, expected["fake_logits"])
    faded = objective._reals(batch, controls)
    close(discriminator(faded, labels, fade=fade or None).scores, expected["real_scores"])
    squared = objective._squared_gradient_norms(faded + mix[:, None, None, None] * (fakes - faded), batch, controls)
    close(np.sqrt(squared) * side / 16, expected["gradient_norms"])
    for key, network, losses in (
        ("d", discriminator, objective.for_discriminator),
        ("g", generator, objective.for_generator),
    ):
        with tf.GradientTape() as tape:
            (loss,), _ = losses(batch, controls)
        close(loss, expected[f"{key}_loss"].mean())
        close(tape.gradient(loss, network.named_variables()["4x4/Conv/weight"]), expected[f"{key}_loss_gradient"])


@pytest.mark.parametrize(
    ("resolution", "labels", "in_generator", "in_discriminator"),
    [
        (32, 0, 20_719_628, 20_726_785),
        (128, 0, 22_933_394, 22_941_313),
        (256, 0, 23_044_309, 23_052_353),
        (1024, 0, 23_079_115, 23_087_249),
        (32, 3, 20_719_628 + 3 * 8192, 20_726_785 + 3 * 513),
    ],
)
def test_published_parameter_counts(resolution, labels, in_generator, in_discriminator):
    layout = Layout(Networks(resolution), 3, (Factor("label", "given", labels),) if labels else ())
    assert Generator(layout, None).count_params() == in_generator
    assert Discriminator(layout, None).count_params() == in_discriminator


@pytest.mark.parametrize("name", ["fused", "unfused"])
def test_import_takes_the_averaged_generator(name, tmp_path):
    import_pickle(REFERENCE / f"{name}.pkl", tmp_path / "model")
    model, stored = ivi_tf.load(tmp_path / "model"), np.load(REFERENCE / f"{name}.npz")
    close(model.synthesise(stored["latents"], stored["labels"]), nhwc(stored["case0/fakes"]))
    assert [factor.name for factor in model.factors] == (["label"] if name == "fused" else [])


def test_import_runs_nothing(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "network.pkl").write_bytes(pickle.dumps(Touch()))
    with pytest.raises(UserError, match="never run code"):
        import_pickle(tmp_path / "network.pkl", tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["network.pkl"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x80\x02cdnnlib.tflib.network\nNetwork\n)\x81.", "StyleGAN"),
        (b"\x80\x02cnetwork\nNetwork\n)\x81.", "Theano"),
        (pickle.dumps([1, 2, 3]), "three networks"),
        (pickle.dumps(np.array([{}])), "not of numbers"),
        ((REFERENCE / "fused.pkl").read_bytes()[:5000], "fresh copy"),
    ],
    ids=["stylegan", "theano", "list", "objects", "truncated"],
)
def test_import_names_what_is_wrong(content, message, tmp_path):
    (tmp_path / "other.pkl").write_bytes(content)
    with pytest.raises(UserError, match=message):
        import_pickle(tmp_path / "other.pkl", tmp_path / "model")
