"""Fitting a recogniser's settings to a data set, and checking them."""

from functools import cached_property
from pathlib import Path

import numpy as np

from ivi_tf.core import storage
from ivi_tf.core.config import override
from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import paired_records
from ivi_tf.tasks import fitting
from ivi_tf.tasks.recogniser.settings import RecogniserConfig
from ivi_tf.tasks.recogniser.task import EmbedderTask, PredictorTask
from ivi_tf.training.plan import Cost, Plan
from ivi_tf.training.task import Task


def require_people(dataset: Dataset) -> None:
    if not len(paired_records(dataset)):
        raise UserError(
            f"{dataset.path} has no person with two pictures, to train an identity network on. Make it again with "
            "identities (for CelebA, identity_CelebA.txt), or set identity.network to dlib, a path or none."
        )


class RecogniserPlan(Plan[RecogniserConfig]):
    @classmethod
    def resolve(cls, config: RecogniserConfig, dataset: Dataset, minutes: float | None) -> RecogniserConfig:
        fitting.require_rates(config.schedule.learning_rate, config.name)
        if not config.recogniser.columns:
            require_people(dataset)
        return override(config, fitting.fit_networks(config.networks, dataset))

    @property
    def resolution(self) -> int:
        return self.config.networks.resolution

    @cached_property
    def records(self) -> np.ndarray:
        if not (columns := self.config.recogniser.columns):
            return paired_records(self.dataset)
        training = self.dataset.training_indices
        known = np.stack([~np.isnan(self.dataset.column(name)[training]) for name in columns], 1)
        # Pictures with a column that few have are repeated, until they are about a third of an epoch.
        repeats = (known * 0.5 / known.mean(0).clip(1e-9)).max(1)
        return np.repeat(training, np.ceil(repeats).astype(int))

    @cached_property
    def pictures(self) -> int:
        # A batch may show a picture twice, so a few people or measured pictures in a larger data set are enough.
        return len(self.dataset.training_indices) if len(self.records) else 0

    def check(self) -> None:
        if self.config.start_from:
            storage.read(self.config.start_from, "recogniser")

    def cost(self) -> Cost:
        width = self.config.recogniser.width
        return Cost(weights=9 * width**2, activations=width * self.resolution**2 // 16)

    def build(self, folder: Path, policy: str) -> Task:
        task_class = PredictorTask if self.config.recogniser.columns else EmbedderTask
        return task_class(self.config, self.dataset, self.records, policy)
