import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from tiny import tiny_config

from ivi_tf.cli.main import main
from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import FACE_FACTORS, draw_rho
from ivi_tf.evaluation import control, judges, pose
from ivi_tf.evaluation.evaluate import evaluate, snapshot_scorer
from ivi_tf.evaluation.figures import CIRCULAR, figures
from ivi_tf.evaluation.grades import grades
from ivi_tf.training.train import train

POSE = FACE_FACTORS[1]


class KnownModel:
    """Its "pictures" are its inputs, so that what a judge should find can be worked out."""

    factors, resolution, label_rows = FACE_FACTORS, 16, np.array([[0] * 6, [1] * 6], np.float32)

    def latents(self, seeds):
        return np.stack([np.random.default_rng(seed).standard_normal(12) for seed in seeds])

    def draw_rho(self, count, rng):
        return draw_rho(self.factors, rng.choice(self.label_rows, count), rng)

    def render(self, latents, rho):
        return np.concatenate([latents, rho], 1)[:, None, None].repeat(16, 1).repeat(16, 2)


class KnownJudge:
    """Yaw is four fifths pose. Pitch is all latent. A smile always comes, and brings glasses to half the people."""

    resolution = 16

    def __init__(self):
        self.columns = {"Male": None, "Smiling": None, "Eyeglasses": None, "yaw": [0, 1], "pitch": [0, 1]}

    def predict(self, images):
        latents, rho = np.split(images[:, 0, 0], 2, 1)
        smiling = rho[:, 7] != 0
        labels = {"Male": rho[:, 0], "Smiling": smiling, "Eyeglasses": smiling & (latents[:, 2] > 0)}
        return labels | {"yaw": 20 * rho[:, 1] + 10 * latents[:, 0], "pitch": 5 * latents[:, 1]}


@pytest.fixture(scope="module")
def known():
    results = control.measure_control(KnownModel(), KnownJudge(), 2000, ["Non_Ambient"])
    details = {"Male": {"accuracy": 0.6}, "Smiling": {"accuracy": 0.9}, "yaw": {"r2": 0.9}}
    return {"control": results, "judge_details": details, "real_std": {"yaw": 15, "pitch": 8}}


def test_control_of_a_known_model(known):
    results, values = known["control"], {figure.name: figure.value for figure in figures(known)}
    assert values["yaw R2"] == pytest.approx(0.8, abs=0.03)
    assert values["yaw std"] == pytest.approx(np.hypot(20, 10), abs=1)
    assert values["pitch R2"] < 0.01
    assert (values["gender"], values["expression"], values["glasses"]) == (1, 1, 0.5)
    assert results["expression"]["effects"]["Eyeglasses"] == pytest.approx(0.5, abs=0.04)
    assert results["expression"]["effects"]["yaw"] == 0


def test_figures_come_with_their_references(known):
    found = {figure.name: figure for figure in figures(known)}
    assert found["expression"].reference == "real pictures: 0.90; chance: 0.50"
    assert found["yaw R2"].reference == "the judge on real pictures: 0.90; chance: 0.001"
    assert CIRCULAR in found["lighting R2"].meaning


def test_each_slider_gets_a_plain_answer(known):
    found = {grade.slider: grade for grade in grades(known)}
    assert [found[name].grade for name in ("expression", "glasses", "gender", "age")] == [
        *("Works", "Does not work", "Cannot tell", "Cannot tell")
    ]
    assert "also changes Eyeglasses for" in found["expression"].reason
    timid = {grade.slider: grade.grade for grade in grades(known | {"real_std": {"yaw": 100}})}
    assert timid["pose"] == "Does not work"


def test_lighting_is_not_confirmed_by_the_formula_that_labelled_it(known):
    lighting = known["control"]["lighting"] | {"r2": {"shading": 0.99}}
    (grade,) = grades({"control": {"lighting": lighting}})
    assert (grade.grade, CIRCULAR in grade.reason) == ("Unconfirmed", True)


