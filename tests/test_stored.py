"""What a released version stored must open in every later one. Never make these files again: add new ones."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ivi_tf
from ivi_tf.cli.main import main
from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset
from ivi_tf.presets import load_config
from ivi_tf.training.train import train

STORED = Path(__file__).parent / "stored" / "format1"


def test_the_data_set_opens_whole():
    dataset = Dataset(STORED / "faces")
    assert (len(dataset), dataset.resolution, len(dataset.factors), len(dataset.test_indices)) == (50, 8, 6, 5)
    assert dataset.identities.tolist() == np.arange(10).repeat(5).tolist()
    assert (dataset.column("Non_Frontal")[np.abs(dataset.column("yaw")) > 5] == 1).all()


def test_the_model_makes_the_same_picture():
    with Image.open(STORED / "seed0003_pose=1,-1.png") as expected:
        assert np.abs(ivi_tf.load(STORED / "run").generate([3], pose=[1, -1])[0] - np.asarray(expected, int)).max() <= 1


def test_a_dry_run_shows_what_the_interrupted_run_would_resume_with(capsys):
    flags = ["train", "--config=ivi_fast", f"--data={STORED / 'faces'}", f"--out={STORED / 'run'}", "--dry_run"]
    main(flags)
    output = capsys.readouterr().out
    assert "loss.penalty_weight = 0.3" in output
    with pytest.raises(SystemExit, match=r"seed was 1000, not 5.*run\.json --out"):
        main([*flags, "--set=seed=5"])


@pytest.mark.parametrize("source", [str(STORED / "run" / "run.json"), "ivi_fast"])
def test_the_interrupted_run_resumes_although_its_preset_was_retuned(tmp_path, capsys, source):
    run = shutil.copytree(STORED / "run", tmp_path / "run")
    with pytest.raises(UserError, match=r"settings: seed was 1000, not 5\."):
        train(load_config(source, {"data.path": STORED / "faces", "seed": 5}), run)
    train(load_config(source, {"data.path": STORED / "faces"}), run)
    assert "Resuming" in capsys.readouterr().out
    assert ivi_tf.load(run).folder.name == "0000000080"


def test_the_editor_makes_the_same_edit():
    with Image.open(STORED / "photo.png") as photo, Image.open(STORED / "photo_blond.png") as expected:
        edited = ivi_tf.load(STORED / "editor").edit(photo, Blond_Hair=1)
        assert np.abs(edited - np.asarray(expected, int)).max() <= 1 < np.abs(edited - np.asarray(photo, int)).mean()
