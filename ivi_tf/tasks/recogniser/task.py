"""Supervised training of a recogniser, on a data set's identities or on its columns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ivi_tf.core import storage
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import as_seen
from ivi_tf.data.stream import mirror
from ivi_tf.networks.layers import from_bytes
from ivi_tf.networks.recogniser import RecogniserNetwork
from ivi_tf.tasks.recogniser.settings import RecogniserConfig
from ivi_tf.training.augment import draw_offsets, shift
from ivi_tf.training.losses import classification, label_costs
from ivi_tf.training.optimizer import Adam
from ivi_tf.training.schedule import Moment, Stage
from ivi_tf.training.task import Phase, Result, Task, Tensors
from ivi_tf.training.transfer import take_over

COSINE_SCALE = 12.0


class _RecogniserTask(Task):
    columns: dict[str, list[float] | None]

    def __init__(
        self, config: RecogniserConfig, dataset: Dataset, records: np.ndarray, policy: str, outputs: int
    ) -> None:
        super().__init__(config, dataset, records, config.networks.resolution)
        self.shape: dict[str, Any] = {"resolution": config.networks.resolution, "channels": dataset.channels}
        self.shape |= {"width": config.recogniser.width, "outputs": outputs}
        self.network = RecogniserNetwork(**self.shape, rng=np.random.default_rng([config.seed, 3]), dtype=policy)
        self.optimizers = [Adam("R", self.network, beta1=0.9)]

    def copy_weights(self, model: Path) -> None:
        take_over(model, {"R": self.network})

    def outputs(self, images: tf.Tensor, offsets: tf.Tensor) -> tf.Tensor:
        return self.network(shift(from_bytes(images), offsets))

    def keras_model(self, moment: Moment) -> keras.Model:
        return self.network

    def save_model(self, folder: Path, moment: Moment) -> None:
        description = {"shape": self.shape, "columns": self.columns, "provenance": self.provenance()}
        storage.write(folder, "recogniser", description, self.network.arrays("R"))


class EmbedderTask(_RecogniserTask):
    """Each picture must pick out another of the same person among the batch's. With a few pictures of each of many
    people, this learns far sooner than a classifier with a class per person."""

    def __init__(self, config: RecogniserConfig, dataset: Dataset, records: np.ndarray, policy: str) -> None:
        super().__init__(config, dataset, records, policy, config.recogniser.embedding_size)
        self.columns = {}
        self.identities = np.asarray(dataset.identities)
        self.people = self.identities[self.records]

    def draw(self, records: np.ndarray, mirrored: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        people = self.identities[records]
        first, last = np.searchsorted(self.people, people), np.searchsorted(self.people, people, "right") - 1
        partners = self.records[rng.integers(first, last)]
        partners = np.where(partners == records, self.records[last], partners)
        images = self.dataset.images(partners, self.resolution)
        images = mirror(images, (rng.random(len(records)) < 0.5) & self.mirror)
        offsets = {
            "offsets": draw_offsets(len(records), self.resolution, rng),
            "partner_offsets": draw_offsets(len(records), self.resolution, rng),
        }
        return {"partners": images, "people": people, **offsets}

    def phases(self, stage: Stage) -> Sequence[Phase]:
        def losses(batch: Tensors, _: Tensors) -> Result:
            images, offsets, people = (
                tf.concat([batch[name] for name in names], 0)
                for names in (("images", "partners"), ("offsets", "partner_offsets"), ("people", "people"))
            )
            embeddings, others = tf.math.l2_normalize(self.outputs(images, offsets), 1), 1 - tf.eye(images.shape[0])
            logits = COSINE_SCALE * tf.matmul(embeddings, embeddings, transpose_b=True) - 1e4 * (1 - others)
            same = tf.cast(people[:, None] == people, tf.float32) * others
            loss = classification(logits, same / tf.reduce_sum(same, 1, keepdims=True), one_hot=True)
            return [loss], {"Loss/identity": loss}

        return [Phase(self.optimizers, losses)]


class PredictorTask(_RecogniserTask):
    """Learns labels and measured columns, each from the pictures that have it."""

    def __init__(self, config: RecogniserConfig, dataset: Dataset, records: np.ndarray, policy: str) -> None:
        super().__init__(config, dataset, records, policy, len(config.recogniser.columns))
        self.columns = {}
        for name in config.recogniser.columns:
            values = dataset.column(name)
            self.columns[name] = (
                None if name in dataset.columns else [float(np.nanmean(values)), float(np.nanstd(values))]
            )
        self.table = np.stack([dataset.column(name) for name in self.columns], 1)

    def draw(self, records: np.ndarray, mirrored: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        mean, deviation = np.array([spread or (0, 1) for spread in self.columns.values()], np.float32).T
        targets = (as_seen(self.table[records], list(self.columns), mirrored) - mean) / deviation.clip(1e-9)
        known = ~np.isnan(targets)
        offsets = draw_offsets(len(records), self.resolution, rng)
        return {"offsets": offsets, "targets": np.nan_to_num(targets), "known": known.astype(np.float32)}

    def phases(self, stage: Stage) -> Sequence[Phase]:
        measured = [spread is not None for spread in self.columns.values()]

        def losses(batch: Tensors, _: Tensors) -> Result:
            outputs, targets = self.outputs(batch["images"], batch["offsets"]), batch["targets"]
            errors = 3 * tf.sqrt(tf.square(outputs - targets) + 0.1)
            costs = tf.where(measured, errors, label_costs(outputs, targets))
            loss = tf.reduce_mean(costs * batch["known"])
            return [loss], {"Loss/columns": loss}

        return [Phase(self.optimizers, losses)]
