"""A generator's sliders on real photographs, through its encoder."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from ivi_tf.core import limits
from ivi_tf.core.factors import mask
from ivi_tf.core.parallel import batches
from ivi_tf.models import motion
from ivi_tf.models.attributes import strengths
from ivi_tf.models.compositing import composite
from ivi_tf.models.controls import Controls
from ivi_tf.models.photo_editor import PhotoEditor
from ivi_tf.networks.layers import Network, never_alone
from ivi_tf.networks.standalone import KerasGenerator

MOST_TURN = 2.2  # Standard deviations of pose: on CelebA, about 30 degrees.
MOST_PARAMETER = 1_000_000
STEPS = 4  # Along the way from the photograph's parameters to the new ones, so that no step moves things far.


class Encoding(NamedTuple):
    latents: np.ndarray  # [N, Z]
    rho: np.ndarray  # [N, P]


class SliderEditor(PhotoEditor):
    """The generator's copy of a photograph is never quite that person. So the photograph itself is warped as the copy
    moves, and gains only what else changes in the copy."""

    def __init__(
        self, controls: Controls, encoder: Network, generator: KerasGenerator, framing: str, fingerprint: str
    ) -> None:
        self.controls, self.encoder, self.generator, self._fingerprint = controls, encoder, generator, fingerprint
        self.layout = layout = generator.layout
        super().__init__(layout, framing, layout.rho_size * (1 + layout.rho_size))
        self._encode = tf.function(
            lambda x: never_alone(encoder.encode, self.squares(x)), autograph=False, reduce_retracing=True
        )

    @property
    def fingerprint(self) -> str:
        return self._fingerprint

    @property
    def settable(self) -> Sequence[str]:
        return self.controls.settable

    def encode(self, images: ArrayLike) -> Encoding:
        photos = self._photos(images)[0]
        empty = [np.empty((0, size), np.float32) for size in (self.layout.latent_size, self.layout.rho_size)]
        return Encoding(*map(np.concatenate, zip(empty, *map(self._encode, batches(photos, 64)), strict=True)))

    def changes(self, values: Mapping[str, ArrayLike], strength: ArrayLike, count: int) -> np.ndarray:
        projections = self.controls.directions(values).astype(np.float32) * strengths(strength, count)[..., None]
        rho = self.controls.rho(values, count)
        limits.check("The largest parameter", float(np.abs(rho).max(initial=0)), MOST_PARAMETER, least=0)
        return self.rows(rho, projections).numpy()

    def problem(self, square: np.ndarray, changes: np.ndarray) -> str:
        if self.turns(self._step(self.encode(square).rho, changes[None]).numpy())[0] <= MOST_TURN:
            return ""
        return "That is too far from the head's own pose, and would smear it. Ask for less, or lower the strength."

    def within_reach(self, squares: np.ndarray, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows, weakened where they would turn these framed photographs too far, and the parameters reached."""
        rho = self.encode(squares).rho
        steps = self._step(rho, changes).numpy()
        shares = MOST_TURN / np.maximum(self.turns(steps), MOST_TURN)[:, None]
        return changes * shares, rho + steps * shares

    def turns(self, steps: np.ndarray) -> np.ndarray:
        """[N]: the length of the pose in parameters [N, P], or in changes to them."""
        return np.linalg.norm(steps * mask(self.layout.factors, ["pose"]), axis=1)

    def _step(self, rho: tf.Tensor, changes: tf.Tensor) -> tf.Tensor:
        """[N, P]: what these rows add to pictures' own parameters."""
        size = self.layout.rho_size
        projections = tf.reshape(changes[:, size:], [tf.shape(changes)[0], size, size])
        return changes[:, :size] - tf.linalg.matvec(projections, rho)

    def _coloured(self, photos: np.ndarray) -> np.ndarray:
        """A grey photograph stays grey."""
        return photos

    def rows(self, wanted: tf.Tensor, projections: tf.Tensor) -> tf.Tensor:
        """Changes that move the parameters to `wanted` [N, P], within each picture's projection [N, P, P]."""
        flat = tf.reshape(projections, [tf.shape(wanted)[0], self.layout.rho_size**2])
        return tf.concat([tf.linalg.matvec(projections, wanted), flat], 1)

    def retouch(self, photos: tf.Tensor, changes: tf.Tensor, box: tf.Tensor) -> tf.Tensor:
        # Only a factor with axes, such as pose, moves things. Glasses that appear would be mistaken for motion.
        moves = np.repeat(np.array(self.layout.axes) > 0, [factor.size for factor in self.layout.factors])

        def change(small: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            latents, rho = never_alone(self.encoder.encode, self._scaled(small))
            step = self._step(rho, changes)
            path = [step, *(step * np.float32(moves * share) for share in np.linspace(1, 0, STEPS + 1))]
            drawn = self.generator.compute(
                tf.tile(latents, [len(path), 1]), tf.concat([rho + each for each in path], 0)
            )
            after, *frames = tf.split(tf.clip_by_value(drawn, -1, 1), len(path))
            flow = motion.track(frames)
            return 127.5 * (after - motion.warp(frames[-1], flow)), flow

        return composite(photos, box, self.resolution, change)
