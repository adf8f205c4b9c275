"""An editor's signatures."""

import numpy as np
import tensorflow as tf

from ivi_tf.apps.export.signatures import Input, Signature, Tensors, png_files, requiring
from ivi_tf.images import png
from ivi_tf.models.editor import Editor
from ivi_tf.models.framing import usual_square


def _edited(editor: Editor, images: tf.Tensor, changes: tf.Tensor) -> tf.Tensor:
    adding, (_, height, width, _) = tf.cast(changes > 0, tf.float32), tf.unstack(tf.shape(images))
    rules = {
        "changes must be from -1 to 1": tf.abs(changes) <= 1,
        "changes adds attributes that exclude each other": adding * (adding @ editor.attributes.rivals) == 0,
    }
    with requiring(rules):
        return editor.retouch(tf.identity(images), tf.identity(changes), usual_square((height, width), editor.framing))


def _edited_files(editor: Editor, inputs: Tensors) -> Tensors:
    def edit_one(both: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        image = tf.io.decode_image(both[0], editor.channels, expand_animations=False)
        edited = _edited(editor, tf.ensure_shape(image, [None, None, editor.channels])[None], both[1][None])
        return png_files(edited, 1, png.marks(source=png.RETOUCHED))["png_bytes"][0]

    rows = (inputs["image_bytes"], inputs["changes"])
    return {"png_bytes": tf.map_fn(edit_one, rows, fn_output_signature=tf.TensorSpec([], tf.string))}


def signatures(editor: Editor, portable: bool) -> dict[str, Signature]:
    """`portable`: for runtimes that cannot decode files."""
    shape = (1, editor.resolution + 5, editor.resolution + 12, editor.channels)
    noise = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    images = Input(editor.inputs(editor.channels)[0], noise)
    changes = Input.like(2 * np.eye(1, len(editor.attributes.names), dtype=np.float32) - 1)  # Add one, remove the rest.
    made = {
        "serving_default": Signature(
            {"images": images, "changes": changes}, lambda inputs: {"images": _edited(editor, **inputs)}
        )
    }
    if not portable:
        files = Input.like(np.array([png.encode(noise[0])], object))
        made["png"] = Signature({"image_bytes": files, "changes": changes}, lambda each: _edited_files(editor, each))
    return made
