"""NVIDIA's schedule: the level of detail, batch and learning rate as functions of the images seen."""

import math
from dataclasses import dataclass

from ivi_tf.core.config import Schedule, look_up


@dataclass(frozen=True)
class Stage:
    """What is fixed in a traced step."""

    side: int
    fading: bool
    batch: int


@dataclass(frozen=True)
class Moment:
    kimg: float  # How far along the schedule. In a run measured in minutes, that share of total_kimg.
    lod: float  # 0 is the full resolution; each 1 more halves it.
    stage: Stage
    learning_rate: float
    smoothing: float


def _periods(schedule: Schedule, resolution: int) -> tuple[int, float, float]:
    """The number of doublings, and the lengths of a hold and of a fade."""
    doublings = max(0, resolution.bit_length() - schedule.initial_resolution.bit_length())
    hold, fade = schedule.hold_kimg, schedule.fade_kimg
    if schedule.growth_share and doublings and hold + fade:
        stretch = schedule.growth_share * schedule.total_kimg / (doublings * (hold + fade))
        hold, fade = hold * stretch, fade * stretch
    return doublings, hold, fade


def settled_kimg(schedule: Schedule, resolution: int, side: int) -> float:
    """When `side`, or the full resolution if that is smaller, has faded in."""
    _, hold, fade = _periods(schedule, resolution)
    return _periods(schedule, min(side, resolution))[0] * (hold + fade)


def moment_at(schedule: Schedule, resolution: int, kimg: float) -> Moment:
    doublings, hold, fade = _periods(schedule, resolution)
    period, within = divmod(kimg, hold + fade) if hold + fade else (0, 0)
    lod = max(0.0, doublings - period - (max(within - hold, 0) / fade if fade else 0))
    side = resolution >> math.floor(lod)
    stage = Stage(side, lod % 1 > 0, int(look_up(schedule.batch, side)))
    left = max(0.0, 1 - kimg / schedule.total_kimg)
    decay = min(1.0, left / schedule.decay_share) if schedule.decay_share else 1.0
    return Moment(kimg, lod, stage, look_up(schedule.learning_rate, side) * decay, schedule.smoothing)
