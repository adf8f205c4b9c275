"""The judges, their independence of what they judge, and the measures in an identity network's embedding."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import keras
import numpy as np
import pytest

from ivi_tf.core import storage
from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset
from ivi_tf.evaluation import faces, generating, judges
from ivi_tf.evaluation.evaluate import evaluate
from ivi_tf.models.embedder import Embedder
from ivi_tf.networks.recogniser import RecogniserNetwork


class Sides:
    """Noise with one bright half. A mirror changes both columns, and their names do not say so."""

    path, channels, columns, fingerprint, model_labelled = Path("sides"), 1, ("left_lit",), "sides", ()
    training_indices, test_indices = np.arange(300), np.arange(300, 400)
    annotations = SimpleNamespace(framing="")

    def __init__(self):
        rng = np.random.default_rng(0)
        tilt = rng.uniform(20, 60, 400) * rng.choice([-1, 1], 400)
        ramp = np.linspace(1, -1, 8)[:, None]
        self.pictures = (rng.uniform(100, 140, (400, 8, 8, 1)) + tilt[:, None, None, None] * ramp).astype(np.uint8)
        self.measurements, self.read = {"tilt": tilt}, set()
        self.label = np.where(np.arange(400) % 3, tilt > 0, np.nan)

    def column(self, name):
        return self.measurements.get(name, self.label)

    def images(self, records, _):
        self.read.update(records)
        return self.pictures[records]


def test_a_judge_learns_from_training_pictures_once_until_it_is_retuned(monkeypatch):
    monkeypatch.setattr(judges, "COLUMN_RECIPE", replace(judges.COLUMN_RECIPE, kimg=8))
    data = Sides()
    judge = judges.column_judge(data, 8, ["left_lit", "tilt"])
    assert max(data.read) < 300
    assert judge.columns["tilt"][0] == pytest.approx(data.measurements["tilt"][:300].mean())
    scores = judges.held_out(judge, data)
    assert scores["left_lit"] == {"accuracy": 1, "count": 66}
    assert scores["tilt"]["error"] < scores["tilt"]["guess"] / 5

    monkeypatch.setattr(judges, "fit", lambda *_: pytest.fail("trained again"))
    assert judges.held_out(judges.column_judge(data, 8, ["tilt", "left_lit"]), data) == scores
    monkeypatch.setattr(judges, "COLUMN_RECIPE", replace(judges.COLUMN_RECIPE, learning_rate=0.001))
    with pytest.raises(pytest.fail.Exception, match="trained again"):
        judges.column_judge(data, 8, ["left_lit", "tilt"])


def test_the_identity_judge_learns_who_is_who(rendered, monkeypatch):
    monkeypatch.setattr(judges, "IDENTITY_RECIPE", replace(judges.IDENTITY_RECIPE, kimg=6, batch=64))
    dataset = Dataset(rendered)
    embeddings = judges.identity_judge(dataset, 16).embed(dataset.images(dataset.training_indices))
    nearest = (embeddings @ embeddings.T - 2 * np.eye(len(embeddings))).argmax(1)
    people = dataset.identities[dataset.training_indices]
    chance = (people[:, None] == people).mean()
    assert (people[nearest] == people).mean() > 10 * chance


def with_provenance(run, folder, **entries):
    shutil.copytree(storage.read(run).folder, folder)
    description = json.loads((folder / "model.json").read_text())
    description["provenance"] = {"preset": "ivi_fast", **entries}
    (folder / "model.json").write_text(json.dumps(description))
    return folder


def recogniser(folder, seed):
    shape = {"resolution": 8, "channels": 3, "width": 4, "outputs": 8}
    arrays = RecogniserNetwork(**shape, rng=np.random.default_rng(seed)).arrays("R")
    storage.write(folder, "recogniser", {"shape": shape, "columns": {}, "provenance": {}}, arrays)
    return folder


def test_the_network_in_the_loss_never_judges(run_folder, rendered, tmp_path):
    earlier, own = (recogniser(tmp_path / "run/identity/snapshots" / f"00{seed}", seed) for seed in (1, 2))
    copy = shutil.copytree(own, tmp_path / "copy")
    recorded = with_provenance(run_folder, tmp_path / "recorded", loss_networks=[Embedder(str(own)).fingerprint])
    in_its_run = with_provenance(run_folder, tmp_path / "run/snapshots/001", identity_network="train")
    by_path = with_provenance(run_folder, tmp_path / "by_path", identity_network=str(own))
    for model in (recorded, in_its_run, by_path):
        for judge in (tmp_path / "run/identity", earlier, copy):
            with pytest.raises(UserError, match="was trained against"):
                evaluate(model, rendered, ["identity"], identity_judge=judge)
    with pytest.raises(UserError, match="may be a copy"):
        evaluate(shutil.copytree(in_its_run, tmp_path / "a/b/moved"), rendered, ["identity"], identity_judge=copy)
    other = recogniser(tmp_path / "other", 3)
    assert "swd" in evaluate(in_its_run, rendered, ["swd"], count=10, identity_judge=other)["summary"]


def test_a_network_keeps_its_fingerprint_in_another_format(tmp_path):
    def network():
        return keras.Sequential([keras.Input((4, 4, 3)), keras.layers.Flatten(), keras.layers.Dense(5)])

    (first := network()).save(tmp_path / "first.keras")
    first.export(tmp_path / "first", verbose=False)
    network().save(tmp_path / "second.keras")
    names = [Embedder(str(tmp_path / name)).fingerprint for name in ("first.keras", "first", "second.keras")]
    assert names[0] == names[1] != names[2]


@pytest.mark.parametrize(
    ("provenance", "metric"),
    [
        ({"loss_networks": ["resnet18"]}, "kid"),
        ({"loss_networks": ["dlib"]}, "face_distance"),
        ({"identity_network": "dlib"}, "dlib_rank1"),
        ({"identity_network": "/gone/renamed.dat"}, "novelty"),
    ],
)
def test_a_pretrained_network_in_the_loss_never_scores(run_folder, rendered, tmp_path, provenance, metric):
    with pytest.raises(UserError, match=f"'{metric}' cannot be measured: the model was trained against"):
        evaluate(with_provenance(run_folder, tmp_path / "m", **provenance), rendered, [metric], backbone="resnet18")


def test_by_default_what_cannot_be_measured_is_left_out_with_its_reason(run_folder, rendered, tmp_path, monkeypatch):
    def absent(*_, **__):
        raise UserError("Could not get it.")

    monkeypatch.setattr(generating, "METRICS", ("kid", "swd", "face_distance"))
    monkeypatch.setattr(generating, "Embedder", absent)
    dataset = Dataset(rendered)
    dataset.annotations.framing = "celeba"
    model = with_provenance(run_folder, tmp_path / "m", loss_networks=["resnet18"])
    results = evaluate(model, dataset, count=10, backbone="resnet18")
    assert list(results["summary"]) == ["swd"]
    assert "trained against resnet18" in results["left_out"]["kid"]
    assert "Could not get it." in results["left_out"]["face_distance"]


def pixels(images):
    values = images.reshape(len(images), -1).astype(np.float32) - 120
    return values / np.linalg.norm(values, axis=1, keepdims=True)


def test_copies_are_not_novel_and_new_pictures_are():
    data = Sides()
    data.test_indices, new = np.arange(300, 350), pixels(data.pictures[350:])
    reals = faces.Reals(SimpleNamespace(embed=pixels, fingerprint="pixels"), data, 8)
    fresh, copied = (faces.novelty(each, reals, 300) for each in (new, pixels(data.pictures[reals.training[:50]])))
    assert fresh["value"] == pytest.approx(1, abs=0.15)
    assert fresh["very_close"] < 0.15
    assert copied["value"] < 0.01
    assert (copied["very_close"], copied["nearer_to_training"], copied["reals"]) == (1, 1, 300)


def test_the_face_distance_is_in_thousandths_and_its_reals_are_cached():
    data = Sides()
    reals = faces.Reals(SimpleNamespace(embed=pixels, fingerprint="pixels"), data, 8)
    chosen = pixels(data.pictures[reals.training[:100]])
    collapsed = np.tile(chosen.mean(0), (50, 1))
    score = faces.face_distance(collapsed, reals)
    assert score["value"] == pytest.approx(1000 * chosen.var(0, ddof=1).sum(), rel=1e-3)
    assert score["reference"]["value"] < score["value"] / 2
    assert (score["reals"], max(data.read) < 300) == (100, True)
    data.read.clear()
    assert faces.face_distance(collapsed, reals) == score
    assert not data.read
