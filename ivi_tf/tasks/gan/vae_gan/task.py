"""The recipe's networks, batches and schedule."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import tensorflow as tf

from ivi_tf.core.factors import draw_rho
from ivi_tf.core.parallel import batch_size, batches
from ivi_tf.networks import coordinates
from ivi_tf.networks.encoder import Encoder
from ivi_tf.networks.layers import Network, pool
from ivi_tf.tasks.backbone import load_backbone
from ivi_tf.tasks.gan.base import BaseGanTask
from ivi_tf.tasks.gan.settings import GanConfig
from ivi_tf.tasks.gan.vae_gan import scenes
from ivi_tf.tasks.gan.vae_gan.objective import Objective
from ivi_tf.tasks.gan.vae_gan.pseudo_labels import RealCoordinates
from ivi_tf.tasks.gan.vae_gan.transfer import transfer
from ivi_tf.tasks.gan.vae_gan.whitening import Whitening
from ivi_tf.training.augment import Augmenter
from ivi_tf.training.kron import Kron
from ivi_tf.training.schedule import Moment, Stage
from ivi_tf.training.task import Phase

RECONSTRUCTING, SHARPENING = "reconstructing", "sharpening"
RAMP_SHARE = 0.05  # Of the second part, over which the new discriminator's word comes to count.


def _together(**networks: Network) -> Network:
    """One network with the layers of several, for one optimiser."""
    joined = Network(networks["G"].dtype_policy.name)
    joined.parts = {f"{key}/{name}": layer for key, each in networks.items() for name, layer in each.parts.items()}
    return joined


class VaeGanTask(BaseGanTask):
    real_coordinates: RealCoordinates  # The plan sets them.

    def build(self, config: GanConfig, rng: np.random.Generator, policy: str) -> None:
        self.config, self.generator = config, self.architecture.generator(self.layout, rng, policy)
        self.encoder = Encoder(self.layout, rng, policy)
        self.discriminator = self.architecture.discriminator(self.layout, rng, policy)
        self.ema = self.architecture.generator(self.layout, None, "float32")
        if config.networks.pretrained:
            self.loss_networks.add(load_backbone(self.discriminator, self, rng))
        self.for_discriminator = Kron("D", self.discriminator, momentum=0.3)
        self.for_generator = Kron("G", _together(G=self.generator, E=self.encoder), _together(G=self.ema))
        self.whitening = Whitening(self.encoder)
        self.optimizers = [self.for_discriminator, self.for_generator, self.whitening]
        self.augmenter = Augmenter(config.data.augment)
        self.switch_kimg = config.vae_gan.reconstruction_share * self.schedule.total_kimg

    def stored_networks(self) -> Mapping[str, Network]:
        return {"G": self.ema, "E": self.encoder, "D": self.discriminator}

    def further_arrays(self) -> dict[str, np.ndarray]:
        if (ratio := scenes.real_rim_ratio(self.dataset)) is None:
            return {}
        rng, shrink = np.random.default_rng(0), max(1, self.resolution // scenes.RESOLUTION)
        rho = draw_rho(self.factors, self.draw_labels(self.records, scenes.PICTURES, rng), rng)
        traced = tf.function(lambda *both: pool(self.ema(*both), shrink), autograph=False)

        def render(*both: np.ndarray) -> np.ndarray:
            size = max(2, batch_size(self.resolution))
            return np.concatenate(list(map(traced, *(batches(each, size) for each in both), strict=True)))

        axes = scenes.scene_axes(render, self.layout.latent_size, rho, ratio)
        return {"scene_axes": axes} if axes.size else {}

    def copy_weights(self, model: Path) -> None:
        transfer(model, self.layout, {**self.stored_networks(), "G": self.generator})

    def state(self) -> dict[str, tf.Variable]:
        return super().state() | self.augmenter.state()

    def part(self, kimg: float) -> str:
        return RECONSTRUCTING if kimg < self.switch_kimg else SHARPENING

    def moment(self, kimg: float) -> Moment:
        moment = super().moment(kimg)
        if moment.stage.part == SHARPENING:
            return moment
        done, speed = kimg / self.switch_kimg, self.config.vae_gan.reconstruction_speed
        rate = moment.learning_rate * speed * min(1, 0.2 + 20 * done, 0.1 + 1.8 * (1 - done))
        stage = replace(moment.stage, batch=2 * moment.stage.batch)
        return replace(moment, stage=stage, learning_rate=rate, ema_decay=min(0.9, moment.ema_decay))

    def controls(self, moment: Moment) -> dict[str, float]:
        done = (moment.kimg - self.switch_kimg) / (self.schedule.total_kimg - self.switch_kimg)
        return super().controls(moment) | {"ramp": float(np.clip(done / RAMP_SHARE, 0, 1))}

    def draw(self, records: np.ndarray, mirrored: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        labels = self.labels_of(records, mirrored)
        batch = self.draw_inputs(labels, rng)
        batch["targets"], batch["target_weights"] = coordinates.from_rho(self.layout, batch["rho"], labels)
        batch["coordinates"], batch["known"] = self.real_coordinates.of(records, mirrored, labels)
        batch["noise"] = rng.standard_normal(batch["latents"].shape, np.float32)
        return batch | self.draw_partners(batch["rho"], rng) | self.augmenter.draw("real", len(records), rng)

    def phases(self, stage: Stage) -> Sequence[Phase]:
        networks = self.generator, self.encoder, self.discriminator
        objective = Objective(self.config, *networks, self.whitening, self.augmenter, self.embedder, self.custom_term)
        # Much momentum makes an adversarial game oscillate.
        self.for_generator.momentum = 0.9 if stage.part == RECONSTRUCTING else 0.5
        if stage.part == RECONSTRUCTING:
            return [Phase([self.for_generator, self.whitening], objective.reconstruct)]
        return [Phase(self.optimizers, objective.sharpen, lambda scalars: self.augmenter.steer(stage.batch, scalars))]
