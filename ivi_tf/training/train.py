"""A whole run, from settings to a stored model."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Protocol

import keras
import tensorflow as tf

from ivi_tf.core.config import Config, describe
from ivi_tf.core.errors import UserError
from ivi_tf.training import duration
from ivi_tf.training.callbacks import Callbacks, check_callbacks
from ivi_tf.training.checks import checked_plan, loss_name
from ivi_tf.training.devices import Devices, tensor_float_32
from ivi_tf.training.loop import Loop
from ivi_tf.training.plan import Plan
from ivi_tf.training.reporting import Reporter
from ivi_tf.training.run import Progress, Run, next_folder


class LastStep(Protocol):
    """Work on the finished model, within the run's minutes. Only the chief does it."""

    def seconds(self, plan: Plan[Any], minutes: float) -> float:
        """How much of the time to keep back for it."""

    def run(self, plan: Plan[Any], folder: Path, minutes: float | None, progress: Progress) -> None: ...


def train(
    config: Config,
    out: str | Path | None = None,  # None: a new folder under results/. A run that is already there is resumed.
    minutes: float | None = None,  # Fit the run into this much wall time. None: it lasts schedule.total_kimg.
    on_snapshot: Callable[[Path], dict[str, float]] | None = None,  # Scores each snapshot, for TensorBoard.
    started: float | None = None,  # The `time.monotonic()` from which the minutes count. None: now.
    callbacks: Sequence[keras.callbacks.Callback] = (),
    generator_loss: Callable[..., Any] | None = None,  # As for `CustomLoss`.
    last_step: LastStep | None = None,
) -> Path:
    """Train, and return the run's folder, which `ivi_tf.load` opens."""
    started = started or time.monotonic()
    check_callbacks(callbacks)
    plan, devices = checked_plan(config, Path(out) if out else None, minutes, generator_loss)
    folder = Path(out) if out else next_folder(config.name)
    try:
        with tensor_float_32(plan.config.tf32):
            loss = loss_name(generator_loss)
            _train(plan, Run(folder), minutes, devices, started, on_snapshot, callbacks, loss, last_step)
    except KeyboardInterrupt:
        print(f"Stopped. To resume, repeat the command with --out {folder}")
        raise
    except (tf.errors.ResourceExhaustedError, MemoryError) as error:
        raise UserError(
            f"There is too little memory (or disk) to train {folder}. Resume it with --out {folder} --set "
            f"schedule.accumulate={2 * config.schedule.accumulate}, or start again with a smaller schedule.batch."
        ) from error
    except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError) as error:
        raise UserError(
            f"This worker lost touch with another worker. Start them all again with --out {folder}"
        ) from error
    except OSError as error:
        raise UserError(
            f"Cannot go on with {folder}: {error}. Put that right, then resume with --out {folder}"
        ) from error
    return folder


def _train(
    plan: Plan[Any],
    run: Run,
    minutes: float | None,
    devices: Devices,
    started: float,
    on_snapshot: Callable[[Path], dict[str, float]] | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    generator_loss: str | None = None,
    last_step: LastStep | None = None,
) -> Progress:
    config, folder = plan.config, run.folder
    with ExitStack() as stack:
        if devices.is_chief:
            stack.enter_context(run.claim())
            if not run.has_begun():
                run.record(config, plan.dataset.fingerprint, minutes, generator_loss)
                plan.prepare(folder)
        devices.agree(0)  # The others wait for the chief.
        if finished := run.finished():
            print(f"{folder} has already finished, after {finished.images / 1000:.1f} kimg.")
            return finished
        earlier = _train_prerequisite(plan, folder, minutes)
        with devices.strategy.scope():
            task = plan.build(folder, devices.policy)
            if config.start_from and not run.has_checkpoint():
                task.start_from(Path(config.start_from))
        reporter = stack.enter_context(closing(Reporter(folder if devices.is_chief else None)))
        reporter.say(describe(config), aloud=False)
        reporter.say(
            f"Training {config.name} on {plan.pictures} pictures of {plan.resolution} px ({devices}) in {folder}"
        )
        for line in filter(None, (devices.advice, plan.summary(), *plan.notes)):
            reporter.say(line)
        if not minutes and not run.has_checkpoint() and duration.is_long(task):
            reporter.say(duration.forecast(task, devices, plan.quicker_preset))
        listeners = stack.enter_context(closing(Callbacks(callbacks if devices.is_chief else (), task, folder)))
        reserved = last_step.seconds(plan, minutes) / 60 if last_step and minutes else 0
        loop = Loop(task, run, devices, reporter, listeners, minutes and minutes - reserved, on_snapshot)
        progress = loop.train(started, earlier)
        if not loop.is_over():
            reporter.say(f"A callback stopped {folder} at {progress.images / 1000:.1f} kimg. It can be resumed.")
            return progress
        if devices.is_chief:
            run.finish(progress)
        devices.agree(0)
        reporter.say(f"Finished {folder}: {progress.images / 1000:.1f} kimg in {progress.seconds / 60:.1f} minutes.")
        if last_step and devices.is_chief:
            last_step.run(plan, folder, minutes, progress)
        return progress


def _train_prerequisite(plan: Plan[Any], folder: Path, minutes: float | None) -> float:
    """Returns the seconds that earlier attempts spent on it."""
    if not (first := plan.prerequisite()):
        return 0.0
    began, run, share = time.monotonic(), Run(folder / first.folder), minutes and minutes * first.share
    if run.has_begun():
        share = run.minutes()
    inner, devices = checked_plan(first.config, run.folder, share)
    return max(0.0, _train(inner, run, share, devices, began).seconds - (time.monotonic() - began))
