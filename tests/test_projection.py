import json

import numpy as np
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
