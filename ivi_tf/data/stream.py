"""The stream of training batches. A batch is a pure function of the seed and the count of images seen before it,
which gives exact resume, sharding and flat memory together."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np
import tensorflow as tf

from ivi_tf.data.dataset import Dataset

Arrays = dict[str, np.ndarray]
READ_AHEAD = 2  # Batches.


@lru_cache(maxsize=2)
def _shuffled(seed: int, epoch: int, size: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(size)


def mirror(images: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """A copy of the images [N, H, W, C] in which the chosen ones are flipped left to right."""
    flipped = images.copy()
    for row in np.flatnonzero(chosen):  # NumPy's own reversed copy takes ten times as long.
        cv2.flip(images[row], 1, flipped[row])
    return flipped


def _tensors(arrays: Arrays) -> dict[str, tf.Tensor]:
    return {name: tf.constant(array) for name, array in arrays.items()}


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

        def load(start: int) -> dict[str, tf.Tensor]:
            shares = self._shares(start, local, replicas)
            return distribute(lambda context: _tensors(shares[context.replica_id_in_sync_group]))

        # tf.data would add 0.7 ms to every batch, and bury the reader's errors in its own.
        with ThreadPoolExecutor(1) as reader:
            pending = deque[Future]()
            for start in itertools.count(seen, self.size):
                pending.append(reader.submit(load, start))
                if len(pending) > READ_AHEAD:
                    yield pending.popleft().result()
