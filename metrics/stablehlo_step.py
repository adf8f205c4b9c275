"""Time the real training step on a machine that has JAX but no TensorFlow.

Usage: python metrics/stablehlo_step.py export FOLDER PRESET DATA [KEY=VALUE ...]   (TensorFlow)
       python metrics/stablehlo_step.py run FOLDER [FOLDER ...]                     (JAX)

`export` writes one step of a preset's last stage, its updates included, as StableHLO. `run` compiles it for JAX's
default device, and prints its losses beside TensorFlow's, and images a second. That times the same XLA program,
but neither TensorFlow's GPU runtime nor the input pipeline. peers/torch_step.py times PyTorch on the same device.
"""

import json
import lzma
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np


def prepared(preset: str, data: str, changes: dict[str, str]) -> tuple[Callable, list]:
    """The step as a function of tensors, which gives its two losses, and a batch for it."""
    import tensorflow as tf
    from device_check import last_stage

    from ivi_tf.training.step import gradients, update

    task, moment, batch = last_stage(preset, data, changes)
    for optimizer in task.optimizers:  # Large weights repeat a stretch of themselves, so that the file is small.
        for weight in optimizer.weights.values():
            weight.assign(np.resize(weight.numpy().ravel()[:4099], weight.shape))
        optimizer.restart_ema()

    def step(*values: tf.Tensor) -> tf.Tensor:
        controls = {name: tf.constant(value, tf.float32) for name, value in task.controls(moment).items()}
        scalars: dict[str, tf.Tensor] = {}
        for phase in task.phases(moment.stage):
            scalars |= update(phase, *gradients(phase, dict(zip(batch, values, strict=True)), controls), controls)
        return tf.stack([scalars["Loss/D"], scalars["Loss/G"]])

    return step, list(map(tf.constant, batch.values()))


def export(folder: Path, preset: str, data: str, changes: dict[str, str]) -> None:
    import ivi_tf

    ivi_tf.import_tensorflow()
    import tensorflow as tf

    step, inputs = prepared(preset, data, {"precision": "bfloat16"} | changes)
    step = tf.function(step, jit_compile=True, autograph=False)
    # The program takes the variables after the batch, in the order in which the trace met them.
    captured = step.get_concrete_function(*inputs).captured_inputs
    state = [tf.raw_ops.ReadVariableOp(resource=x, dtype=tf.float32) if x.dtype == tf.resource else x for x in captured]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "step.mlir.xz").write_bytes(
        lzma.compress(step.experimental_get_compiler_ir(*inputs)(stage="stablehlo").encode(), preset=1)
    )
    np.savez_compressed(folder / "inputs.npz", *(value.numpy() for value in (*inputs, *state) if np.size(value)))
    plain, inputs = prepared(preset, data, changes | {"precision": "float32"})
    losses = tf.function(plain, autograph=False)(*inputs).numpy().tolist()
    (folder / "step.json").write_text(json.dumps({"batch": len(inputs[0]), "losses": losses}))


def run(folder: Path) -> None:
    import jax
    import jax.extend

    backend, described = jax.extend.backend.get_backend(), json.loads((folder / "step.json").read_text())
    text = lzma.decompress((folder / "step.mlir.xz").read_bytes()).decode()
    program = backend.compile_and_load(text, backend.devices()[:1])
    inputs = [jax.device_put(value) for value in np.load(folder / "inputs.npz").values()]

    def step() -> list:
        # The program may write a variable's new value over its old one, so each call gets copies.
        fresh = jax.block_until_ready([value.copy() for value in inputs])
        start = time.perf_counter()
        outputs = jax.block_until_ready(program.execute(fresh))
        times.append(time.perf_counter() - start)
        return outputs

    times: list[float] = []
    print(f"{folder.name}: losses {np.asarray(step()[0])}, and in TensorFlow's float32 {described['losses']}")
    while sum(times[1:]) < 8 or len(times) < 3:
        step()
    print(f"{folder.name} on {backend.devices()[0].device_kind}: {described['batch'] / np.median(times[1:]):.2f}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["export", folder, preset, data, *changes]:
            export(Path(folder), preset, data, dict(change.split("=", 1) for change in changes))
        case ["run", *folders] if folders:
            for folder in folders:
                run(Path(folder))
        case _:
            sys.exit(__doc__)
