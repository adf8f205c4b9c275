"""The stream of training batches. A batch is a pure function of the seed and the count of images seen before it,
which gives exact resume, sharding and flat memory together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import tensorflow as tf

from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset

Arrays = dict[str, np.ndarray]


@lru_cache(maxsize=2)
def _shuffled(seed: int, epoch: int, size: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(size)


def mirror(images: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return np.where(chosen[:, None, None, None], images[:, :, ::-1], images)


@dataclass(frozen=True)
class Stream:
    dataset: Dataset
    records: np.ndarray = field(repr=False)  # One epoch. Epochs follow each other without a break: no batch is short.
    draw: Callable[[np.ndarray, np.ndarray, np.random.Generator], Arrays]  # As `Task.draw`.
    resolution: int
    size: int  # Of a batch, over all replicas.
    seed: int
    mirror: bool

    def batch(self, seen: int) -> Arrays:
        """The whole batch that follows this count of images."""
        return self._shares(seen, [0], 1)[0]

    def _shares(self, seen: int, local: Sequence[int], replicas: int) -> dict[int, Arrays]:
        """Some replicas' shares of a batch. Shares are strided, like the stddev groups, so no group is split."""
        epochs, places = np.divmod(seen + np.arange(self.size), len(self.records))
        order = [_shuffled(self.seed, e, len(self.records))[places[epochs == e]] for e in np.unique(epochs).tolist()]
        records = self.records[np.concatenate(order)]
        rng = np.random.default_rng([self.seed, 1, seen])
        mirrored = (rng.random(self.size) < 0.5) & self.mirror
        drawn, shares = self.draw(records, mirrored, rng), {}
        for replica in local:
            share = slice(replica, None, replicas)
            images = mirror(self.dataset.images(records[share], self.resolution), mirrored[share])
            shares[replica] = {"images": images, **{name: value[share] for name, value in drawn.items()}}
        return shares

    def batches(self, seen: int, strategy: tf.distribute.Strategy) -> Iterator[dict[str, tf.Tensor]]:
        """Batches without end, from this count of images on. Each worker reads only its own replicas' pictures."""
        replicas, distribute = strategy.num_replicas_in_sync, strategy.experimental_distribute_values_from_function
        numbers = distribute(lambda context: context.replica_id_in_sync_group)
        local = [int(number) for number in strategy.experimental_local_results(numbers)]
        example = self._shares(seen, local, replicas)
        parts = tf.nest.flatten(example)

        failures: dict[int, Exception] = {}  # By step. TensorFlow would bury them in errors of its own.

        def read(step: np.int64) -> list[np.ndarray]:
            try:
                return tf.nest.flatten(self._shares(seen + int(step) * self.size, local, replicas))
            except (UserError, OSError) as error:
                failures[int(step)] = error
                return parts

        def load(step: tf.Tensor) -> list[tf.Tensor]:
            values = tf.numpy_function(read, [step], [tf.as_dtype(part.dtype) for part in parts])
            return [tf.ensure_shape(value, part.shape) for value, part in zip(values, parts, strict=True)]

        # Closing an iterator can wait a minute for the thread of tf.data's tuner. A strategy's own iterators have
        # one that cannot be turned off, so the shares are handed out here.
        options = tf.data.Options()
        options.autotune.enabled = False
        counted = tf.data.Dataset.counter().map(tf.autograph.experimental.do_not_convert(load))
        for step, values in enumerate(counted.prefetch(2).with_options(options)):
            if step in failures:
                raise failures[step]
            shares = tf.nest.pack_sequence_as(example, values)
            yield distribute(lambda context, shares=shares: shares[context.replica_id_in_sync_group])
