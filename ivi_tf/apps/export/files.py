"""Marked PNG files, made inside a SavedModel."""

import tensorflow as tf

from ivi_tf.images.png import HEADER_BYTES


def png_output(images: tf.Tensor, compression: int, marks: bytes) -> dict[str, tf.Tensor]:
    """uint8 [N, H, W, C] -> a signature's outputs."""
    plain = tf.io.encode_png(images, compression)
    header, rest = tf.strings.substr(plain, 0, HEADER_BYTES), tf.strings.substr(plain, HEADER_BYTES, -1)
    # TensorFlow Serving's REST interface sends an output as base64 if its name ends in _bytes.
    return {"png_bytes": tf.ensure_shape(tf.strings.join([header, marks, rest]), [None])}
