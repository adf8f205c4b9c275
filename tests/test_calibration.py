import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from served import POSE_SCALE, calibrated_copy
from tiny import TINY, tiny_config

import ivi_tf
from ivi_tf import UserError
from ivi_tf.apps.calibration import calibrate as calibration
from ivi_tf.apps.calibration import convolutional, effects, finish, fit
from ivi_tf.apps.calibration.calibrate import calibrate, look, store_sliders
from ivi_tf.apps.calibration.readers import network_readers, ridge_readers
from ivi_tf.cli.main import main
from ivi_tf.core import storage
from ivi_tf.core.factors import FACE_FACTORS, split
from ivi_tf.data.regression import features
from ivi_tf.models.scales import Quantity, Scale, read_calibration, write_scales
from ivi_tf.training.checks import checked_plan

RNG = np.random.default_rng(0)


def spots(x, y, age):
    """Pictures of a spot at (x, y), on a ground that brightens with age."""
    across, down = np.meshgrid(np.arange(16) - 7.5, np.arange(16) - 7.5)
    spot = np.exp(-((across - x[:, None, None]) ** 2 + (down - y[:, None, None]) ** 2) / 18)
    return np.repeat((170 * spot + age[:, None, None])[..., None], 3, 3).astype(np.uint8)


def truth(model, rho, turn=((0.3, 0.4), (0.4, -0.3))):
    """Pose moves the spot along turned axes, less and less far out. Lighting nudges it too."""
    _, pose, lighting, _, age, _ = split(rho, [factor.size for factor in model.factors])
    x, y = (4 * np.tanh(pose @ np.array(turn))).T
    return {"x": x + 0.3 * lighting[:, 0], "y": y + 0.5, "age": 20 + 15 * age[:, 0]}


class Spots:
    """Stands in for a data set of measured pictures."""

    path, resolution, channels, columns, factors, model_labelled = "spots", 16, 3, (), (), ()

    def __init__(self, count=300):
        rng = np.random.default_rng(0)
        x, y, noise = rng.uniform(-4, 4, (3, count))
        self.measurements = {"x": x, "y": y, "age": rng.uniform(15, 70, count), "noise": noise, "twice_x": 2 * x}
        self.pictures = spots(x, y, self.measurements["age"])
        self.training_indices = np.arange(count)

    def column(self, name):
        return self.measurements[name]

    def images(self, records, side):
        return self.pictures[records]


def spot_model(run, folder, **options):
    """A model whose pictures are known exactly for any parameters."""
    model = ivi_tf.load(shutil.copytree(storage.read(run).folder, folder))
    model.render = lambda latents, rho: spots(**truth(model, rho, **options))
    return model


