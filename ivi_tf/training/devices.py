"""The hardware of a run: its devices, its precision, and this process's place among the workers."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
import tensorflow as tf

from ivi_tf.core.parallel import cores


def _capabilities() -> list[tuple[int, int]]:
    """Each GPU's CUDA compute capability, or (0, 0) for one that is not NVIDIA's."""
    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    return [detail.get("compute_capability", (0, 0)) for detail in details]


def _best_precision() -> str:
    if capabilities := _capabilities():
        capability = min(capabilities)
        return "bfloat16" if capability >= (8, 0) else "float16" if capability >= (7, 0) else "float32"
    cpu = Path("/proc/cpuinfo")
    flags = cpu.read_text().split() if cpu.exists() else []
    # Without the instructions, or without oneDNN to use them, bfloat16 is many times slower than float32.
    native = {"avx512_bf16", "amx_bf16"} & set(flags) and os.environ["TF_ENABLE_ONEDNN_OPTS"] == "1"
    return "bfloat16" if native else "float32"


def share_cores() -> None:
    """A small convolution gains little from many threads, so narrow networks run two operations at a time instead."""
    if "TF_NUM_INTRAOP_THREADS" not in os.environ:
        with suppress(RuntimeError):  # TensorFlow is already running, with the threads that the caller gave it.
            tf.config.threading.set_intra_op_parallelism_threads(max(1, cores() // 2))


@contextmanager
def tensor_float_32(allowed: bool) -> Iterator[None]:
    """Whether a GPU may round the inputs of float32 products to TF32, as TensorFlow lets it by default."""
    before = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(allowed)
    try:
        yield
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(before)


def unused_gpu_reason() -> str:
    """Why TensorFlow uses no GPU although NVIDIA's driver is installed. Empty: it uses one, or there is no driver."""
    if tf.config.get_visible_devices("GPU") or not shutil.which("nvidia-smi"):
        return ""
    if tf.config.list_physical_devices("GPU"):
        return "this program has hidden it with tf.config.set_visible_devices."
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) in ("", "-1"):
        return f"CUDA_VISIBLE_DEVICES is '{chosen}', which hides every GPU."
    if not tf.test.is_built_with_cuda():
        return "this build of TensorFlow has no CUDA. On Windows, run under WSL 2."
    return (
        "TensorFlow could not load CUDA's libraries or reach the driver. Run `pip install 'tensorflow[and-cuda]'`. "
        "With TF_CPP_MIN_LOG_LEVEL=0, TensorFlow says what is missing."
    )


def _advice() -> str:
    """What a GPU's owner must know, and TensorFlow says only in the log that we hide."""
    if reason := unused_gpu_reason():
        return f"The NVIDIA GPU is not used: {reason}"
    if any((0, 0) < capability < (7, 5) for capability in _capabilities()):
        return "This GPU is older than Turing, and the cuDNN that pip installs has no kernels for it. Expect an error."
    if any(capability >= (12, 0) for capability in _capabilities()):
        return "TensorFlow has no ready kernels for this GPU. The driver compiles them at first use, which takes long."
    return ""


@cache
def _strategy() -> tuple[tf.distribute.Strategy, int, bool]:
    """The strategy, the number of workers, and whether this one is the chief.

    There is one for each process: the collective operations of a second would clash with those of the first.
    """
    resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
    if cluster := resolver.cluster_spec().as_dict():
        workers = len(cluster.get("chief", [])) + len(cluster.get("worker", []))
        is_chief = (resolver.task_type, resolver.task_id) == ("chief" if "chief" in cluster else "worker", 0)
        return tf.distribute.MultiWorkerMirroredStrategy(resolver), workers, is_chief
    local = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    on_one_device = tf.distribute.ReductionToOneDevice() if local[0].device_type == "CPU" else None
    return tf.distribute.MirroredStrategy([device.name for device in local], on_one_device), 1, True


class Devices:
    """Every GPU of this machine, or its CPU; with TF_CONFIG set, those of all the workers that it lists."""

    def __init__(self, precision: str = "auto", xla: str = "auto") -> None:
        self.strategy, self.workers, self.is_chief = _strategy()
        self.replicas: int = self.strategy.num_replicas_in_sync
        self.has_gpu = bool(tf.config.get_visible_devices("GPU"))
        # On a CPU, oneDNN's convolutions are quicker than XLA's.
        self.uses_xla = self.has_gpu if xla == "auto" else xla == "on"
        self.advice = _advice()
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
        return f"{self.replicas} x {'GPU' if self.has_gpu else 'CPU'}, {self.precision}{', XLA' * self.uses_xla}"
