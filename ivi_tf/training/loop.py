"""The one training loop."""

import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import tensorflow as tf

from ivi_tf.core.errors import UserError
from ivi_tf.training.callbacks import Callbacks
from ivi_tf.training.devices import Devices
from ivi_tf.training.duration import images_left
from ivi_tf.training.reporting import Reporter
from ivi_tf.training.run import Progress, Run
from ivi_tf.training.schedule import Moment
from ivi_tf.training.step import Step
from ivi_tf.training.task import Task, Tensors

CHECKPOINT_SECONDS = 600  # The most work that a kill can cost, whatever schedule.checkpoint_kimg is.
PLOT_SECONDS = 5
DIVERGED_STEPS = 50  # Bad steps in a row. A float16 loss scale finds its level in fewer.
DIVERGED_LOSS = 1e9


@contextmanager
def _noting_signals() -> Iterator[list[int]]:
    """Collect the first Ctrl-C or SIGTERM instead of dying of it. A second one has its usual effect."""
    received: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()

    def note(number: int, _: object) -> None:
        received.append(number)
        signal.signal(number, usual[number])

    usual = {int(number): signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM) if in_main}
    try:
        yield received
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


class Loop:
    def __init__(
        self,
        task: Task,
        run: Run,
        devices: Devices,
        reporter: Reporter,
        callbacks: Callbacks,
        minutes: float | None,  # The wall time of the whole run. None: it lasts schedule.total_kimg.
        on_snapshot: Callable[[Path], dict[str, float]] | None = None,  # Scores a snapshot, for TensorBoard.
    ) -> None:
        self.task, self.run, self.devices, self.reporter, self.on_snapshot = task, run, devices, reporter, on_snapshot
        self.schedule, self.callbacks, self.minutes = task.schedule, callbacks, minutes
        self.progress = self.first = self.stage_start = Progress()  # Now, and when this attempt and stage began.
        self.shown = self.plotted = 0.0
        self.pending: list[Tensors] = []
        self.sums: dict[str, list[float]] = defaultdict(list)
        self.bad_steps = 0

    def train(self, started: float, earlier_seconds: float = 0.0) -> Progress:
        """Train from the newest checkpoint to the end, or until a callback stops it. Raises KeyboardInterrupt, after
        saving, on a signal.

        `started`: the `time.monotonic()` from which this attempt's time counts.
        `earlier_seconds`: time spent on the run before its first step, by earlier attempts too.
        """
        if restored := self.run.restore(self.task.state(), self.reporter.say):
            self.progress, earlier_seconds = restored, restored.seconds
            self.reporter.say(f"Resuming {self.run.folder} at {restored.images / 1000:.1f} kimg.")
        progress, origin = self.progress, started - earlier_seconds
        progress.seconds = self.devices.agree(time.monotonic() - origin)[0]
        self.first = replace(progress)
        self.shown = self.plotted = saved = progress.seconds
        moment, traced = self.task.moment(progress.kimg), None
        with _noting_signals() as signals:
            while not self.is_over():
                if progress.steps % self.schedule.repeats == 0:
                    moment = self._read_schedule(moment)
                if is_new_stage := moment.stage != traced:
                    traced, step = moment.stage, Step(self.task, moment.stage, self.devices)
                    batches = self.task.stream(moment.stage).batches(progress.images, self.devices.strategy)
                self.callbacks.before_step(progress, moment)
                self.pending.append(step(progress.steps, self._next(batches, moment), self.task.controls(moment)))
                progress.images += moment.stage.batch
                progress.steps += 1
                self.callbacks.after_step(progress, self.pending[-1])
                progress.seconds, signalled, stop = self.devices.agree(
                    time.monotonic() - origin, len(signals), len(signals) or self.callbacks.want_to_stop
                )
                if is_new_stage:  # Its speed is taken from here on, without the tracing.
                    self.stage_start = replace(progress)
                period = self.schedule.checkpoint_kimg * 1000
                snapshot_due = progress.images // period > (progress.images - moment.stage.batch) // period
                checkpoint_due = stop or snapshot_due or progress.seconds - saved > CHECKPOINT_SECONDS
                if progress.seconds - self.shown > 1 or checkpoint_due or self.is_over():
                    self._digest()
                    self._report(moment)
                if checkpoint_due and not self.is_over():
                    self._save(moment, snapshot=bool(stop) or snapshot_due)
                    saved = progress.seconds
                    if signalled:
                        raise KeyboardInterrupt
                    if self.devices.agree(self.callbacks.want_to_stop)[0]:
                        return progress
            self._save(moment, snapshot=True)
        progress.seconds = time.monotonic() - origin
        return progress

    def _deadline(self) -> float:
        """When a run measured in minutes takes its last step, leaving time to save."""
        assert self.minutes
        return self.minutes * 60 * 0.995 - 2

    def _kimg(self) -> float:
        """Where the schedule stands. In minutes, what was left of it is spread over what was left of the time."""
        if not self.minutes:
            return self.progress.images / 1000
        span = self._deadline() - self.first.seconds
        share = min(1.0, (self.progress.seconds - self.first.seconds) / span) if span > 0 else 1.0
        return self.schedule.total_kimg - (1 - share) * (self.schedule.total_kimg - self.first.kimg)

    def is_over(self) -> bool:
        total = self.schedule.total_kimg
        # However short of time, a run takes some steps at the size that it was meant to end at.
        grown = not self.minutes or self.task.moment(self.progress.kimg).stage == self.task.moment(total).stage
        return self.progress.steps > 0 and self._kimg() >= total and grown

    def _read_schedule(self, before: Moment) -> Moment:
        self.progress.kimg = self._kimg()
        moment = self.task.moment(self.progress.kimg)
        if self.schedule.reset_optimizers and moment.stage != before.stage:
            for optimizer in self.task.optimizers:
                optimizer.reset()
        return moment

    def _next(self, batches: Iterator[Tensors], moment: Moment) -> Tensors:
        """If the data set turns out to be damaged, or is taken away, the work so far is saved first."""
        try:
            return next(batches)
        except UserError, OSError:
            if self.progress.steps > self.first.steps:
                self._save(moment, snapshot=False)
            raise

    def _digest(self) -> None:
        """Fetch the scalars of the steps since last time, and stop if they show that the run has diverged."""
        # One transfer from the device, since each one makes it wait.
        values = iter(tf.stack([value for tensors in self.pending for value in tensors.values()]).numpy().tolist())
        for tensors in self.pending:
            scalars = {name: next(values) for name in tensors}
            skipped = round(sum(value for name, value in scalars.items() if name.startswith("Skipped/")))
            self.progress.skipped += skipped
            is_bad = skipped or not all(abs(value) < DIVERGED_LOSS for value in scalars.values())
            self.bad_steps = self.bad_steps + 1 if is_bad else 0
            for name, value in scalars.items():
                self.sums[name].append(value)
        self.pending.clear()
        if self.bad_steps >= DIVERGED_STEPS:
            raise UserError(
                f"Training has diverged at {self.progress.images / 1000:.1f} kimg: the last {self.bad_steps} steps had "
                f"huge or non-finite values. What was saved before is still in {self.run.folder}. "
                "Train again with a lower schedule.learning_rate, or with precision=float32."
            )

    def _seconds_left(self, final_rate: float) -> float:
        """`final_rate`: images a second at the highest resolution."""
        if self.minutes:
            return self._deadline() - self.progress.seconds
        return images_left(self.task, self._kimg()) / final_rate

    def _report(self, moment: Moment) -> None:
        progress, start, total = self.progress, self.stage_start, self.schedule.total_kimg
        if progress.images > start.images or self.is_over():
            start = start if progress.images > start.images else self.first  # The last stage had just one step.
            rate = (progress.images - start.images) / max(progress.seconds - start.seconds, 1e-9)
            left = self._seconds_left(rate * moment.stage.resolution / self.task.resolution)
            self.reporter.show(progress, moment, min(1.0, self._kimg() / total), rate, max(left, 0.0))
            self.shown = progress.seconds
        if progress.seconds - self.plotted > PLOT_SECONDS or self.is_over():
            self.reporter.plot(progress, moment, {name: float(np.mean(values)) for name, values in self.sums.items()})
            self.sums.clear()
            self.plotted = progress.seconds

    def _save(self, moment: Moment, snapshot: bool) -> None:
        # Weights in the middle of a streak of bad steps must not push the sound ones out.
        if not self.devices.is_chief or (self.bad_steps > DIVERGED_STEPS // 2 and not self.is_over()):
            return
        if snapshot:
            self.run.note_snapshot(self.progress)
        self.run.save_checkpoint(self.task.state(), self.progress)
        if snapshot:
            folder = self.run.save_snapshot(
                lambda path: self.task.save_model(path, moment), self.progress, self.schedule.keep_snapshots
            )
            self.task.preview(folder, self.run.folder)
            self.reporter.show_samples(self.run.folder / "samples" / f"{folder.name}.png")
            if scores := self.on_snapshot(folder) if self.on_snapshot else {}:
                self.reporter.plot(self.progress, moment, {f"Metrics/{name}": value for name, value in scores.items()})
                self.reporter.say(f"{folder}: " + ", ".join(f"{name} {value:.4g}" for name, value in scores.items()))
            self.callbacks.after_snapshot(self.progress, scores)
