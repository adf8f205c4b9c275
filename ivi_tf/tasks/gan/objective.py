"""The losses of the GAN's two networks, assembled from the terms that the settings ask for."""

import tensorflow as tf

from ivi_tf.core.config import Config
from ivi_tf.models.embedder import Embedder
from ivi_tf.networks.discriminator import Discriminator, Verdict
from ivi_tf.networks.generator import Generator
from ivi_tf.networks.layers import blend, enlarge, from_bytes, pool
from ivi_tf.training import losses
from ivi_tf.training.augment import Augmenter
from ivi_tf.training.schedule import Stage
from ivi_tf.training.task import Result, Tensors


class Objective:
    """The losses at one stage. Its public methods are `Phase.losses`, and take the batches of `GanTask.draw`."""

    def __init__(
        self,
        config: Config,
        stage: Stage,
        generator: Generator,
        discriminator: Discriminator,
        live: dict[str, tf.Variable],  # penalty_weight and log2_scale.
        augmenter: Augmenter,
        embedder: Embedder | None = None,
        one_hot: bool = False,  # The labels are classes.
    ) -> None:
        self.config, self.loss, self.stage, self.live = config, config.loss, stage, live
        self.generator, self.discriminator, self.embedder, self.one_hot = generator, discriminator, embedder, one_hot
        self.augmenter, self.factors = augmenter, generator.layout.factors

    def for_discriminator(self, batch: Tensors, controls: Tensors) -> Result:
        reals = self._reals(batch, controls)
        fakes = tf.stop_gradient(self._generate(batch["latents"], batch["rho"], controls))
        images = tf.concat([reals, self.augmenter.apply("fake", fakes, batch)], 0)
        both = self._judge(images, tf.concat([batch["labels"]] * 2, 0), controls, batches=2)
        on_reals, on_fakes = (Verdict(*half) for half in zip(*(tf.split(part, 2) for part in both), strict=True))
        loss, scalars = self._discriminator_loss(on_reals, on_fakes, images[reals.shape[0] :], reals, batch, controls)
        return [loss], scalars

    def for_generator(self, batch: Tensors, controls: Tensors) -> Result:
        batch = {**batch, **{name.removeprefix("fresh_"): value for name, value in batch.items() if "fresh_" in name}}
        fakes = self._generate(batch["latents"], batch["rho"], controls)
        on_fakes = self._judge(self.augmenter.apply("fake", fakes, batch), batch["labels"], controls)
        loss, scalars = self._generator_loss(on_fakes, fakes, batch, controls)
        return [loss], scalars

    def for_both(self, batch: Tensors, controls: Tensors) -> Result:
        reals, fakes = self._reals(batch, controls), self._generate(batch["latents"], batch["rho"], controls)
        shown = self.augmenter.apply("fake", fakes, batch)
        on_reals, on_fakes = (self._judge(images, batch["labels"], controls) for images in (reals, shown))
        d_loss, d_scalars = self._discriminator_loss(on_reals, on_fakes, shown, reals, batch, controls)
        g_loss, g_scalars = self._generator_loss(on_fakes, fakes, batch, controls)
        return [d_loss, g_loss], d_scalars | g_scalars

    def r1(self, batch: Tensors, controls: Tensors) -> Result:
        slopes = self._squared_slopes(self._reals(batch, controls), batch, controls)
        return losses.lazy_r1(slopes, self.loss, self.stage.side)

    def _discriminator_loss(
        self,
        on_reals: Verdict,
        on_fakes: Verdict,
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
        if self.discriminator.heads[2]:
            misread = losses.misreading(on_reals.readout, batch["real_readout"], batch["real_readout_weights"])
            scalars["Loss/readout_reals"] = misread
            loss += misread
        if settings.penalty in ("two_sided", "one_sided"):
            mixed = tf.stop_gradient(reals + batch["mix"][:, None, None, None] * (fakes - reals))
            # NVIDIA takes the gradient for a picture enlarged to the full resolution, which divides its norm.
            enlargement = self.generator.layout.resolution // self.stage.side
            squared = self._squared_slopes(mixed, batch, controls) / enlargement**2
            penalty = losses.gradient_penalty(squared, settings.penalty_target, settings.penalty == "one_sided")
            loss += self.live["penalty_weight"] * penalty
            scalars["Loss/mixed_norms_squared"] = tf.reduce_mean(squared)
            scalars["Loss/penalty_weight"] = tf.identity(self.live["penalty_weight"])
        scalars |= self.augmenter.watch(on_reals.scores, on_fakes.scores)
        return loss, {**scalars, "Loss/D": loss}

    def _generator_loss(
        self, on_fakes: Verdict, fakes: tf.Tensor, batch: Tensors, controls: Tensors
    ) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        settings, scalars = self.loss, {}
        loss = losses.adversarial(settings.adversarial, on_fakes.scores, real=True) + self._classification(
            on_fakes, batch
        )
        if self.discriminator.heads[2]:
            scalars["Loss/readout_fakes"] = losses.misreading(on_fakes.readout, batch["readout"])
            loss += settings.readout_weight * scalars["Loss/readout_fakes"]
        if settings.orthogonal_weight:
            scalars["Loss/orthogonality"] = losses.orthogonality(self.generator.convolutions(self.stage.side))
            loss += settings.orthogonal_weight * scalars["Loss/orthogonality"]
        if self.embedder:
            partners = self.embedder(self._generate(batch["latents"], batch["partner_rho"], controls))
            if self.config.identity.loss == "distance":
                scalars["Loss/identity"] = losses.identity_distance(self.embedder(fakes), partners)
            else:
                scalars["Loss/identity"] = losses.identity_contrast(self.embedder(fakes), tf.stop_gradient(partners))
            loss += controls["identity_weight"] * scalars["Loss/identity"]
        return loss, {**scalars, "Loss/G": loss}

    def _classification(self, verdict: Verdict, batch: Tensors) -> tf.Tensor | float:
        if self.config.networks.conditioning != "classifier" or not self.factors:
            return 0.0
        return self.loss.classifier_weight * losses.classification(verdict.logits, batch["labels"], self.one_hot)

    def _squared_slopes(self, images: tf.Tensor, batch: Tensors, controls: Tensors) -> tf.Tensor:
        scale = tf.pow(2.0, self.live["log2_scale"]) if self.discriminator.compute_dtype == "float16" else 1.0
        return losses.squared_slopes(lambda x: self._judge(x, batch["labels"], controls).scores, images, scale)

    def _fade(self, controls: Tensors) -> tf.Tensor | None:
        return controls["fade"] if self.stage.fading else None

    def _reals(self, batch: Tensors, controls: Tensors) -> tf.Tensor:
        """The real pictures, blurred as much as the fakes are by the fade."""
        reals = from_bytes(batch["images"])
        if self.stage.fading:
            reals = blend(reals, enlarge(pool(reals)), controls["fade"])
        return self.augmenter.apply("real", reals, batch)

    def _generate(self, latents: tf.Tensor, rho: tf.Tensor, controls: Tensors) -> tf.Tensor:
        return self.generator(latents, rho, side=self.stage.side, fade=self._fade(controls))

    def _judge(self, images: tf.Tensor, labels: tf.Tensor, controls: Tensors, batches: int = 1) -> Verdict:
        return self.discriminator(images, labels, fade=self._fade(controls), batches=batches)
