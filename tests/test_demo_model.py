import numpy as np

import ivi_tf
from ivi_tf.core import storage
from ivi_tf.data.rendering import draw_faces, render
from ivi_tf.evaluation.control import shading


def test_the_shipped_model_is_small_and_its_light_moves():
    assert sum(path.stat().st_size for path in storage.DEMO.iterdir()) < 5_000_000
    model = ivi_tf.load("demo")
    left, right = (shading(model.generate(range(16), light_azimuth=degrees)) for degrees in (50, -50))
    assert np.mean(left > 0.05) > 0.9
    assert np.mean(right < -0.05) > 0.9


def test_its_yaw_is_checked_and_has_the_renderers_sign():
    model = ivi_tf.load("demo")
    assert model.quantities["yaw"].error < 4
    faces = draw_faces(60, seed=5)
    turns = model.encode(render(faces, 64)).rho @ model.rho({"yaw": 20}, 1)[0]
    assert np.corrcoef(turns, faces.measurements["yaw"])[0, 1] > 0.9
