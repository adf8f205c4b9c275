"""The losses of an editor. We have only the abstract and the supplement of INIT, so this is a reconstruction."""

from collections.abc import Callable, Mapping

import tensorflow as tf

from ivi_tf.config import Config
from ivi_tf.editing.design import Design
from ivi_tf.networks.discriminator import Verdict
from ivi_tf.networks.layers import Network, fit_images, from_bytes
from ivi_tf.training import augment, losses
from ivi_tf.training.task import Result, Tensors

MARGIN = 1.0  # In logits. An edit that only just convinces our own reader would not convince another.
KEEPING = 0.5  # The weight of an attribute that is to stay as it is, beside one that is to change.


def _per_sample(values: tf.Tensor) -> tf.Tensor:
    """[N, ...] -> [N]: the mean over pixels or patches."""
    return tf.reduce_mean(tf.reshape(values, [values.shape[0], -1]), 1)


class EditingObjective:
    """Its public methods are `Phase.losses`, and take the batches of `EditorTask.draw`."""

    def __init__(
        self,
        config: Config,
        design: Design,
        networks: Mapping[str, Network],
        augment_probability: tf.Variable | None,
        loss_scale: Callable[[], tf.Tensor | float],  # The discriminator's.
    ) -> None:
        self.loss, self.editing, self.design = config.loss, config.editing, design
        self.discriminator, self.generator, self.reader = (networks[name] for name in "DGR")
        self.probability, self.loss_scale = augment_probability, loss_scale

    def for_all(self, batch: Tensors, _: Tensors) -> Result:
        """The discriminator's loss, the generator's and the reader's. Each hop edits the last one's picture, and is
        judged against its own labels."""
        sources, labels, editing = from_bytes(batch["images"]), batch["labels"], self.editing
        read = self._read(sources, batch)
        images, present, hops, taken = sources, labels, [], []
        for hop, wanted in enumerate(tf.unstack(batch["path"], axis=1)):
            images, terms = self._hop(images, present, wanted, tf.stop_gradient(tf.sigmoid(read)), batch, hop)
            hops.append(terms)
            taken.append(tf.reduce_max(tf.abs(wanted - present), 1))
            present = wanted
        terms = {name: tf.concat([each[name] for each in hops], 0) for name in hops[0]}
        shares = tf.linalg.normalize(tf.concat(taken, 0), 1)[0]
        weights = losses.importance(terms["fake_scores"], terms["real_scores"], shares, editing.weighting)
        scalars = {f"Loss/{name}": tf.reduce_sum(shares * values) for name, values in terms.items()}
        scalars["Loss/G"] = tf.reduce_sum(weights * terms["adversarial"]) + tf.add_n(
            [
                editing.attribute_weight * scalars["Loss/attributes"],
                (editing.pair_weight or editing.change_weight) * scalars["Loss/distance"],
                editing.self_weight * scalars["Loss/self"],
            ]
        )
        if editing.cycle_weight:
            scalars["Loss/cycle"] = tf.reduce_mean(tf.abs(self.generator(images, present, labels).images - sources))
            scalars["Loss/G"] += editing.cycle_weight * scalars["Loss/cycle"]
        scalars["Loss/R"] = losses.classification(read, labels, one_hot=False)
        scalars["Weights/effective_share"] = tf.reduce_sum(tf.square(shares)) / tf.reduce_sum(tf.square(weights))
        if self.probability is not None:
            scalars |= augment.watch(hops[0]["real_scores"], hops[0]["fake_scores"], self.probability)
        return [scalars[f"Loss/{name}"] for name in "DGR"], scalars

    def r1(self, batch: Tensors, _: Tensors) -> Result:
        reals, labels = self._shown(from_bytes(batch["partners"][:, 0]), batch, "real"), batch["partner_labels"][:, 0]
        slopes = losses.squared_slopes(
            lambda images: _per_sample(self.discriminator(images, labels).scores), reals, self.loss_scale()
        )
        return losses.lazy_r1(slopes, self.loss, self.design.layout.resolution)

    def _hop(
        self, images: tf.Tensor, present: tf.Tensor, wanted: tf.Tensor, read: tf.Tensor, batch: Tensors, hop: int
    ) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        """The edited pictures, and each sample's terms [N]. `read`: the probabilities of the sources' attributes."""
        edit, partners = self.generator(images, present, wanted), from_bytes(batch["partners"][:, hop])
        fakes, reals = tf.clip_by_value(edit.images, -1, 1), self._shown(partners, batch, "real")
        real_labels = batch["partner_labels"][:, hop]
        on_reals: Verdict = self.discriminator(reals, real_labels)
        on_fakes: Verdict = self.discriminator(self._shown(fakes, batch, "fake"), wanted)
        for_d = _per_sample(tf.nn.softplus(-on_reals.scores) + tf.nn.softplus(on_fakes.scores))
        readings = [self._read(fakes, batch)]
        if on_reals.readout.shape[1]:
            for_d += tf.reduce_sum(losses.label_costs(on_reals.readout, real_labels), 1)
            readings.append(on_fakes.readout)
        else:  # With no head that reads the labels, only reals with wrong ones make it heed them.
            for_d += _per_sample(tf.nn.softplus(self.discriminator(reals, batch["labels"]).scores)) / 2
        return fakes, {
            "D": for_d,
            "real_scores": _per_sample(on_reals.scores),
            "fake_scores": _per_sample(on_fakes.scores),
            "adversarial": _per_sample(tf.nn.softplus(-on_fakes.scores)),
            "attributes": tf.reduce_mean([self._misread(each, batch["labels"], wanted, read) for each in readings], 0),
            "distance": _per_sample(tf.abs(edit.images - (partners if self.editing.pair_weight else images))),
            "self": _per_sample(tf.abs(edit.rebuilt - tf.stop_gradient(images))),
        }

    def _misread(self, logits: tf.Tensor, labels: tf.Tensor, wanted: tf.Tensor, read: tf.Tensor) -> tf.Tensor:
        """[N]. A changed attribute must read as asked. The others must read as they did, which their labels may not,
        except for a changed one's rivals: hair that is no longer black has to be some other colour."""
        change = wanted - labels
        is_free = tf.matmul(tf.nn.relu(-change), self.design.attributes.rivals) > 0
        weights = tf.where(change != 0, 1.0, tf.where(is_free, 0.0, KEEPING))
        costs = losses.label_costs(logits - MARGIN * change, tf.where(change != 0, wanted, read))
        return tf.reduce_sum(weights * costs, 1)

    def _read(self, images: tf.Tensor, batch: Tensors) -> tf.Tensor:
        """Shifted, so that the generator cannot fool the reader with a pattern tied to its grid."""
        side = self.design.reader_side
        return self.reader(augment.shift(fit_images(images, side, side, images.shape[-1]), batch["offsets"]))

    def _shown(self, images: tf.Tensor, batch: Tensors, role: str) -> tf.Tensor:
        return (
            images if self.probability is None else augment.augment(images, batch[f"{role}_augment"], self.probability)
        )
