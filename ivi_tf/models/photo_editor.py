"""What every model that edits photographs shares: checking them, framing them, and working through them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from ivi_tf.core.errors import UserError
from ivi_tf.models.framing import Eyes, Frame, locate, training_eyes, usual_square
from ivi_tf.networks.layers import fit_channels
from ivi_tf.networks.layout import Layout

_PIXELS_AT_ONCE = 2**17


class PhotoEditor(ABC):
    def __init__(self, layout: Layout, framing: str, change_size: int) -> None:
        """`change_size`: the length of a row of `changes`."""
        self.resolution, self.channels, self.framing = layout.resolution, layout.channels, framing
        self._change_size = change_size
        self._traced = {
            channels: tf.function(self.retouch, [*self.inputs(channels), tf.TensorSpec([3], tf.int32)], autograph=False)
            for channels in (1, 3)
        }

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of the generator's weights."""

    @property
    @abstractmethod
    def settable(self) -> Sequence[str]:
        """The names that `edit` takes."""

    @abstractmethod
    def changes(self, values: Mapping[str, ArrayLike], strength: ArrayLike, count: int) -> np.ndarray:
        """What is asked for, as a row for each picture. Half of a row makes half of the change."""

    @abstractmethod
    def retouch(self, photos: tf.Tensor, changes: tf.Tensor, box: tf.Tensor) -> tf.Tensor:
        """As `apply`, on tensors, for the square `box`: top, left and length."""

    def edit(
        self,
        images: ArrayLike,
        strength: ArrayLike = 1.0,
        eyes: Eyes = None,
        model_eyes: Sequence[float] | None = None,
        **values: ArrayLike,
    ) -> np.ndarray:
        """uint8 [N, H, W, C] or one [H, W, C], of any size -> the same, edited.

        Each of `values`, and `strength` from 0 to 1, is one for all the pictures or one for each.
        `eyes`: x and y of each in pixels, "auto" or "none". By default, a face is framed if it needs to be.
        `model_eyes`: where they lie in the training pictures, in fractions of the width, if the model does not know.
        """
        photos, is_one = self._photos(images)
        changes = self.changes(values, strength, len(photos))
        found = [self.locate(photo, eyes, model_eyes) for photo in photos]
        if all(each is None for each in found):
            edited = self.apply(photos, changes)
        else:
            edited = np.stack([self.apply_to(*each, model_eyes) for each in zip(photos, changes, found, strict=True)])
        return edited[0] if is_one else edited

    def problem(self, square: np.ndarray, changes: np.ndarray) -> str:
        """Why this row would ruin a framed photograph, as sentences. Empty if it would not."""
        return ""

    def locate(self, photo: np.ndarray, eyes: Eyes, model_eyes: Sequence[float] | None) -> Sequence[float] | None:
        """As `framing.locate`, for this model."""
        return locate(photo, eyes, self.framing, self.resolution, model_eyes)

    def apply(self, photos: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """Edit the usual square of uint8 [N, H, W, C], by the rows of `changes`."""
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
        return [tf.TensorSpec([None, None, None, channels], tf.uint8), tf.TensorSpec([None, self._change_size])]

    def squares(self, photos: tf.Tensor) -> tf.Tensor:
        """The usual square of each of uint8 [N, H, W, C], as the networks take it."""
        top, left, length = tf.unstack(usual_square(tf.unstack(tf.shape(photos))[1:3], self.framing))
        squares = photos[:, top : top + length, left : left + length]
        return self._scaled(tf.image.resize(squares, (self.resolution, self.resolution), "area"))

    def _scaled(self, small: tf.Tensor) -> tf.Tensor:
        return fit_channels(small / 127.5 - 1, self.channels)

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
