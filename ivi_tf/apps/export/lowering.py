"""A traced function, rewritten in the operations that LiteRT and ONNX Runtime both have.

Models are then defined once, in whatever TensorFlow offers, and know nothing of exports.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

_BICUBIC_STEPS = 1024  # TensorFlow rounds a position between two pixels to one of this many.


def _counting(count: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.range(count), tf.float32)


def _area_weights(old: tf.Tensor, new: tf.Tensor) -> tf.Tensor:
    """[new, old]: how much of each old pixel lies within each new one."""
    scale = tf.cast(old, tf.float32) / tf.cast(new, tf.float32)
    starts, pixels = _counting(new)[:, None] * scale, _counting(old)
    return tf.nn.relu(tf.minimum(starts + scale, pixels + 1) - tf.maximum(starts, pixels))


def _bicubic_weights(old: tf.Tensor, new: tf.Tensor) -> tf.Tensor:
    """[new, old]: Keys' kernel with a = -0.5, between the pixels' centres."""
    centres = (_counting(new)[:, None] + 0.5) * (tf.cast(old, tf.float32) / tf.cast(new, tf.float32)) - 0.5
    x = tf.minimum(tf.abs(tf.round(centres * _BICUBIC_STEPS) / _BICUBIC_STEPS - _counting(old)), 2.0)
    return tf.where(x <= 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)


def _resize(weights: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
    """Resizing as a product with a matrix along each axis, so that the sizes may vary."""

    def along_height(x: tf.Tensor, new: tf.Tensor) -> tf.Tensor:
        count, old, width, channels = tf.unstack(tf.shape(x), 4)
        matrix = weights(old, new)
        resized = (matrix / tf.reduce_sum(matrix, 1, keepdims=True))[None] @ tf.reshape(x, [count, old, -1])
        return tf.reshape(resized, [count, new, width, x.shape[3] or channels])

    def resize(images: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
        x = tf.cast(images, tf.float32)
        # A transposition must not come last: TensorFlow 2.22's converter turns 1 - transpose(x) into transpose(x - 1).
        for new in (size[1], size[0]):
            x = along_height(tf.transpose(x, [0, 2, 1, 3]), new)
        return x

    return resize


def _erf(x: tf.Tensor) -> tf.Tensor:
    """Abramowitz and Stegun's 7.1.26, which is within 1.5e-7."""
    t = 1 / (1 + 0.3275911 * tf.abs(x))
    series = tf.math.polyval([1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0.0], t)
    return tf.where(x < 0, -1.0, 1.0) * (1 - series * tf.exp(-x * x))


_REPLACEMENTS: dict[str, Callable[..., tf.Tensor]] = {
    "ResizeArea": _resize(_area_weights),
    "ResizeBicubic": _resize(_bicubic_weights),
    "Erf": _erf,
    "EnsureShape": tf.identity,
}


def _copy(operation: tf.Operation, inputs: list[tf.Tensor]) -> list[tf.Tensor]:
    """The operation in the graph being traced, on other inputs, and in float32 if it was in float64."""
    if operation.type in _REPLACEMENTS:
        return [_REPLACEMENTS[operation.type](*inputs)]
    if operation.type == "Const" and operation.outputs[0].dtype == tf.float64:
        return [tf.constant(tf.make_ndarray(operation.get_attr("value")).astype(np.float32))]
    double, single = (tf.compat.v1.AttrValue(type=each.as_datatype_enum) for each in (tf.float64, tf.float32))
    attributes = {
        key: single if value == double else value for key, value in operation.node_def.attr.items() if key[0] != "_"
    }
    return tf.compat.v1.get_default_graph().create_op(operation.type, inputs, attrs=attributes).outputs


def lowered(function: Any) -> Any:
    """A tf.function of tensors that gives {"images": ...} -> the same, traced, with its weights as constants."""
    frozen = convert_variables_to_constants_v2(function.get_concrete_function())

    def replay(*given: tf.Tensor) -> dict[str, tf.Tensor]:
        copies = {old.name: new for old, new in zip(frozen.inputs, given, strict=True)}
        conditions = []
        for operation in frozen.graph.get_operations():
            if operation.type == "Assert":
                conditions.append(copies[operation.inputs[0].name])
            elif operation.outputs and operation.type != "Placeholder":
                outputs = _copy(operation, [copies[tensor.name] for tensor in operation.inputs])
                for old, new in zip(operation.outputs, outputs, strict=True):
                    new.set_shape(old.shape)
                    copies[old.name] = new
        # Neither runtime has assertions, but both refuse an index that is out of bounds.
        broken = tf.reduce_sum(tf.cast(~tf.stack(conditions), tf.int32))
        return {"images": tf.gather(copies[frozen.outputs[0].name][None], broken, name="invalid_input")}

    return tf.function(replay, function.input_signature, autograph=False).get_concrete_function()
