import errno
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from tiny import ROOT, TINY, finish, newest_checkpoint, start_training, tiny_config

import ivi_tf
from ivi_tf.cli.main import main
from ivi_tf.core import storage
from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset
from ivi_tf.models.nvidia import import_pickle
from ivi_tf.presets import PRESETS
from ivi_tf.training import plan
from ivi_tf.training.run import Progress, Run
from ivi_tf.training.schedule import Stage
from ivi_tf.training.step import Step, gradients
from ivi_tf.training.train import train


def make_task(data, preset="ivi_progressive", changes={}, policy="float32"):  # noqa: B006
    planned = plan.make_plan(tiny_config(data, preset, changes), Dataset(data))
    planned.prepare(data.parent)
    return planned.build(data.parent, policy)


def stream(task, size=8):
    return task.stream(Stage(16, False, size))


def test_a_run_in_minutes_grows_reports_and_makes_no_noise(rendered, tmp_path):
    changes = {"schedule.initial_resolution": 8, "identity.network": "train", "precision": "auto"}
    prelude = "import sys; sys.argv += ['--minutes', '0.3']"
    lines = finish(start_training(rendered, tmp_path, changes=changes, prelude=prelude)).splitlines()
    assert all(line.startswith(("Training", "Sliders", "Finished")) or line[3] == "%" for line in lines), lines
    model = ivi_tf.load(tmp_path)
    assert model.description["lod"] == 0
    assert {path.stem for path in (tmp_path / "sliders").iterdir()} == {factor.name for factor in model.factors}
    assert (tmp_path / "samples" / f"{model.folder.name}.png").exists()
    (events,) = (tmp_path / "tensorboard").iterdir()
    assert b"Loss/identity" in events.read_bytes()


@pytest.mark.parametrize("name", [name for name, preset in PRESETS.items() if preset.task == "gan"])
def test_every_preset_gives_finite_gradients_in_a_fade(name, rendered):
    task = make_task(rendered, name)
    batch = {key: tf.constant(value) for key, value in stream(task).batch(0).items()}
    controls = task.controls(task.moment(0)) | {"fade": 0.5}
    updated = set()
    for phase in task.phases(Stage(16, True, 8)):
        for optimizer, found in zip(phase.optimizers, gradients(phase, batch, controls)[0], strict=True):
            assert all(np.isfinite(value).all() for value in found.values())
            updated |= {f"{optimizer.name}/{key}" for key, value in found.items() if np.any(value)}
    assert {"G/4x4/Dense/weight", "G/ToRGB_lod1/weight", "D/FromRGB_lod0/weight", "D/FromRGB_lod1/weight"} <= updated


def test_xla_and_float16_give_the_plain_gradients(rendered):
    def discriminator_gradient(policy, compiled):
        task = make_task(rendered, "ivi_paper", policy=policy)
        task.optimizers[0].log2_scale.assign(6)
        phase = task.phases(Stage(16, False, 8))[0]
        found = tf.function(lambda batch: gradients(phase, batch, {})[0][0], jit_compile=compiled)(
            stream(task).batch(0)
        )
        return found["4x4/Conv/weight"].numpy() / np.float32(task.optimizers[0].loss_scale())

    plain = discriminator_gradient("float32", False)
    assert np.linalg.norm(discriminator_gradient("mixed_float16", True) - plain) < 0.05 * np.linalg.norm(plain)


def test_an_epoch_shows_each_training_picture_once(rendered):
    task = make_task(rendered, "progan")
    seen = np.concatenate([stream(task, 12).batch(start)["images"] for start in range(0, 180, 12)])
    expected = task.dataset.images(task.dataset.training_indices)
    assert sorted(map(bytes, seen)) == sorted(map(bytes, expected))


