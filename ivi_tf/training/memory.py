"""Keeping a run on a CPU within the machine's memory. A GPU reports its own lack; the kernel kills without a word."""

import os
from pathlib import Path

import psutil

from ivi_tf.core.config import Config, look_up
from ivi_tf.networks.layout import Layout
from ivi_tf.training.devices import Devices

_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
BESIDE_TENSORS = 0.7e9  # Python and TensorFlow themselves.
# Bytes, well under the least that we have measured, so that no run that would fit is refused.
PER_WEIGHT, PER_ACTIVATION = 16, 24


def room() -> float:
    """The bytes that this process may hold."""
    free = psutil.virtual_memory().available + psutil.swap_memory().free + psutil.Process().memory_info().rss
    limits = [file.read_text().strip() for file in _CONTAINER_LIMITS if file.exists()]
    return min([free, *(int(limit) for limit in limits if limit.isdecimal())])


def limit_tensors() -> None:
    """Make oneDNN's allocator raise an error where it would pass that. It reads this when it is first used."""
    os.environ.setdefault("TF_MKL_ALLOC_MAX_BYTES", str(int(max(room() - BESIDE_TENSORS, 2**27))))


def shortfall(config: Config, devices: Devices) -> str:
    """Why the run's last side cannot fit, which growth would take days to reach. Empty: it may well."""
    if devices.has_gpu or config.task == "recogniser":
        return ""
    layout, parts = Layout(config.networks), config.schedule.accumulate
    if config.task == "editor" and config.editing.networks == "supplement":
        weights, activations = 2400 * config.editing.width**2, 3 * config.editing.width * layout.resolution**2
    else:
        weights = sum(18 * layout.width(side) * (layout.width(side) + layout.width(side // 2)) for side in layout.sides)
        activations = sum(side**2 * layout.width(side) for side in layout.sides)
    batch = int(look_up(config.schedule.batch, layout.resolution))
    pictures = batch // (parts * devices.workers) * (config.editing.stages if config.task == "editor" else 1)
    per_activation = PER_ACTIVATION * (2 if devices.precision == "float32" else 1)
    needed = BESIDE_TENSORS + PER_WEIGHT * weights + per_activation * activations * pictures
    if needed <= (free := room()):
        return ""
    return (
        f"A batch of {batch} at {layout.resolution} px needs more than {needed / 1e9:.1f} GB of memory, and "
        f"{free / 1e9:.1f} GB is free. Use --set schedule.accumulate={2 * parts} or more, a smaller schedule.batch, "
        "or a lower networks.resolution."
    )
