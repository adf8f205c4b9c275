"""The recipe of `ivi_fast`: it learns, resumes, and puts its sliders on real pictures."""

import numpy as np
import pytest
import tensorflow as tf
from tiny import assert_same_state, quick_config
from turning import BARS, angle_of, bars

import ivi_tf
from ivi_tf.apps.export.export import export
from ivi_tf.cli.main import main
from ivi_tf.core import storage
from ivi_tf.core.factors import Factor
from ivi_tf.data.pictures import read_picture
from ivi_tf.images.pixels import as_picture
from ivi_tf.models import motion
from ivi_tf.networks import coordinates
from ivi_tf.networks.architectures import ARCHITECTURES
from ivi_tf.networks.layers import Dense, Network
from ivi_tf.networks.layout import Layout
from ivi_tf.networks.settings import Networks
from ivi_tf.presets import load_config
from ivi_tf.training.checks import checked_plan
from ivi_tf.training.kron import Kron
from ivi_tf.training.step import gradients
from ivi_tf.training.train import train

FACTORS = (
    Factor("switch", "binary", 1),
    Factor("turn", "gaussian", 3),
    Factor("smile", "gaussian", 2),
    Factor("age", "positive", 1),
    Factor("glasses", "unit", 2),
    Factor("degrees", "given", 2, unit=20),
)


def layout_of(resolution=16, channels=3, factors=FACTORS):
    axes = tuple(2 * (factor.name == "turn") for factor in factors)
    size = sum(sum(coordinates.counts(*each)) for each in zip(factors, axes, strict=True))
    return Layout(Networks(resolution, "warping", 6, 64, 8), channels, factors, size, axes)


def built(config, folder):
    plan, _ = checked_plan(config, None, None)
    plan.prepare(folder)
    return plan.build(folder, "float32")


def test_coordinates_and_parameters_are_inverses():
    rng, layout = np.random.default_rng(0), layout_of()
    labels = np.column_stack([rng.random((50, 5)) < 0.6, rng.normal(0, 20, (50, 2))]).astype(np.float32)
    rho = ivi_tf.core.factors.draw_rho(FACTORS, labels, rng)
    found = coordinates.from_rho(layout, rho, labels)[0]
    np.testing.assert_allclose(coordinates.read_labels(layout, found), labels, atol=1e-4)
    np.testing.assert_allclose(coordinates.to_rho(layout, found, labels), rho, atol=coordinates.SHORTEST)


@pytest.mark.parametrize(("resolution", "channels", "factors"), [(4, 1, ()), (8, 3, FACTORS), (128, 1, FACTORS)])
def test_the_networks_fit_any_size(resolution, channels, factors):
    layout = layout_of(resolution, channels, factors)
    g, d, e = (
        build(layout, np.random.default_rng(0), "float32") for build in ARCHITECTURES["warping"].builders.values()
    )
    images = tf.zeros([2, resolution, resolution, channels])
    assert g(*e.encode(images)).shape == images.shape
    assert d(images, tf.zeros([2, layout.label_size])).auxiliary.shape == (2, layout.auxiliary_size)


def test_kron_solves_a_badly_conditioned_regression():
    rng, network = np.random.default_rng(0), Network("float32")
    layer = network.parts["Dense"] = Dense(8, 8, gain=1.0, rng=None)
    inputs = np.float32(rng.standard_normal((64, 8)) * np.geomspace(1, 0.03, 8) @ rng.standard_normal((8, 8)))
    truth, optimizer = np.float32(rng.standard_normal((8, 8))), Kron("K", network)

    @tf.function(autograph=False)
    def step(rate):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.square(layer(inputs) - inputs @ truth * layer.scale))
        optimizer.apply(tape.gradient(loss, optimizer.weights), rate, 0.0)

    for rate in np.linspace(0.05, 0, 300, dtype=np.float32):
        step(tf.constant(rate))
    assert np.abs(layer.weight.numpy() - truth).mean() < 0.2


def test_it_learns_an_angle_from_a_yes_no_label(turning_model):
    asked = np.random.default_rng(0).standard_normal(200).clip(-2, 2)
    images = turning_model.generate(range(200), Tilted=asked)
    assert abs(np.corrcoef(asked, angle_of(images))[0, 1]) > 0.9
    assert angle_of(images).std() > 0.25
    assert images.max((1, 2)).std(0).min() > 20  # The colours vary.


def test_encoded_latents_are_white_and_hold_no_angle(turning_model):
    images, angles = bars(600, 1)
    found = turning_model.encode(images)
    assert np.abs(turning_model.render(*found).astype(int) - images).mean() < 12
    assert np.abs(np.cov(found.latents.T) - np.eye(BARS["networks.latent_size"])).max() < 0.4
    assert np.abs(np.corrcoef(angles, found.latents.T)[0, 1:]).max() < 0.2


def test_an_edit_turns_a_real_picture_at_its_own_size(turning_model, tmp_path):
    photos = bars(12, 2, resolution=48)[0]
    np.testing.assert_array_equal(turning_model.edit(photos), photos)
    wanted = angle_of(turning_model.generate(range(20), Tilted=1)).mean()
    edited = turning_model.edit(photos, Tilted=1)
    assert np.abs(angle_of(edited) - wanted).mean() < np.abs(angle_of(photos) - wanted).mean() / 2

    as_picture(photos[0]).save(tmp_path / "bar.png")
    main(["edit", str(turning_model.folder), str(tmp_path / "bar.png"), "--set=Tilted=1", f"--out={tmp_path / 'out'}"])
    np.testing.assert_allclose(np.asarray(read_picture(tmp_path / "out" / "bar.png")), edited[0], atol=1)

    saved = tf.saved_model.load(str(export(turning_model, tmp_path / "served")))
    ones = tf.ones([12, 1])
    served = saved.signatures["edit"](photographs=photos, Tilted=ones, strengths=ones)["images"]
    np.testing.assert_allclose(served, edited, atol=1)
    served = saved.signatures["encode"](photographs=photos)["latents"]
    np.testing.assert_allclose(served, turning_model.encode(photos).latents, atol=1e-4)


