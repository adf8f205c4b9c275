"""The standard recipe: a generator against a discriminator, with or without IVI and growth."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from ivi_tf.networks.layers import Network, Weighted
from ivi_tf.tasks.gan.base import BaseGanTask
from ivi_tf.tasks.gan.objective import Objective
from ivi_tf.tasks.gan.settings import GanConfig
from ivi_tf.tasks.gan.transfer import transfer
from ivi_tf.training import losses
from ivi_tf.training.augment import Augmenter
from ivi_tf.training.optimizer import Adam
from ivi_tf.training.schedule import Moment, Stage, settled_kimg
from ivi_tf.training.task import Phase, Tensors


class GanTask(BaseGanTask):
    def build(self, config: GanConfig, rng: np.random.Generator, policy: str) -> None:
        self.loss = config.loss
        totals = self.table.sum(1)
        self.one_hot = [f.kind for f in self.factors] == ["given"] and bool((totals[~np.isnan(totals)] == 1).all())
        self.generator = self.architecture.generator(self.layout, rng, policy)
        self.discriminator = self.architecture.discriminator(self.layout, rng, policy)
        self.ema = self.architecture.generator(self.layout, None, "float32")
        self.optimizers = [Adam("D", self.discriminator), Adam("G", self.generator, ema=self.ema)]
        start = {"penalty_weight": config.loss.penalty_weight, "penalty_mu": 1.0}
        self.penalty = {name: tf.Variable(value, trainable=False) for name, value in start.items()}
        self.augmenter = Augmenter(config.data.augment)
        self.identity_kimg = settled_kimg(self.schedule, self.resolution, self.identity.from_resolution)

    def stored_networks(self) -> Mapping[str, Network]:
        return {"G": self.ema, "D": self.discriminator}

    def copy_weights(self, model: Path) -> None:
        transfer(model, self.layout, {"G": self.generator, "D": self.discriminator})

    def state(self) -> dict[str, tf.Variable]:
        return super().state() | self.penalty | self.augmenter.state()

    def controls(self, moment: Moment) -> dict[str, float]:
        ramp = np.clip((moment.kimg - self.identity_kimg) / max(self.identity.ramp_kimg, 1e-9), 0, 1)
        return super().controls(moment) | {"identity_weight": self.identity.weight * ramp}

    def draw(self, records: np.ndarray, mirrored: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        count = len(records)
        # The discriminator's fakes reuse the reals' labels, so that an image mixed from both has one label.
        batch = self._draw_fakes(self.labels_of(records, mirrored), rng) | {"mix": rng.random(count, np.float32)}
        rho = batch["rho"]
        if not self.loss.simultaneous:
            fresh = self._draw_fakes(self.draw_labels(self.records, count, rng), rng)
            batch |= {f"fresh_{name}": value for name, value in fresh.items()}
            rho = fresh["rho"]
        batch |= self.draw_partners(rho, rng)
        if self.pseudo_labels:
            batch |= self.pseudo_labels.of_reals(records, mirrored, batch["labels"])
        return batch | self.augmenter.draw("real", count, rng)

    def _draw_fakes(self, labels: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return self.draw_inputs(labels, rng) | self.augmenter.draw("fake", len(labels), rng)

    def phases(self, stage: Stage) -> Sequence[Phase]:
        loss, (for_d, for_g) = self.loss, self.optimizers
        first = min(max(self.identity.from_resolution, self.schedule.initial_resolution), self.resolution)
        has_identity = stage.resolution > first or (stage.resolution == first and not stage.fading)
        objective = Objective(
            loss,
            self.layout,
            stage,
            self.generator,
            self.discriminator,
            self.augmenter,
            self.penalty["penalty_weight"],
            for_d.loss_scale,
            self.embedder if has_identity else None,
            self.identity.loss,
            self.one_hot,
            self.custom_term,
        )

        def after(scalars: Tensors) -> None:
            for layer in self.discriminator.parts.values():
                if isinstance(layer, Weighted):
                    layer.iterate_power()
            if loss.adaptive_penalty and "Loss/mixed_norms_squared" in scalars:
                mu, weight = self.penalty["penalty_mu"], self.penalty["penalty_weight"]
                squared_norm = scalars["Loss/mixed_norms_squared"] / loss.penalty_target**2
                for variable, value in zip((mu, weight), losses.adapt_penalty(mu, weight, squared_norm), strict=True):
                    variable.assign(value)
            self.augmenter.steer(stage.batch, scalars)

        if loss.simultaneous:
            phases = [Phase([for_d, for_g], objective.for_both, after)]
        else:
            phases = [Phase([for_d], objective.for_discriminator, after), Phase([for_g], objective.for_generator)]
        return phases + ([Phase([for_d], objective.r1, interval=loss.penalty_interval)] if loss.penalty == "r1" else [])
