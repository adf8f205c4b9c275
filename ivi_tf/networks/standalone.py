"""A GAN's two networks as ordinary Keras models: they take a list of inputs, in batches of any size, and save."""

from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ivi_tf.core.errors import UserError
from ivi_tf.networks.architectures import architecture
from ivi_tf.networks.layers import Network, enlarge, never_alone, pool
from ivi_tf.networks.layout import Layout


class _Standalone(Network):
    """It shares its layers with the network that it is made from. `lod` is how far that is from fully grown."""

    prefix: str  # Its key in `Architecture.builders`.

    def __init__(self, network: Network, layout: Layout, lod: float = 0.0) -> None:
        super().__init__("float32")
        self.layout, self.lod, self.parts = layout, lod, network.parts
        self.run: Callable[..., Any] = network.__call__  # Keras would list the network itself as a layer.
        for name, layer in self.parts.items():
            layer.name = name.replace("/", "_")

    @property
    def input_shapes(self) -> Mapping[str, tuple[int, ...]]:
        """Of one sample, by name and in order."""
        raise NotImplementedError

    @property
    def input_shape(self) -> list[tuple[int | None, ...]]:
        return [(None, *shape) for shape in self.input_shapes.values()]

    def compute(self, first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def call(self, inputs: Any, second: Any = None) -> tf.Tensor:
        """The two inputs, as a list or as two arguments. The second may be left out, and is then zero."""
        given = [tf.cast(each, tf.float32) for each in keras.tree.flatten([inputs, second]) if each is not None]
        if len(given) == 1:
            given.append(tf.zeros([tf.shape(given[0])[0], *self.input_shape[1][1:]]))
        if [tuple(each.shape[1:]) for each in given] != list(self.input_shapes.values()):
            wanted = " and ".join(
                f"{name} {['N', *shape]}".replace("'", "") for name, shape in self.input_shapes.items()
            )
            raise UserError(f"This network takes {wanted}. It was given {[each.shape.as_list() for each in given]}.")
        return self.compute(*given)

    def summary(self, *arguments: Any, **options: Any) -> None:
        """Keras learns the output shapes only of layers that it builds itself, so one pass notes them first."""

        def noting(layer: keras.Layer, call: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
            def noted(x: tf.Tensor, *rest: Any, **named: Any) -> tf.Tensor:
                output = call(x, *rest, **named)
                layer.build(x.shape)
                layer.output_shape = (None, *output.shape[1:])
                return output

            return noted

        for layer in self.layers:
            layer.call = noting(layer, layer.call)
        try:
            self([np.zeros((1, *shape), np.float32) for shape in self.input_shapes.values()])
        finally:
            for layer in self.layers:
                del layer.call
        super().summary(*arguments, **options)

    def get_config(self) -> dict[str, Any]:
        return {"layout": self.layout.to_json(), "lod": self.lod}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> _Standalone:
        config = keras.saving.deserialize_keras_object(dict(config))
        layout = Layout.from_json(config["layout"])
        network = architecture(layout.networks.architecture).builders[cls.prefix](layout, None, "float32")
        return cls(network, layout, config["lod"])


@keras.saving.register_keras_serializable("ivi_tf", "Generator")
class KerasGenerator(_Standalone):
    """[latents [N, Z], rho [N, P]] -> float32 [N, H, W, C], in about [-1, 1]."""

    prefix = "G"

    @property
    def input_shapes(self) -> Mapping[str, tuple[int, ...]]:
        return {"latents": (self.layout.latent_size,), "rho": (self.layout.rho_size,)}

    def compute(self, latents: tf.Tensor, rho: tf.Tensor) -> tf.Tensor:
        return never_alone(self.compute_plainly, latents, rho)

    def compute_plainly(self, latents: tf.Tensor, rho: tf.Tensor) -> tf.Tensor:
        """For runtimes other than TensorFlow's."""
        if not self.lod:
            return self.run(latents, rho)
        resolution, fade = self.layout.active(self.lod)
        images = self.run(latents, rho, resolution=resolution, fade=fade or None)
        return enlarge(images, self.layout.resolution // resolution)


@keras.saving.register_keras_serializable("ivi_tf", "Discriminator")
class KerasDiscriminator(_Standalone):
    """[images [N, H, W, C] in [-1, 1], labels [N, L] or rho [N, P]] -> scores [N]. Higher is more real."""

    prefix = "D"

    @property
    def input_shapes(self) -> Mapping[str, tuple[int, ...]]:
        layout = self.layout
        images = {"images": (layout.resolution, layout.resolution, layout.channels)}
        if architecture(layout.networks.architecture).discriminator_takes_rho:
            return images | {"rho": (layout.rho_size,)}
        return images | {"labels": (layout.label_size,)}

    def compute(self, images: tf.Tensor, condition: tf.Tensor) -> tf.Tensor:
        resolution, fade = self.layout.active(self.lod)
        # The minibatch stddev layer needs whole groups, so the first pictures are repeated to fill the last one.
        count, group = tf.shape(images)[0], max(1, self.layout.networks.mbstd_group_size)
        rows = tf.range(count + -count % group) % count
        images = pool(tf.gather(images, rows), self.layout.resolution // resolution)
        scores = self.run(images, tf.gather(condition, rows), **({"fade": fade} if fade else {})).scores
        return tf.reduce_mean(tf.reshape(scores, [tf.size(rows), -1]), 1)[:count]
