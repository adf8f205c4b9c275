"""Whether this machine's GPU, with XLA and its usual precision, gives the gradients that the CPU gives in float32.

Usage: python metrics/device_check.py DATA [PRESET ...]      (default: ivi_fast ivi_paper)

With no GPU, it compares XLA on the CPU. The exit status is 1 if they disagree.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import ivi_tf

LEAST_COSINE = 0.98


def last_stage(preset: str, data: str, changes: dict[str, Any]) -> tuple[Any, Any, dict[str, np.ndarray]]:
    """A task with its first weights, a moment of its last stage, and a batch."""
    from ivi_tf.presets import load_config
    from ivi_tf.training.checks import checked_plan

    plan, devices = checked_plan(load_config(preset, {"data.path": data, **changes}), None, None)
    with tempfile.TemporaryDirectory() as folder:
        plan.prepare(Path(folder))
        task = plan.build(Path(folder), devices.policy)
    moment = task.moment(0.9 * task.schedule.total_kimg)
    return task, moment, task.stream(moment.stage).batch(0)


def flat_gradients(preset: str, data: str, device: str, precision: str, xla: bool) -> list[np.ndarray]:
    """One vector for each optimiser of each phase."""
    import tensorflow as tf

    from ivi_tf.training.step import gradients

    with tf.device(device):
        task, moment, batch = last_stage(preset, data, {"precision": precision, "schedule.batch": 8})
        controls = {name: tf.constant(value, tf.float32) for name, value in task.controls(moment).items()}
        steps = [partial(gradients, phase) for phase in task.phases(moment.stage)]
        found = [
            each for step in steps for each in tf.function(step, jit_compile=xla, autograph=False)(batch, controls)[0]
        ]
    return [np.concatenate([np.ravel(each[name]) for name in sorted(each)]).astype(float) for each in found]


def main(data: str, *presets: str) -> None:
    ivi_tf.import_tensorflow()
    import tensorflow as tf

    device, cosines = "GPU:0" if tf.config.get_visible_devices("GPU") else "CPU:0", []
    for preset in presets or ("ivi_fast", "ivi_paper"):
        plain = flat_gradients(preset, data, "CPU:0", "float32", False)
        fast = flat_gradients(preset, data, device, "auto", True)
        own = [a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in zip(plain, fast, strict=True)]
        print(f"{preset} on {device}: cosines with the CPU's gradients {', '.join(f'{each:.4f}' for each in own)}")
        cosines += own
    sys.exit(0 if all(each >= LEAST_COSINE for each in cosines) else "They disagree. Try --set xla=off.")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
