"""The losses of the GAN's two networks, assembled from the terms that the settings ask for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from ivi_tf.models.embedder import Embedder
from ivi_tf.networks.discriminator import DiscriminatorOutput
from ivi_tf.networks.layers import Network, blend, enlarge, from_bytes, pool
from ivi_tf.networks.layout import Layout
from ivi_tf.tasks.loss_settings import Loss
from ivi_tf.training import losses
from ivi_tf.training.augment import Augmenter
from ivi_tf.training.schedule import Stage
from ivi_tf.training.task import Result, Tensors


def identity_loss(embedder: Embedder, kind: str, fakes: tf.Tensor, partners: tf.Tensor) -> tf.Tensor:
    """`partners` are the same latents' pictures under other parameters."""
    theirs = embedder(partners)
    if kind == "distance":
        return losses.identity_distance(embedder(fakes), theirs)
    return losses.identity_contrast(embedder(fakes), tf.stop_gradient(theirs))


@dataclass(frozen=True, eq=False)
class Objective:
    """The losses at one stage. Its public methods are `Phase.losses`, and take the batches of `GanTask.draw`."""

    loss: Loss
    layout: Layout
    stage: Stage
    generator: Network
    discriminator: Network
    augmenter: Augmenter
    penalty_weight: tf.Variable  # Eq. 10 changes it during the run.
    loss_scale: Callable[[], tf.Tensor | float] = lambda: 1.0  # The discriminator's.
    embedder: Embedder | None = None  # None: no identity loss.
    identity_loss: str = "distance"
    one_hot: bool = False  # The labels are classes.
    custom_term: Callable[..., tf.Tensor | float] = lambda *_: 0.0  # `BaseGanTask.custom_term`.

    def for_discriminator(self, batch: Tensors, controls: Tensors) -> Result:
        reals = self._reals(batch, controls)
        fakes = tf.stop_gradient(self._generate(batch["latents"], batch["rho"], controls))
        images = tf.concat([reals, self.augmenter.apply("fake", fakes, batch)], 0)
        both = self._discriminate(images, tf.concat([batch["labels"]] * 2, 0), controls, batches=2)
        on_reals, on_fakes = (
            DiscriminatorOutput(*half) for half in zip(*(tf.split(part, 2) for part in both), strict=True)
        )
        loss, scalars = self._discriminator_loss(on_reals, on_fakes, images[reals.shape[0] :], reals, batch, controls)
        return [loss], scalars

    def for_generator(self, batch: Tensors, controls: Tensors) -> Result:
        batch = {**batch, **{name.removeprefix("fresh_"): value for name, value in batch.items() if "fresh_" in name}}
        fakes = self._generate(batch["latents"], batch["rho"], controls)
        on_fakes = self._discriminate(self.augmenter.apply("fake", fakes, batch), batch["labels"], controls)
        loss, scalars = self._generator_loss(on_fakes, fakes, batch, controls)
        return [loss], scalars

    def for_both(self, batch: Tensors, controls: Tensors) -> Result:
        reals, fakes = self._reals(batch, controls), self._generate(batch["latents"], batch["rho"], controls)
        shown = self.augmenter.apply("fake", fakes, batch)
        on_reals, on_fakes = (self._discriminate(images, batch["labels"], controls) for images in (reals, shown))
        d_loss, d_scalars = self._discriminator_loss(on_reals, on_fakes, shown, reals, batch, controls)
        g_loss, g_scalars = self._generator_loss(on_fakes, fakes, batch, controls)
        return [d_loss, g_loss], d_scalars | g_scalars

    def r1(self, batch: Tensors, controls: Tensors) -> Result:
        squared_norms = self._squared_gradient_norms(self._reals(batch, controls), batch, controls)
        return losses.lazy_r1(
            squared_norms, self.loss.penalty_weight, self.loss.penalty_interval, self.stage.resolution
        )

    def _discriminator_loss(
        self,
        on_reals: DiscriminatorOutput,
        on_fakes: DiscriminatorOutput,
        fakes: tf.Tensor,
        reals: tf.Tensor,
        batch: Tensors,
        controls: Tensors,
    ) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        settings = self.loss
        scalars = {
            "Loss/real_scores": tf.reduce_mean(on_reals.scores),
            "Loss/fake_scores": tf.reduce_mean(on_fakes.scores),
        }
        loss = losses.adversarial(settings.adversarial, on_reals.scores, real=True)
        loss += losses.adversarial(settings.adversarial, on_fakes.scores, real=False)
        loss += settings.drift_weight * tf.reduce_mean(tf.square(on_reals.scores))
        loss += self._classification(on_reals, batch) + self._classification(on_fakes, batch)
        if self.layout.auxiliary_size:
            error = losses.mean_squared_error(on_reals.auxiliary, batch["real_targets"], batch["real_target_weights"])
            scalars["Loss/auxiliary_reals"] = error
            loss += error
        if settings.penalty in ("two_sided", "one_sided"):
            mixed = tf.stop_gradient(reals + batch["mix"][:, None, None, None] * (fakes - reals))
            # NVIDIA takes the gradient for a picture enlarged to the full resolution, which divides its norm.
            enlargement = self.layout.resolution // self.stage.resolution
            squared = self._squared_gradient_norms(mixed, batch, controls) / enlargement**2
            penalty = losses.gradient_penalty(squared, settings.penalty_target, settings.penalty == "one_sided")
            loss += self.penalty_weight * penalty
            scalars["Loss/mixed_norms_squared"] = tf.reduce_mean(squared)
            scalars["Loss/penalty_weight"] = tf.identity(self.penalty_weight)
        scalars |= self.augmenter.watch(on_reals.scores, on_fakes.scores)
        return loss, {**scalars, "Loss/D": loss}

    def _generator_loss(
        self, on_fakes: DiscriminatorOutput, fakes: tf.Tensor, batch: Tensors, controls: Tensors
    ) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        settings, scalars = self.loss, {}
        loss = losses.adversarial(settings.adversarial, on_fakes.scores, real=True) + self._classification(
            on_fakes, batch
        )
        if self.layout.auxiliary_size:
            scalars["Loss/auxiliary_fakes"] = losses.mean_squared_error(on_fakes.auxiliary, batch["targets"])
            loss += settings.readout_weight * scalars["Loss/auxiliary_fakes"]
        if settings.orthogonal_weight:
            scalars["Loss/orthogonality"] = losses.orthogonality(self.generator.convolutions(self.stage.resolution))
            loss += settings.orthogonal_weight * scalars["Loss/orthogonality"]
        if self.embedder:
            partners = self._generate(batch["latents"], batch["partner_rho"], controls)
            scalars["Loss/identity"] = identity_loss(self.embedder, self.identity_loss, fakes, partners)
            loss += controls["identity_weight"] * scalars["Loss/identity"]
        loss += self.custom_term(fakes, batch["rho"], scalars)
        return loss, {**scalars, "Loss/G": loss}

    def _classification(self, output: DiscriminatorOutput, batch: Tensors) -> tf.Tensor | float:
        factors = self.layout.factors
        if self.layout.networks.conditioning != "classifier" or not factors:
            return 0.0
        logits, labels = output.logits, batch["labels"]
        # Measured values are regressed: a cross-entropy with targets outside [0, 1] has no lower bound.
        per_label = [factor for factor in factors for _ in range(factor.label_size)]
        if any(measured := [factor.is_measured for factor in per_label]):
            units = np.array([factor.unit for factor in per_label], np.float32)
            cost = losses.mean_squared_error(logits, labels / units, np.array(measured, np.float32))
            others = np.flatnonzero(np.logical_not(measured))
            logits, labels = tf.gather(logits, others, axis=1), tf.gather(labels, others, axis=1)
            return self.loss.classifier_weight * (cost + losses.classification(logits, labels, one_hot=False))
        return self.loss.classifier_weight * losses.classification(logits, labels, self.one_hot)

    def _squared_gradient_norms(self, images: tf.Tensor, batch: Tensors, controls: Tensors) -> tf.Tensor:
        return losses.squared_gradient_norms(
            lambda x: self._discriminate(x, batch["labels"], controls).scores, images, self.loss_scale()
        )

    def _fade(self, controls: Tensors) -> dict[str, Any]:
        """Only networks that grow are told of growth."""
        return {"fade": controls["fade"]} if self.stage.fading else {}

    def _reals(self, batch: Tensors, controls: Tensors) -> tf.Tensor:
        """The real pictures, blurred as much as the fakes are by the fade."""
        reals = from_bytes(batch["images"])
        if self.stage.fading:
            reals = blend(reals, enlarge(pool(reals)), controls["fade"])
        return self.augmenter.apply("real", reals, batch)

    def _generate(self, latents: tf.Tensor, rho: tf.Tensor, controls: Tensors) -> tf.Tensor:
        growth = {"resolution": self.stage.resolution} if self.stage.resolution < self.layout.resolution else {}
        return self.generator(latents, rho, **growth, **self._fade(controls))

    def _discriminate(
        self, images: tf.Tensor, labels: tf.Tensor, controls: Tensors, batches: int = 1
    ) -> DiscriminatorOutput:
        return self.discriminator(images, labels, batches=batches, **self._fade(controls))
