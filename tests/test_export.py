import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from PIL import Image
from served import calibrated_copy
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow.core.protobuf.config_pb2 import CallableOptions

import ivi_tf
from ivi_tf import UserError
from ivi_tf.apps.export.card import hidden_names
from ivi_tf.apps.export.export import export
from ivi_tf.core.factors import Factor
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


@pytest.fixture(scope="module")
def served(folder):
    """Runs a signature as TensorFlow Serving does: through a session, with none of Python's checks of shapes."""
    session = tf.compat.v1.Session(graph=tf.Graph())

    def run(name, inputs):
        (output,) = signatures[name].outputs.values()
        options = CallableOptions(feed=[signatures[name].inputs[key].name for key in inputs], fetch=[output.name])
        return session._make_callable_from_options(options)(*inputs.values())[0]

    with session.graph.as_default():
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], str(folder)).signature_def
    yield run
    session.close()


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
    unused = ("G/ToRGB_lod1", "G/ToRGB_lod2")  # They draw the lower resolutions.
    assert stored == sum(each.size for name, each in model.generator.arrays("G").items() if not name.startswith(unused))


def test_the_card(folder):
    card = json.loads((folder / "assets.extra/card.json").read_bytes())
    assert (card["terms"], card["training"]["data"], card["factors"][4]["name"]) == ("Ours to share.", "faces", "âge")
    assert [(each["low"], each["high"]) for each in card["factors"]] == [(0, 1), *[(-2, 2)] * 3, (0, 2), (-1, 1)]
    yaw = {"name": "yaw", "low": -40, "high": 40, "neutral": 0, "error": 3, "unit": "degrees", "factor": "pose"}
    assert yaw.items() <= card["quantities"][0].items()
    assert "unchecked" in card["quantities"][1]["description"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pose": [[np.nan, 0]]}, "pose must be finite"),
        ({"class": [[0, -np.inf]]}, "class must be finite"),
        ({"pose": [[3e38, 3e38]]}, "overflowed"),
        ({"pose": [[0.0]], "expression": [[0.0, 0, 0]]}, r"must have the shape \[N, 2\]"),
        ({"pose": [[0.0, 0], [0, 0]]}, "the same N"),
    ],
)
def test_bad_inputs_are_refused(model, saved, served, change, message):
    inputs = drawn(model, 1) | {name: np.float32(value) for name, value in change.items()}
    for signature, people in (("serving_default", {"latents": model.latents([0])}), ("png", {"seeds": np.int64([0])})):
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            call(saved, signature, **people, **inputs)
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            served(signature, people | inputs)


def fields(message):
    """The numbers and contents of a protocol buffer's fields, read by the library without its definition."""
    return [(each.field_number, each.data) for each in UnknownFieldSet(Empty.FromString(message))]


def test_each_signature_has_a_warm_up_request_that_runs(folder, served):
    names = []
    for record in tf.data.TFRecordDataset(str(folder / "assets.extra/tf_serving_warmup_requests")):
        request = fields(dict(fields(dict(fields(record.numpy()))[6]))[1])
        names.append(dict(fields(dict(request)[1]))[3].decode())
        entries = [dict(fields(content)) for number, content in request if number == 2]
        inputs = {each[1].decode(): tf.make_ndarray(TensorProto.FromString(each[2])) for each in entries}
        assert len(served(names[-1], inputs)) == 1
    assert names == ["serving_default", "png", "calibrated"]


@pytest.mark.parametrize(
    ("column", "is_hidden"),
    [("name_Ada L", True), ("Full Name_x", True), ("actor_x", True), ("Young", False), ("breed_Pug", False)],
)
def test_labels_that_name_people_are_known_by_their_heading(column, is_hidden):
    assert bool(hidden_names([Factor("label", "given", 2, ("Smiling", column))])) == is_hidden


def test_versions_count_up_and_other_folders_are_refused(run_folder, tmp_path):
    model = ivi_tf.load(run_folder)
    (tmp_path / "9").mkdir()
    assert export(model, tmp_path) == tmp_path / "10"
    with pytest.raises(UserError, match="other than numbered"):
        export(model, tmp_path / "10")
    with pytest.raises(UserError, match="other than numbered tflite"):
        export(model, tmp_path, format="tflite")
