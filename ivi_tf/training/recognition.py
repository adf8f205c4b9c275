"""Supervised training of a recogniser, on a data set's identities or on its columns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from ivi_tf import storage
from ivi_tf.config import Config
from ivi_tf.data.dataset import Dataset
from ivi_tf.errors import UserError
from ivi_tf.networks.layers import Dense, Network, from_bytes
from ivi_tf.networks.recogniser import RecogniserNetwork
from ivi_tf.training.augment import shift
from ivi_tf.training.optimizer import Adam
from ivi_tf.training.schedule import Moment, Stage
from ivi_tf.training.selection import as_seen
from ivi_tf.training.task import Phase, Task, Tensors

COSINE_SCALE = 20.0


class _RecogniserTask(Task):
    columns: dict[str, list[float] | None]

    def __init__(self, config: Config, dataset: Dataset, policy: str, outputs: int) -> None:
        super().__init__(config, dataset)
        self.rng = np.random.default_rng([config.seed, 3])
        self.shape: dict[str, Any] = {"resolution": config.networks.resolution, "channels": dataset.channels}
        self.shape |= {"width": config.recogniser.width, "outputs": outputs}
        self.network = RecogniserNetwork(**self.shape, rng=self.rng, dtype=policy)
        self.optimizers = [Adam("R", self.network, beta1=0.9)]

    def draw(self, records: np.ndarray, mirrored: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        reach = 1.5 * self.shape["resolution"] / 32
        return {"offsets": rng.uniform(-reach, reach, (len(records), 2)).astype(np.float32)}

    def outputs(self, batch: Tensors) -> tf.Tensor:
        return self.network(shift(from_bytes(batch["images"]), batch["offsets"]))

    def save_model(self, folder: Path, moment: Moment) -> None:
        description = {"shape": self.shape, "columns": self.columns, "provenance": self.provenance()}
        storage.write(folder, "recogniser", description, self.network.arrays("R"))


class EmbedderTask(_RecogniserTask):
    """Learns to tell the data set's people apart by the cosine of their embeddings."""

    def __init__(self, config: Config, dataset: Dataset, policy: str) -> None:
        if dataset.identities is None:
            raise UserError(
                f"{dataset.path} has no identity labels to train an identity network on. Make it again with them "
                "(for CelebA, identity_CelebA.txt), or set identity.network to dlib, a path or none."
            )
        super().__init__(config, dataset, policy, config.recogniser.embedding_size)
        self.columns, self.identities = {}, dataset.identities
        self.records = dataset.training_indices[self.identities[dataset.training_indices] >= 0]
        self.people = Network(policy)
        self.people.parts["Centres"] = Dense(self.shape["outputs"], int(self.identities.max()) + 1, rng=self.rng)
        # Short centres turn quickly, and each is met only a few times in an epoch.
        centres = self.people.parts["Centres"].weight
        centres.assign(centres * 0.2)
        self.optimizers = [*self.optimizers, Adam("People", self.people, beta1=0.9)]

    def draw(self, records: np.ndarray, mirrored: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return super().draw(records, mirrored, rng) | {"people": self.identities[records]}

    def phases(self, stage: Stage) -> Sequence[Phase]:
        def losses(batch: Tensors, _: Tensors) -> tuple[list[tf.Tensor], Tensors]:
            centres = tf.math.l2_normalize(self.people.parts["Centres"].weight, 0)
            embeddings = tf.math.l2_normalize(self.outputs(batch), 1)
            logits = tf.matmul(COSINE_SCALE * embeddings, centres)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(batch["people"], logits))
            return [loss, loss], {"Loss/identity": loss}

        return [Phase(self.optimizers, losses)]


class PredictorTask(_RecogniserTask):
    """Learns labels and measured columns, each from the pictures that have it."""

    def __init__(self, config: Config, dataset: Dataset, policy: str) -> None:
        super().__init__(config, dataset, policy, len(config.recogniser.columns))
        self.columns = {}
        for name in config.recogniser.columns:
            values = dataset.column(name)
            self.columns[name] = (
                None if name in dataset.columns else [float(np.nanmean(values)), float(np.nanstd(values))]
            )
        self.table = np.stack([dataset.column(name) for name in self.columns], 1)
        known = ~np.isnan(self.table[dataset.training_indices])
        # Pictures with a column that few have are repeated, until they are about a third of an epoch.
        repeats = (known * 0.5 / known.mean(0).clip(1e-9)).max(1)
        self.records = np.repeat(dataset.training_indices, np.ceil(repeats).astype(int))

    def draw(self, records: np.ndarray, mirrored: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        mean, deviation = np.array([spread or (0, 1) for spread in self.columns.values()], np.float32).T
        targets = (as_seen(self.table[records], list(self.columns), mirrored) - mean) / deviation.clip(1e-9)
        known = ~np.isnan(targets)
        return super().draw(records, mirrored, rng) | {"targets": np.nan_to_num(targets), "known": known.astype("f")}

    def phases(self, stage: Stage) -> Sequence[Phase]:
        measured = [spread is not None for spread in self.columns.values()]

        def losses(batch: Tensors, _: Tensors) -> tuple[list[tf.Tensor], Tensors]:
            outputs, targets = self.outputs(batch), batch["targets"]
            errors = 3 * tf.sqrt(tf.square(outputs - targets) + 0.1)
            costs = tf.where(measured, errors, tf.nn.softplus(outputs) - targets * outputs)
            loss = tf.reduce_mean(costs * batch["known"])
            return [loss], {"Loss/columns": loss}

        return [Phase(self.optimizers, losses)]
