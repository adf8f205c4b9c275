"""Keeping a run on a CPU within the machine's memory. A GPU reports its own lack; the kernel kills without a word."""

import os

import psutil

from ivi_tf.core import limits
from ivi_tf.core.config import Schedule, look_up
from ivi_tf.core.errors import UserError
from ivi_tf.training.devices import Devices
from ivi_tf.training.plan import Cost

BESIDE_TENSORS = 0.7e9  # Python and TensorFlow themselves.
# Bytes, well under the least that we have measured, so that no run that would fit is refused.
PER_WEIGHT, PER_ACTIVATION = 16, 24


def room() -> float:
    """The bytes that this process may hold."""
    swap = psutil.swap_memory().free
    free = psutil.virtual_memory().available + swap + psutil.Process().memory_info().rss
    return min(free, limits.memory() + swap)


def limit_tensors() -> None:
    """Make oneDNN's allocator raise an error where it would pass that. It reads this when it is first used."""
    os.environ.setdefault("TF_MKL_ALLOC_MAX_BYTES", str(int(max(room() - BESIDE_TENSORS, 2**27))))


def check_memory(cost: Cost, schedule: Schedule, resolution: int, devices: Devices) -> None:
    """Refuse a run whose highest resolution cannot fit, since growth may take days to reach it."""
    batch = look_up(schedule.batch, resolution)
    pictures = batch // (schedule.accumulate * devices.workers)
    per_activation = PER_ACTIVATION * (2 if devices.precision == "float32" else 1)
    needed = BESIDE_TENSORS + PER_WEIGHT * cost.weights + per_activation * cost.activations * pictures
    if not devices.has_gpu and needed > (free := room()):
        raise UserError(
            f"A batch of {batch} at {resolution} px needs more than {needed / 1e9:.1f} GB of memory, and "
            f"{free / 1e9:.1f} GB is free. Use --set schedule.accumulate={2 * schedule.accumulate} or more, a smaller "
            "schedule.batch, narrower networks or a lower networks.resolution."
        )
