"""How long a run will take on this machine."""

import time

import numpy as np
import tensorflow as tf

from ivi_tf.core.config import look_up
from ivi_tf.training.devices import Devices
from ivi_tf.training.step import Step
from ivi_tf.training.task import Task

LONG_STEPS = 10_000  # A run of this many is timed before it starts, which takes a few steps and one more trace.
DAY = 86_400


def is_long(task: Task) -> bool:
    return task.schedule.total_kimg * 1000 >= LONG_STEPS * look_up(task.schedule.batch, task.resolution)


def images_left(task: Task, kimg: float) -> float:
    """The work from this point of the schedule on, in images of the highest resolution.

    A lower resolution counts in proportion, since the networks' widths halve as the resolution doubles.
    """
    edges = np.linspace(min(kimg, task.schedule.total_kimg), task.schedule.total_kimg, 51)
    resolutions = [task.moment(middle).stage.resolution for middle in (edges[1:] + edges[:-1]) / 2]
    return float(1000 * np.diff(edges) @ resolutions / task.resolution)


def images_per_second(task: Task, devices: Devices) -> float:
    """At the last stage. It times the gradients and applies none, so the run is left as it was."""
    moment = task.moment(task.schedule.total_kimg)
    batch = next(task.stream(moment.stage).batches(0, devices.strategy))
    controls = {name: tf.constant(value, tf.float32) for name, value in task.controls(moment).items()}
    seconds = 0.0
    for interval, graph in Step(task, moment.stage, devices, updates=False).graphs.items():
        times: list[float] = []
        while len(times) < 2 or (len(times) < 5 and devices.agree(sum(times[1:]))[0] < 1):  # The first one traces.
            start = time.perf_counter()
            tf.stack(list(graph(batch, controls).values())).numpy()
            times.append(time.perf_counter() - start)
        seconds += min(times[1:]) / interval
    return moment.stage.batch / seconds


def forecast(task: Task, devices: Devices, quicker_preset: str) -> str:
    """The expected length of a run that is measured in kimg, in a line for the user."""
    seconds = images_left(task, 0) / (rate := images_per_second(task, devices))
    unit, size = ("day", DAY) if seconds >= 2 * DAY else ("hour", 3600) if seconds >= 7200 else ("minute", 60)
    count = max(1, round(seconds / size))
    line = f"Expected time on this machine: about {count:,} {unit}{'s' * (count > 1)}"
    line += f" ({rate:,.1f} images/s at {task.resolution} px)."
    if seconds < DAY:
        return line
    preset = f"--config {quicker_preset} with " if quicker_preset not in ("", task.preset) else ""
    return f"{line} For a result sooner, use {preset}--minutes, which fits a run into the time that you give it."
