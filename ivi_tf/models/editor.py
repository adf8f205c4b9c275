"""A trained editor, ready to use."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from ivi_tf.core import storage
from ivi_tf.core.errors import UserError
from ivi_tf.core.parallel import batches
from ivi_tf.models.compositing import composite
from ivi_tf.models.editor_design import Design
from ivi_tf.models.framing import Eyes, Frame, locate, training_eyes, usual_square
from ivi_tf.networks.layers import fit_channels, fit_images, restore

# What is asked for counts as already so from the second probability on, and gets the whole edit below the first.
DOUBTFUL, SURE = 0.5, 0.7
_PIXELS_AT_ONCE = 2**17


class Editor:
    """Changes the attributes of pictures. It computes in float32, whatever it was trained in."""

    def __init__(self, path: str | Path) -> None:
        stored = storage.read(path, "editor")
        self.folder, self.description = stored.folder, stored.description
        arrays = stored.arrays
        with stored.opening():
            self.design, self.framing = Design.from_json(self.description["design"]), stored.framing
            self.generator = restore(lambda: self.design.generator(None), arrays, "G")
            self.reader = restore(lambda: self.design.reader(None), arrays, "R")
        self.attributes, self.factors = self.design.attributes, self.design.layout.factors
        self.resolution, self.channels = self.design.layout.resolution, self.design.layout.channels
        self._traced = {
            channels: tf.function(self.retouch, [*self.inputs(channels), tf.TensorSpec([3], tf.int32)], autograph=False)
            for channels in {self.channels, 3}
        }

    @cached_property
    def fingerprint(self) -> str:
        return storage.digest(self.generator.arrays("G"))

    def edit(
        self,
        images: ArrayLike,
        strength: ArrayLike = 1.0,
        eyes: Eyes = None,
        model_eyes: Sequence[float] | None = None,
        **attributes: ArrayLike,
    ) -> np.ndarray:
        """uint8 [N, H, W, C] or one [H, W, C], of any size -> the same, edited.

        An attribute is 1 to add it and 0 to remove it. It and `strength` are one number for all, or one per picture.
        `eyes`: x and y of each in pixels, "auto" or "none". By default, a face is framed if it needs to be.
        `model_eyes`: where they lie in the training pictures, in fractions of the width, if the model does not know.
        """
        photos, is_one = self._photos(images)
        changes = self.attributes.changes(attributes, strength, len(photos))
        found = [self.locate(photo, eyes, model_eyes) for photo in photos]
        if all(each is None for each in found):
            edited = self.apply(photos, changes)
        else:
            edited = np.stack([self.apply_to(*each, model_eyes) for each in zip(photos, changes, found, strict=True)])
        return edited[0] if is_one else edited

    def read(self, images: ArrayLike) -> dict[str, np.ndarray]:
        """The probability of each attribute, in pictures that are framed like the training ones."""
        photos, is_one = self._photos(images)
        top, left, length = usual_square(photos.shape[1:3], self.framing).numpy()
        squares, size = photos[:, top : top + length, left : left + length], (self.resolution, self.resolution)
        parts = [self._read(self._scaled(tf.image.resize(part, size, "area"))) for part in batches(squares, 64)]
        found = np.concatenate([np.empty((0, len(self.attributes.names)), np.float32), *parts])
        return dict(zip(self.attributes.names, found[0] if is_one else found.T, strict=True))

    def locate(self, photo: np.ndarray, eyes: Eyes, model_eyes: Sequence[float] | None) -> Sequence[float] | None:
        """As `framing.locate`, for this model."""
        return locate(photo, eyes, self.framing, self.resolution, model_eyes)

    def apply(self, photos: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """Edit the usual square of uint8 [N, H, W, C], by the rows of `Attributes.changes`."""
        photos, box = self._coloured(photos), usual_square(photos.shape[1:3], self.framing)
        size = max(1, _PIXELS_AT_ONCE // max(photos.shape[1] * photos.shape[2], self.resolution**2))
        edited = np.empty_like(photos)
        for part in (slice(start, start + size) for start in range(0, len(photos), size)):
            edited[part] = self._traced[photos.shape[3]](photos[part], changes[part], box)
        return edited

    def apply_to(
        self, photo: np.ndarray, changes: np.ndarray, eyes: Sequence[float] | None, model_eyes: Sequence[float] | None
    ) -> np.ndarray:
        """The same for one photograph and its row, framed by the eyes that `locate` gave."""
        if eyes is None:
            return self.apply(photo[None], changes[None])[0]
        photo, frame = self._coloured(photo), Frame.around(photo, eyes, training_eyes(self.framing, model_eyes))
        square = frame.cut(photo, margin=1)  # With a margin, the change fades out at every edge.
        after = self._traced[photo.shape[2]](square[None], changes[None], tf.constant([1, 1, frame.length]))
        return frame.add(photo, np.subtract(after.numpy()[0], square, dtype=np.int16)[1:-1, 1:-1])

    def _coloured(self, photos: np.ndarray) -> np.ndarray:
        return photos.repeat(3, -1) if photos.shape[-1] < self.channels else photos

    def inputs(self, channels: int) -> list[tf.TensorSpec]:
        """The first two arguments of `retouch`."""
        return [
            tf.TensorSpec([None, None, None, channels], tf.uint8),
            tf.TensorSpec([None, len(self.attributes.names)]),
        ]

    def retouch(self, photos: tf.Tensor, changes: tf.Tensor, box: tf.Tensor) -> tf.Tensor:
        """As `apply`, on tensors, for the square `box`: top, left and length."""

        def change(small: tf.Tensor) -> tf.Tensor:
            images = self._scaled(small)
            present, wanted = self._labels(self._read(images), changes)
            edited = tf.clip_by_value(self.generator(images, present, wanted).images, -1, 1)
            return tf.where(tf.reduce_any(present != wanted, 1)[:, None, None, None], 127.5 * (edited - images), 0.0)

        return composite(photos, box, self.resolution, change)

    def _labels(self, probabilities: tf.Tensor, changes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The labels that the generator is to start from, and those that it is to reach."""
        already = tf.where(changes > 0, probabilities, 1 - probabilities)
        needed = changes * tf.clip_by_value((SURE - already) / (SURE - DOUBTFUL), 0, 1)
        present = tf.cast(tf.where(needed == 0, probabilities > 0.5, changes < 0), tf.float32)
        displaced = tf.reduce_max(tf.nn.relu(needed)[:, :, None] * self.attributes.rivals, 1)
        return present, present + tf.where(needed == 0, -displaced * present, needed)

    def _scaled(self, small: tf.Tensor) -> tf.Tensor:
        return fit_channels(small / 127.5 - 1, self.channels)

    def _read(self, images: tf.Tensor) -> tf.Tensor:
        resolution = self.design.reader_resolution
        return tf.sigmoid(self.reader(fit_images(images, resolution, resolution, self.channels)))

    @staticmethod
    def _photos(images: ArrayLike) -> tuple[np.ndarray, bool]:
        """[N, H, W, C], and whether one picture was given."""
        try:
            given = np.asarray(images)
        except ValueError:
            raise UserError("These pictures differ in size. Edit them one at a time.") from None
        photos = given[None, :, :, None] if given.ndim == 2 else given[None] if given.ndim == 3 else given
        if given.dtype != np.uint8 or photos.ndim != 4 or photos.shape[3] not in (1, 3) or 0 in photos.shape[1:]:
            raise UserError(
                f"Pictures must be uint8 [N, H, W, C] or [H, W, C], with 1 or 3 channels, not {given.dtype} "
                f"{list(given.shape)}. `ivi_tf.data.pictures.read_picture` reads a file as one."
            )
        return photos, given.ndim < 4
