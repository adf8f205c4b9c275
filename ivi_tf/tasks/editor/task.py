"""INIT's editor as a task of the training loop."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ivi_tf.core import storage
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import counterparts, label_table
from ivi_tf.data.stream import mirror
from ivi_tf.models import sheets
from ivi_tf.models.editor import Editor
from ivi_tf.models.editor_design import Design
from ivi_tf.models.flips import attribute_sheet
from ivi_tf.tasks.backbone import load_backbone
from ivi_tf.tasks.editor.objective import EditingObjective
from ivi_tf.tasks.editor.settings import EditorConfig
from ivi_tf.training import augment
from ivi_tf.training.kron import Kron
from ivi_tf.training.optimizer import Adam
from ivi_tf.training.schedule import Moment, Stage
from ivi_tf.training.task import Phase, Task
from ivi_tf.training.transfer import take_over

CANDIDATES = 32  # A real partner is the nearest of this many. More would show a rare domain's few pictures too often.
MOST_MARGIN = 4.0
NOISE = (-0.05, 0.2)  # The range of the reader's. Below zero there is none, as there is none on users' pictures.


class EditorTask(Task):
    def __init__(
        self, config: EditorConfig, dataset: Dataset, records: np.ndarray, design: Design, policy: str
    ) -> None:
        super().__init__(config, dataset, records, design.layout.resolution)
        self.loss, self.editing, self.design = config.loss, config.editing, design
        self.table = label_table(design.layout.factors, dataset)
        self.counterparts = counterparts(dataset) if self.editing.pair_weight else None
        # For each attribute, the records without it and then those with it.
        self.sorted = self.records[np.argsort(self.table[self.records].T, 1, kind="stable")]
        self.without = (self.table[self.records] == 0).sum(0)
        rng = np.random.default_rng([config.seed, 3])
        self.networks = {
            "D": self.design.discriminator(rng, policy),
            "G": self.design.generator(rng, policy),
            "R": self.design.reader(rng, policy),
        }
        self.emas = {"G": self.design.generator(None), "R": self.design.reader(None)}
        self.loss_networks = []
        if design.is_projected and config.networks.pretrained:
            self.loss_networks.append(load_backbone(self.networks["D"], self, rng))
        self.optimizers = [
            Kron(name, network, self.emas.get(name), max(0.3, momentum))
            if design.is_projected
            else Adam(name, network, momentum, self.emas.get(name))
            for (name, network), momentum in zip(self.networks.items(), (0.0, 0.5, 0.9), strict=True)
        ]
        self.augmenter = augment.Augmenter(config.data.augment)

    def copy_weights(self, model: Path) -> None:
        take_over(model, self.networks)

    def state(self) -> dict[str, tf.Variable]:
        return super().state() | self.augmenter.state()

    def draw(self, records: np.ndarray, mirrored: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        count, editing, labels = len(records), self.editing, self.table[records]
        flips = rng.integers(1, editing.most_changes + 1, count)
        path = self.design.attributes.draw_path(labels, flips, editing.stages, rng)
        if self.counterparts is None:
            partners = np.stack([self._partners(labels, wanted, rng) for wanted in path.swapaxes(0, 1)], 1)
        else:
            partners = self.counterparts[records, None]
        resolution, read_resolution = self.design.layout.resolution, self.design.reader_resolution
        noise_level = rng.uniform(*NOISE, (count, 1, 1, 1)).clip(0).astype(np.float32)
        batch = {
            "labels": labels,
            "path": path,
            # In logits. An edit that only just convinces our reader would not convince another, least of all of
            # something rare. More than this, and a smile becomes a grimace.
            "margins": -np.log(self._having(path).clip(1) / len(self.records), dtype=np.float32).clip(-MOST_MARGIN),
            "partners": np.stack([mirror(self.dataset.images(each, resolution), mirrored) for each in partners.T], 1),
            "partner_labels": self.table[partners],
            "offsets": augment.draw_offsets(count, read_resolution, rng),
            "noise": noise_level
            * rng.standard_normal((count, read_resolution, read_resolution, self.dataset.channels), np.float32),
        }
        return batch | self.augmenter.draw("real", count, rng) | self.augmenter.draw("fake", count, rng)

    def _having(self, labels: np.ndarray) -> np.ndarray:
        """For each of these labels, the count of training pictures that share it."""
        return np.where(labels == 1, len(self.records) - self.without, self.without)

    def _partners(self, labels: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each edit, a real picture like the one asked for. Edits ask for glasses far more often than people wear
        them, and a discriminator shown reals at random would take glasses for the mark of a fake."""
        changed, total = wanted != labels, len(self.records)
        sizes = self._having(wanted)
        rarest, rows = np.argmin(np.where(changed & (sizes > 0), sizes, total + 1), 1), np.arange(len(labels))
        first = np.where(wanted == 1, self.without, 0)[rows, rarest]
        places = first[:, None] + (rng.random((len(labels), CANDIDATES)) * sizes[rows, rarest, None]).astype(int)
        candidates = self.sorted[rarest[:, None], places % total]
        distances = ((self.table[candidates] != wanted[:, None]) * (1 + 2 * changed[:, None])).sum(2)
        return candidates[rows, distances.argmin(1)]

    def phases(self, stage: Stage) -> Sequence[Phase]:
        for_d = self.optimizers[0]
        objective = EditingObjective(
            self.loss, self.editing, self.design, self.networks, self.augmenter, for_d.loss_scale
        )
        update = Phase(self.optimizers, objective.for_all, partial(self.augmenter.steer, stage.batch))
        penalty = Phase([for_d], objective.r1, interval=self.loss.penalty_interval)
        return [update, penalty] if self.loss.penalty == "r1" else [update]

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | {"loss_networks": self.loss_networks}

    def save_model(self, folder: Path, moment: Moment) -> None:
        networks = self.networks | self.emas
        arrays = {key: array for name, network in networks.items() for key, array in network.arrays(name).items()}
        storage.write(folder, "editor", {"design": self.design.to_json(), "provenance": self.provenance()}, arrays)

    def keras_model(self, moment: Moment) -> keras.Model:
        return self.emas["G"]

    def preview(self, snapshot: Path, folder: Path) -> None:
        sheets.save(attribute_sheet(Editor(snapshot), self.dataset), folder / "samples" / f"{snapshot.name}.png")
