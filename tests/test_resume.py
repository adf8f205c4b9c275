"""Runs that are stopped, killed, or spread over devices end where a plain run does."""

import json
import shutil
import signal
import socket

import pytest
from tiny import assert_same_state, finish, start_training, tiny_config

from ivi_tf.training.train import train

# The paper's recipe has the most state. 8 px to step 10, a fade to step 20, then 16 px.
GROWING = {
    "schedule.initial_resolution": 8,
    "schedule.hold_kimg": 0.08,
    "schedule.fade_kimg": 0.08,
    "schedule.total_kimg": 0.2,
    "schedule.checkpoint_kimg": 0.056,
    "data.augment": "on",
}
SHORT = {"schedule.total_kimg": 0.048, "schedule.batch": 16}
TWO_CPUS = """
import tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
"""


def signal_at(step, name):
    """Statements that make a training process send itself a signal as it takes this step."""
    return f"""
import os, signal
from ivi_tf.training.step import Step
take = Step.__call__
def call(self, number, *rest):
    if number == {step}:
        os.kill(os.getpid(), signal.{name})
    return take(self, number, *rest)
Step.__call__ = call
"""


@pytest.fixture(scope="module")
def uninterrupted(rendered, tmp_path_factory):
    return train(tiny_config(rendered, "ivi_paper", GROWING), tmp_path_factory.mktemp("plain") / "run")


@pytest.fixture(scope="module")
def on_one_device(rendered, tmp_path_factory):
    return train(tiny_config(rendered, "ivi_paper", SHORT), tmp_path_factory.mktemp("one") / "run")


def test_a_run_stopped_and_killed_in_a_fade_ends_with_the_same_weights(rendered, uninterrupted, tmp_path, capsys):
    stopped = start_training(rendered, tmp_path, "ivi_paper", GROWING, prelude=signal_at(12, "SIGTERM"))
    output = stopped.communicate()[0]
    assert stopped.returncode == 130
    assert f"repeat the command with --out {tmp_path}" in output
    assert (tmp_path / "checkpoints" / f"{13 * 8:010d}.npz").exists()

    killed = start_training(rendered, tmp_path, "ivi_paper", GROWING, prelude=signal_at(17, "SIGKILL"))
    killed.communicate()
    assert killed.returncode == -signal.SIGKILL
    (tmp_path / "checkpoints" / ".partial-0000000168.npz").write_bytes(b"half of a checkpoint")
    newest = tmp_path / "checkpoints" / f"{14 * 8:010d}.npz"
    newest.write_bytes(newest.read_bytes()[:-5000])

    train(tiny_config(rendered, "ivi_paper", GROWING), tmp_path)
    assert f"{newest} is damaged" in capsys.readouterr().out
    assert_same_state(tmp_path, uninterrupted)
    assert len(list((tmp_path / "checkpoints").iterdir())) == 2


def test_a_finished_run_says_so(rendered, uninterrupted, tmp_path, capsys):
    shutil.copytree(uninterrupted, tmp_path / "moved")
    train(tiny_config(rendered, "ivi_paper", GROWING), tmp_path / "moved")
    assert "has already finished" in capsys.readouterr().out


def test_two_replicas_equal_one(rendered, on_one_device, tmp_path):
    assert "2 x CPU" in finish(start_training(rendered, tmp_path, "ivi_paper", SHORT, prelude=TWO_CPUS))
    assert_same_state(tmp_path, on_one_device, tolerance=1e-3)


def test_accumulation_equals_one_large_batch(rendered, on_one_device, tmp_path):
    train(tiny_config(rendered, "ivi_paper", SHORT | {"schedule.accumulate": 2}), tmp_path)
    assert_same_state(tmp_path, on_one_device, tolerance=1e-3)


def start_workers(data, out, preludes):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second)]}
    changes = SHORT | {"schedule.checkpoint_kimg": 0.016}
    places = [json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}) for index in (0, 1)]
    return [
        start_training(data, out, "ivi_paper", changes, {"TF_CONFIG": place}, prelude)
        for place, prelude in zip(places, preludes, strict=True)
    ]


def test_two_workers_equal_one_and_resume_after_one_is_killed(rendered, on_one_device, tmp_path):
    chief, other = start_workers(rendered, tmp_path, ["", signal_at(2, "SIGKILL")])
    try:
        other.communicate(timeout=120)
        output = chief.communicate(timeout=120)[0]
    finally:
        chief.kill()
    assert chief.returncode == 1
    assert "lost touch with another worker" in output
    assert "Traceback" not in output

    chief_output, other_output = map(finish, start_workers(rendered, tmp_path, ["", ""]))
    assert "Resuming" in chief_output
    assert other_output == ""
    assert_same_state(tmp_path, on_one_device, tolerance=1e-3)
