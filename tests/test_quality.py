"""The entry point and its backbones. A small graph with the same names and operations stands in for Inception."""

import json

import numpy as np
import pytest
import tensorflow as tf
from safetensors.numpy import save_file

from ivi_tf.core.downloads import Download
from ivi_tf.core.errors import UserError
from ivi_tf.evaluation.backbones import BACKBONES, load_backbone
from ivi_tf.evaluation.quality import QUALITY_METRICS, measure_quality


def stand_in_graph(activation="Relu"):
    graph, random = tf.compat.v1.GraphDef(), np.random.default_rng(0)

    def node(name, op, *inputs, **attr):
        graph.node.add(name=name, op=op, input=inputs, attr={"T": {"type": "DT_FLOAT"}, **attr})
        return name

    def constant(name, value):
        tensor = tf.make_tensor_proto(value, tf.float32 if np.asarray(value).dtype.kind == "f" else tf.int32)
        graph.node.add(name=name, op="Const", attr={"dtype": {"type": tensor.dtype}, "value": {"tensor": tensor}})
        return name

    def sliding(padding, **sizes):
        return {"padding": {"s": padding}} | {key: {"list": {"i": [1, n, n, 1]}} for key, n in sizes.items()}

    graph.node.add(name="ExpandDims", op="Placeholder", attr={"dtype": {"type": "DT_FLOAT"}})
    x = node("ResizeBilinear", "ResizeBilinear", "ExpandDims", constant("ResizeBilinear/size", [23, 23]))
    x = node("Mul", "Mul", node("Sub", "Sub", x, constant("Sub/y", 128.0)), constant("Mul/y", 1 / 128))
    kernel = constant("conv/conv2d_params", random.normal(size=(3, 3, 3, 4)))
    x = node("conv/Conv2D", "Conv2D", x, kernel, **sliding(b"VALID", strides=2))
    parts = ("moving_mean", "moving_variance", "beta", "gamma")
    norm = [constant(f"conv/batchnorm/{part}", random.uniform(0.1, 1, 4)) for part in parts]
    settings = {"variance_epsilon": {"f": 0.001}, "scale_after_normalization": {"b": False}}
    x = node("conv/batchnorm", "BatchNormWithGlobalNormalization", x, *norm, **settings)
    node("conv/CheckNumerics", "CheckNumerics", x, message={"s": b"not finite"})
    x = node("conv", activation, node("conv/control_dependency", "Identity", x, "^conv/CheckNumerics"))
    pools = [node(f"mixed/{op}", op, x, **sliding(b"SAME", ksize=3, strides=1)) for op in ("MaxPool", "AvgPool")]
    x = node("mixed/join", "Concat", constant("mixed/join/concat_dim", 3), *pools, N={"i": 2})
    x = node("pool_3", "AvgPool", x, **sliding(b"VALID", ksize=11, strides=1))
    x = node("pool_3/_reshape", "Reshape", x, constant("pool_3/_reshape/shape", [1, 8]))
    node("softmax/logits/MatMul", "MatMul", x, constant("softmax/weights", random.normal(size=(8, 5))))
    return graph


class Reals:
    """60 smooth images, of which the last 10 are held out."""

    fingerprint = "smooth"
    training_indices = np.arange(50)

    def __init__(self, channels=3):
        self.coarse = np.random.default_rng(0).integers(0, 256, (60, 4, 4, channels), np.uint8)
        self.read = []

    def images(self, indices, resolution):
        self.read.extend(indices)
        return self.coarse[indices].repeat(resolution // 4, axis=1).repeat(resolution // 4, axis=2)


def copies(indices):
    return Reals().images(indices, 32)


def noise(indices):
    return np.stack([np.random.default_rng(index).integers(0, 256, (32, 32, 3), np.uint8) for index in indices])


@pytest.fixture(autouse=True)
def graph_file(tmp_path, monkeypatch):
    monkeypatch.setenv("IVI_CACHE", str(tmp_path))
    for name, download in BACKBONES.items():
        monkeypatch.setitem(BACKBONES, name, Download(download.name, (tmp_path / "absent").as_uri(), None))
    path = tmp_path / BACKBONES["inception"].name
    path.write_bytes(stand_in_graph().SerializeToString())
    return path


def test_graph_gives_the_features_and_logits_that_a_session_does():
    backbone, images = load_backbone("inception", 32), copies(np.arange(13))
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(stand_in_graph(), name="")
        features = session.run("pool_3:0", {"ExpandDims:0": images})
        logits = session.run("softmax/logits/MatMul:0", {"ExpandDims:0": images[:1]})
    np.testing.assert_allclose(backbone.features(images), features[:, 0, 0], rtol=1e-5)
    np.testing.assert_allclose(backbone.features(images[:1]) @ backbone.classifier, logits, atol=1e-4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(stand_in_graph("ReadFile").SerializeToString(), "ReadFile"), (b"", "pool_3"), (b"a web page", "DecodeError")],
    ids=["other operation", "empty", "text"],
)
def test_another_graph_is_refused(graph_file, content, cause):
    graph_file.write_bytes(content)
    with pytest.raises(UserError, match=f"{graph_file.name}.*{cause}"):
        load_backbone("inception", 32)


