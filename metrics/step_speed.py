"""Images a second of one WGAN-GP iteration: the `progan` preset as train.py runs it, beside its two peers.

Usage: python metrics/step_speed.py [WORKLOAD ...] [--torch PYTHON]

PYTHON is an interpreter with torch, numpy and `pip install --no-deps pro-gan-pth`. Run nothing else meanwhile.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import ivi_tf
from ivi_tf.core.config import Config
from ivi_tf.data.sources.rendered import create_rendered
from ivi_tf.networks.layout import Layout
from ivi_tf.networks.settings import Networks
from ivi_tf.presets import load_config

PEERS = Path(__file__).parent / "peers"
# Resolution, fmap_base, fmap_max and batch. Nothing was tuned on the last two.
WORKLOADS = {
    "small32": (32, 1024, 128, 16),
    "thin64": (64, 512, 64, 16),
    "paper128": (128, 8192, 512, 8),
    "wide16": (16, 4096, 256, 32),
    "thin256": (256, 2048, 128, 4),
    "mid64": (64, 4096, 192, 12),
}
PASSES = 18  # Through one network, forwards or backwards, in an iteration.


def workload_config(data: Path, shape: Sequence[int], precision: str) -> Config:
    resolution, fmap_base, fmap_max, batch = shape
    changes = {"networks.fmap_base": fmap_base, "networks.fmap_max": fmap_max, "schedule.batch": batch}
    changes |= {"schedule.initial_resolution": resolution}
    return load_config("progan", {**changes, "data.path": data, "precision": precision})


def time_ours(precision: str, *shape: int) -> float:
    """Train for real, and time from the start of one step to the next by the peers' rule: the median over 8 s."""
    ivi_tf.import_tensorflow()
    from ivi_tf.training.step import Step
    from ivi_tf.training.train import train

    take, starts = Step.__call__, []

    def timed(*arguments: Any) -> Any:
        starts.append(time.monotonic())
        if len(starts) > 3 and starts[-1] - starts[1] > 8:
            raise StopIteration
        return take(*arguments)

    with tempfile.TemporaryDirectory() as folder, mock.patch.object(Step, "__call__", timed), suppress(StopIteration):
        create_rendered(Path(folder, "data"), shape[0], 2 * shape[3] + 8)
        with redirect_stdout(sys.stderr):
            train(workload_config(Path(folder, "data"), shape, precision), Path(folder, "run"))
    return shape[3] / float(np.median(np.diff(starts[1:])))


def convolution_rate() -> float:
    """Multiply-adds a second of a large bfloat16 convolution."""
    ivi_tf.import_tensorflow()
    import tensorflow as tf

    images, kernel = tf.ones([16, 32, 32, 256], tf.bfloat16), tf.ones([3, 3, 256, 256], tf.bfloat16)
    convolve, times = tf.function(lambda x, w: tf.nn.conv2d(x, w, 1, "SAME")), []
    for _ in range(20):
        start = time.monotonic()
        convolve(images, kernel).numpy()
        times.append(time.monotonic() - start)
    return 16 * 32 * 32 * 9 * 256 * 256 / min(times)


def multiply_adds(resolution: int, fmap_base: int, fmap_max: int) -> int:
    """Of one image's pass through either network, as NVIDIA computes it. Our convolutions take fewer."""
    layout = Layout(Networks(resolution, fmap_base=fmap_base, fmap_max=fmap_max))
    blocks = [
        s * s * layout.width(s) * (9 * layout.width(s) + 4 * layout.width(s // 2)) for s in layout.resolutions[1:]
    ]
    return sum(blocks) + 16 * 10 * layout.width(4) ** 2


def measure(*command: Any) -> tuple[float, float]:
    """The number that a command prints last, and its peak memory in GB."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        output = process.stdout.read()
        return float(output.split()[-1]), os.wait4(process.pid, 0)[2].ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--torch", default=sys.executable)
    parser.add_argument("--one", nargs="+", help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.one:
        print(time_ours(flags.one[0], *map(int, flags.one[1:])) if flags.one[1:] else convolution_rate())
        return
    rate = measure(sys.executable, __file__, "--one", "rate")[0]
    print(f"bfloat16 convolution: {2 * rate / 1e9:.0f} GFLOP/s\n")
    print("| workload | ours | plain | pro-gan-pth | ratio | float32 ratio | of convolution rate | GB, ours / plain |")
    print("|---" * 8 + "|")
    for name in flags.workloads:
        shape = WORKLOADS[name]
        (ours, memory), (exact, _) = (
            measure(sys.executable, __file__, "--one", p, *shape) for p in ("auto", "float32")
        )
        plain, plain_memory = measure(sys.executable, PEERS / "plain_step.py", *shape)
        torch, _ = measure(flags.torch, PEERS / "torch_step.py", *shape)
        share = ours * PASSES * multiply_adds(*shape[:3]) / rate
        print(
            f"| {name} | {ours:.3g} | {plain:.3g} | {torch:.3g} | {ours / max(plain, torch):.2f} | "
            f"{exact / plain:.2f} | {share:.0%} | {memory:.2f} / {plain_memory:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
