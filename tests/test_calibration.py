import json
import shutil

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from served import POSE_SCALE, calibrated_copy

import ivi_tf
from ivi_tf import UserError
from ivi_tf.apps.calibration.calibrate import calibrate
from ivi_tf.apps.calibration.readers import fit_readers, read
from ivi_tf.cli.main import main
from ivi_tf.core import storage
from ivi_tf.core.factors import split
from ivi_tf.models.scales import Quantity, Scale, read_scales, write_scales

RNG = np.random.default_rng(0)


def spots(x, y, age):
    """Pictures of a spot at (x, y), on a ground that brightens with age."""
    across, down = np.meshgrid(np.arange(16) - 7.5, np.arange(16) - 7.5)
    spot = np.exp(-((across - x[:, None, None]) ** 2 + (down - y[:, None, None]) ** 2) / 18)
    return np.repeat((170 * spot + age[:, None, None])[..., None], 3, 3).astype(np.uint8)


def truth(model, rho):
    """Pose moves the spot along turned axes, less and less far out. Lighting nudges it too."""
    _, pose, lighting, _, age, _ = split(rho, [factor.size for factor in model.factors])
    x, y = (4 * np.tanh(pose @ np.array([[0.3, 0.4], [0.4, -0.3]]))).T
    return {"x": x + 0.3 * lighting[:, 0], "y": y + 0.5, "age": 20 + 15 * age[:, 0]}


class Spots:
    """Stands in for a data set of measured pictures."""

    path, resolution, channels, columns = "spots", 16, 3, ()

    def __init__(self, count=300):
        rng = np.random.default_rng(0)
        x, y, noise = rng.uniform(-4, 4, (3, count))
        self.measurements = {"x": x, "y": y, "age": rng.uniform(15, 70, count), "noise": noise, "twice_x": 2 * x}
        self.pictures = spots(x, y, self.measurements["age"])

    def column(self, name):
        return self.measurements[name]

    def images(self, records, side):
        return self.pictures[records]


def spot_model(folder):
    """A model whose pictures are known exactly for any parameters."""
    model = ivi_tf.load(folder)
    model.render = lambda latents, rho: spots(**truth(model, rho))
    return model


@pytest.fixture(scope="module")
def fitted(run_folder, tmp_path_factory):
    model = spot_model(shutil.copytree(storage.read(run_folder).folder, tmp_path_factory.mktemp("spots") / "model"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ivi_tf.apps.calibration.fit.ROUNDS", 3)
        patch.setattr("ivi_tf.apps.calibration.calibrate.ROUNDS", 1)
        return model, calibrate(model, Spots())


@pytest.fixture(scope="module")
def calibrated(run_folder, tmp_path_factory):
    return calibrated_copy(run_folder, tmp_path_factory.mktemp("calibrated") / "model")


def test_each_column_goes_to_the_factor_that_moves_it(fitted):
    model, refused = fitted
    stored = {scale.factor: [each.name for each in scale.quantities] for scale in read_scales(model.folder)}
    assert stored == {"pose": ["x", "y"], "age": ["age_measured"]}
    assert refused.keys() == {"noise", "twice_x"}
    assert "cannot be read" in refused["noise"] and "not apart from x and y" in refused["twice_x"]


def test_asked_values_come_out_jointly(fitted):
    model = fitted[0]
    assert -3.6 < model.quantities["x"].low < -2.8 and 2.8 < model.quantities["x"].high < 3.6
    asked = {"x": RNG.uniform(-2.7, 2.7, 50), "y": RNG.uniform(-2, 3, 50), "age_measured": RNG.uniform(23, 55, 50)}
    found = truth(model, model.rho(asked, 50))
    assert np.abs(found["x"] - asked["x"]).mean() < 0.15 and np.abs(found["y"] - asked["y"]).mean() < 0.15
    assert np.abs(found["age"] - asked["age_measured"]).mean() < 1.5
    assert truth(model, model.rho({"x": 2}, 1))["y"] == pytest.approx(0.5, abs=0.2)


def test_a_failure_keeps_the_earlier_calibration(fitted):
    model = fitted[0]
    before = (model.folder / "calibration.json").read_bytes()
    with pytest.raises(UserError, match="noise: it cannot be read"):
        calibrate(model, Spots(), ["noise"])
    with pytest.raises(UserError, match="20 pictures have a value"):
        calibrate(model, Spots(20))
    assert (model.folder / "calibration.json").read_bytes() == before


def test_readings_are_not_shrunk_to_the_mean():
    def blurred(count):
        data = Spots(count)
        data.pictures = spots(data.column("x") + RNG.normal(0, 2, count), data.column("y"), data.column("age"))
        return data

    readers, fresh = fit_readers(blurred(400), ["x"], 16)[0], blurred(500)
    assert np.polyfit(fresh.column("x"), read(readers, fresh.pictures)[:, 0], 1)[0] == pytest.approx(1, abs=0.15)


def test_the_command_and_python_give_the_parameters_picture(calibrated, tmp_path):
    main(["generate", str(calibrated.folder), "--seeds=3", "--set=yaw=20", "--set=pitch=-5", f"--out={tmp_path}"])
    expected = calibrated.generate([3], pose=[1 + 0.125, -1])
    np.testing.assert_array_equal(calibrated.generate([3], yaw=20, pitch=-5), expected)
    np.testing.assert_array_equal(Image.open(tmp_path / "seed0003_pitch=-5_yaw=20.png"), expected[0])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"yaw": 41}, "from -40 to 40, and 41 is outside"),
        ({"yaw": float("nan")}, "outside"),
        ({"yaw": [1, 2, 3]}, "one number"),
        ({"yaw": 5, "pose": [1, 0]}, "only one of the two"),
        ({"yew": 5}, "Did you mean 'yaw'"),
    ],
)
def test_bad_values_are_refused(calibrated, values, message):
    with pytest.raises(UserError, match=message):
        calibrated.generate([0, 1], **values)


def test_an_uncalibrated_model_says_how_to_get_units(run_folder):
    with pytest.raises(UserError, match="ivi calibrate"):
        ivi_tf.load(run_folder).generate([0], yaw=20)


def test_demo_is_the_packaged_model_and_is_never_written_to(calibrated, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "DEMO", shutil.copytree(calibrated.folder, tmp_path / "package" / "demo"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo").mkdir()
    with pytest.raises(UserError, match="Copy it"):
        calibrate(ivi_tf.load("demo"), Spots())
    shutil.copytree(calibrated.folder, "demo", dirs_exist_ok=True)
    assert storage.read("demo").folder.resolve() == tmp_path / "demo"


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.text(min_size=1), st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_scales_survive_storage(tmp_path_factory, name, low, width):
    folder = tmp_path_factory.mktemp("scale")
    scale = Scale("pose", (Quantity(name, low, low + width, low),), [[0], [1]], [[low, 0.0], [1.0, width]])
    write_scales(folder, [scale])
    assert read_scales(folder) == [scale]


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "calibration.json").write_text(json.dumps({"format": 1, "scales": [{}]}))
    with pytest.raises(UserError, match=r"calibration\.json is damaged"):
        read_scales(tmp_path)


def test_the_map_by_hand():
    assert POSE_SCALE.parameters(tf.constant([[-40.0, 10.0]])).numpy().tolist() == [[-3, 2]]
