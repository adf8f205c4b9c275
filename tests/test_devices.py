"""The paths that GPUs take, entered on CPUs, and what a run says of its machine."""

import subprocess
import sys
from types import SimpleNamespace

import pytest
import tensorflow as tf
from tiny import QUICK, ROOT, assert_same_state, tiny_config

import ivi_tf
from ivi_tf.data.dataset import Dataset
from ivi_tf.presets import PRESETS, load_config
from ivi_tf.training import checks, devices, duration
from ivi_tf.training.plan import make_plan
from ivi_tf.training.train import train

SMALL = {"networks.resolution": 8, "schedule.total_kimg": 0.024}


def test_one_process_trains_twice_on_three_devices(rendered, tmp_path):
    settings = {key: value for key, value in (QUICK | SMALL).items() if key != "schedule.batch"}
    settings |= {"schedule.total_kimg": 0.06, "data.factors": "pose"}
    program = f"""
import ivi_tf, tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 3)
tf.distribute.ReductionToOneDevice = lambda: None  # Leaves the strategy the all-reduce that it gives GPUs.
for name in "ab":
    ivi_tf.train("ivi_fast", "{rendered}", "{tmp_path}/" + name, settings={settings})
"""
    printed = subprocess.run([sys.executable, "-c", program], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
    assert printed.stdout.count("3 x CPU") == 2
    assert_same_state(tmp_path / "a", tmp_path / "b", tolerance=1e-3)


def test_every_preset_gives_any_number_of_devices_whole_stddev_groups(rendered):
    dataset = Dataset(rendered)
    for name in PRESETS.keys() - {"init"}:  # Its networks need larger pictures.
        plan = make_plan(load_config(name, {"data.path": rendered}), dataset)
        for replicas in range(2, 9):
            batches = checks._fitted_batches(plan, SimpleNamespace(replicas=replicas))
            assert all(batch % (replicas * plan.stddev_group()) == 0 for batch in batches.values()), name


def test_a_share_below_the_stddev_group_is_refused(rendered):
    with pytest.raises(ivi_tf.UserError, match=r"stddev groups of 4\. Use --set schedule\.batch=16"):
        checks.dry_run(tiny_config(rendered, "progan", {"schedule.accumulate": 4}))


def test_a_step_compiled_with_xla_and_timed_first_equals_a_plain_one(rendered, tmp_path, monkeypatch, capsys):
    changes = SMALL | {"loss.penalty": "none", "loss.simultaneous": True, "schedule.learning_rate": 1e-4}
    train(tiny_config(rendered, "progan", changes), tmp_path / "plain")
    assert "Expected time" not in capsys.readouterr().out
    monkeypatch.setattr(duration, "LONG_STEPS", 1)
    train(tiny_config(rendered, "progan", changes | {"xla": "on"}), tmp_path / "compiled")
    printed = capsys.readouterr().out
    assert "float32, XLA" in printed and "Expected time on this machine: about 1 minute (" in printed
    assert_same_state(tmp_path / "plain", tmp_path / "compiled", tolerance=5e-5)


def test_a_run_of_days_is_told_of_the_quicker_preset(rendered, tmp_path, monkeypatch):
    changes = {"schedule.total_kimg": 12_000, "schedule.initial_resolution": 4}
    plan = make_plan(tiny_config(rendered, "ivi_paper", changes), Dataset(rendered))
    task = plan.build(tmp_path, "float32")
    # 600 kimg at 4 px, 1,200 at 8 px with its fade, and the rest at 16 px.
    assert duration.images_left(task, 0) == pytest.approx(1000 * (600 / 4 + 1200 / 2 + 10_200), rel=0.01)
    monkeypatch.setattr(duration, "images_per_second", lambda *_: 10.0)
    line = duration.forecast(task, devices.Devices(), plan.quicker_preset)
    assert "about 13 days" in line and "--config ivi_fast" in line


@pytest.mark.parametrize(
    ("capability", "precision", "advice"),
    [
        ((6, 1), "float32", "older than Turing"),
        ((7, 5), "float16", ""),
        ((9, 0), "bfloat16", ""),
        ((12, 0), "bfloat16", "compiles them at first use"),
    ],
)
def test_a_gpu_gets_its_precision_xla_and_any_warning(monkeypatch, capability, precision, advice):
    devices.Devices()  # The strategy is made from the real devices.
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: ["a GPU"])
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda _: {"compute_capability": capability})
    found = devices.Devices()
    assert (found.precision, found.uses_xla, devices.Devices(xla="off").uses_xla) == (precision, True, False)
    assert advice in found.advice and bool(advice) == bool(found.advice)


@pytest.mark.parametrize(("visible", "reason"), [("-1", "hides every GPU"), ("0", "tensorflow[and-cuda]")])
def test_a_gpu_that_is_not_used_gets_its_reason(monkeypatch, visible, reason):
    monkeypatch.setattr(devices.shutil, "which", lambda _: "/usr/bin/nvidia-smi")
    for name in ("get_visible_devices", "list_physical_devices"):
        monkeypatch.setattr(tf.config, name, lambda kind: [])
    monkeypatch.setattr(tf.test, "is_built_with_cuda", lambda: True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert reason in devices.unused_gpu_reason()
