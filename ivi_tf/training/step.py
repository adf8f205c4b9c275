"""One training step on all the devices: gradients on each replica, then one update from their mean."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
import tensorflow as tf

from ivi_tf.networks.convolution import tuned_for_cpu
from ivi_tf.training.devices import Devices
from ivi_tf.training.schedule import Stage
from ivi_tf.training.task import Phase, Task, Tensors


def gradients(phase: Phase, batch: Tensors, controls: Tensors) -> tuple[list[Tensors], Tensors]:
    """Each optimiser's gradients, for the weights in use, and the scalars to report."""
    with tf.GradientTape(persistent=True) as tape:
        losses, scalars = phase.losses(batch, controls)
        scaled = [loss * optimizer.loss_scale() for loss, optimizer in zip(losses, phase.optimizers, strict=True)]
    found = [tape.gradient(loss, optimizer.weights) for loss, optimizer in zip(scaled, phase.optimizers, strict=True)]
    return [{key: value for key, value in each.items() if value is not None} for each in found], scalars


def update(phase: Phase, found: list[Tensors], scalars: Tensors, controls: Tensors) -> Tensors:
    """Apply the gradients. Returns the scalars, with which updates were skipped."""
    skipped = {
        f"Skipped/{optimizer.name}": optimizer.apply(each, controls["rate"], controls["ema_decay"])
        for optimizer, each in zip(phase.optimizers, found, strict=True)
    }
    phase.after(scalars)
    return {**scalars, **skipped}


class Step:
    """The traced step of one stage. Without `updates` it computes the gradients and changes nothing."""

    def __init__(self, task: Task, stage: Stage, devices: Devices, updates: bool = True) -> None:
        self.devices, self.parts, self.updates = devices, task.schedule.accumulate, updates
        by_interval: dict[int, list[Phase]] = defaultdict(list)
        for phase in task.phases(stage):
            by_interval[phase.interval].append(phase)
        # Phases in one graph overlap where they can: the generator's next fakes are made while the critic learns.
        self.graphs = {
            interval: tf.function(partial(self._run, phases), autograph=False)
            for interval, phases in by_interval.items()
        }

    def __call__(self, number: int, batch: Tensors, controls: dict[str, float]) -> Tensors:
        """Take the step of this number. The scalars come back as tensors, so that a GPU is not made to wait."""
        arrays = {name: np.array(value, np.float32) for name, value in controls.items()}
        scalars: dict[str, tf.Tensor] = {}
        for interval, graph in self.graphs.items():
            if number % interval == 0:
                scalars |= graph(batch, arrays)
        return scalars

    def _run(self, phases: Sequence[Phase], batch: Tensors, controls: Tensors) -> Tensors:
        scalars: dict[str, tf.Tensor] = {}
        for phase in phases:
            on_replica = tf.autograph.experimental.do_not_convert(partial(self._mean_gradients, phase))
            strategy = self.devices.strategy
            found, reported = strategy.experimental_local_results(strategy.run(on_replica, (batch, controls)))[0]
            scalars |= self._update(phase, found, reported, controls)
        return scalars

    def _update(self, phase: Phase, found: list[Tensors], scalars: Tensors, controls: Tensors) -> Tensors:
        if not self.updates:  # A gradient that nothing used would be pruned from the graph.
            norms = zip(phase.optimizers, (tf.linalg.global_norm(list(each.values())) for each in found), strict=True)
            return {**scalars, **{f"Gradient/{optimizer.name}": norm for optimizer, norm in norms}}
        apply = partial(update, phase)
        if self.devices.uses_xla and self.devices.replicas == 1:  # One XLA program cannot write to several devices.
            apply = tf.function(apply, jit_compile=True, autograph=False)
        return apply(found, scalars, controls)

    def _mean_gradients(self, phase: Phase, batch: Tensors, controls: Tensors) -> tuple[list[Tensors], Tensors]:
        """`gradients`, averaged over the parts of this replica's batch and over the replicas."""
        compute = partial(gradients, phase)
        if self.devices.uses_xla:
            compute = tf.function(compute, jit_compile=True, autograph=False)
        elif not self.devices.has_gpu:
            compute = tuned_for_cpu()(compute)
        total = compute({name: value[:: self.parts] for name, value in batch.items()}, controls)
        for part in range(1, self.parts):
            with tf.control_dependencies(tf.nest.flatten(total)):  # One part's activations at a time.
                found = compute({name: value[part :: self.parts] for name, value in batch.items()}, controls)
            total = tf.nest.map_structure(tf.add, total, found)
        if (count := self.parts * self.devices.replicas) > 1:
            total = tf.nest.map_structure(lambda value: value / count, total)
        return total if self.devices.replicas == 1 else tf.distribute.get_replica_context().all_reduce("SUM", total)
