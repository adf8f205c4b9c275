"""A trained generator, ready to use."""

import operator
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from ivi_tf.core import storage
from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import draw_rho
from ivi_tf.models.controls import Controls
from ivi_tf.models.slider_editor import Encoding, SliderEditor
from ivi_tf.networks.architectures import architecture
from ivi_tf.networks.layers import Network, restore, to_bytes
from ivi_tf.networks.layout import Layout
from ivi_tf.networks.standalone import KerasDiscriminator, KerasGenerator

MOST_TRUNCATION = 10


def save_gan(
    folder: Path, layout: Layout, lod: float, arrays: Mapping[str, np.ndarray], provenance: Mapping[str, Any]
) -> None:
    """`arrays`: G/... (the EMA generator), D/..., and label_rows, a sample of the training labels."""
    storage.write(folder, "gan", {"layout": layout.to_json(), "lod": lod, "provenance": provenance}, arrays)


def truncate(latents: np.ndarray, truncation: float) -> np.ndarray:
    if not 0 <= truncation <= MOST_TRUNCATION:
        raise UserError(f"A truncation of {truncation} is not from 0 to {MOST_TRUNCATION}. Try 0.7.")
    return latents * np.float32(truncation)


class Model(Controls):
    """Makes pictures from seeds and factors. It computes in float32, whatever it was trained in."""

    def __init__(self, path: str | Path) -> None:
        stored = storage.read(path, "gan")
        self.folder, self.description, self._arrays = stored.folder, stored.description, stored.arrays
        self._opening = stored.opening
        with self._opening():
            self.framing, self.label_rows = stored.framing, stored.arrays["label_rows"]
            self.layout = Layout.from_json(self.description["layout"])
            self.architecture = architecture(self.layout.networks.architecture)
        self.factors, self.resolution, self.channels = self.layout.factors, self.layout.resolution, self.layout.channels
        super().__init__(self.folder, self.factors)
        self.generator = KerasGenerator(self.network("G"), self.layout, self.description["lod"])
        # Activations in the widest layer: enough to keep the device busy, and on a CPU few enough to stay in cache.
        activations = 2**26 if tf.config.get_visible_devices("GPU") else 2**22
        widest = max(size**2 * self.layout.width(size) for size in self.layout.resolutions)
        self.batch = int(np.clip(activations // widest, 1, 256))
        inputs = [tf.TensorSpec([None, size]) for size in (self.layout.latent_size, self.layout.rho_size)]
        self._render = tf.function(lambda *both: to_bytes(self.synthesise(*both)), inputs, autograph=False)
        self._latents = tf.function(self.seeded_latents, [tf.TensorSpec([None], tf.int64)], autograph=False)

    def network(self, prefix: str) -> Network:
        """One of the stored networks, by its key in `Architecture.builders`. Each call builds it anew."""
        with self._opening():
            return restore(
                lambda: self.architecture.builders[prefix](self.layout, None, "float32"), self._arrays, prefix
            )

    @cached_property
    def discriminator(self) -> KerasDiscriminator:
        return KerasDiscriminator(self.network("D"), self.layout, self.description["lod"])

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the generator's weights."""
        return storage.digest(self.generator.arrays("G"))

    def generate(self, seeds: Iterable[int], truncation: float = 1.0, **factors: ArrayLike) -> np.ndarray:
        """uint8 [N, H, W, C], a picture per seed.

        A factor's value is one vector for all the pictures, or a row for each. One that is left out is zero.
        A slider, such as turn=-1, or a calibrated quantity, such as yaw=20, is one number for all or one for each.
        `truncation` scales the latents: below 1, people are more typical and less varied.
        """
        latents = self.latents(seeds, truncation)
        return self.render(latents, self.rho(factors, len(latents)))

    @property
    def has_encoder(self) -> bool:
        return "E" in self.architecture.builders

    @cached_property
    def editor(self) -> SliderEditor:
        """What `encode` and `edit` work through."""
        if not self.has_encoder:
            raise UserError(
                f"{self.folder} has no encoder, so it cannot edit a photograph in one pass. Use `ivi project`, or get "
                "one by training on its data with --config ivi_fast."
            )
        return SliderEditor(self, self.network("E"), self.generator, self.framing, self.fingerprint)

    def encode(self, photos: ArrayLike) -> Encoding:
        """uint8 [N, H, W, C], framed like the training pictures -> what `render` takes to draw them."""
        return self.editor.encode(photos)

    def edit(self, photos: ArrayLike, /, strength: ArrayLike = 1.0, **values: Any) -> np.ndarray:
        """Photographs of any size, with factors, sliders or quantities set as for `generate`. What is left out stays
        as it was. `PhotoEditor.edit` has the further arguments."""
        return self.editor.edit(photos, strength, **values)

    def latents(self, seeds: Iterable[int], truncation: float = 1.0) -> np.ndarray:
        """[N, Z]: the latent that each seed stands for."""
        try:
            numbers = np.array([operator.index(seed) for seed in seeds], np.int64)
        except (TypeError, OverflowError) as error:
            raise UserError(f"Seeds must be a list of whole numbers, such as range(8): {error}.") from error
        return truncate(self._latents(numbers).numpy(), truncation)

    @property
    def has_scenes(self) -> bool:
        return "scene_axes" in self._arrays

    def in_scenes(self, latents: np.ndarray, scenes: Iterable[int], truncation: float = 1.0) -> np.ndarray:
        """The people of these latents, [N, Z] or one [Z], in the scenes of these seeds: [N, Z]."""
        if not self.has_scenes:
            raise UserError(
                f"{self.folder} cannot tell a person from the scene. Train with --config ivi_fast on a data set that "
                "has identities, with two or more pictures each of 100 people or more."
            )
        axes, others = self._arrays["scene_axes"].astype(np.float32), self.latents(scenes, truncation)
        if np.shape(latents) not in (others.shape, others.shape[1:], (1, others.shape[1])):
            raise UserError(f"The latents have the shape {np.shape(latents)}, and should have {others.shape}.")
        return latents + (others - latents) @ axes @ axes.T

    def draw_rho(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """[count, P]: parameters as training draws them, with labels at their frequencies in the data."""
        return draw_rho(self.factors, rng.choice(self.label_rows, count), rng)

    def render(self, latents: np.ndarray, rho: np.ndarray) -> np.ndarray:
        """Latents [N, Z] and every factor's parameters [N, P] -> uint8 [N, H, W, C]."""
        wanted = [(len(latents), size) for size in (self.layout.latent_size, self.layout.rho_size)]
        if (shapes := [np.shape(latents), np.shape(rho)]) != wanted:
            raise UserError(f"The latents and parameters have the shapes {shapes}, and should have {wanted}.")
        images = np.empty((len(latents), self.resolution, self.resolution, self.channels), np.uint8)
        for start in range(0, len(images), self.batch):
            part = slice(start, start + self.batch)
            images[part] = self._render(np.asarray(latents[part], np.float32), np.asarray(rho[part], np.float32))
        return images

    def synthesise(self, latents: tf.Tensor, rho: tf.Tensor) -> tf.Tensor:
        """As `render`, but differentiable, on tensors, and float32 in about [-1, 1]."""
        return self.generator.compute(latents, rho)

    def seeded_latents(self, seeds: tf.Tensor) -> tf.Tensor:
        """As `latents`, on an int64 tensor."""
        size = self.layout.latent_size

        def latent(seed: tf.Tensor) -> tf.Tensor:
            return tf.random.stateless_normal([size], tf.stack([seed, 0]), alg="philox")

        return tf.map_fn(latent, seeds, fn_output_signature=tf.TensorSpec([size]))