def test_missing_weights_name_the_other_backbones_before_any_work(graph_file):
    graph_file.unlink()
    with pytest.raises(UserError, match="inception-timm or resnet18"):
        measure_quality(None, Reals(), 32, ["fid"], 50)
    assert measure_quality(copies, Reals(), 32, ["msssim"], 50)["msssim"]["fakes"] == 50


def test_resnet_normalises_colours_and_names_its_side(tmp_path):
    weights = {"fc.weight": np.eye(3, dtype=np.float32)}

    def identity(conv, norm, size):
        weights[f"{conv}.weight"] = np.pad(
            np.eye(3, dtype=np.float32)[..., None, None], [(0, 0)] * 2 + [(size // 2,) * 2] * 2
        )
        for part, value in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1 - 1e-5}.items():
            weights[f"{norm}.{part}"] = np.full(3, value, np.float32)

    identity("conv1", "bn1", 7)
    for stage, block, layer in np.ndindex(4, 2, 2):
        identity(f"layer{stage + 1}.{block}.conv{layer + 1}", f"layer{stage + 1}.{block}.bn{layer + 1}", 3)
    for stage in (2, 3, 4):
        identity(f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1", 1)
    save_file(weights, tmp_path / BACKBONES["resnet18"].name)
    backbone = load_backbone("resnet18", 32)
    white = (1 - np.array([[0.485, 0.456, 0.406]])) / [0.229, 0.224, 0.225]
    assert backbone.name == "resnet18-64px"
    np.testing.assert_allclose(backbone.features(np.full((1, 32, 32, 3), 255, np.uint8)), white * 2**8, rtol=1e-4)


def test_copies_score_perfectly_and_noise_does_not():
    good, bad = (measure_quality(fakes, Reals(), 32, QUALITY_METRICS, 50) for fakes in (copies, noise))
    assert json.loads(json.dumps(good)) == good
    assert good["fid"]["value"] == pytest.approx(0, abs=1e-6)
    assert (good["pr"]["precision"], good["pr"]["recall"], bad["pr"]["recall"]) == (1, 1, 0)
    assert bad["fid"]["value"] > 1
    assert bad["kid"]["value"] > 1
    assert bad["swd"]["value"] > 3 * good["swd"]["value"]
    assert list(good["swd"]["levels"]) == ["32", "16"]
    assert {good[metric]["backbone"] for metric in ("fid", "kid", "pr", "is")} == {"inception-2015-12-05"}


def test_held_out_images_are_not_used_and_counts_are_reported():
    reals, asked = Reals(), []
    scores = measure_quality(lambda i: asked.extend(i) or noise(i), reals, 32, ["fid", "swd", "msssim"], 301)
    assert sorted(reals.read) == list(range(50))
    assert asked == list(range(301))
    assert [(score["reals"], score["fakes"]) for score in scores.values()] == [(50, 301), (50, 50), (50, 300)]


def test_the_reference_is_other_real_images_scored_as_fakes():
    reals = Reals()
    reals.test_indices = np.arange(50, 60)
    scores = measure_quality(noise, reals, 32, ["kid", "pr", "swd"], 40, reference=True)
    assert sorted(reals.read) == list(range(60))
    assert (scores["kid"]["reference"]["fakes"], scores["kid"]["reference"]["reals"]) == (20, 40)
    assert abs(scores["kid"]["reference"]["value"]) < scores["kid"]["value"] / 10
    assert scores["pr"]["reference"]["recall"] > 0.5 > scores["pr"]["recall"]


def test_reals_are_cached_until_something_changes(tmp_path):
    def run(count=20, resolution=16, fingerprint="smooth"):
        reals = Reals(channels=1)
        reals.fingerprint = fingerprint
        scores = measure_quality(lambda i: Reals(1).images(i, resolution), reals, resolution, ["fid", "swd"], count)
        return scores, len(reals.read)

    scores, read = run()
    assert read == 20
    assert run() == (scores, 0)
    for file in (tmp_path / "reals").iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert run() == (scores, 20)
    assert [run(count=30)[1], run(resolution=32)[1], run(fingerprint="other")[1]] == [30, 20, 20]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((32, ["fdi"], 50), "Did you mean 'fid'"),
        ((32, ["fid"], 50, "resnet"), "Did you mean 'resnet18'"),
        ((32, ["fid"], 3), "at least 10"),
        ((32, ["fid"], 10**10), "from 1 to 200,000"),
        ((8, ["swd"], 50), "16 px or more"),
        ((16, ["swd"], 50), "Expected uint8 images"),
    ],
)
def test_bad_requests_are_explained(arguments, message):
    with pytest.raises(UserError, match=message):
        measure_quality(copies, Reals(), *arguments)
