import json

import numpy as np
import pytest
from PIL import Image

import ivi_tf
from ivi_tf.cli.main import main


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
    assert (tmp_path / "out/sliders.png").exists()


def test_eyes_frame_the_photograph(run_folder, tmp_path):
    face = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    Image.fromarray(np.pad(face, ((5, 30), (20, 3), (0, 0)))).save(tmp_path / "wide.png")
    command = ["project", str(run_folder), str(tmp_path / "wide.png"), "--steps=1", "--out", str(tmp_path / "out")]
    with pytest.raises(SystemExit, match="--model_eyes"):
        main([*command, "--eyes", "24,13,32,13"])
    main([*command, "--eyes", "(32, 13), (24, 13)", "--model_eyes", "0.25,0.5,0.75,0.5"])
    with Image.open(tmp_path / "out/target.png") as target:
        assert (np.asarray(target) == face).all()
