"""What the training loop needs to know of whatever it trains."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ivi_tf.core.config import Config
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.stream import Stream
from ivi_tf.training.optimizer import Optimizer
from ivi_tf.training.schedule import Moment, Stage, moment_at

Tensors = Mapping[str, tf.Tensor]
Result = tuple[list[tf.Tensor], dict[str, tf.Tensor]]  # Of `Phase.losses`.


@dataclass(frozen=True)
class Phase:
    """One update within a step."""

    optimizers: Sequence[Optimizer]
    # One device's batch and the step's controls -> a scalar loss for each optimiser, and float32 scalars to report.
    losses: Callable[[Tensors, Tensors], tuple[Sequence[tf.Tensor], Tensors]]
    after: Callable[[Tensors], None] = lambda _: None  # Updates other state from those scalars, averaged over devices.
    interval: int = 1  # It runs in one step out of this many.


class Task(ABC):
    """Made under the devices' strategy. Its steps hold no randomness: `draw` puts all of it in the batch."""

    optimizers: Sequence[Optimizer]

    def __init__(self, config: Config, dataset: Dataset, records: np.ndarray, resolution: int) -> None:
        """`records` make one epoch, and `resolution` is the highest."""
        self.preset, self.seed, self.mirror = config.name, config.seed, config.data.mirror
        self.schedule, self.dataset, self.records, self.resolution = config.schedule, dataset, records, resolution

    def state(self) -> dict[str, tf.Variable]:
        """Every variable that a resumed run needs."""
        return {key: variable for optimizer in self.optimizers for key, variable in optimizer.state().items()}

    def part(self, kimg: float) -> str:
        """For a run in several parts, the name of the one at this point of the schedule. It must depend on nothing
        else. When it changes, `phases` is asked again and the step is traced anew."""
        return ""

    def moment(self, kimg: float) -> Moment:
        moment = moment_at(self.schedule, self.resolution, kimg)
        return replace(moment, stage=replace(moment.stage, part=self.part(kimg)))

    def controls(self, moment: Moment) -> dict[str, float]:
        """The numbers that change from step to step without a new trace."""
        return {"rate": moment.learning_rate, "ema_decay": moment.ema_decay, "fade": moment.lod % 1}

    def stream(self, stage: Stage) -> Stream:
        return Stream(self.dataset, self.records, self.draw, stage.resolution, stage.batch, self.seed, self.mirror)

    def provenance(self) -> dict[str, Any]:
        """Where a stored model came from. It names no local path, since models are shared."""
        data = {"data": self.dataset.path.resolve().name, "framing": self.dataset.annotations.framing}
        return {"preset": self.preset, **data, "images": len(np.unique(self.records))}

    def start_from(self, model: Path) -> None:
        self.copy_weights(model)
        for optimizer in self.optimizers:
            optimizer.restart_ema()

    @abstractmethod
    def copy_weights(self, model: Path) -> None:
        """Give the networks in training the weights of a stored model, as far as they fit."""

    @abstractmethod
    def draw(self, records: np.ndarray, mirrored: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Labels and random numbers for these records, a row each. The pipeline adds their uint8 "images"."""

    @abstractmethod
    def phases(self, stage: Stage) -> Sequence[Phase]:
        """The updates of one step, in order."""

    @abstractmethod
    def save_model(self, folder: Path, moment: Moment) -> None:
        """Store what `ivi_tf.load` opens."""

    @abstractmethod
    def keras_model(self, moment: Moment) -> keras.Model:
        """What callbacks get as `self.model`: the main network of a snapshot, with its weights as they change."""

    def preview(self, snapshot: Path, folder: Path) -> None:  # noqa: B027
        """Write pictures of what the model just stored can do."""
