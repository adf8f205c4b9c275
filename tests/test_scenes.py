"""A person apart from their scene, and turned copies of a data set's own people."""

import csv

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
from ivi_tf.tasks.gan.vae_gan.scenes import scene_axes
from ivi_tf.training.train import train


def manifest(folder):
    return list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))


def test_the_scene_is_what_a_persons_pictures_do_not_share():
    rng, people = np.random.default_rng(0), np.arange(3000).repeat(4)
    basis = np.linalg.qr(rng.normal(size=(8, 8)))[0]
    latents = np.column_stack([rng.normal(size=(3000, 5))[people], rng.normal(size=(len(people), 3))]) @ basis
    axes = scene_axes(latents, people)
    np.testing.assert_allclose(axes @ axes.T, basis[5:].T @ basis[5:], atol=0.05)


def test_each_picture_has_a_scene_that_the_manifest_reproduces(tmp_path):
    images, angles = bars(400, 0)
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


def test_an_identity_loss_keeps_the_last_third_for_the_scene(rendered, tmp_path):
    changes = {"identity.network": "train", "networks.latent_size": 9, "identity.training_share": 0.5}
    model = ivi_tf.load(train(quick_config(rendered, changes), tmp_path))
    person = model.latents([0])
    np.testing.assert_allclose(model.in_scenes(person, [1])[0], [*person[0, :6], *model.latents([1])[0, 6:]], atol=1e-6)
