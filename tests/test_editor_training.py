"""Training editors."""

import numpy as np
import pytest
import tensorflow as tf
from editors import create_patches, pictures
from PIL import Image
from test_resume import TWO_CPUS, signal_at
from tiny import ROOT, assert_same_state, finish, start_training, tiny_config

import ivi_tf
from ivi_tf.apps.export.export import export
from ivi_tf.core import storage
from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.sources.from_pictures import create_from_domains, create_from_pairs
from ivi_tf.training import plan
from ivi_tf.training.schedule import Stage
from ivi_tf.training.step import gradients
from ivi_tf.training.train import train

NARROW = {"editing.width": 4, "recogniser.width": 4, "schedule.total_kimg": 0.032}


def first_batch(data, changes={}):  # noqa: B006
    config = tiny_config(data, "init_fast", changes)
    task = plan.make_plan(config, Dataset(data)).build(data.parent, "float32")
    if config.start_from:
        task.start_from(config.start_from)
    return task, task.stream(Stage(16, False, 16)).batch(0)


def test_the_supplements_networks_train_in_stages_and_export(tmp_path):
    changes = NARROW | {"editing.cycle_weight": 10, "precision": "auto"}
    editor = ivi_tf.load(train(tiny_config(create_patches(tmp_path / "data", 32), "init", changes), tmp_path / "run"))
    images = pictures([[0, 0, 0]], 32)
    assert (editor.edit(images) == images).all()
    assert any((editor.edit(images, Blond_Hair=value) != images).any() for value in (0, 1))
    assert (export(editor, tmp_path / "served") / "saved_model.pb").exists()


def test_a_killed_editor_resumes_exactly(patches, tmp_path):
    changes = NARROW | {"schedule.checkpoint_kimg": 0.016, "data.augment": "on", "editing.stages": 2}
    killed = start_training(patches, tmp_path / "a", "init_fast", changes, prelude=signal_at(3, "SIGKILL"))
    killed.communicate()
    assert killed.returncode == -9
    assert_same_state(*(train(tiny_config(patches, "init_fast", changes), tmp_path / name) for name in "ab"))


def test_two_replicas_equal_one(patches, tmp_path):
    changes = NARROW | {"schedule.total_kimg": 0.016}
    finish(start_training(patches, tmp_path / "two", "init_fast", changes, prelude=TWO_CPUS))
    assert_same_state(tmp_path / "two", train(tiny_config(patches, "init_fast", changes), tmp_path / "one"), 1e-3)


def test_xla_gives_the_plain_gradients(patches):
    task, batch = first_batch(patches, NARROW | {"editing.stages": 2, "editing.weighting": "on"})
    phase = task.phases(Stage(16, False, 16))[0]
    plain, compiled = (
        tf.function(lambda batch: gradients(phase, batch, {})[0][1]["Code/weight"], jit_compile=compiled)(batch)
        for compiled in (False, True)
    )
    assert np.linalg.norm(compiled - plain) < 0.01 * np.linalg.norm(plain)


def test_each_edit_is_judged_beside_a_real_picture_of_its_domain(patches):
    task, batch = first_batch(patches, {"editing.stages": 2})
    assert task.design.attributes.exclusive == (("Black_Hair", "Blond_Hair"),)
    assert (batch["partner_labels"] == batch["path"]).all()
    assert ((batch["partners"][:, :, 11, 8, 0] > 190) == batch["path"][..., 2]).all()


def test_two_domains_with_and_without_pairs(tmp_path):
    halves = np.random.default_rng(0).integers(0, 256, (20, 16, 16, 3), np.uint8)
    for folder, images in {"pairs": np.concatenate([halves, ~halves], 2), "day": halves, "night": ~halves}.items():
        (tmp_path / folder).mkdir()
        for number, image in enumerate(images):
            Image.fromarray(image).save(tmp_path / folder / f"{number}.png")
    create_from_pairs(tmp_path / "paired", tmp_path / "pairs")
    task, batch = first_batch(tmp_path / "paired")
    assert task.editing.pair_weight and (batch["partners"][:, 0] == ~batch["images"]).all()
    create_from_domains(tmp_path / "unpaired", tmp_path / "day", tmp_path / "night")
    task, batch = first_batch(tmp_path / "unpaired")
    assert task.design.attributes.names == ("night",) and not task.editing.pair_weight
    assert (batch["path"][:, 0] == 1 - batch["labels"]).all()


