"""A whole run, from settings to a stored model."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import tensorflow as tf

from ivi_tf.core.config import Config, describe
from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset
from ivi_tf.models.embedder import Embedder
from ivi_tf.tasks.editor.task import EditorTask
from ivi_tf.tasks.gan import readout
from ivi_tf.tasks.gan.task import GanTask
from ivi_tf.tasks.recogniser.task import EmbedderTask, PredictorTask
from ivi_tf.training import plan
from ivi_tf.training.devices import Devices, share_cores
from ivi_tf.training.loop import Loop
from ivi_tf.training.memory import limit_tensors, shortfall
from ivi_tf.training.reporting import Reporter
from ivi_tf.training.run import Progress, Run, next_folder
from ivi_tf.training.task import Task


def train(
    config: Config,
    out: str | Path | None = None,  # None: a new folder under results/. A run that is already there is resumed.
    minutes: float | None = None,  # Fit the run into this much wall time. None: it lasts schedule.total_kimg.
    on_snapshot: Callable[[Path], dict[str, float]] | None = None,  # Scores each snapshot, for TensorBoard.
    started: float | None = None,  # The `time.monotonic()` from which the minutes count. None: now.
) -> Path:
    """Train, and return the run's folder, which `ivi_tf.load` opens."""
    started = started or time.monotonic()
    if minutes is not None and not 0 < minutes < float("inf"):
        raise UserError(f"--minutes cannot be {minutes}. Use a number above zero.")
    dataset = plan.open_data(config)
    config = plan.resolve(config, dataset, out)
    share_cores(config)
    limit_tensors()
    devices = Devices(config.precision)
    if devices.workers > 1 and out is None:
        raise UserError("Several workers need --out: one folder that all of them can read.")
    plan.check_batches(config, devices.replicas)
    if not (out and Run(Path(out)).has_checkpoint()):  # A stored run's settings cannot be corrected.
        plan.check_shared(config, dataset)
    if (problem := shortfall(config, devices)) and not (out and Run(Path(out)).finished()):
        raise UserError(problem)
    embedder = None
    if config.identity.network not in ("none", "train"):
        with devices.strategy.scope():
            embedder = Embedder(config.identity.network, devices.policy, dataset.annotations.framing)
    folder = Path(out) if out else next_folder(config.name)
    try:
        _train(config, dataset, folder, minutes, devices, started, embedder, on_snapshot)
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
    config: Config,
    dataset: Dataset,
    folder: Path,
    minutes: float | None,
    devices: Devices,
    started: float,
    embedder: Embedder | None = None,
    on_snapshot: Callable[[Path], dict[str, float]] | None = None,
) -> Progress:
    run = Run(folder)
    survey = folder / "axes.npz" if config.loss.readout_weight else None
    with ExitStack() as stack:
        if devices.is_chief:
            stack.enter_context(run.claim())
            run.record(config, dataset.fingerprint, minutes)
            if survey and not run.has_checkpoint():
                readout.survey(config, dataset, survey)
        devices.agree(0)  # The others wait for the chief.
        if finished := run.finished():
            print(f"{folder} has already finished, after {finished.images / 1000:.1f} kimg.")
            return finished
        earlier = 0.0
        if config.identity.network == "train":
            share = minutes and minutes * config.identity.training_share
            began = time.monotonic()
            inner = _train(_embedder_config(config, dataset), dataset, run.identity, share, devices, began)
            earlier = max(0.0, inner.seconds - (time.monotonic() - began))
            with devices.strategy.scope():
                embedder = Embedder(str(run.identity), devices.policy)
        with devices.strategy.scope():
            task = _make_task(config, dataset, devices.policy, embedder, survey)
        reporter = stack.enter_context(closing(Reporter(folder if devices.is_chief else None)))
        reporter.say(describe(config), aloud=False)
        reporter.say(
            f"Training {config.name} on {len(set(task.records))} pictures of {config.networks.resolution} px "
            f"({devices}) in {folder}"
        )
        if config.task != "recogniser":
            reporter.say(plan.what_it_learns(config, dataset))
        progress = Loop(task, run, devices, reporter, minutes, on_snapshot).train(started, earlier)
        if devices.is_chief:
            run.finish(progress)
        devices.agree(0)
        reporter.say(f"Finished {folder}: {progress.images / 1000:.1f} kimg in {progress.seconds / 60:.1f} minutes.")
        return progress


def _make_task(config: Config, dataset: Dataset, policy: str, embedder: Embedder | None, survey: Path | None) -> Task:
    if config.task == "gan":
        return GanTask(config, dataset, policy, embedder, survey)
    if config.task == "editor":
        return EditorTask(config, dataset, policy)
    return (PredictorTask if config.recogniser.columns else EmbedderTask)(config, dataset, policy)


def _embedder_config(config: Config, dataset: Dataset) -> Config:
    """The recogniser that serves a run. It sees pictures about five times as fast as the GAN does."""
    side = min(config.networks.resolution, config.identity.from_resolution)
    kimg = 5 * config.identity.training_share * config.schedule.total_kimg
    return plan.resolve(plan.recogniser_for(dataset, side, kimg, {"seed": config.seed}), dataset)
