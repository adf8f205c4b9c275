"""What every recipe for a GAN shares: drawing labels, storing the model, and its previews."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from ivi_tf.core.factors import draw_rho, mask
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import as_seen, label_table
from ivi_tf.models import sheets
from ivi_tf.models.embedder import Embedder
from ivi_tf.models.gan import Model, save_gan
from ivi_tf.networks.architectures import architecture
from ivi_tf.networks.layers import Network
from ivi_tf.networks.layout import Layout
from ivi_tf.networks.standalone import KerasGenerator
from ivi_tf.tasks.gan.pseudo_labels import PseudoLabels
from ivi_tf.tasks.gan.settings import GanConfig
from ivi_tf.training.custom_loss import CustomLoss
from ivi_tf.training.schedule import Moment
from ivi_tf.training.task import Task


class BaseGanTask(Task):
    custom_loss: CustomLoss | None = None  # The plan sets it.

    def __init__(
        self,
        config: GanConfig,
        dataset: Dataset,
        records: np.ndarray,
        layout: Layout,
        policy: str,
        embedder: Embedder | None = None,  # None: no identity loss.
        pseudo_labels: PseudoLabels | None = None,  # None: no auxiliary head.
    ) -> None:
        super().__init__(config, dataset, records, layout.resolution)
        self.layout = replace(layout, auxiliary_size=pseudo_labels.size) if pseudo_labels else layout
        self.architecture, self.factors = architecture(layout.networks.architecture), layout.factors
        self.identity, self.embedder, self.pseudo_labels = config.identity, embedder, pseudo_labels
        # The fixed networks that shaped these weights, which must not be used to judge them. A recipe adds its own.
        self.loss_networks = {embedder.fingerprint} if embedder else set()
        self.table = label_table(self.factors, dataset)
        self.build(config, np.random.default_rng([config.seed, 3]), policy)

    @abstractmethod
    def build(self, config: GanConfig, rng: np.random.Generator, policy: str) -> None:
        """Make the networks, with initial weights from `rng`, and `optimizers`."""

    @abstractmethod
    def stored_networks(self) -> Mapping[str, Network]:
        """What a snapshot holds, by the prefixes of `Architecture.builders`. "G" is the EMA generator."""

    def labels_of(self, records: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
        return as_seen(self.table[records], [name for factor in self.factors for name in factor.columns], mirrored)

    def draw_labels(self, records: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Whole rows of the label table, which keeps the labels' correlations."""
        return self.labels_of(rng.choice(records, count), (rng.random(count) < 0.5) & self.mirror)

    def draw_inputs(self, labels: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """The generator's inputs for these labels, and the auxiliary head's targets for its pictures."""
        latents = rng.standard_normal((len(labels), self.layout.latent_size), np.float32)
        inputs = {"labels": labels, "latents": latents, "rho": draw_rho(self.factors, labels, rng)}
        if self.pseudo_labels:
            inputs["targets"] = self.pseudo_labels.of_fakes(inputs["rho"], labels)
        return inputs

    def draw_partners(self, rho: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """The parameters of the pictures that an identity loss compares these with."""
        if not self.embedder:
            return {}
        other = np.zeros_like(rho)  # The contrastive loss compares with the neutral face.
        if self.identity.loss == "distance":  # Eq. 6 redraws the parameters.
            other = draw_rho(self.factors, self.draw_labels(self.records, len(rho), rng), rng)
        return {"partner_rho": np.where(mask(self.factors, self.identity.shared), rho, other)}

    def custom_term(self, fakes: tf.Tensor, rho: tf.Tensor, scalars: dict[str, tf.Tensor]) -> tf.Tensor | float:
        """The user's `generator_loss`, or zero, which every recipe adds to the generator's. It joins the scalars."""
        if not self.custom_loss:
            return 0.0
        scalars["Loss/custom"] = self.custom_loss(fakes, rho)
        return scalars["Loss/custom"]

    def keras_model(self, moment: Moment) -> KerasGenerator:
        return KerasGenerator(self.stored_networks()["G"], self.layout, moment.lod)

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | {
            "identity_network": Path(self.identity.network).name,
            "loss_networks": sorted(self.loss_networks),
        }

    def save_model(self, folder: Path, moment: Moment) -> None:
        networks = self.stored_networks()
        arrays = {key: array for prefix, network in networks.items() for key, array in network.arrays(prefix).items()}
        arrays["label_rows"] = self.draw_labels(np.unique(self.records), 1024, np.random.default_rng(0))
        save_gan(folder, self.layout, moment.lod, arrays | self.further_arrays(), self.provenance())

    def further_arrays(self) -> dict[str, np.ndarray]:
        """What else a snapshot holds."""
        return {}

    def preview(self, snapshot: Path, folder: Path) -> None:
        model = Model(snapshot)
        sheets.save(sheets.samples(model), folder / "samples" / f"{snapshot.name}.png")
        for factor in model.factors:
            sheet = sheets.slider_sheet(model, [factor.name], model.latents(range(4)))
            sheets.save(sheet, folder / "sliders" / f"{factor.name}.png")