def test_spread_of_a_known_model():
    rows = pose.consistency(KnownModel(), POSE, KnownJudge(), pose.axis_settings(POSE))
    assert [row["yaw"] - rows[0]["yaw"] for row in rows] == pytest.approx([0, 20, 40, 60, 0, 0, 0], abs=1e-4)
    assert rows[3]["spread"] == pytest.approx(np.hypot(10, 5), rel=0.15)


def test_identification_tells_a_kept_person_from_a_lost_one():
    def rank1(features):
        def embed(images):
            values = images[:, 0, 0, features] + 1e-6
            return values / np.linalg.norm(values, axis=1, keepdims=True)

        return pose.identification(KnownModel(), POSE, KnownJudge(), SimpleNamespace(embed=embed))["rank1"]

    assert rank1(slice(12)) == 1
    assert rank1(slice(12, None)) < 0.02


def test_real_people_are_identified_from_another_photograph():
    """Each of 40 people has a frontal photograph and a turned one, which for a quarter of them shows a neighbour."""
    pictures = np.zeros((100, 1, 1, 24))
    pictures[1::2, ..., 13] = 1
    people = np.arange(100) // 2
    dataset = SimpleNamespace(identities=people, test_indices=np.arange(20, 100), images=lambda rows, _: pictures[rows])
    seen_as = np.where((np.arange(100) % 2 == 1) & (people >= 40), people - 1, people)
    found = pose.real_identification(dataset, KnownJudge(), lambda records: np.eye(50)[seen_as[records]])
    assert found == {"rank1": 0.75, "faces": 40, "people": 40}


def test_shading_is_signed():
    images = np.full((1, 32, 32, 3), 50, np.uint8)
    images[:, :, :16] = 149
    assert control.shading(np.concatenate([images, images[:, :, ::-1]])) == pytest.approx([0.99, -0.99])


def test_the_command_writes_json_and_a_page(run_folder, rendered, tmp_path, monkeypatch, capsys):
    for name in ("COLUMN_RECIPE", "IDENTITY_RECIPE"):
        monkeypatch.setattr(judges, name, replace(getattr(judges, name), kimg=0.5))
    data = tmp_path / "<b>faces"
    data.symlink_to(rendered)
    command = f"evaluate {run_folder} --data {data} --metrics swd,control pose identity --count 32 --out {tmp_path}"
    main(command.split())
    results, page = json.loads((tmp_path / "results.json").read_text()), (tmp_path / "report.html").read_text()
    assert set(results["control"]) == {factor.name for factor in FACE_FACTORS}
    assert (len(results["pose"]["consistency"]), len(results["identity"]["matching"])) == (7, 6)
    assert f"{results['summary']['yaw R2']:.4g}" in capsys.readouterr().out
    assert page.count("<img") == 5
    assert "<b>" not in page
    assert page.index("Do the sliders work?") < page.index("Main figures") < page.index("<img")
    assert [each["slider"] for each in results["sliders"]] == list(results["control"])
    assert all(
        each["meaning"] and each["better"] and each["count"] and each["reference"] for each in results["figures"]
    )
    with pytest.raises(SystemExit):
        main(command.split())
    assert (tmp_path / "report.html").read_text() == page


def test_scoring_during_training(rendered, tmp_path):
    config = tiny_config(rendered, changes={"schedule.checkpoint_kimg": 0.04})
    train(config, tmp_path, on_snapshot=snapshot_scorer(config, metrics=["swd"], count=16))
    assert (tmp_path / "log.txt").read_text().count(": swd ") == 2


@pytest.mark.parametrize("options", [{"count": 10**10}, {"count": 0.5}, {"people": 10**9}, {"rounds": 0}, {"cont": 1}])
def test_bad_options_are_refused_before_anything_is_opened(options):
    with pytest.raises(UserError, match=r"must be|Did you mean 'count'"):
        evaluate("no model", "no data", **options)


def test_a_metric_that_cannot_be_measured_says_why(run_folder, rendered):
    with pytest.raises(UserError, match="Did you mean 'control'"):
        evaluate(run_folder, rendered, ["controll"])
    with pytest.raises(UserError, match="yaw and pitch"):
        evaluate(run_folder, "tests/reference/records", ["pose"])
