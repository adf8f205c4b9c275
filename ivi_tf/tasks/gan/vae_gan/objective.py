"""The losses of the recipe's two parts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from ivi_tf.models.embedder import Embedder
from ivi_tf.networks import coordinates
from ivi_tf.networks.encoder import Encoder
from ivi_tf.networks.layers import Network, from_bytes, held_weights
from ivi_tf.networks.projected import Judgement
from ivi_tf.tasks.gan.objective import identity_loss
from ivi_tf.tasks.gan.settings import GanConfig
from ivi_tf.tasks.gan.vae_gan.scenes import centrality
from ivi_tf.tasks.gan.vae_gan.whitening import Whitening, shielded
from ivi_tf.training import losses
from ivi_tf.training.augment import Augmenter
from ivi_tf.training.task import Result, Tensors

COORDINATES_WEIGHT = 0.03  # In the encoder's loss.
AUXILIARY_WEIGHT = 0.1  # In the discriminator's.
USUAL_ERROR = 0.33  # About the `pixel_error` of copies of photographs.
EMPHASES = np.array([0.5, 1.0, 0.05, 0.05], np.float32)  # Of a fake's labels, axes, strengths and styles.


def centre_weights(resolution: int, weight: float) -> np.ndarray:
    """[H, W], with a mean of 1. In aligned pictures the subject is in the middle, and the rim is mostly chance."""
    weights = 1 + weight * centrality(resolution)
    return (weights / weights.mean()).astype(np.float32)


def pixel_error(images: tf.Tensor, targets: tf.Tensor, centre: float) -> tf.Tensor:
    """The mean absolute error of the pixels and of the differences between neighbours."""
    count, size, _, channels = images.shape
    error = tf.reshape(images - targets, [count, -1])  # Rolling it has a far cheaper gradient than slicing does.
    edges = tf.abs(error - tf.roll(error, channels, 1)) + tf.abs(error - tf.roll(error, size * channels, 1))
    return tf.reduce_mean((tf.abs(error) + edges) * centre_weights(size, centre).repeat(channels))


def feature_error(features: tf.Tensor, targets: tf.Tensor, centre: float) -> tf.Tensor:
    squares = tf.reduce_mean(tf.cast(tf.square(features - targets), tf.float32), -1)
    return tf.reduce_mean(squares * centre_weights(features.shape[1], centre))


def _copied(values: tf.Tensor) -> tf.Tensor:
    """The half of a batch whose fakes are copies of its reals."""
    return tf.split(values, 2)[0]


def _drawn(values: tf.Tensor) -> tf.Tensor:
    """The half whose fakes come from random inputs."""
    return tf.split(values, 2)[1]


class _Encoded(NamedTuple):
    latents: tf.Tensor
    rho: tf.Tensor
    coordinates: tf.Tensor
    loss: tf.Tensor  # The encoder's own.
    whitening_loss: tf.Tensor


@dataclass(frozen=True, eq=False)
class Objective:
    """Its public methods are `Phase.losses`, and take the batches of `VaeGanTask.draw`."""

    config: GanConfig
    generator: Network
    encoder: Encoder
    discriminator: Network
    whitening: Whitening
    augmenter: Augmenter
    embedder: Embedder | None  # None: no identity loss.
    custom_term: Callable[..., tf.Tensor | float]  # `BaseGanTask.custom_term`.

    def reconstruct(self, batch: Tensors, controls: Tensors) -> Result:
        """For the generator with its encoder, and the whitening."""
        reals, scalars = from_bytes(batch["images"]), dict[str, tf.Tensor]()
        encoded = self._encode(reals, batch, scalars)
        copies = self.generator(encoded.latents, encoded.rho)
        scalars["Loss/pixels"] = pixel_error(copies, reals, self.config.vae_gan.centre_weight)
        loss = encoded.loss + scalars["Loss/pixels"] + self.custom_term(copies, encoded.rho, scalars)
        loss += self._unlikeness(copies, reals, scalars)
        return [loss, encoded.whitening_loss], scalars | {"Loss/G": loss}

    def sharpen(self, batch: Tensors, controls: Tensors) -> Result:
        """For the discriminator, the generator with its encoder, and the whitening."""
        reals, scalars, weights = from_bytes(batch["images"]), dict[str, tf.Tensor](), self.config.vae_gan
        encoded = self._encode(reals, batch, scalars)
        latents = tf.concat([_copied(encoded.latents), _drawn(batch["latents"])], 0)
        rho = tf.concat([_copied(encoded.rho), _drawn(batch["rho"])], 0)
        fakes = self.generator(latents, rho)
        # A copy is augmented as its original is, so that their features can be compared.
        on_reals, on_fakes = (
            self.discriminator(self.augmenter.apply("real", images, batch), batch["labels"])
            for images in (reals, fakes)
        )
        scalars["Loss/pixels"] = pixel_error(_copied(fakes), _copied(reals), weights.centre_weight)
        loss = encoded.loss + weights.pixel_weight * scalars["Loss/pixels"]
        loss += self._unlikeness(_copied(fakes), _copied(reals), scalars)
        if pairs := list(zip(on_fakes.features, on_reals.features, strict=True)):
            errors = [feature_error(_copied(one), _copied(other), weights.centre_weight) for one, other in pairs]
            scalars["Loss/features"] = tf.add_n(errors) / len(errors)
            loss += weights.feature_weight * scalars["Loss/features"]
        loss += controls["ramp"] * self._judged(on_fakes, _drawn(fakes), batch, scalars)
        loss += self.custom_term(fakes, rho, scalars)
        d_loss = self._for_discriminator(on_reals, on_fakes, encoded, batch, scalars)
        return [d_loss, loss, encoded.whitening_loss], scalars | {"Loss/D": d_loss, "Loss/G": loss}

    def _encode(self, reals: tf.Tensor, batch: Tensors, scalars: dict[str, tf.Tensor]) -> _Encoded:
        hidden, predicted = self.encoder(reals)
        scalars["Loss/coordinates"] = losses.mean_squared_error(predicted, batch["coordinates"], batch["known"])
        # If reconstruction could move the coordinates, it would store other things in them.
        predicted = tf.stop_gradient(predicted)
        rho = coordinates.to_rho(self.encoder.layout, predicted, batch["labels"])
        on_axes = np.flatnonzero(coordinates.groups(self.encoder.layout) == coordinates.AXES)
        codes = shielded(self.encoder.codes(hidden, rho), tf.gather(predicted, on_axes, axis=1))
        latents = self.encoder.latents(self.whitening.noisy(codes, batch["noise"]))
        # With the whitening held still, this has the gradient of a VAE's KL term.
        scalars["Loss/rate"] = losses.mean_squared_error(self.encoder.latents(codes), 0.0)
        loss = COORDINATES_WEIGHT * scalars["Loss/coordinates"] + self.config.vae_gan.kl_weight * scalars["Loss/rate"]
        return _Encoded(latents, rho, predicted, loss, self.whitening.loss(codes))

    def _unlikeness(self, copies: tf.Tensor, reals: tf.Tensor, scalars: dict[str, tf.Tensor]) -> tf.Tensor | float:
        """A copy must be the same person, which makes the latent hold what tells people apart."""
        if not self.embedder:
            return 0.0
        scalars["Loss/likeness"] = losses.identity_distance(self.embedder(copies), self.embedder(reals))
        return self.config.vae_gan.likeness_weight * scalars["Loss/likeness"]

    def _judged(
        self, on_fakes: Judgement, drawn: tf.Tensor, batch: Tensors, scalars: dict[str, tf.Tensor]
    ) -> tf.Tensor:
        """The fakes must look real, and the drawn ones must read as their inputs. No reader learns from them."""
        config, layout = self.config, self.encoder.layout
        latents, rho = _drawn(batch["latents"]), _drawn(batch["rho"])
        with held_weights():
            hidden, read = self.encoder(drawn)
            again = self.encoder.latents(self.encoder.codes(hidden, rho))
        counted = _drawn(batch["target_weights"]) * EMPHASES[coordinates.groups(layout)]
        readings = (read, _drawn(on_fakes.auxiliary))
        errors = [losses.mean_squared_error(each, _drawn(batch["targets"]), counted) for each in readings]
        scalars["Loss/auxiliary_fakes"] = tf.add_n(errors)
        scalars["Loss/latents"] = tf.reduce_mean(tf.square(again - latents))
        scalars["Loss/adversarial"] = losses.adversarial("non_saturating", on_fakes.scores, real=True)
        # Where pictures are easy to copy, the discriminator's noise would drown what little error is left.
        difficulty = tf.stop_gradient(scalars["Loss/pixels"]) / USUAL_ERROR
        loss = difficulty * scalars["Loss/adversarial"] + config.loss.readout_weight * scalars["Loss/auxiliary_fakes"]
        if self.embedder:
            # A third of the partner's latent is redrawn, so that the person does not rest on all of it.
            is_redrawn = np.arange(layout.latent_size) >= layout.latent_size - layout.latent_size // 3
            elsewhere = tf.where(is_redrawn, _copied(batch["latents"]), latents)
            partners = self.generator(elsewhere, _drawn(batch["partner_rho"]))
            scalars["Loss/identity"] = identity_loss(self.embedder, config.identity.loss, drawn, partners)
            loss += config.identity.weight * scalars["Loss/identity"]
        consistency = config.vae_gan.latent_weight * difficulty * scalars["Loss/latents"]
        return config.vae_gan.adversarial_weight * loss + consistency

    def _for_discriminator(
        self, on_reals: Judgement, on_fakes: Judgement, encoded: _Encoded, batch: Tensors, scalars: dict[str, tf.Tensor]
    ) -> tf.Tensor:
        # The encoder's places on the axes are smoother than the pseudo-labels, and it has them for every picture.
        on_axes = coordinates.groups(self.encoder.layout) == coordinates.AXES
        targets = tf.where(on_axes, encoded.coordinates, batch["coordinates"])
        known = tf.maximum(batch["known"], on_axes.astype(np.float32))
        scalars["Loss/auxiliary_reals"] = losses.mean_squared_error(on_reals.auxiliary, targets, known)
        scalars |= self.augmenter.watch(on_reals.scores, on_fakes.scores)
        loss = losses.adversarial("non_saturating", on_reals.scores, real=True)
        loss += losses.adversarial("non_saturating", on_fakes.scores, real=False)
        return loss + AUXILIARY_WEIGHT * scalars["Loss/auxiliary_reals"]
