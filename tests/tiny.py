"""Settings small enough to train in a second, and ways to run them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from ivi_tf.core import storage
from ivi_tf.presets import load_config

ROOT = Path(__file__).parent.parent
TINY = {
    "networks.fmap_base": 32,
    "networks.fmap_max": 8,
    "schedule.batch": 8,
    "schedule.total_kimg": 0.08,
    "schedule.initial_resolution": 16,
    "networks.pretrained": False,
    "identity.network": "none",
    "data.augment": "off",
    "precision": "float32",
}


def tiny_config(data, preset="ivi_progressive", changes={}):  # noqa: B006
    return load_config(preset, {**TINY, "data.path": str(data), **changes})


QUICK = {key: value for key, value in TINY.items() if key != "schedule.initial_resolution"}
QUICK |= {"networks.latent_size": 8, "vae_gan.reconstruction_share": 0.4}


def quick_config(data, changes={}):  # noqa: B006
    """The same for the recipe of `ivi_fast`."""
    return load_config("ivi_fast", {**QUICK, "data.path": str(data), **changes})


def start_training(data, out, preset="ivi_progressive", changes={}, environment={}, prelude=""):  # noqa: B006
    """Run `ivi train` in a process of its own, after the Python statements of `prelude`."""
    settings = [f"--set={key}={value}" for key, value in {**TINY, **changes}.items()]
    program = f"import ivi_tf\n{prelude}\nfrom ivi_tf.cli.main import main\nmain()"
    command = [sys.executable, "-c", program, "train", "--config", preset, "--data", data, "--out", out, *settings]
    return subprocess.Popen(
        command, cwd=ROOT, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def finish(process):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    return output


def newest_checkpoint(run):
    arrays = storage.read_arrays(max((run / "checkpoints").glob("[0-9]*.npz")))
    del arrays["progress"]
    return arrays


def assert_same_state(run, other, tolerance=0.0):
    ours, theirs = newest_checkpoint(run), newest_checkpoint(other)
    assert ours.keys() == theirs.keys()
    shares = []
    for name in ours:
        differs = ~np.isclose(ours[name], theirs[name], rtol=tolerance, atol=tolerance)
        # Adam takes a whole step however small a gradient is, so rounding can send a few weights the other way.
        excused = max(1, differs.size // 20) if tolerance and "/own/" not in name and differs.size > 1 else 0
        assert differs.sum() <= excused, f"{name}: {differs.sum()} of {differs.size} differ"
        shares.append(differs.mean() if differs.size else 0)
    assert np.mean(shares) < 0.005