def test_mirroring_flips_yaw_but_not_pitch(rendered):
    task = make_task(rendered, "cgan_pose")
    batch, dataset = stream(task, 64).batch(0), task.dataset
    poses = np.stack([dataset.column("yaw"), dataset.column("pitch")], 1)
    plain = dict(zip(map(bytes, dataset.images(range(200))), poses.tolist(), strict=True))
    mirrored = 0
    for image, (yaw, pitch) in zip(batch["images"], batch["rho"].tolist(), strict=True):
        mirrored += bytes(image) not in plain
        assert plain.get(bytes(image)) == [yaw, pitch] or plain[bytes(image[:, ::-1])] == [-yaw, pitch]
    assert 16 < mirrored < 48


def test_the_pictures_chosen(rendered):
    def share(column, changes):
        task = make_task(rendered, "ivi_paper", changes)
        return task.dataset.column(column)[task.records]

    assert share("Eyeglasses", {"data.balance": "glasses"}).mean() == 0.5
    assert share("Eyeglasses", {"data.boost_rare": 0.6}).mean() > share("Eyeglasses", {}).mean() + 0.08
    everything, ends = (np.sort(share("yaw", {"data.strongest": column})) for column in ("", "yaw"))
    assert ends.tolist() == [*everything[:45], *everything[-45:]]


