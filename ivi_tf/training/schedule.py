"""NVIDIA's schedule: the level of detail, batch and learning rate as functions of the images seen."""

import math
from dataclasses import dataclass

from ivi_tf.core.config import Schedule, look_up


@dataclass(frozen=True)
class Stage:
    """What is fixed in a traced step."""

    resolution: int
    fading: bool
    batch: int
    part: str = ""  # See `Task.part`.


@dataclass(frozen=True)
class Moment:
    kimg: float  # How far along the schedule. In a run measured in minutes, that share of total_kimg.
    lod: float  # 0 is the full resolution; each 1 more halves it.
    stage: Stage
    learning_rate: float
    ema_decay: float


def _periods(schedule: Schedule, resolution: int) -> tuple[int, float, float]:
    """The number of doublings, and the lengths of a hold and of a fade."""
    doublings = max(0, resolution.bit_length() - schedule.initial_resolution.bit_length())
    hold, fade = schedule.hold_kimg, schedule.fade_kimg
    if schedule.growth_share and doublings and hold + fade:
        stretch = schedule.growth_share * schedule.total_kimg / (doublings * (hold + fade))
        hold, fade = hold * stretch, fade * stretch
    return doublings, hold, fade


def settled_kimg(schedule: Schedule, highest: int, resolution: int) -> float:
    """When `resolution`, or the highest if that is lower, has faded in."""
    _, hold, fade = _periods(schedule, highest)
    return _periods(schedule, min(resolution, highest))[0] * (hold + fade)


def moment_at(schedule: Schedule, highest: int, kimg: float) -> Moment:
    doublings, hold, fade = _periods(schedule, highest)
    period, within = divmod(kimg, hold + fade) if hold + fade else (0, 0)
    lod = max(0.0, doublings - period - (max(within - hold, 0) / fade if fade else 0))
    resolution = highest >> math.floor(lod)
    stage = Stage(resolution, lod % 1 > 0, look_up(schedule.batch, resolution))
    left = max(0.0, 1 - kimg / schedule.total_kimg)
    decay = min(1.0, left / schedule.decay_share) if schedule.decay_share else 1.0
    return Moment(kimg, lod, stage, look_up(schedule.learning_rate, resolution) * decay, schedule.smoothing)
