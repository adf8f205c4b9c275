"""A model as a SavedModel that needs only TensorFlow."""

from pathlib import Path

import tensorflow as tf

from ivi_tf import __version__
from ivi_tf.apps.export import editor, generator
from ivi_tf.core.errors import UserError
from ivi_tf.core.files import atomic_folder, write_json
from ivi_tf.models.editor import Editor
from ivi_tf.models.gan import Model

CARD, CARD_FORMAT = "assets.extra/card.json", 1
TERMS = (
    "These weights derive from the training data, whose terms of use apply to them and to their pictures. "
    "CelebA and CelebA-HQ, for example, are for non-commercial research and may not be redistributed."
)


def export(model: Model | Editor, out: Path, terms: str = "") -> Path:
    """Write the next version under `out`, as TensorFlow Serving lays them out, and return its folder."""
    versions = [path.name for path in out.glob("[!.]*")]
    if out.is_file() or not all(name.isdecimal() for name in versions):
        raise UserError(f"{out} holds something other than numbered SavedModel versions. Choose another --out.")
    if isinstance(model, Editor):
        signatures, names = editor.signatures(model), dict[str, str]()
        networks, inputs = [model.generator, model.reader], editor.card(model)
    else:
        (signatures, names), networks, inputs = generator.signatures(model), [model.generator], generator.card(model)
    card = {
        "format": CARD_FORMAT,
        "software": f"ivi-tf {__version__}",
        "kind": model.description["kind"],
        "pictures": {"resolution": model.resolution, "channels": model.channels, "synthetic": True},
        **inputs,
        "training": model.description["provenance"],
        "terms": terms or TERMS,
    }
    # Only the variables are tracked: a Keras model would bring each of them along twice, or not at all.
    module = tf.Module()
    module.weights = [variable for network in networks for variable in network.named_variables().values()]
    folder = out / str(max(map(int, versions), default=0) + 1)
    with atomic_folder(folder) as partial:
        tf.saved_model.save(module, str(partial), signatures)
        if names:
            generator.restore_names(partial, names)
        write_json(partial / CARD, card)
    return folder
