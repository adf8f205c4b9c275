"""Time the real training step on a machine that has JAX but no TensorFlow.

Usage: python metrics/stablehlo_step.py export FOLDER PRESET DATA [KEY=VALUE ...]   (TensorFlow)
       python metrics/stablehlo_step.py run FOLDER [FOLDER ...]                     (JAX)

`export` writes one step of a preset's last stage, its updates included, as StableHLO. `run` compiles it for JAX's
default device, checks its losses against TensorFlow's, and prints images a second. That times the same XLA program,
but neither TensorFlow's GPU runtime nor the input pipeline. peers/torch_step.py times PyTorch on the same device.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np


def export(folder: Path, preset: str, data: str, changes: list[str]) -> None:
    import ivi_tf

    ivi_tf.import_tensorflow()
    import tensorflow as tf
    from device_check import last_stage

    from ivi_tf.training.step import gradients, update

    task, moment, batch = last_stage(preset, data, {"precision": "bfloat16"} | dict(c.split("=", 1) for c in changes))
    names = sorted(batch)

    @tf.function(jit_compile=True, autograph=False)
    def step(*values: tf.Tensor) -> tf.Tensor:
        controls = {name: tf.constant(value, tf.float32) for name, value in task.controls(moment).items()}
        scalars: dict[str, tf.Tensor] = {}
        for phase in task.phases(moment.stage):
            scalars |= update(phase, *gradients(phase, dict(zip(names, values, strict=True)), controls), controls)
        return tf.stack([scalars["Loss/D"], scalars["Loss/G"]])

    inputs = [tf.constant(batch[name]) for name in names]
    # The program takes the variables after the batch, in the order in which the trace met them.
    handles = step.get_concrete_function(*inputs).captured_inputs
    for handle in handles:  # Large weights repeat a stretch of themselves, so that the file is small enough to carry.
        value = tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32).numpy()
        tf.raw_ops.AssignVariableOp(resource=handle, value=np.resize(value.ravel()[:4099], value.shape))
    state = [tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32) for handle in handles]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "step.mlir").write_text(step.experimental_get_compiler_ir(*inputs)(stage="stablehlo"))
    np.savez_compressed(folder / "inputs.npz", *(value.numpy() for value in (*inputs, *state) if np.size(value)))
    (folder / "step.json").write_text(
        json.dumps({"batch": moment.stage.batch, "losses": step(*inputs).numpy().tolist()})
    )


def run(folder: Path) -> None:
    import jax
    import jax.extend

    backend, described = jax.extend.backend.get_backend(), json.loads((folder / "step.json").read_text())
    program = backend.compile_and_load((folder / "step.mlir").read_text(), backend.devices()[:1])
    inputs = [jax.device_put(value) for value in np.load(folder / "inputs.npz").values()]

    def step() -> list:
        # The program may write a variable's new value over its old one, so each call gets copies.
        fresh = jax.block_until_ready([value.copy() for value in inputs])
        start = time.perf_counter()
        outputs = jax.block_until_ready(program.execute(fresh))
        times.append(time.perf_counter() - start)
        return outputs

    times: list[float] = []
    np.testing.assert_allclose(step()[0], described["losses"], rtol=0.05, atol=0.05)
    while sum(times[1:]) < 8 or len(times) < 3:
        step()
    print(f"{folder.name} on {backend.devices()[0].device_kind}: {described['batch'] / np.median(times[1:]):.2f}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["export", folder, preset, data, *changes]:
            export(Path(folder), preset, data, changes)
        case ["run", *folders] if folders:
            for folder in folders:
                run(Path(folder))
        case _:
            sys.exit(__doc__)
