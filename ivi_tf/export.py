"""A model as a SavedModel that needs only TensorFlow."""

from pathlib import Path

import tensorflow as tf

from ivi_tf.errors import UserError
from ivi_tf.files import atomic_folder
from ivi_tf.model import Model
from ivi_tf.networks.layers import to_bytes


def export(model: Model, out: Path) -> Path:
    """Write the next version under `out`, as TensorFlow Serving lays them out, and return its folder."""
    versions = [path.name for path in out.glob("[!.]*")]
    if out.is_file() or not all(name.isdecimal() for name in versions):
        raise UserError(f"{out} holds something other than numbered SavedModel versions. Choose another --out.")
    sizes = {"latents": model.layout.latent_size} | {factor.name: factor.size for factor in model.factors}

    @tf.function(input_signature=[[tf.TensorSpec([None, size], name=name) for name, size in sizes.items()]])
    def serve(inputs: list[tf.Tensor]) -> dict[str, tf.Tensor]:
        latents, *factors = inputs
        return {"images": to_bytes(model.synthesise(latents, tf.concat([latents[:, :0], *factors], 1)))}

    # Only the variables are tracked: a Keras model would bring each of them along twice, or not at all.
    module = tf.Module()
    module.weights = list(model.generator.named_variables().values())
    folder = out / str(max(map(int, versions), default=0) + 1)
    with atomic_folder(folder) as partial:
        tf.saved_model.save(module, str(partial), {"serving_default": serve})
    return folder