@pytest.fixture(scope="module", autouse=True)
def _quickly():
    """Fewer pictures, and one second reader for all the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fit, "ROUNDS", 2)
        patch.setattr(effects, "PEOPLE", 40)
        patch.setattr(convolutional, "STEPS", 250)
        second = network_readers(Spots(), ["x", "y", "age"], 16)
        patch.setattr(calibration, "network_readers", lambda *_: second)
        yield


@pytest.fixture(scope="module")
def fitted(run_folder, tmp_path_factory):
    model = spot_model(run_folder, tmp_path_factory.mktemp("spots") / "model")
    return model, calibrate(model, Spots())


@pytest.fixture(scope="module")
def calibrated(run_folder, tmp_path_factory):
    return calibrated_copy(run_folder, tmp_path_factory.mktemp("calibrated") / "model")


def test_each_column_goes_to_the_factor_that_moves_it(fitted):
    model, refused = fitted
    stored = {scale.factor: [each.name for each in scale.quantities] for scale in ivi_tf.load(model.folder).scales}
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


def test_each_quantity_has_its_error(fitted, capsys):
    model = fitted[0]
    assert 0 < model.quantities["x"].error < 0.4 and 0 < model.quantities["age_measured"].error < 4
    main(["sliders", str(model.folder)])
    shown = capsys.readouterr().out
    assert f"typically off by {model.quantities['age_measured'].error:g} years" in shown and "cannot be read" in shown


def test_a_first_reader_that_misreads_generated_pictures_is_caught(fitted, tmp_path):
    model = spot_model(fitted[0].folder, tmp_path / "model")
    found = look(model, Spots())
    sound = found.readers["x"]
    found.readers["x"] = replace(sound, read=lambda inputs: 0.5 * sound.read(inputs) - 1.5)
    calibration.store_scales(found, *calibration.fit_scales(found, ["x", "y"]))
    model = ivi_tf.load(model.folder)
    assert set(model.quantities) == {"y", "age_measured"}
    with pytest.raises(UserError, match="second reader"):
        model.generate([0], x=3)


def test_sliders_have_the_same_direction_however_training_turned_out(fitted, run_folder, tmp_path):
    turn = ((-0.5, 0), (0, -0.5))
    other = spot_model(run_folder, tmp_path / "other", turn=turn)
    store_sliders(look(other, Spots()))
    for model, options in ((fitted[0], {}), (other, {"turn": turn})):
        assert model.sliders["gender"].ends == ("female", "male")
        moved = truth(model, model.sliders["pose_x"].parameters(1, 1) @ np.eye(12)[1:3], **options)
        assert (moved["x"], moved["y"]) == (pytest.approx(1.85, abs=0.1), pytest.approx(0.5, abs=0.3))


def test_a_new_name_works_and_outlasts_calibration(fitted, tmp_path):
    folder = spot_model(fitted[0].folder, tmp_path / "model").folder
    main(["sliders", str(folder), "pose_x", "--name", "slide over", "--ends", "west", "east"])
    model = spot_model(folder, tmp_path / "again")
    store_sliders(look(model, Spots()))
    assert [(d.label, d.ends) for d in model.dials if d.name == "x"] == [("slide over", ("west", "east"))]
    assert truth(model, model.rho({"slide over": 1}, 1))["x"] > 1.5
    for name in ("y", "lighting", " "):
        with pytest.raises(UserError, match=r"already means|cannot name"):
            model.rename_slider("slide_over", name)


def test_dials_are_read_back_from_the_parameters(fitted, calibrated):
    model, rng = fitted[0], np.random.default_rng(1)
    for _ in range(5):
        values = {dial.name: rng.uniform(dial.low, dial.high) for dial in model.dials}
        assert model.read_dials(model.rho(values, 1)[0]) == pytest.approx(values, rel=0.01, abs=0.01)
    found = calibrated.read_dials(calibrated.rho({"pose": [1.125, -9]}, 1)[0])
    assert (found["yaw"], found["pitch"], "pose_1" in found) == (pytest.approx(20, abs=0.01), -10, False)


def test_a_finished_run_gets_names_within_its_minutes(rendered, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(finish, "FEWEST_IMAGES", 0)
    settings = [f"--set={key}={value}" for key, value in (TINY | {"schedule.total_kimg": 0.008}).items()]
    main(["train", "--config=ivi_fast", f"--data={rendered}", f"--out={tmp_path / 'run'}", *settings])
    assert ivi_tf.load(tmp_path / "run").sliders["age"].ends == ("young", "old")
    assert "ivi calibrate" in capsys.readouterr().out
    plan, _ = checked_plan(tiny_config(rendered), None, None)
    assert [finish.NameAndCalibrate().seconds(plan, minutes) for minutes in (0.25, 1, 10)] == [3, 4, 15]


def test_a_file_without_errors_opens_as_unchecked(tmp_path):
    quantity = {"name": "years", "low": 20, "high": 60, "neutral": 25}
    scale = {"factor": "age", "quantities": [quantity], "powers": [[0], [1]], "coefficients": [[1], [1]]}
    (tmp_path / "calibration.json").write_text(json.dumps({"format": 1, "scales": [scale]}))
    [found], _ = read_calibration(tmp_path, FACE_FACTORS)
    assert found.parameters(tf.constant([[50.0]])).numpy() == 1.5 and "unchecked" in found.quantities[0].accuracy


def test_a_failure_keeps_the_earlier_calibration(fitted):
    model = fitted[0]
    before = (model.folder / "calibration.json").read_bytes()
    with pytest.raises(UserError, match="noise: it cannot be read"):
        calibrate(model, Spots(), ["noise"])
    with pytest.raises(UserError, match="20 training pictures have a value"):
        calibrate(model, Spots(20))
    assert (model.folder / "calibration.json").read_bytes() == before


def test_readings_are_not_shrunk_to_the_mean():
    def blurred(count):
        data = Spots(count)
        data.pictures = spots(data.column("x") + RNG.normal(0, 2, count), data.column("y"), data.column("age"))
        return data

    reader, fresh = ridge_readers(blurred(400), ["x"], 16)["x"], blurred(500)
    assert np.polyfit(fresh.column("x"), reader.read(features(fresh.pictures)), 1)[0] == pytest.approx(1, abs=0.15)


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
    write_scales(folder, [scale], {name: "why"})
    assert read_calibration(folder, FACE_FACTORS) == ([scale], {name: "why"})


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "calibration.json").write_text(json.dumps({"format": 1, "scales": [{}]}))
    with pytest.raises(UserError, match=r"calibration\.json is damaged"):
        read_calibration(tmp_path, FACE_FACTORS)


def test_the_map_by_hand():
    assert POSE_SCALE.parameters(tf.constant([[-40.0, 10.0]])).numpy().tolist() == [[-3, 2]]
