"""A trained editor, ready to use."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from ivi_tf.core import storage
from ivi_tf.core.parallel import batches
from ivi_tf.models.compositing import composite
from ivi_tf.models.editor_design import Design
from ivi_tf.models.photo_editor import PhotoEditor
from ivi_tf.networks.layers import fit_images, never_alone, restore

# What is asked for counts as already so from the second probability on, and gets the whole edit below the first.
DOUBTFUL, SURE = 0.5, 0.7


class Editor(PhotoEditor):
    """Changes the yes/no attributes of pictures. It computes in float32, whatever it was trained in."""

    def __init__(self, path: str | Path) -> None:
        stored = storage.read(path, "editor")
        self.folder, self.description = stored.folder, stored.description
        arrays = stored.arrays
        with stored.opening():
            self.design = Design.from_json(self.description["design"])
            self.generator = restore(lambda: self.design.generator(None), arrays, "G")
            self.reader = restore(lambda: self.design.reader(None), arrays, "R")
        self.attributes, self.factors = self.design.attributes, self.design.layout.factors
        super().__init__(self.design.layout, stored.framing, len(self.attributes.names))

    @cached_property
    def fingerprint(self) -> str:
        return storage.digest(self.generator.arrays("G"))

    @property
    def settable(self) -> tuple[str, ...]:
        return self.attributes.names

    def changes(self, values: Mapping[str, ArrayLike], strength: ArrayLike, count: int) -> np.ndarray:
        """An attribute is 1 to add it and 0 to remove it."""
        return self.attributes.changes(values, strength, count)

    def read(self, images: ArrayLike) -> dict[str, np.ndarray]:
        """The probability of each attribute, in pictures that are framed like the training ones."""
        photos, is_one = self._photos(images)
        parts = [self._read(self.squares(part)) for part in batches(photos, 64)]
        found = np.concatenate([np.empty((0, len(self.attributes.names)), np.float32), *parts])
        return dict(zip(self.attributes.names, found[0] if is_one else found.T, strict=True))

    def retouch(self, photos: tf.Tensor, changes: tf.Tensor, box: tf.Tensor) -> tf.Tensor:
        def change(small: tf.Tensor) -> tuple[tf.Tensor, None]:
            images = self._scaled(small)
            present, wanted = self._labels(self._read(images), changes)
            edited = tf.clip_by_value(
                never_alone(lambda *each: self.generator(*each).images, images, present, wanted), -1, 1
            )
            differs = tf.reduce_any(present != wanted, 1)[:, None, None, None]
            return tf.where(differs, 127.5 * (edited - images), 0.0), None

        return composite(photos, box, self.resolution, change)

    def _labels(self, probabilities: tf.Tensor, changes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The labels that the generator is to start from, and those that it is to reach."""
        already = tf.where(changes > 0, probabilities, 1 - probabilities)
        needed = changes * tf.clip_by_value((SURE - already) / (SURE - DOUBTFUL), 0, 1)
        present = tf.cast(tf.where(needed == 0, probabilities > 0.5, changes < 0), tf.float32)
        displaced = tf.reduce_max(tf.nn.relu(needed)[:, :, None] * self.attributes.rivals, 1)
        return present, present + tf.where(needed == 0, -displaced * present, needed)

    def _read(self, images: tf.Tensor) -> tf.Tensor:
        resolution = self.design.reader_resolution
        return tf.sigmoid(never_alone(self.reader, fit_images(images, resolution, resolution, self.channels)))