def test_an_editor_starts_from_another(editor_folder, patches):
    widths = {"networks.fmap_base": 64, "networks.fmap_max": 16, "recogniser.width": 8}
    task, _ = first_batch(patches, widths | {"start_from": editor_folder, "data.factors": "Blond_Hair"})
    name = "G/8x8/Conv/weight"
    assert (task.networks["G"].arrays("G")[name] == ivi_tf.load(editor_folder).generator.arrays("G")[name]).all()
    with pytest.raises(UserError, match="other networks"):
        first_batch(patches, {"start_from": editor_folder, "networks.fmap_max": 4})


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        ("init", {}, "32 px or more"),
        ("init_fast", {"data.factors": "Blond_Hair:gaussian"}, "yes or no"),
        ("init_fast", {"data.factors": "label"}, "Leave out --factor label"),
        ("init_fast", {"editing.exclusive": "Blond_Hair+Black_Hiar"}, "Did you mean 'Black_Hair'"),
        ("init_fast", {"loss.penalty": "two_sided"}, "r1 or none"),
    ],
)
def test_settings_that_cannot_work(patches, preset, changes, message):
    with pytest.raises(UserError, match=message):
        plan.resolve(tiny_config(patches, preset, changes), Dataset(patches))


@pytest.mark.parametrize("resolution", [64, 128])
def test_the_editor_of_blocks_starts_as_no_edit_and_then_changes_pixels(tmp_path, resolution):
    data = create_patches(tmp_path / "data", resolution, 60)
    task, _ = first_batch(data, NARROW)
    images = pictures([[0, 0, 0]], resolution)
    given = (images / 127.5 - 1).astype(np.float32)
    labels = np.zeros((1, 3), np.float32), np.eye(1, 3, dtype=np.float32)
    np.testing.assert_array_equal(task.networks["G"](given, *labels).images, given)
    editor = ivi_tf.load(
        train(
            tiny_config(data, "init_fast", NARROW | {"schedule.smoothing": 0, "schedule.learning_rate": 0.1}),
            tmp_path / "run",
        )
    )
    assert any((editor.edit(images, eyes="none", Blond_Hair=value) != images).any() for value in (0, 1))


def test_resnet_in_the_discriminator_may_not_judge_the_editor(patches, resnet18, tmp_path):
    changes = NARROW | {"networks.pretrained": True, "schedule.total_kimg": 0.008}
    run = train(tiny_config(patches, "init_fast", changes), tmp_path / "run")
    with pytest.raises(UserError, match="resnet18"):
        ivi_tf.evaluate(run, patches, ["kid"], backbone="resnet18")


def test_an_editor_of_an_earlier_version_is_tuned_by_its_own_recipe(patches, tmp_path, caplog):
    old = ROOT / "tests" / "stored" / "format1" / "editor"
    config = tiny_config(patches, "init_fast", {"start_from": str(old)})
    assert (config.editing.networks, config.loss.penalty) == ("quick", "r1")
    assert "init_progressive" in caplog.text
    task, _ = first_batch(patches, NARROW | {"start_from": str(old)} | widths_of(old))
    for name, array in task.networks["G"].arrays("G").items():
        np.testing.assert_array_equal(array, storage.read(old).arrays[name])


def widths_of(model):
    design = storage.read(model).description["design"]
    networks = {f"networks.{name}": design["layout"]["networks"][name] for name in ("fmap_base", "fmap_max")}
    return networks | {"recogniser.width": design["reader_width"]}
