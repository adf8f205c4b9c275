"""TFLite and ONNX exports, each in its own runtime, against the SavedModel."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from served import POSE_SCALE

import ivi_tf
from ivi_tf.apps.export import lowering
from ivi_tf.apps.export.export import export
from ivi_tf.apps.export.signatures import requiring
from ivi_tf.core import storage
from ivi_tf.models.scales import write_scales

HERE = Path(__file__).parent
STORED = HERE / "stored/format1"


@pytest.fixture(params=["tflite", "onnx"])
def format(request):
    for module in {"tflite": ["ai_edge_litert"], "onnx": ["tf2onnx", "onnxruntime"]}[request.param]:
        pytest.importorskip(module)
    return request.param


def answers(folder, requests):
    arrays = {
        f"{number}/{signature}/{name}": array
        for number, (signature, inputs) in enumerate(requests)
        for name, array in inputs.items()
    }
    asked, answered = folder.parent / ".requests.npz", folder.parent / ".answers.npz"
    np.savez(asked, **arrays)
    subprocess.run([sys.executable, HERE / "run_portable.py", folder, asked, answered], check=True)
    with np.load(answered) as found:
        return [found[str(number)] for number in range(len(requests))]


def assert_close(found, expected):
    assert (found.dtype, found.shape) == (np.uint8, expected.shape), found
    assert np.abs(found.astype(int) - expected).max() <= 1


def assert_private(folder):
    for path in filter(Path.is_file, folder.rglob("*")):
        content = path.read_bytes()
        for secret in ("Lovelace", "/home/", "/tmp/", str(HERE.parent), sys.prefix):
            assert secret.encode() not in content, (path, secret)


def served(saved, **inputs):
    return saved.signatures["serving_default"](**{k: tf.constant(v) for k, v in inputs.items()})["images"].numpy()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """As version 0.3.0 stored it, with a local path, a person's name and an awkward name in its description."""
    folder = shutil.copytree(storage.read(STORED / "run").folder, tmp_path_factory.mktemp("portable") / "model")
    description = json.loads((folder / "model.json").read_bytes())
    description["provenance"] |= {"identity_network": "/home/Lovelace/net", "added_later": "Lovelace"}
    factors = description["layout"]["factors"]
    factors[0] |= {"name": "name_Ada_Lovelace", "columns": ["name_Ada Lovelace"]}
    factors[2]["name"] = "5_o_Clock"
    (folder / "model.json").write_text(json.dumps(description))
    write_scales(folder, [POSE_SCALE])
    return ivi_tf.load(folder)


@pytest.fixture(scope="module")
def saved_generator(model):
    assert_private(folder := export(model, model.folder.parent / "saved"))
    return tf.saved_model.load(str(folder))


@pytest.fixture(scope="module")
def saved_editor(tmp_path_factory):
    assert_private(folder := export(ivi_tf.load(STORED / "editor"), tmp_path_factory.mktemp("saved")))
    return tf.saved_model.load(str(folder))


def test_the_bundled_generator(format, tmp_path):
    demo, rng = ivi_tf.load("demo"), np.random.default_rng(0)
    values = {factor.name: rng.standard_normal((3, factor.size), np.float32) for factor in demo.factors}
    request = ("serving_default", values | {"latents": demo.latents(range(3))})
    assert_close(answers(export(demo, tmp_path, format=format), [request])[0], demo.generate(range(3), **values))


def test_a_generator(model, saved_generator, format, tmp_path):
    assert_private(folder := export(model, tmp_path, format=format))
    card, rng = json.loads((folder / "card.json").read_bytes()), np.random.default_rng(0)
    assert [each["name"] for each in card["factors"][:3]] == ["person_1", "pose", "5_o_Clock"]
    sizes = {"latents": card["latent_size"]} | {each["name"]: each["size"] for each in card["factors"]}
    many = {name: rng.standard_normal((5, size), np.float32) for name, size in sizes.items()}
    one = {name: values[:1] for name, values in many.items()}
    units = {name: values for name, values in one.items() if name != "pose"}
    units |= {"yaw": np.float32([-20]), "pitch": np.float32([5])}
    good = [("serving_default", many), ("serving_default", one), ("calibrated", units)]
    bad = [
        ("calibrated", units | {"yaw": np.float32([41])}),
        ("serving_default", one | {"pose": np.float32([[np.nan, 0]])}),
        ("serving_default", one | {"pose": np.float32([[0]]), "expression": np.float32([[0, 0, 0]])}),
    ]
    found = answers(folder, good + bad)
    for answer, inputs in zip(found, [many, one, one | {"pose": np.float32([[-1.125, 1]])}], strict=False):
        assert_close(answer, served(saved_generator, **inputs))
    assert found[0].std() > 10 and [answer.dtype.kind for answer in found[3:]] == ["U"] * 3


def test_an_editor_takes_pictures_of_any_size(saved_editor, format, tmp_path):
    assert_private(folder := export(ivi_tf.load(STORED / "editor"), tmp_path, format=format))
    rng, changes = np.random.default_rng(0), np.float32([[0, 1, -1], [-1, -0.5, 1], [0, 0, 0]])
    good = [
        {"images": rng.integers(256, size=(count, *size, 3), dtype=np.uint8), "changes": changes[:count]}
        for count, size in [(3, (16, 16)), (1, (61, 37)), (2, (9, 12)), (2, (100, 151))]
    ]
    bad = [good[1] | {"changes": np.float32([row])} for row in ([1, 1, 0], [0, 2, 0], [np.nan, 0, 0])]
    found = answers(folder, [("serving_default", inputs) for inputs in good + bad])
    for answer, inputs in zip(found, good, strict=False):
        assert_close(answer, served(saved_editor, **inputs))
        assert np.abs(answer.astype(int) - inputs["images"]).max() > 2
    assert [answer.dtype.kind for answer in found[4:]] == ["U"] * 3


@pytest.mark.parametrize("method", ["area", "bicubic", "erf"])
def test_a_replaced_operation_gives_tensorflows_result(method):
    @tf.function(input_signature=[tf.TensorSpec([None, None, None, 2]), tf.TensorSpec([2], tf.int32)], autograph=False)
    def original(images, size):
        with requiring({"A size must be positive": size > 0}):
            return {"images": tf.math.erf(images) if method == "erf" else tf.image.resize(images, size, method)}

    replaced, rng = lowering.lowered(original), np.random.default_rng(0)
    for height, width, *size in rng.integers(1, 50, (30, 4), np.int32):
        inputs = tf.constant(rng.uniform(-3, 3, (2, height, width, 2)), tf.float32), tf.constant(size, tf.int32)
        np.testing.assert_allclose(replaced(*inputs)["images"], original(*inputs)["images"], atol=1e-4)


def test_a_conversion_that_changes_the_picture_is_not_written(monkeypatch, tmp_path):
    pytest.importorskip("ai_edge_litert")
    monkeypatch.setitem(lowering._REPLACEMENTS, "LeakyRelu", tf.abs)
    with pytest.raises(ivi_tf.UserError, match="off by"):
        export(ivi_tf.load(STORED / "run"), tmp_path, format="tflite")
    assert not list(tmp_path.iterdir())
