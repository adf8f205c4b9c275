"""What the training loop needs to know of whatever it trains."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from ivi_tf.core.config import Config
from ivi_tf.data.dataset import Dataset
from ivi_tf.training.optimizer import Adam
from ivi_tf.training.schedule import Moment, Stage

Tensors = Mapping[str, tf.Tensor]
Result = tuple[list[tf.Tensor], dict[str, tf.Tensor]]  # Of `Phase.losses`.


@dataclass(frozen=True)
class Phase:
    """One update within a step."""

    optimizers: Sequence[Adam]
    # One device's batch and the step's controls -> a scalar loss for each optimiser, and scalars to report.
    losses: Callable[[Tensors, Tensors], tuple[Sequence[tf.Tensor], Tensors]]
    after: Callable[[Tensors], None] = lambda _: None  # Updates other state from those scalars, averaged over devices.
    interval: int = 1  # It runs in one step out of this many.


class Task(ABC):
    """Made under the devices' strategy. Its steps hold no randomness: `draw` puts all of it in the batch."""

    optimizers: Sequence[Adam]
    records: np.ndarray  # The data set's records that make one epoch. A record may be listed twice.

    def __init__(self, config: Config, dataset: Dataset) -> None:
        self.config, self.dataset = config, dataset

    def state(self) -> dict[str, tf.Variable]:
        """Every variable that a resumed run needs."""
        return {key: variable for optimizer in self.optimizers for key, variable in optimizer.state().items()}

    def controls(self, moment: Moment) -> dict[str, float]:
        """The numbers that change from step to step without a new trace."""
        return {"rate": moment.learning_rate, "smoothing": moment.smoothing, "fade": moment.lod % 1}

    def provenance(self) -> dict[str, Any]:
        """Where a stored model came from."""
        data = {"data": self.dataset.path.resolve().name, "framing": self.dataset.annotations.framing}
        return {"preset": self.config.name, **data, "images": len(set(self.records))}

    def lazy_penalty(self, optimizer: Adam, r1: Callable[[Tensors, Tensors], Result]) -> list[Phase]:
        """The discriminator's R1 update, if the settings ask for one."""
        loss = self.config.loss
        return [Phase([optimizer], r1, interval=loss.penalty_interval)] if loss.penalty == "r1" else []

    @abstractmethod
    def draw(self, records: np.ndarray, mirrored: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Labels and random numbers for these records, a row each. The pipeline adds their uint8 "images"."""

    @abstractmethod
    def phases(self, stage: Stage) -> Sequence[Phase]:
        """The updates of one step, in order."""

    @abstractmethod
    def save_model(self, folder: Path, moment: Moment) -> None:
        """Store what `ivi_tf.load` opens."""

    def preview(self, snapshot: Path, folder: Path) -> None:  # noqa: B027
        """Write pictures of what the model just stored can do."""
