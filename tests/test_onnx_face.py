"""Face networks in ONNX judge, and give gradients where their operators allow."""

import numpy as np
import onnx
import pytest
import tensorflow as tf
from onnx import helper, numpy_helper
from tiny import tiny_config

import ivi_tf
from ivi_tf.core.errors import UserError
from ivi_tf.models.embedder import Embedder
from ivi_tf.training.train import train

IMAGES = np.random.default_rng(0).integers(256, size=(3, 16, 16, 3), dtype=np.uint8)


def face_network(path, *first, batch="N", size=16, dilation=1):
    """A MobileFaceNet in small. `first`: operators and their constants, applied to the input."""
    rng, nodes, weights = np.random.default_rng(1), [], []

    def add(kind, *inputs, **attributes):
        names = [f"w{len(weights) + place}" for place in range(len(inputs))]
        for name, each in zip(names, inputs, strict=True):
            value = (
                rng.uniform(0.2, 1, each)
                if isinstance(each, list)
                else rng.normal(size=each)
                if isinstance(each, tuple)
                else each
            )
            weights.append(numpy_helper.from_array(np.asarray(value, np.float32), name))
        before = nodes[-1].output[0] if nodes else "data"
        nodes.append(helper.make_node(kind, [before, *names], [f"n{len(nodes)}"], **attributes))

    for step in first:
        add(*step)
    add("Conv", (8, 3, 3, 3), (8,), pads=[dilation] * 4, strides=[2, 2], dilations=[dilation] * 2)
    add("BatchNormalization", [8], (8,), (8,), [8], epsilon=1e-3)
    add("PRelu", (8, 1, 1))
    add("Conv", (8, 1, 3, 3), group=8, pads=[1] * 4)
    add("Conv", (4, 4, 1, 1), group=2)
    add("MaxPool", kernel_shape=[size // 4] * 2, strides=[size // 4] * 2)
    add("Flatten")
    add("Gemm", (5, 16), (5,), transB=1)
    shapes = (("data", [batch, 3, size, size]), (nodes[-1].output[0], [batch, 5]))
    ends = ([helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)] for name, shape in shapes)
    graph = helper.make_graph(nodes, "face", *ends, weights)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), path)
    return str(path)


def test_the_translation_agrees_with_the_runtime_and_has_gradients(tmp_path):
    path, images = face_network(tmp_path / "face.onnx", size=112), tf.constant(IMAGES / 127.5 - 1, tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(images)
        embeddings = Embedder(path, framing="celeba", for_loss=True)(images)
    np.testing.assert_allclose(embeddings, Embedder(path, framing="celeba").embed(IMAGES), atol=1e-4)
    assert np.any(tape.gradient(embeddings, images))


def test_a_network_that_takes_bytes_one_at_a_time_gives_the_same(tmp_path):
    plain = Embedder(face_network(tmp_path / "plain.onnx"))
    older = Embedder(face_network(tmp_path / "older.onnx", ("Sub", 127.5), ("Mul", 1 / 127.5), batch=1))
    np.testing.assert_allclose(older.embed(IMAGES), plain.embed(IMAGES), atol=1e-4)
    assert older.fingerprint == plain.fingerprint


@pytest.mark.parametrize(("first", "dilation", "cause"), [([("Erf",)], 1, "operator Erf"), ([], 2, "unusual option")])
def test_without_gradients_it_judges_and_is_refused_before_training(rendered, tmp_path, first, dilation, cause):
    path = face_network(tmp_path / "face.onnx", *first, dilation=dilation)
    assert Embedder(path).embed(IMAGES).shape == (3, 5)
    with pytest.raises(UserError, match=f"can judge and screen.*{cause}"):
        train(tiny_config(rendered, changes={"identity.network": path}), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_it_trains_and_then_may_not_judge(rendered, tmp_path):
    path = face_network(tmp_path / "face.onnx")
    run = train(tiny_config(rendered, changes={"identity.network": path, "schedule.total_kimg": 0.016}), tmp_path / "a")
    with pytest.raises(UserError, match="cannot judge it"):
        ivi_tf.evaluate(run, rendered, ["identity"], identity_judge=path)


def test_another_kind_of_file_is_named(tmp_path):
    (tmp_path / "face.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(UserError, match=r"face\.onnx cannot be read"):
        Embedder(str(tmp_path / "face.onnx"))
