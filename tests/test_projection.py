import json

import numpy as np
import pytest
from PIL import Image

import ivi_tf
from ivi_tf.apps import projection
from ivi_tf.cli.main import main
from ivi_tf.images import png


def test_a_picture_that_the_model_can_make_is_found_and_edited(run_folder, tmp_path):
    model = ivi_tf.load(run_folder)
    target = model.generate([9999], pose=[1, -1])[0]
    Image.fromarray(target).save(tmp_path / "photo.png")
    main(f"project {run_folder} {tmp_path}/photo.png --set pose=2,0 --out {tmp_path}/out".split())
    found = json.loads((tmp_path / "out/projection.json").read_text())
    assert found["psnr"] > 30
    assert found["factors"]["gender"] in ([0], [1])
    for name, factors in (("projected", found["factors"]), ("edited", found["factors"] | {"pose": [2, 0]})):
        expected = model.render(np.array([found["latent"]]), model.rho(factors, 1))[0]
        np.testing.assert_array_equal(Image.open(tmp_path / f"out/{name}.png"), expected)
    marked = {path.stem for path in (tmp_path / "out").glob("*.png") if png.SYNTHETIC.encode() in path.read_bytes()}
    assert marked == {"projected", "edited", "sliders"}


def test_eyes_frame_the_photograph(run_folder, tmp_path):
    face = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    Image.fromarray(np.pad(face, ((5, 30), (20, 3), (0, 0)))).save(tmp_path / "wide.png")
    command = ["project", str(run_folder), str(tmp_path / "wide.png"), "--steps=1", "--out", str(tmp_path / "out")]
    with pytest.raises(SystemExit, match="--model_eyes"):
        main([*command, "--eyes", "24,13,32,13"])
    main([*command, "--eyes", "(32, 13), (24, 13)", "--model_eyes", "0.25,0.5,0.75,0.5"])
    with Image.open(tmp_path / "out/target.png") as target:
        assert (np.asarray(target) == face).all()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("in", r"one photograph .* Give .*in/a\.png"),
        ("in/a.png --steps 1000000", "100,000"),
        ("in/a.png --out in", "empty"),
    ],
)
def test_slips_are_refused_before_the_work(run_folder, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    Image.new("RGB", (16, 16)).save("in/a.png")
    with pytest.raises(SystemExit, match=message):
        main(["project", str(run_folder), "--out", "out", *words.split()])
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_the_identity_network_is_told_the_models_framing(run_folder, monkeypatch):
    model = ivi_tf.load(run_folder)
    model.framing = "celeba_hq"
    monkeypatch.setattr("ivi_tf.training.run.Run.identity_network", lambda _: "dlib")
    monkeypatch.setattr(projection, "Embedder", lambda source, framing, **_: (source, framing))
    assert projection._identity_network(model) == ("dlib", "celeba_hq")