def test_partners_share_only_gender(rendered):
    task = make_task(rendered, "ivi_paper")
    task.embedder = lambda x: x
    batch = stream(task, 64).batch(0)
    same = (batch["partner_rho"] == batch["fresh_rho"]).all(0)
    assert same.tolist() == [True] + [False] * 11


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data.factors": "Smilng"}, "Did you mean 'Smiling'"),
        ({"data.factors": "yaw"}, "yaw:given"),
        ({"data.factors": "pose,pose"}, "twice"),
        ({"data.factors": "pose:gaussian:two"}, "COLUMN"),
        ({"schedule.batch": 256}, "180 pictures to train on, fewer than one batch"),
        ({"schedule.batch": 6}, "schedule.batch=8"),
        ({"networks.additive": "light"}, "Did you mean 'lighting'"),
        ({"identity.network": "nowhere.keras"}, "not an identity network"),
        ({"start_from": "nowhere"}, "does not exist"),
        ({"identity.shared": "gendre"}, "Did you mean 'gender'"),
        (
            {"networks.fmap_base": 2**22, "networks.fmap_max": 2**13, "schedule.batch": 128},
            "GB of memory.*schedule.accumulate=2",
        ),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(changes, message, rendered, tmp_path):
    with pytest.raises(UserError, match=message):
        train(tiny_config(rendered, changes=changes), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_constant_label_is_refused(rendered):
    dataset = Dataset(rendered)
    dataset.column("Eyeglasses")[:] = 0
    with pytest.raises(UserError, match=r"'Eyeglasses'.*same for every"):
        plan.resolve(tiny_config(rendered), dataset)


def test_a_folder_that_is_not_this_runs_is_left_alone(rendered, run_folder, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(UserError, match="something other than a run"):
        train(tiny_config(rendered), tmp_path)
    with pytest.raises(UserError, match="seed was 1000, not 5"):
        train(tiny_config(rendered, changes={"seed": 5}), run_folder)
    with pytest.raises(UserError, match="other data"):
        train(tiny_config(ROOT / "tests/reference/records"), run_folder)
    with Run(run_folder).claim(), pytest.raises(UserError, match="Another process"):
        train(tiny_config(rendered), run_folder)


def test_a_diverged_run_stops(rendered, tmp_path):
    with pytest.raises(UserError, match="diverged"):
        train(tiny_config(rendered, "progan", {"schedule.learning_rate": 1e12, "schedule.total_kimg": 50}), tmp_path)


def test_a_full_disk_loses_nothing(rendered, tmp_path, monkeypatch):
    config, save = tiny_config(rendered, changes={"schedule.checkpoint_kimg": 0.04}), np.savez

    def fill_up(path, **arrays):
        if path.name.endswith("80.npz"):
            raise OSError(errno.ENOSPC, "No space left on device")
        save(path, **arrays)

    monkeypatch.setattr(np, "savez", fill_up)
    with pytest.raises(UserError, match=r"No space left.*resume"):
        train(config, tmp_path)
    assert ivi_tf.load(tmp_path).folder.name == "0000000040"
    assert newest_checkpoint(tmp_path)["G/own/steps"] == 5


def test_records_that_are_cut_short_during_a_run_lose_nothing(rendered, tmp_path, monkeypatch):
    data, take = shutil.copytree(rendered, tmp_path / "data"), Step.__call__

    def cut_short(self, number, *rest):
        if number == 2:
            (data / "faces-r04.tfrecords").write_bytes(b"")
        return take(self, number, *rest)

    monkeypatch.setattr(Step, "__call__", cut_short)
    with pytest.raises(UserError, match=r"faces-r04\.tfrecords is damaged"):
        train(tiny_config(data), tmp_path / "run")
    assert 3 <= newest_checkpoint(tmp_path / "run")["G/own/steps"] < 10


def test_a_recogniser_starts_from_another(rendered, tmp_path):
    changes = {"recogniser.columns": "Male", "schedule.total_kimg": 0.008}
    first = train(tiny_config(rendered, "recogniser", changes), tmp_path / "a")
    changes |= {"start_from": first, "seed": 2, "schedule.learning_rate": 1e-9}
    second = train(tiny_config(rendered, "recogniser", changes), tmp_path / "b")
    np.testing.assert_allclose(*(storage.read(run).arrays["R/Dense/weight"] for run in (first, second)), atol=1e-6)


def test_snapshots_are_thinned_evenly(tmp_path):
    run, progress = Run(tmp_path), Progress()
    for images in range(1, 101):
        run.note_snapshot(progress := replace(progress, images=images))
        run.save_snapshot(lambda folder: storage.write(folder, "gan", {}, {}), progress, keep=5)
    kept = [int(folder.name) for folder in storage.snapshots(tmp_path)]
    assert (len(kept), kept[-1]) == (5, 100)
    assert np.diff([0, *kept]).max() <= 40


def test_fine_tuning_an_imported_model_starts_from_its_pictures(rendered, tmp_path):
    import_pickle(ROOT / "tests/reference/unfused.pkl", tmp_path / "model")
    model = ivi_tf.load(tmp_path / "model")
    task = make_task(rendered, changes={"start_from": tmp_path / "model"})
    task.start_from(tmp_path / "model")
    latents = tf.constant(model.latents(range(4)))
    started = task.ema(latents, tf.zeros([4, 12]), resolution=16)
    np.testing.assert_allclose(started, model.synthesise(latents, tf.zeros([4, 0])), atol=1e-3)
    assert len(task.factors) == 6


def test_dry_run_prints_the_fitted_settings_and_writes_nothing(rendered, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.json").write_text(json.dumps({"preset": "ivi_full", **TINY}))
    main(["train", "--config", "mine.json", "--data", str(rendered), "--factor", "lighting:unit:3", "--dry_run"])
    output = capsys.readouterr().out
    assert "networks.resolution = 16" in output
    assert "Sliders: lighting (unit, 3)" in output
    assert [path.name for path in tmp_path.iterdir()] == ["mine.json"]


@pytest.mark.parametrize(
    ("changes", "rates"),
    [
        ({}, {4: 0.01}),
        ({"networks.fmap_base": 8192, "networks.fmap_max": 512}, {4: 0.0035}),
        ({"schedule.learning_rate": "4:0,16:0.02"}, {4: 0.01, 16: 0.02}),
    ],
)
def test_wider_networks_get_a_lower_rate_unless_one_is_given(rendered, changes, rates):
    assert plan.resolve(tiny_config(rendered, changes=changes), Dataset(rendered)).schedule.learning_rate == rates


def test_only_a_gan_has_its_rate_chosen(rendered):
    with pytest.raises(UserError, match="only for a GAN"):
        plan.resolve(tiny_config(rendered, "recogniser", changes={"schedule.learning_rate": 0}), Dataset(rendered))
