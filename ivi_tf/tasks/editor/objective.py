"""The losses of an editor. We have only the abstract and the supplement of INIT, so this is a reconstruction."""

from collections.abc import Callable, Mapping

import tensorflow as tf

from ivi_tf.models.editor_design import Design
from ivi_tf.networks.layers import Network, fit_images, from_bytes
from ivi_tf.tasks.editor.settings import Editing
from ivi_tf.tasks.loss_settings import Loss
from ivi_tf.training import augment, losses
from ivi_tf.training.task import Result, Tensors

KEEPING = 0.5  # The weight of an attribute that is to stay as it is, beside one that is to change.
READING = 0.3  # The weight of the labels in the loss of a projected discriminator, whose heads are small.
_PER_HOP = ("path", "margins", "partners", "partner_labels")  # The parts of a batch that are [N, hops, ...].


def _per_sample(values: tf.Tensor) -> tf.Tensor:
    """[N, ...] -> [N]: the mean over pixels or patches."""
    return tf.reduce_mean(tf.reshape(values, [values.shape[0], -1]), 1)


class EditingObjective:
    """Its public methods are `Phase.losses`, and take the batches of `EditorTask.draw`."""

    def __init__(
        self,
        loss: Loss,
        editing: Editing,
        design: Design,
        networks: Mapping[str, Network],
        augmenter: augment.Augmenter,
        loss_scale: Callable[[], tf.Tensor | float],  # The discriminator's.
    ) -> None:
        self.loss, self.editing, self.design = loss, editing, design
        self.discriminator, self.generator, self.reader = (networks[name] for name in "DGR")
        self.augmenter, self.loss_scale = augmenter, loss_scale

    def for_all(self, batch: Tensors, _: Tensors) -> Result:
        """The discriminator's loss, the generator's and the reader's. Each hop edits the last one's picture, and is
        then judged as a sample of its own, against its own labels."""
        sources, editing = from_bytes(batch["images"]), self.editing
        read = self._read(sources, batch)
        images, present, hops = sources, batch["labels"], []
        for hop, wanted in enumerate(tf.unstack(batch["path"], axis=1)):
            edit = self.generator(given := tf.stop_gradient(images), present, wanted)
            samples = {name: value[:, hop] if name in _PER_HOP else value for name, value in batch.items()}
            samples |= {"given": given, "edited": edit.images, "rebuilt": edit.rebuilt}
            samples |= {"read": tf.stop_gradient(tf.sigmoid(read)), "taken": tf.reduce_max(tf.abs(wanted - present), 1)}
            hops.append(samples)
            images, present = tf.clip_by_value(edit.images, -1, 1), wanted
        samples = tf.nest.map_structure(lambda *parts: tf.concat(parts, 0), *hops)
        terms, shares = self._terms(samples), samples["taken"] / tf.reduce_sum(samples["taken"])
        weights = losses.importance(terms["fake_scores"], terms["real_scores"], shares, editing.weighting)
        scalars = {f"Loss/{name}": tf.reduce_sum(shares * values) for name, values in terms.items()}
        scalars["Loss/G"] = (
            tf.reduce_sum(weights * terms["adversarial"])
            + editing.attribute_weight * scalars["Loss/attributes"]
            + (editing.pair_weight or editing.change_weight) * scalars["Loss/distance"]
            + editing.self_weight * scalars["Loss/self"]
        )
        if editing.cycle_weight:
            returned = self.generator(images, present, batch["labels"]).images
            scalars["Loss/cycle"] = tf.reduce_mean(tf.abs(returned - sources))
            scalars["Loss/G"] += editing.cycle_weight * scalars["Loss/cycle"]
        scalars["Loss/R"] = losses.classification(read, batch["labels"], one_hot=False)
        scalars["Weights/effective_share"] = tf.reduce_sum(tf.square(shares)) / tf.reduce_sum(tf.square(weights))
        scalars |= self.augmenter.watch(terms["real_scores"], terms["fake_scores"])
        return [scalars[f"Loss/{name}"] for name in "DGR"], scalars

    def r1(self, batch: Tensors, _: Tensors) -> Result:
        reals, labels = self._shown(from_bytes(batch["partners"][:, 0]), batch, "real"), batch["partner_labels"][:, 0]
        squared_norms = losses.squared_gradient_norms(
            lambda images: _per_sample(self.discriminator(images, labels).scores), reals, self.loss_scale()
        )
        return losses.lazy_r1(
            squared_norms, self.loss.penalty_weight, self.loss.penalty_interval, self.design.layout.resolution
        )

    def _terms(self, samples: Tensors) -> dict[str, tf.Tensor]:
        """Each one's value [N] for each edit."""
        partners, fakes = from_bytes(samples["partners"]), tf.clip_by_value(samples["edited"], -1, 1)
        on_fakes = self.discriminator(self._shown(fakes, samples, "fake"), samples["partner_labels"])
        for_reals, real_scores = self._score_reals(self._shown(partners, samples, "real"), samples)
        readings = [self._read(fakes, samples), *([on_fakes.auxiliary] if self.design.networks != "supplement" else [])]
        anchors = partners if self.editing.pair_weight else samples["given"]
        return {
            "D": for_reals + _per_sample(tf.nn.softplus(on_fakes.scores)),
            "real_scores": _per_sample(real_scores),
            "fake_scores": _per_sample(on_fakes.scores),
            "adversarial": _per_sample(tf.nn.softplus(-on_fakes.scores)),
            "attributes": tf.reduce_mean([self._attribute_loss(logits, samples) for logits in readings], 0),
            "distance": _per_sample(tf.abs(samples["edited"] - anchors)),
            "self": _per_sample(tf.abs(samples["rebuilt"] - samples["given"])),
        }

    def _score_reals(self, reals: tf.Tensor, samples: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
        """The discriminator's cost [N], and its scores."""
        labels = samples["partner_labels"]
        if self.design.networks != "supplement":
            judged = self.discriminator(reals, labels)
            misread = tf.reduce_sum(losses.label_costs(judged.auxiliary, labels), 1)
            misread *= READING if self.design.is_projected else 1
            return _per_sample(tf.nn.softplus(-judged.scores)) + misread, judged.scores
        # With no head that reads the labels, only reals with wrong ones make it heed them.
        both = self.discriminator(tf.concat([reals, reals], 0), tf.concat([labels, samples["labels"]], 0))
        scores, mislabelled = tf.split(both.scores, 2)
        return _per_sample(tf.nn.softplus(-scores) + tf.nn.softplus(mislabelled) / 2), scores

    def _attribute_loss(self, logits: tf.Tensor, samples: Tensors) -> tf.Tensor:
        """[N]. A changed attribute must read as asked. The others must read as they did, which their labels may not,
        except where that cannot be: hair that is no longer black has some other colour, and if no real partner has
        both the beard asked for and the face's gender, one of the two must give."""
        change = samples["path"] - samples["labels"]
        is_free = tf.matmul(tf.nn.relu(-change), self.design.attributes.rivals) > 0
        is_free |= samples["partner_labels"] != samples["path"]
        weights = tf.where(change != 0, 1.0, tf.where(is_free, 0.0, KEEPING))
        costs = losses.label_costs(
            logits - samples["margins"] * change, tf.where(change != 0, samples["path"], samples["read"])
        )
        return tf.reduce_sum(weights * costs, 1)

    def _read(self, images: tf.Tensor, batch: Tensors) -> tf.Tensor:
        """Shifted and noisy, so that the reader cannot learn its pictures by heart, or be fooled by faint patterns."""
        resolution = self.design.reader_resolution
        shifted = augment.shift(fit_images(images, resolution, resolution, images.shape[-1]), batch["offsets"])
        return self.reader(shifted + batch["noise"])

    def _shown(self, images: tf.Tensor, batch: Tensors, role: augment.Role) -> tf.Tensor:
        """Always shifted: the few pictures with a rare attribute come round often."""
        images = augment.shift(images, batch["offsets"] * images.shape[1] / self.design.reader_resolution)
        return self.augmenter.apply(role, images, batch)
