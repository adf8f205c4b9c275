import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from served import calibrated_copy

import ivi_tf
from ivi_tf import UserError
from ivi_tf.apps.export.saved_model import export
from ivi_tf.images.png import SYNTHETIC

NAMES = {"gender": "Smiling", "lighting": "5_o_Clock_Shadow", "age": "âge", "glasses": "class"}

ONLY_TENSORFLOW = """
import sys
sys.modules["ivi_tf"] = None
import tensorflow as tf
folder, out, sizes = sys.argv[1], sys.argv[2], dict(zip(sys.argv[3::2], sys.argv[4::2]))
saved = tf.saved_model.load(folder)
factors = {name: tf.fill([1, int(size)], 0.5) for name, size in sizes.items()}
tf.io.write_file(out, saved.signatures["png"](seeds=tf.constant([7], tf.int64), **factors)["png_bytes"][0])
"""


@pytest.fixture(scope="module")
def model(run_folder, tmp_path_factory):
    return calibrated_copy(run_folder, tmp_path_factory.mktemp("named") / "model", NAMES)


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    return export(model, tmp_path_factory.mktemp("saved"), "Ours to share.")


@pytest.fixture(scope="module")
def saved(folder):
    return tf.saved_model.load(str(folder))


def drawn(model, count):
    rng = np.random.default_rng(0)
    return {factor.name: rng.standard_normal((count, factor.size), np.float32) for factor in model.factors}


def call(saved, signature, **inputs):
    return saved.signatures[signature](**{name: tf.constant(value) for name, value in inputs.items()})


@pytest.mark.parametrize("count", [0, 1, 3, 300])
def test_serving_default_gives_the_models_pictures(model, saved, count):
    factors = drawn(model, count)
    images = call(saved, "serving_default", latents=model.latents(range(count)), **factors)["images"]
    np.testing.assert_array_equal(images.numpy(), model.generate(range(count), **factors), strict=True)


def test_a_seed_gives_the_same_face_at_any_batch_size(model):
    singly = np.concatenate([model.generate([seed]) for seed in range(20)])
    assert np.abs(singly.astype(int) - model.generate(range(20))).max() <= 1


def test_real_units_have_their_own_signature(model, saved):
    others = {name: value for name, value in drawn(model, 2).items() if name != "pose"}
    units = {"yaw": np.float32([20, -40]), "pitch": np.float32([-5, 3])}
    pngs = call(saved, "calibrated", seeds=np.int64([5, 2**40]), **units, **others)["png_bytes"]
    np.testing.assert_array_equal(
        [tf.io.decode_png(png) for png in pngs], model.generate([5, 2**40], **units, **others)
    )
    with pytest.raises(tf.errors.InvalidArgumentError, match="calibrated from -40 to 40"):
        call(saved, "calibrated", seeds=np.int64([5, 6]), yaw=np.float32([0, 41]), pitch=units["pitch"], **others)


def test_it_needs_only_tensorflow(model, folder, tmp_path):
    sizes = [str(each) for factor in model.factors for each in (factor.name, factor.size)]
    subprocess.run([sys.executable, "-c", ONLY_TENSORFLOW, folder, "7.png", *sizes], cwd=tmp_path, check=True)
    expected = model.generate([7], **{factor.name: [0.5] * factor.size for factor in model.factors})
    with Image.open(tmp_path / "7.png") as picture:
        assert picture.info["DigitalSourceType"] == SYNTHETIC
        np.testing.assert_array_equal(picture, expected[0])


def test_saved_model_cli_shows_the_factors_names(model, folder):
    command = [Path(sys.executable).with_name("saved_model_cli"), "show", "--dir", folder, "--tag_set", "serve"]
    shown = subprocess.check_output([*command, "--signature_def", "serving_default"], encoding="utf-8")
    inputs = {line.split("'")[1] for line in shown.splitlines() if "inputs[" in line}
    assert inputs == {"latents", *(factor.name for factor in model.factors)}


def test_each_weight_is_stored_once(model, folder):
    stored = sum(np.prod(shape) for _, shape in tf.train.list_variables(str(folder / "variables/variables")) if shape)
    assert stored == sum(array.size for array in model.generator.arrays("G").values())


def test_the_card(folder):
    card = json.loads((folder / "assets.extra/card.json").read_bytes())
    assert (card["terms"], card["training"]["data"], card["factors"][4]["name"]) == ("Ours to share.", "faces", "âge")
    assert card["quantities"][0] == {"name": "yaw", "low": -40, "high": 40, "neutral": 0, "factor": "pose"}


def test_versions_count_up_and_other_folders_are_refused(run_folder, tmp_path):
    model = ivi_tf.load(run_folder)
    (tmp_path / "9").mkdir()
    assert export(model, tmp_path) == tmp_path / "10"
    with pytest.raises(UserError, match="other than numbered"):
        export(model, tmp_path / "10")
