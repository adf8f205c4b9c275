"""What a run needs to know of a task before any network is built."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ivi_tf.core.config import DEMO_DATA, Config, flatten
from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import Factor
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import choose_factors, choose_records
from ivi_tf.data.sources.rendered import create_rendered
from ivi_tf.training.task import Task


@dataclass(frozen=True)
class Cost:
    """Rough sizes of a task's networks, for estimates of memory."""

    weights: int
    activations: int  # Of one image.


@dataclass(frozen=True)
class Prerequisite:
    """A run that must finish before this one starts."""

    folder: str  # Within this run's.
    config: Config
    share: float  # Of this run's minutes.


class Plan[AnyConfig: Config](ABC):
    """A task's settings on one data set. It is cheap to make, and only `prepare` writes anything."""

    quicker_preset = ""  # To suggest for a run that would take days.
    notes: Sequence[str] = ()  # What `complete` had to tell.

    def __init__(self, config: AnyConfig, dataset: Dataset) -> None:
        self.config, self.dataset = config, dataset

    @classmethod
    def complete(cls, config: AnyConfig, dataset: Dataset) -> tuple[Dataset, list[str]]:
        """The data set as the task learns from it, and lines that tell the user what was added."""
        return dataset, []

    @classmethod
    @abstractmethod
    def resolve(cls, config: AnyConfig, dataset: Dataset, minutes: float | None) -> AnyConfig:
        """The settings, with everything decided that depends on the data or on the time allowed.

        A run stores the result and resumes by it, so resolving it again must change nothing.
        """

    @property
    @abstractmethod
    def resolution(self) -> int:
        """The highest that is trained."""

    @property
    def resolutions(self) -> list[int]:
        """Those that the run goes through."""
        lowest = self.config.schedule.initial_resolution
        return [2**power for power in range(lowest.bit_length() - 1, self.resolution.bit_length())]

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        return choose_factors(self.config.data.factors, self.dataset)

    @cached_property
    def records(self) -> np.ndarray:
        """The data set's records that make one epoch. A record may be listed twice."""
        return choose_records(self.config.data, self.config.seed, self.dataset, self.factors)

    @cached_property
    def pictures(self) -> int:
        """How many different ones are trained on."""
        return len(np.unique(self.records))

    def check(self) -> None:  # noqa: B027
        """Refuse a new run that cannot work. A stored run is not checked, since its settings cannot be corrected."""

    def add_generator_loss(self, function: Callable[..., Any]) -> None:
        """Have `build` add a user's own term to the generator's loss."""
        raise UserError(f"generator_loss is for generators of new pictures, and {self.config.name} trains none.")

    def stddev_group(self) -> int:
        """How many images of a batch a network compares with each other, and so must get together."""
        return 1

    def cost(self) -> Cost:
        """At the highest resolution. Too low is better than too high, since a run is refused on it."""
        return Cost(0, 0)

    def is_narrow(self) -> bool:
        """Whether its operations are too small to gain from all of a CPU's threads."""
        return False

    def summary(self) -> str:
        """What the model will learn, in a line for the user."""
        return ""

    def prerequisite(self) -> Prerequisite | None:
        return None

    def prepare(self, folder: Path) -> None:  # noqa: B027
        """Write what the task needs into a new run's folder. Only the chief worker calls this."""

    @abstractmethod
    def build(self, folder: Path, policy: str) -> Task:
        """Make the networks and optimisers, with this Keras dtype policy. Called under the devices' strategy."""


def open_data(config: Config) -> Dataset:
    if not config.data.path:
        raise UserError(f"The preset {config.name} needs a data set: give --data DIR. `ivi dataset --help` makes one.")
    if config.data.path == DEMO_DATA and not Path(DEMO_DATA).exists():
        create_rendered(Path(DEMO_DATA), flatten(config)["networks.resolution"])
    return Dataset(config.data.path)


def resolve[AnyConfig: Config](config: AnyConfig, dataset: Dataset, minutes: float | None = None) -> AnyConfig:
    return config.plan_class().resolve(config, dataset, minutes)


def make_plan(config: Config, dataset: Dataset, minutes: float | None = None) -> Plan[Any]:
    """The plan of a new run."""
    return config.plan_class()(resolve(config, dataset, minutes), dataset)
