"""A person apart from their scene, and turned copies of a data set's own people."""

import csv

import keras
import numpy as np
import pytest
from PIL import Image
from tiny import quick_config
from turning import angle_of, bars

import ivi_tf
from ivi_tf.apps.identities.request import Request
from ivi_tf.apps.identities.writing import write_identities
from ivi_tf.cli.main import main
from ivi_tf.core.errors import UserError
from ivi_tf.images import png
from ivi_tf.tasks.gan.vae_gan.scenes import centrality, scene_axes
from ivi_tf.training.train import train


def manifest(folder):
    return list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))


@pytest.mark.parametrize(("ratio", "count"), [(0.0, 0), (0.15, 1), (1.1, 2)])
def test_the_scene_is_what_changes_the_rim_as_much_as_real_people_do(ratio, count):
    rng, middle = np.random.default_rng(0), centrality(16)[..., None]
    basis, patterns = np.linalg.qr(rng.normal(size=(8, 8)))[0], rng.choice([-1, 1], (8, 16, 16, 1))
    patterns = patterns * np.array([middle < 0.25] * 3 + [middle > 0.6] * 5)

    def render(latents, _):
        return np.tensordot(latents @ basis.T, patterns, 1)

    axes = scene_axes(render, 8, np.zeros((256, 0)), ratio)
    assert axes.shape == (8, count)
    np.testing.assert_allclose(np.linalg.norm(basis[:3] @ axes, axis=0), 1, atol=0.01)


def test_each_picture_has_a_scene_that_the_manifest_reproduces(tmp_path):
    images, angles = bars(400, 0)
    images = np.maximum(images, np.random.default_rng(0).integers(80, size=(400, 1, 1, 3), dtype=np.uint8))
    data = ivi_tf.create_dataset(tmp_path / "data", images, {"Tilted": angles != 0}, np.arange(400) // 2)
    model = ivi_tf.load(train(quick_config(data.path), tmp_path / "run"))
    write_identities(model, Request(2, 3, keep_all=True), tmp_path / "people")
    rows = manifest(tmp_path / "people")
    assert [len({row[name] for row in rows}) for name in ("seed", "scene")] == [2, 6]
    for row in rows:
        person = model.latents([int(row["seed"])])
        latents = model.in_scenes(person, [int(row["scene"])])
        assert 0 < np.linalg.matrix_rank(model.in_scenes(person, range(20)) - person, 1e-4) < person.size
        drawn = model.render(latents, np.array([[float(row[name]) for name in row if name.startswith("Tilted")]]))
        np.testing.assert_allclose(np.atleast_3d(Image.open(tmp_path / "people" / row["file"])), drawn[0], atol=1)
    report = write_identities(model, Request(2, 3, keep_all=True, same_scene=True), tmp_path / "same")
    assert ("keeps one hair style" in report, "scene" in manifest(tmp_path / "same")[0]) == (True, False)


def test_a_model_of_no_people_says_how_to_get_scenes(turning_model):
    with pytest.raises(UserError, match="has identities"):
        turning_model.in_scenes(turning_model.latents([0]), [1])


def test_copies_are_turned_marked_and_never_of_held_out_pictures(turning_model, tmp_path):
    images, angles = bars(60, 1)
    level, people = images[angles == 0][:8], [0, 0, 1, 1, 2, 2, 3, 3]
    data = ivi_tf.create_dataset(tmp_path / "data", level, identities=people, test=np.arange(8) >= 6)
    out = tmp_path / "copies"
    options = f"--copies_of {data.path} --per_identity 8 --out {out}"
    main(f"identities {turning_model.folder} {options}".split())
    rows = manifest(out)
    assert {(row["identity"], row["record"]) for row in rows} == {(f"id{n // 2:07d}", str(n)) for n in range(6)}
    copies = [Image.open(out / row["file"]) for row in rows]
    assert {each.text["DigitalSourceType"] for each in copies} == {png.RETOUCHED}
    turned = angle_of(np.stack(list(map(np.atleast_3d, copies))))
    assert abs(np.corrcoef(turned, [float(row["Tilted_0"]) for row in rows])[0, 1]) > 0.8
    with Image.open(out / "id0000001" / "real0001.png") as original:
        assert (np.atleast_3d(original) == level[3]).all()
        assert "DigitalSourceType" not in original.text
    with pytest.raises(UserError, match="has no more"):
        write_identities(turning_model, Request(4, 2, copies_of=str(data.path)), tmp_path / "many")


def test_an_identity_network_also_judges_the_copies(rendered, tmp_path):
    seen = set()
    watch = keras.callbacks.LambdaCallback(on_epoch_end=lambda _, logs: seen.update(logs))
    changes = {"identity.network": "train", "identity.training_share": 0.5}
    train(quick_config(rendered, changes), tmp_path, callbacks=[watch])
    assert {"likeness", "identity"} <= {name.rpartition("/")[2] for name in seen}
