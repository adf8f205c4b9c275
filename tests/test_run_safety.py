"""Training loses no model, learns what it was asked to, and stores nothing of the machine that it ran on."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from tiny import tiny_config

import ivi_tf
from ivi_tf.core import storage
from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset
from ivi_tf.training.plan import make_plan
from ivi_tf.training.run import Progress, Run
from ivi_tf.training.train import train


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def planned_task(data, folder, preset, changes):
    return make_plan(tiny_config(data, preset, changes), Dataset(data)).build(folder, "float32")


@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize("changes", [{}, {"seed": 5}])
def test_a_run_without_checkpoints_keeps_its_models(rendered, run_folder, tmp_path, finished, changes):
    run = shutil.copytree(run_folder, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoints"))
    if not finished:
        (run / "run.json").write_text(json.dumps(json.loads((run / "run.json").read_text()) | {"finished": None}))
    before = contents(run)
    if finished and not changes:
        train(tiny_config(rendered), run)
    else:
        with pytest.raises(UserError, match="start_from"):
            train(tiny_config(rendered, changes=changes), run)
    assert contents(run) == before


@pytest.mark.parametrize("text", ['{"mine": 1}', '{"format": 1}', '{"format": 2}', "[]", ""])
def test_another_programs_run_json_is_left_alone(rendered, tmp_path, text):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(UserError, match="another --out"):
        train(tiny_config(rendered), tmp_path)
    assert contents(tmp_path) == {tmp_path / "run.json": text.encode()}


def test_only_the_runs_own_untouched_snapshots_are_thinned(tmp_path):
    run, progress = Run(tmp_path), Progress()
    storage.write(run.snapshot(15), "gan", {}, {})  # Copied in by the user.
    storage.write(run.snapshot(40), "gan", {}, {"G/earlier": np.ones(1)})  # Of an attempt whose checkpoint was lost.
    for images in range(10, 70, 10):
        run.note_snapshot(progress := replace(progress, images=images))
        folder = run.save_snapshot(lambda folder: storage.write(folder, "gan", {}, {}), progress, keep=1)
        if images == 20:
            (folder / "calibration.json").write_text("{}")
    assert {15, 20, 60} <= {int(folder.name) for folder in storage.snapshots(tmp_path)} <= {15, 20, 40, 60}
    assert "G/earlier" in storage.read(run.snapshots / "superseded" / "0000000040-1").arrays


def test_the_classifier_regresses_a_measured_column(rendered, tmp_path):
    task = planned_task(rendered, tmp_path, "progan", {"data.factors": "yaw:given,gender"})
    objective = task.phases(task.moment(0).stage)[0].losses.__self__
    labels = tf.constant([[-30.0, 1.0]])

    def cost(degrees):
        logits = tf.constant([[degrees / task.factors[0].unit, 20.0]])
        output = task.discriminator(tf.zeros([1, 16, 16, 3]), labels)._replace(logits=logits)
        return float(objective._classification(output, {"labels": labels}))

    assert 0 <= cost(-30) < 1e-6 < min(cost(-3000), cost(-20), cost(3000))


def test_starting_from_another_presets_model_keeps_its_sliders(rendered, tmp_path):
    first = planned_task(rendered, tmp_path, "ivi_paper", {"networks.rho_scale": 3, "networks.additive": "lighting"})
    first.save_model(tmp_path / "first", first.moment(0))
    changes = {"start_from": tmp_path / "first", "data.factors": "pose,lighting", "seed": 2}
    second = planned_task(rendered, tmp_path, "progan", changes)
    second.start_from(tmp_path / "first")
    second.save_model(tmp_path / "second", second.moment(0))
    old, new = (
        ivi_tf.load(tmp_path / name).generate(range(4), pose=[2, -1], lighting=[1, 0, 2, 0]).astype(int)
        for name in ("first", "second")
    )
    assert np.abs(old - new).max() <= 1


def test_a_model_holds_no_local_path(rendered, tmp_path):
    judge = planned_task(rendered, tmp_path, "recogniser", {})
    judge.save_model(tmp_path / "judge", judge.moment(0))
    task = planned_task(rendered, tmp_path, "ivi_paper", {"identity.network": tmp_path / "judge"})
    task.save_model(tmp_path / "model", task.moment(0))
    assert "/" not in (tmp_path / "model" / "model.json").read_text()


@pytest.mark.parametrize("widths", [{"fmap_max": 8192, "fmap_base": 2**22}, {"latent_size": 10**12}, {"fmap_max": -1}])
def test_a_description_with_impossible_widths_is_refused(rendered, tmp_path, widths):
    task = planned_task(rendered, tmp_path, "progan", {})
    task.save_model(tmp_path / "model", task.moment(0))
    description = json.loads((path := tmp_path / "model" / "model.json").read_text())
    description["layout"]["networks"] |= widths
    path.write_text(json.dumps(description))
    with pytest.raises(UserError, match=r"model\.json"):
        ivi_tf.load(tmp_path / "model")


def test_a_column_that_never_varies_is_left_out_and_named(rendered):
    dataset = Dataset(rendered)
    dataset.factors = ()
    dataset.column("Eyeglasses")[:] = 0
    plan = make_plan(tiny_config(rendered, "ivi_paper"), dataset)
    assert len(plan.factors) == len(dataset.columns) - 1
    assert "the same for every picture: Eyeglasses" in plan.summary()
