"""The hardware of a run: its devices, its precision, and this process's place among the workers."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import tensorflow as tf

from ivi_tf.core.config import Config, look_up
from ivi_tf.core.parallel import cores
from ivi_tf.networks.layout import Layout


def _best_precision() -> str:
    if gpus := tf.config.get_visible_devices("GPU"):
        details = [tf.config.experimental.get_device_details(gpu) for gpu in gpus]
        capability = min(detail.get("compute_capability", (0, 0)) for detail in details)
        return "bfloat16" if capability >= (8, 0) else "float16" if capability >= (7, 0) else "float32"
    cpu = Path("/proc/cpuinfo")
    flags = cpu.read_text().split() if cpu.exists() else []
    # Without the instructions, or without oneDNN to use them, bfloat16 is many times slower than float32.
    native = {"avx512_bf16", "amx_bf16"} & set(flags) and os.environ["TF_ENABLE_ONEDNN_OPTS"] == "1"
    return "bfloat16" if native else "float32"


def share_cores(config: Config) -> None:
    """A small convolution gains little from many threads, so narrow networks run two operations at a time instead."""
    layout = Layout(config.networks)
    largest = max(9 * side**2 * layout.width(side) ** 2 * look_up(config.schedule.batch, side) for side in layout.sides)
    has_layout = config.task == "gan" or (config.task == "editor" and config.editing.networks == "quick")
    if has_layout and largest < 1e9 and "TF_NUM_INTRAOP_THREADS" not in os.environ:
        with suppress(RuntimeError):  # TensorFlow is already running, with the threads that the caller gave it.
            tf.config.threading.set_intra_op_parallelism_threads(max(1, cores() // 2))


class Devices:
    """Every GPU of this machine, or its CPU; with TF_CONFIG set, those of all the workers that it lists."""

    def __init__(self, precision: str = "auto") -> None:
        self.workers, self.is_chief = 1, True
        resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
        if cluster := resolver.cluster_spec().as_dict():
            self.strategy = tf.distribute.MultiWorkerMirroredStrategy(resolver)
            self.workers = len(cluster.get("chief", [])) + len(cluster.get("worker", []))
            self.is_chief = (resolver.task_type, resolver.task_id) == ("chief" if "chief" in cluster else "worker", 0)
        else:
            local = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
            on_one_device = tf.distribute.ReductionToOneDevice() if local[0].device_type == "CPU" else None
            self.strategy = tf.distribute.MirroredStrategy([device.name for device in local], on_one_device)
        self.replicas: int = self.strategy.num_replicas_in_sync
        self.has_gpu = bool(tf.config.get_visible_devices("GPU"))
        self.precision = _best_precision() if precision == "auto" else precision
        self._mean = tf.function(
            lambda values: self.strategy.reduce("MEAN", self.strategy.run(tf.identity, (values,)), None)
        )

    @property
    def policy(self) -> str:
        """The Keras dtype policy of the networks in training."""
        return "float32" if self.precision == "float32" else f"mixed_{self.precision}"

    def agree(self, *values: float) -> list[float]:
        """The workers' mean of each value. Clocks and signals differ between workers, but their decisions must not."""
        return list(values) if self.workers == 1 else self._mean(np.array(values, np.float64)).numpy().tolist()

    def __str__(self) -> str:
        return f"{self.replicas} x {'GPU' if self.has_gpu else 'CPU'}, {self.precision}"
