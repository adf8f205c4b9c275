"""Everything that is decided or refused before a run starts. A dry run and a real one both come through here."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ivi_tf.core.config import Config, describe, look_up, override
from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset
from ivi_tf.training.devices import Devices, share_cores
from ivi_tf.training.memory import check_memory, limit_tensors
from ivi_tf.training.plan import Plan, make_plan, open_data, resolve
from ivi_tf.training.run import Run

MOST_MINUTES = 1_000_000


def loss_name(function: Callable[..., Any] | None) -> str | None:
    """What a run stores of a user's `generator_loss`."""
    return None if function is None else getattr(function, "__name__", type(function).__name__)


def checked_plan(
    config: Config, out: Path | None, minutes: float | None, generator_loss: Callable[..., Any] | None = None
) -> tuple[Plan[Any], Devices]:
    """The plan of the run in `out` if there is one, and otherwise of a new run. Raises UserError if it cannot work."""
    if minutes is not None and not 0 < minutes <= MOST_MINUTES:
        raise UserError(f"--minutes cannot be {minutes}. Use a number above zero, and at most {MOST_MINUTES:,}.")
    run = Run(out) if out and Run(out).has_begun() else None
    if run:
        config = run.fill_in(config)
    dataset, notes = config.plan_class().complete(config, open_data(config))
    if run:
        config = run.continued(config, dataset.fingerprint, minutes, lambda asked: resolve(asked, dataset, minutes))
        run.check_generator_loss(loss_name(generator_loss))
        plan = config.plan_class()(config, dataset)
    else:
        plan = make_plan(config, dataset, minutes)
    if plan.is_narrow():
        share_cores()
    limit_tensors()
    devices = Devices(config.precision, config.xla)
    if devices.workers > 1 and out is None:
        raise UserError("Several workers need --out: one folder that all of them can read.")
    if run and run.finished():
        return plan, devices
    if not run:
        if "schedule.batch" in config.unasked():
            plan = type(plan)(override(plan.config, {"schedule.batch": _fitted_batches(plan, devices)}), plan.dataset)
        _check_pictures(plan)
    _check_batches(plan, devices.replicas, run)
    check_memory(plan.cost(), plan.config.schedule, plan.resolution, devices)
    if not run:
        plan.check()
    plan.notes = notes
    if generator_loss is not None:
        plan.add_generator_loss(generator_loss)
    return plan, devices


def dry_run(config: Config, out: Path | None = None, minutes: float | None = None) -> str:
    """The settings as they would be used. Nothing is written, and a preset's own data set need not exist yet."""
    is_missing = not (config.data.path and Path(config.data.path).exists())
    if is_missing and "data.path" in config.unasked() and not (out and Run(out).has_begun()):
        return f"{describe(config)}\nThere is no data set yet, so these settings are not fitted to one."
    if config.data.path:
        Dataset(config.data.path)  # A real run would render the demo's data set if it were missing.
    plan, devices = checked_plan(config, out, minutes)
    lines = (describe(plan.config), plan.summary(), *plan.notes, f"Devices: {devices}", devices.advice)
    return "\n".join(filter(None, lines))


def _batches(plan: Plan[Any]) -> dict[int, int]:
    return {resolution: look_up(plan.config.schedule.batch, resolution) for resolution in plan.resolutions}


def _next_whole(batch: int, parts: int, group: int) -> int:
    """The smallest batch, from this one up, that divides into parts of whole stddev groups."""
    multiple = parts * min(group, batch)
    return -(-batch // multiple) * multiple


def _fitted_batches(plan: Plan[Any], devices: Devices) -> Mapping[int, int]:
    """A preset's batches, rounded up to suit the devices."""
    schedule, group = plan.config.schedule, plan.stddev_group()
    parts = devices.replicas * schedule.accumulate
    if parts > 1:  # The batch grows, so one that was smaller than a group can have whole ones.
        return {size: _next_whole(max(batch, group), parts, group) for size, batch in schedule.batch.items()}
    return {size: _next_whole(batch, 1, group) for size, batch in schedule.batch.items()}


def _check_pictures(plan: Plan[Any]) -> None:
    if plan.pictures < (batch := max(_batches(plan).values())):
        raise UserError(
            f"{plan.dataset.path} has {plan.pictures} pictures to train on, fewer than one batch of {batch}. "
            f"Add pictures, or use --set schedule.batch={max(1, plan.pictures // 4 * 4 or plan.pictures)}."
        )


def _check_batches(plan: Plan[Any], replicas: int, resumed: Run | None) -> None:
    """Each device's share of a batch, and each accumulated part of that, must be whole stddev groups."""
    accumulate = plan.config.schedule.accumulate
    parts = replicas * accumulate
    for resolution, batch in _batches(plan).items():
        group = plan.stddev_group()
        if resumed and not resumed.keeps_groups_whole():
            group = min(group, max(1, batch // parts))
        if batch != _next_whole(batch, parts, group):
            remedy = (
                "A run keeps its batch, so resume it with another schedule.accumulate, or on other devices "
                "(CUDA_VISIBLE_DEVICES chooses them)."
                if resumed
                else f"Use --set schedule.batch={_next_whole(max(batch, group), parts, group)}, or another multiple "
                f"of {parts * group}."
            )
            raise UserError(
                f"The batch of {batch} at {resolution} px does not divide among {replicas} device(s) x "
                f"{accumulate} accumulated part(s) x stddev groups of {group}. {remedy}"
            )
