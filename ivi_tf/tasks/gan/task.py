"""The progressive GAN, with or without IVI, as a task of the training loop."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from ivi_tf.core.config import Config
from ivi_tf.core.factors import draw_rho, mask
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import as_seen, choose_factors, choose_records, label_table
from ivi_tf.models import sheets
from ivi_tf.models.embedder import Embedder
from ivi_tf.models.gan import Model, save_gan
from ivi_tf.networks.discriminator import Discriminator
from ivi_tf.networks.generator import Generator
from ivi_tf.networks.layout import Layout
from ivi_tf.tasks.gan.objective import Objective
from ivi_tf.tasks.gan.readout import Readout
from ivi_tf.training import losses
from ivi_tf.training.augment import Augmenter
from ivi_tf.training.optimizer import Adam
from ivi_tf.training.schedule import Moment, Stage, settled_kimg
from ivi_tf.training.task import Phase, Task, Tensors
from ivi_tf.training.transfer import transfer


class GanTask(Task):
    def __init__(
        self,
        config: Config,
        dataset: Dataset,
        policy: str,
        embedder: Embedder | None = None,
        survey: Path | None = None,  # What `readout.survey` wrote. None: there is no readout.
    ) -> None:
        super().__init__(config, dataset)
        self.embedder, self.factors = embedder, choose_factors(config.data.factors, dataset)
        self.layout = Layout(config.networks, dataset.channels, self.factors)
        self.records = choose_records(config, dataset, self.factors)
        self.table = label_table(self.factors, dataset)
        self.one_hot = [factor.kind for factor in self.factors] == ["given"] and bool((self.table.sum(1) == 1).all())
        self.readout = Readout(survey, self.factors, dataset) if survey else None
        rng = np.random.default_rng([config.seed, 3])
        self.generator = Generator(self.layout, rng, policy)
        self.discriminator = Discriminator(self.layout, rng, policy, self.readout.size if self.readout else 0)
        if config.start_from:
            transfer(Path(config.start_from), self.generator, self.discriminator)
        self.average = Generator(self.layout, None)
        self.optimizers = [Adam("D", self.discriminator), Adam("G", self.generator, average=self.average)]
        start = {"penalty_weight": config.loss.penalty_weight, "penalty_mu": 1.0}
        self.live = {name: tf.Variable(value, trainable=False) for name, value in start.items()}
        self.augmenter = Augmenter(config.data.augment)
        self.identity_kimg = settled_kimg(config.schedule, self.layout.resolution, config.identity.from_resolution)

    def state(self) -> dict[str, tf.Variable]:
        return super().state() | self.live | self.augmenter.state()

    def controls(self, moment: Moment) -> dict[str, float]:
        identity = self.config.identity
        ramp = np.clip((moment.kimg - self.identity_kimg) / max(identity.ramp_kimg, 1e-9), 0, 1)
        return super().controls(moment) | {"identity_weight": identity.weight * ramp}

    def draw(self, records: np.ndarray, mirrored: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        count = len(records)
        # The discriminator's fakes reuse the reals' labels, so that an image mixed from both has one label.
        batch = self._draw_fakes(self._labels(records, mirrored), rng) | {"mix": rng.random(count, np.float32)}
        rho = batch["rho"]
        if not self.config.loss.simultaneous:
            fresh = self._draw_fakes(self._draw_labels(self.records, count, rng), rng)
            batch |= {f"fresh_{name}": value for name, value in fresh.items()}
            rho = fresh["rho"]
        if self.embedder:
            # Eq. 6 redraws the parameters. The contrastive loss compares with the neutral face.
            redrawn = self.config.identity.loss == "distance"
            other = (
                draw_rho(self.factors, self._draw_labels(self.records, count, rng), rng)
                if redrawn
                else np.zeros_like(rho)
            )
            batch["partner_rho"] = np.where(mask(self.factors, self.config.identity.shared), rho, other)
        if self.readout:
            batch |= self.readout.of_reals(records, mirrored, batch["labels"])
        return batch | self.augmenter.draw("real", count, rng)

    def _labels(self, records: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
        return as_seen(self.table[records], [name for factor in self.factors for name in factor.columns], mirrored)

    def _draw_labels(self, records: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Whole rows of the label table, which keeps the labels' correlations."""
        return self._labels(rng.choice(records, count), (rng.random(count) < 0.5) & self.config.data.mirror)

    def _draw_fakes(self, labels: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        latents = rng.standard_normal((len(labels), self.layout.latent_size), np.float32)
        fakes = {"labels": labels, "latents": latents, "rho": draw_rho(self.factors, labels, rng)}
        if self.readout:
            fakes["readout"] = self.readout.of_fakes(fakes["rho"], labels)
        return fakes | self.augmenter.draw("fake", len(labels), rng)

    def phases(self, stage: Stage) -> Sequence[Phase]:
        config, (for_d, for_g) = self.config, self.optimizers
        first_side = min(
            max(config.identity.from_resolution, config.schedule.initial_resolution), self.layout.resolution
        )
        settled = stage.side > first_side or (stage.side == first_side and not stage.fading)
        live = self.live | {"log2_scale": for_d.log2_scale}
        embedder = self.embedder if settled else None
        objective = Objective(
            config, stage, self.generator, self.discriminator, live, self.augmenter, embedder, self.one_hot
        )

        def after(scalars: Tensors) -> None:
            for layer in self.discriminator.parts.values():
                layer.iterate_power()
            if config.loss.adaptive_penalty and "Loss/mixed_norms_squared" in scalars:
                mu, weight = self.live["penalty_mu"], self.live["penalty_weight"]
                squared_norm = scalars["Loss/mixed_norms_squared"] / config.loss.penalty_target**2
                for variable, value in zip((mu, weight), losses.adapt_penalty(mu, weight, squared_norm), strict=True):
                    variable.assign(value)
            self.augmenter.steer(stage.batch, scalars)

        if config.loss.simultaneous:
            phases = [Phase([for_d, for_g], objective.for_both, after)]
        else:
            phases = [Phase([for_d], objective.for_discriminator, after), Phase([for_g], objective.for_generator)]
        return phases + self.lazy_penalty(for_d, objective.r1)

    def save_model(self, folder: Path, moment: Moment) -> None:
        rows = self._draw_labels(np.unique(self.records), 1024, np.random.default_rng(0))
        arrays = self.average.arrays("G") | self.discriminator.arrays("D") | {"label_rows": rows}
        save_gan(
            folder,
            self.layout,
            moment.lod,
            arrays,
            self.provenance() | {"identity_network": self.config.identity.network},
        )

    def preview(self, snapshot: Path, folder: Path) -> None:
        model = Model(snapshot)
        sheets.save(sheets.samples(model), folder / "samples" / f"{snapshot.name}.png")
        for factor in model.factors:
            sheets.save(
                sheets.slider_sheet(model, [factor.name], model.latents(range(4))),
                folder / "sliders" / f"{factor.name}.png",
            )
