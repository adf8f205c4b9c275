"""Signatures as a SavedModel, with warm-up requests for TensorFlow Serving."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf.wrappers_pb2 import BytesValue
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from ivi_tf.apps.export.signatures import Signature, aliases

WARM_UP = "assets.extra/tf_serving_warmup_requests"


def save(functions: Mapping[str, Any], aliased: Mapping[str, str], folder: Path) -> None:
    """Save traced functions, and give each input its name in place of its alias."""
    # Only the variables are tracked: a Keras model would bring each of them along twice, or not at all.
    module = tf.Module()
    module.weights = list({id(each): each for function in functions.values() for each in function.variables}.values())
    tf.saved_model.save(module, str(folder), dict(functions))
    if names := {alias: name for name, alias in aliased.items() if alias != name}:
        _restore_names(folder, names)


def _restore_names(folder: Path, names: Mapping[str, str]) -> None:
    """For servers (the signatures), and for `tf.saved_model.load` (the keywords)."""
    path = folder / "saved_model.pb"
    saved = SavedModel.FromString(path.read_bytes())
    (graph,) = saved.meta_graphs
    for signature in graph.signature_def.values():
        for alias in names.keys() & signature.inputs.keys():
            signature.inputs[names[alias]].CopyFrom(signature.inputs[alias])
            del signature.inputs[alias]
    for node in graph.object_graph_def.nodes:
        if keywords := node.bare_concrete_function.argument_keywords:
            keywords[:] = [names.get(alias, alias) for alias in keywords]
    path.write_bytes(saved.SerializeToString())
    (folder / "fingerprint.pb").unlink(missing_ok=True)  # It is optional, and now describes other bytes.


def _field(number: int, content: bytes) -> bytes:
    """A protocol buffer's field of text or of a message, numbered up to 15: its tag, its length and its content."""
    return bytes([number << 3 | 2]) + BytesValue(value=content).SerializeToString()[1:]


def _prediction_log(name: str, signature: Signature) -> bytes:
    """TensorFlow Serving's PredictionLog of one request. The package that defines it pins an older TensorFlow."""
    request = _field(1, _field(3, name.encode()))  # model_spec.signature_name
    for key, example in signature.examples.items():
        tensor = tf.make_tensor_proto(example).SerializeToString()
        request += _field(2, _field(1, key.encode()) + _field(2, tensor))  # inputs[key]
    return _field(6, _field(1, request))  # predict_log.request


def write(signatures: Mapping[str, Signature], folder: Path) -> None:
    aliased = aliases(signatures.values())
    save({name: each.function(aliased).get_concrete_function() for name, each in signatures.items()}, aliased, folder)
    (folder / WARM_UP).parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(folder / WARM_UP)) as records:
        for name, signature in signatures.items():
            records.write(_prediction_log(name, signature))
