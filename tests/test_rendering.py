import itertools
import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from ivi_tf.core.factors import FACE_FACTORS
from ivi_tf.data.rendering import draw_faces, render


@pytest.fixture(scope="module")
def crowd():
    return draw_faces(20_000, 0)


def posed(**values):
    """Twelve people at 64 px, young, frontal, unsmiling and evenly lit but for `values`."""
    faces = draw_faces(60, 1)[::5]
    values = {"age": 24, **values}
    labels = {name: np.full(12, values.get(name, 0)) for name in faces.labels}
    measurements = {name: np.full(12, values.get(name, 0), np.float32) for name in faces.measurements}
    return render(replace(faces, labels=labels, measurements=measurements), 64).astype(float)


def test_labels_are_those_of_the_face_factors_and_independent(crowd):
    assert set(crowd.labels) == {factor.columns[0] for factor in FACE_FACTORS}
    shares = {"Male": 0.5, "Non_Frontal": 0.62, "Non_Ambient": 0.6, "Smiling": 0.55, "Young": 0.48, "Eyeglasses": 0.25}
    assert {name: column.mean() for name, column in crowd.labels.items()} == pytest.approx(shares, abs=0.02)
    assert np.abs(np.corrcoef(list(crowd.labels.values())) - np.eye(6)).max() < 0.03


@pytest.mark.parametrize(
    ("label", "off", "measurement", "spread_on"),
    [
        ("Non_Frontal", 0, "yaw", 22),
        ("Non_Frontal", 0, "pitch", 11),
        ("Non_Ambient", 0, "light_azimuth", 52),
        ("Non_Ambient", 0, "light_elevation", 21.7),
        ("Non_Ambient", 0, "lighting_strength", 0.2),
        ("Smiling", 0, "smile", 0.26),
        ("Young", 1, "age", 14.4),
    ],
)
def test_a_factor_varies_only_where_it_is_on(crowd, label, off, measurement, spread_on):
    values, is_off = crowd.measurements[measurement], crowd.labels[label] == off
    assert values.dtype == np.float32
    assert values[~is_off].std() == pytest.approx(spread_on, rel=0.05)
    assert values[is_off].std() < spread_on / 8


def test_people_come_in_order_and_keep_their_looks(crowd):
    assert crowd.identities[:11].tolist() == [0] * 5 + [1] * 5 + [2]
    for column in (crowd.labels["Male"], crowd.person_seeds):
        assert (column.reshape(-1, 5) == column[::5, None]).all()
    assert len(set(crowd.person_seeds)) == 4000


def test_a_picture_depends_on_its_seed_and_row_alone():
    pictures = render(draw_faces(8, 3), 32)
    part = pickle.loads(pickle.dumps(draw_faces(8, 3)[3:6]))
    assert len(part) == 3
    assert np.array_equal(render(part, 32), pictures[3:6])
    assert not np.array_equal(render(draw_faces(8, 4), 32), pictures)
    assert render(part[:0], 8).shape == (0, 8, 8, 3)


@pytest.mark.parametrize("resolution", [4, 32, 64, 128])
def test_every_size_is_the_same_antialiased_picture(resolution):
    faces = draw_faces(30, 2)[::5]
    pictures = render(faces, resolution)
    assert (pictures.shape, pictures.dtype) == ((6, resolution, resolution, 3), np.uint8)
    block = 256 // resolution
    averaged = render(faces, 256).reshape(6, resolution, block, resolution, block, 3).mean((2, 4))
    error = np.abs(pictures - averaged)
    assert error.mean() < 2
    assert np.quantile(error, 0.99) < 22


@pytest.mark.filterwarnings("error")
def test_the_largest_picture_needs_little_memory():
    tracemalloc.start()
    picture = render(draw_faces(1, 0), 1024)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert picture.shape == (1, 1024, 1024, 3)
    assert peak < 100e6


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("yaw", "pitch"), list(itertools.product((-45, 0, 45), (-24, 0, 24))))
def test_the_face_covers_the_centre_in_every_pose(yaw, pitch):
    red, _, blue = posed(yaw=yaw, pitch=pitch, lighting_strength=1, smile=1)[:, 28:38, 28:36].mean((1, 2)).T
    assert (red > 1.15 * blue).all()


def teeth(**values):
    """The row and column of each person's teeth."""
    gain = (posed(smile=1, **values) - posed(**values))[..., 2]
    weight = np.maximum(gain - 40, 0)
    return (weight[:, None] * np.indices((64, 64))).sum((2, 3)).T / weight.sum((1, 2))


def test_positive_yaw_faces_left_and_positive_pitch_looks_up():
    row, column = teeth()
    assert column == pytest.approx(31.5, abs=0.2)
    assert (teeth(yaw=30)[1] < column - 3).all()
    assert (teeth(pitch=20)[0] < row - 2).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_positive_azimuth_lights_the_left(sign):
    cheeks = posed(light_azimuth=sign * 70, lighting_strength=1)[:, 32:40]
    assert ((cheeks[:, :, 20:27].mean((1, 2, 3)) / cheeks[:, :, 37:44].mean((1, 2, 3))) ** sign > 1.8).all()


def test_ambient_light_is_symmetric():
    cheeks = posed()[:, 31:40, 23:41]
    assert np.abs(cheeks - cheeks[:, :, ::-1]).mean() < 0.5


def test_age_greys_the_hair():
    assert (posed(age=80)[:, 4:8, 28:36, 2].mean((1, 2)) > posed()[:, 4:8, 28:36, 2].mean((1, 2)) + 40).all()


def test_glasses_darken_the_eyes_and_leave_the_mouth():
    change = posed(Eyeglasses=1) - posed()
    assert (change[:, 22:33, 18:46].mean((1, 2, 3)) < -15).all()
    assert not change[:, 38:].any()


def test_gender_changes_the_picture():
    assert (np.abs(posed(Male=1) - posed()).mean((1, 2, 3)) > 8).all()
