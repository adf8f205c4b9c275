"""What an export computes, whatever its format: functions of named inputs, which they check."""

import keyword
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from ivi_tf.images.png import HEADER_BYTES

Tensors = dict[str, tf.Tensor]


@dataclass(frozen=True)
class Input:
    spec: tf.TensorSpec
    example: np.ndarray  # A valid value for one picture, for warming a server up and for checking a conversion.

    @classmethod
    def like(cls, example: np.ndarray) -> Input:
        """Any number of rows such as the example's one."""
        return cls(tf.TensorSpec([None, *example.shape[1:]], tf.as_dtype(example.dtype)), example)


@dataclass(frozen=True)
class Signature:
    inputs: Mapping[str, Input]  # The first gives the number of pictures.
    compute: Callable[[Tensors], Tensors]

    @property
    def examples(self) -> dict[str, np.ndarray]:
        return {name: each.example for name, each in self.inputs.items()}

    def _checked(self, given: Tensors) -> Tensors:
        """TensorFlow's Python checks a signature's shapes only in part, and its servers and LiteRT check none."""
        count, rules = tf.shape(next(iter(given.values())))[0], {}
        for name, tensor in given.items():
            shape, sizes = tf.shape(tensor), self.inputs[name].spec.shape[1:].as_list()
            wanted = [count, *(size or shape[axis] for axis, size in enumerate(sizes, 1))]
            written = ", ".join(["N", *(str(size or "any") for size in sizes)])
            rules[f"{name} must have the shape [{written}], with the same N as the other inputs"] = shape == wanted
            if tensor.dtype.is_floating:
                rules[f"{name} must be finite"] = is_finite(tensor)
        with requiring(rules):
            return {name: tf.identity(tensor) for name, tensor in given.items()}

    def function(self, aliases: Mapping[str, str]) -> Any:
        """A tf.function of the inputs in order, each under its alias."""
        specs = [tf.TensorSpec.from_spec(each.spec, aliases[name]) for name, each in self.inputs.items()]
        return tf.function(
            lambda *given: self.compute(self._checked(dict(zip(self.inputs, given, strict=True)))),
            specs,
            autograph=False,
        )


def is_finite(values: tf.Tensor) -> tf.Tensor:
    """In operations that every runtime has. NaN fails any comparison."""
    return tf.abs(values) <= tf.float32.max


def requiring(rules: Mapping[str, tf.Tensor]) -> AbstractContextManager:
    """Operations made in this block fail, with a rule's words, unless all of that rule's values are true."""
    return tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(holds), [rule]) for rule, holds in rules.items()])


def aliases(signatures: Iterable[Signature]) -> dict[str, str]:
    """What each input is called while it is traced. TensorFlow alters or rejects names that a Python argument could
    not have, and those that differ only in case."""
    names = list(dict.fromkeys(name for signature in signatures for name in signature.inputs))
    lowered = [name.lower() for name in names]

    def is_plain(name: str) -> bool:
        is_word = re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and not keyword.iskeyword(name)
        return bool(is_word) and lowered.count(name.lower()) == 1

    return {name: name if is_plain(name) else f"aliased_input_{place}" for place, name in enumerate(names)}


def png_files(images: tf.Tensor, compression: int, marks: bytes) -> Tensors:
    """uint8 [N, H, W, C] -> a signature's outputs: marked PNG files."""
    plain = tf.io.encode_png(images, compression)
    header, rest = tf.strings.substr(plain, 0, HEADER_BYTES), tf.strings.substr(plain, HEADER_BYTES, -1)
    # TensorFlow Serving's REST interface sends an output as base64 if its name ends in _bytes.
    return {"png_bytes": tf.ensure_shape(tf.strings.join([header, marks, rest]), [None])}
