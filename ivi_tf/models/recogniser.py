"""A trained recogniser: it embeds faces, or predicts columns of a data set."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from ivi_tf.core import storage
from ivi_tf.core.parallel import batches
from ivi_tf.networks.layers import fit_images, from_bytes, restore
from ivi_tf.networks.recogniser import RecogniserNetwork


class Recogniser:
    def __init__(self, path: str | Path, policy: str = "float32") -> None:
        stored = storage.read(path, "recogniser")
        arrays = stored.arrays
        with stored.opening():
            self.shape = stored.description["shape"]
            # By column: the mean and deviation of a measured one, or None for a label.
            self.columns: dict[str, list[float] | None] = stored.description["columns"]
            self.network = restore(lambda: RecogniserNetwork(**self.shape, rng=None, dtype=policy), arrays, "R")

    def __call__(self, images: tf.Tensor) -> tf.Tensor:
        """Images of any size in [-1, 1] -> the network's outputs."""
        resolution = self.shape["resolution"]
        return self.network(fit_images(images, resolution, resolution, self.shape["channels"]))

    def predict(self, images: np.ndarray) -> dict[str, np.ndarray]:
        """uint8 images -> for each column, the probability of its label, or its value in the data set's units."""
        outputs = np.concatenate([self(from_bytes(part)) for part in batches(images, 256)])
        return {
            name: values * spread[1] + spread[0] if spread else tf.sigmoid(values).numpy()
            for (name, spread), values in zip(self.columns.items(), outputs.T, strict=True)
        }
