"""An editor's signatures in a SavedModel."""

from typing import Any

import tensorflow as tf

from ivi_tf.apps.export.files import png_output
from ivi_tf.images import png
from ivi_tf.models.editor import Editor
from ivi_tf.models.framing import usual_square


def _edited(editor: Editor, images: tf.Tensor, changes: tf.Tensor) -> tf.Tensor:
    adding, (count, height, width, _) = tf.cast(changes > 0, tf.float32), tf.unstack(tf.shape(images))
    rules = {
        "changes must have a row for each picture": tf.shape(changes)[0] == count,
        "changes must be from -1 to 1": tf.reduce_all(tf.abs(changes) <= 1),
        "changes adds attributes that exclude each other": tf.reduce_all(
            adding * (adding @ editor.attributes.rivals) == 0
        ),
    }
    with tf.control_dependencies([tf.debugging.Assert(holds, [rule]) for rule, holds in rules.items()]):
        return editor.retouch(tf.identity(images), tf.identity(changes), usual_square((height, width), editor.framing))


def _edited_files(editor: Editor, files: tf.Tensor, changes: tf.Tensor) -> tf.Tensor:
    def edit_one(both: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        image = tf.io.decode_image(both[0], editor.channels, expand_animations=False)
        edited = _edited(editor, tf.ensure_shape(image, [None, None, editor.channels])[None], both[1][None])
        return png_output(edited, 1, png.marks(source=png.RETOUCHED))["png_bytes"][0]

    return tf.map_fn(edit_one, (files, changes), fn_output_signature=tf.TensorSpec([], tf.string))


def signatures(editor: Editor) -> dict[str, Any]:
    images, changes = map(tf.TensorSpec.from_spec, editor.inputs(editor.channels), ("images", "changes"))
    files = tf.TensorSpec([None], tf.string, "image_bytes")
    return {
        "serving_default": tf.function(
            lambda *both: {"images": _edited(editor, *both)}, [images, changes], autograph=False
        ),
        "png": tf.function(
            lambda *both: {"png_bytes": _edited_files(editor, *both)}, [files, changes], autograph=False
        ),
    }


def card(editor: Editor) -> dict[str, Any]:
    return {"attributes": editor.attributes.names, "exclusive": editor.attributes.exclusive}