def test_grey_stays_grey_and_no_pictures_give_none(turning_model):
    photos = bars(2, 2)[0]
    assert turning_model.edit(photos[..., :1], Tilted=1).shape == (2, 16, 16, 1)
    assert turning_model.encode(photos[:0]).rho.shape == (0, 1)


def test_the_command_refuses_a_turn_that_would_smear(tmp_path):
    as_picture(ivi_tf.load("demo").generate([0], turn=-1.5)[0]).save(tmp_path / "me.png")
    with pytest.raises(SystemExit, match=r"me\.png.*too far"):
        main(["edit", "demo", str(tmp_path / "me.png"), "--set=turn=2", "--eyes=none", f"--out={tmp_path / 'out'}"])


def test_a_model_without_an_encoder_says_how_to_get_one(run_folder):
    with pytest.raises(ivi_tf.UserError, match=r"no encoder.*--config ivi_fast"):
        ivi_tf.load(run_folder).edit(np.zeros((16, 16, 3), np.uint8), age=1)


def test_motion_is_tracked_through_small_steps():
    y, x = np.mgrid[:64, :64].astype(np.float32)
    frames = [(np.sin((x - shift) / 3) * np.sin(y / 4))[None, :, :, None] for shift in range(5)]
    flow = motion.track(frames).numpy()[0, 16:48, 16:48]
    np.testing.assert_allclose(flow.mean((0, 1)), [0, 4], atol=0.3)


def test_a_run_stopped_in_its_first_part_resumes_exactly(rendered, tmp_path):
    import keras

    class Stop(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs):
            self.model.stop_training = True

    config = quick_config(rendered, {"data.augment": "on", "data.factors": "pose,glasses"})
    train(config, tmp_path / "whole")
    train(config, tmp_path / "parts", callbacks=[Stop()])
    assert storage.snapshots(tmp_path / "parts")[-1].name != storage.snapshots(tmp_path / "whole")[-1].name
    train(config, tmp_path / "parts")
    assert_same_state(tmp_path / "whole", tmp_path / "parts")


def test_resnet_gives_features_and_then_may_not_judge(rendered, resnet18, tmp_path):
    task = built(quick_config(rendered, {"networks.pretrained": True}), tmp_path)
    moment = task.moment(task.schedule.total_kimg)
    found, scalars = gradients(task.phases(moment.stage)[0], task.stream(moment.stage).batch(0), task.controls(moment))
    assert scalars["Loss/features"] > 0.1
    assert not any("ResNet" in name for name in found[0]) and "Head3/Whole/weight" in found[0]
    task.save_model(tmp_path / "model", moment)
    with pytest.raises(ivi_tf.UserError, match="resnet18"):
        ivi_tf.evaluate(tmp_path / "model", rendered, ["kid"], backbone="resnet18")


def test_without_resnet_it_names_the_setting_before_training(rendered, tmp_path, monkeypatch):
    monkeypatch.setenv("IVI_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    with pytest.raises(ivi_tf.UserError, match=r"--set networks\.pretrained=false"):
        train(quick_config(rendered, {"networks.pretrained": True}), tmp_path / "run")
    assert not storage.snapshots(tmp_path / "run")


def test_new_factors_start_with_no_effect(turning_model, tmp_path):
    images, angles = bars(200, 3)
    data = ivi_tf.create_dataset(tmp_path / "data", images, {"Left": angles > 0, "Tilted": angles != 0})
    changes = {"start_from": str(turning_model.folder), "data.factors": "Left,Tilted:gaussian:1", "data.mirror": False}
    task = built(quick_config(data.path, changes), tmp_path)
    task.start_from(turning_model.folder)
    latents = turning_model.latents(range(3))
    expected = turning_model.synthesise(latents, np.ones((3, 1), np.float32))
    np.testing.assert_allclose(task.ema(latents, tf.ones([3, 3])), expected, atol=1e-4)
    # The pseudo-labels run the way that the model's slider does.
    found = task.real_coordinates.of(np.arange(200), np.zeros(200, bool), task.table)[0][:, -1]
    assert np.corrcoef(found, turning_model.encode(images).rho[:, 0])[0, 1] > 0.7


def test_what_needs_progressive_networks_gets_them(run_folder, turning_model, rendered, caplog):
    assert load_config("ivi_fast", {"loss.readout_weight": 3, "networks.fmap_max": 64}).recipe == "vae_gan"
    for changes in ({"networks.additive": "lighting"}, {"start_from": str(run_folder)}):
        config = load_config("ivi_fast", changes)
        assert (config.name, config.recipe, config.loss.penalty) == ("ivi_fast", "standard", "r1")
    assert caplog.text.count("ivi_progressive") == 2
    with pytest.raises(ivi_tf.UserError, match="Use --config ivi_fast"):
        checked_plan(
            load_config("progan", {"start_from": str(turning_model.folder), "data.path": rendered}), None, None
        )
