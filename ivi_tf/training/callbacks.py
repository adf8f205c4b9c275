"""Keras callbacks in the training loop. An epoch is the stretch from one snapshot to the next."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from ivi_tf.core.errors import UserError
from ivi_tf.training.run import Progress
from ivi_tf.training.schedule import Moment
from ivi_tf.training.task import Task, Tensors


def check_callbacks(callbacks: Sequence[Any]) -> None:
    for callback in callbacks:
        if not isinstance(callback, keras.callbacks.Callback):
            raise UserError(
                f"{callback!r} is not a Keras callback. For a function of (epoch, logs), give "
                "keras.callbacks.LambdaCallback(on_epoch_end=function)."
            )
        if isinstance(callback, keras.callbacks.LearningRateScheduler | keras.callbacks.ReduceLROnPlateau):
            raise UserError(
                f"{type(callback).__name__} cannot be used. Set schedule.learning_rate and its decay_share."
            )
        if getattr(callback, "restore_best_weights", False) or isinstance(callback, keras.callbacks.BackupAndRestore):
            raise UserError(
                f"{type(callback).__name__} cannot restore a run's weights. A run resumes by itself, and "
                "`ivi_tf.load` opens any of its snapshots."
            )


class Callbacks:
    """Without any callbacks it does nothing, and so never makes the device wait."""

    def __init__(self, callbacks: Sequence[keras.callbacks.Callback], task: Task, folder: Path) -> None:
        epochs = math.ceil(task.schedule.total_kimg / task.schedule.checkpoint_kimg)
        self.list = keras.callbacks.CallbackList(list(callbacks), epochs=epochs, steps=None, verbose=0, folder=folder)
        self.task = task
        self.epoch: int | None = None  # None: between two.
        self.lod: float | None = None  # Of the model that the callbacks have.
        self.sums: dict[str, float] = defaultdict(float)
        self.counts: Counter[str] = Counter()
        self.logs: dict[str, float] = {}  # Of the last epoch.

    @property
    def want_to_stop(self) -> bool:
        return self.lod is not None and bool(getattr(self.list.model, "stop_training", False))

    def before_step(self, progress: Progress, moment: Moment) -> None:
        if not self.list.callbacks:
            return
        is_first = self.lod is None
        if moment.lod != self.lod:
            self.lod = moment.lod
            self.list.set_model(self.task.keras_model(moment))
        if is_first:
            self.list.on_train_begin()
        if self.epoch is None:
            self.epoch = int(progress.images // (self.task.schedule.checkpoint_kimg * 1000))
            self.list.on_epoch_begin(self.epoch)
        self.list.on_train_batch_begin(progress.steps)

    def after_step(self, progress: Progress, scalars: Tensors) -> None:
        if not self.list.callbacks:
            return
        logs = dict(zip(scalars, tf.stack(list(scalars.values())).numpy().tolist(), strict=True))
        self.counts.update(logs.keys())
        for name, value in logs.items():
            self.sums[name] += value
        self.list.on_train_batch_end(progress.steps - 1, logs | {"kimg": progress.images / 1000})

    def after_snapshot(self, progress: Progress, scores: Mapping[str, float]) -> None:
        if self.epoch is None:
            return
        means = {name: self.sums.pop(name) / count for name, count in self.counts.items()}
        self.logs = means | dict(scores) | {"kimg": progress.images / 1000}
        self.list.on_epoch_end(self.epoch, self.logs)
        self.counts.clear()
        self.epoch = None

    def close(self) -> None:
        if self.lod is not None:
            self.list.on_train_end(self.logs)
