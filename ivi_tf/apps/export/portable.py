"""Signatures as TFLite and ONNX files, which run without TensorFlow."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf

from ivi_tf.apps.export import saved_model
from ivi_tf.apps.export.lowering import lowered
from ivi_tf.apps.export.signatures import Signature, aliases
from ivi_tf.core.errors import UserError

TFLITE, ONNX = "model.tflite", "model.onnx"
OPSET = 17


def _check(signature: Signature, found: np.ndarray) -> None:
    """Converters have been seen to change a result in silence, so each export is tried in its own runtime."""
    expected = signature.compute({name: tf.constant(each) for name, each in signature.examples.items()})[
        "images"
    ].numpy()
    if (error := np.abs(found.astype(int) - expected).max()) > 1:
        raise UserError(
            f"The converted model's picture is off by {error} levels in 255, so it was not written. "
            "This is a fault of the converter: use another --format."
        )


def write_tflite(signatures: Mapping[str, Signature], folder: Path) -> None:
    """One file with every signature. The converter takes their names from a SavedModel."""
    from ai_edge_litert.interpreter import Interpreter

    aliased = aliases(signatures.values())
    with tempfile.TemporaryDirectory() as scratch:
        functions = {name: lowered(each.function(aliased)) for name, each in signatures.items()}
        saved_model.save(functions, aliased, Path(scratch))
        converter = tf.lite.TFLiteConverter.from_saved_model(scratch, signature_keys=list(signatures))
        content = converter.convert()
    for name, signature in signatures.items():
        runner = Interpreter(model_content=content).get_signature_runner(name)
        _check(signature, runner(**signature.examples)["images"])
    (folder / TFLITE).write_bytes(content)


def write_onnx(signatures: Mapping[str, Signature], folder: Path) -> None:
    """A file for each signature, since ONNX has only one."""
    import onnxruntime
    import tf2onnx

    for name, signature in signatures.items():
        aliased = aliases([signature])
        traced = lowered(signature.function(aliased))
        model, _ = tf2onnx.convert.from_graph_def(
            traced.graph.as_graph_def(),
            input_names=[tensor.name for tensor in traced.inputs],
            output_names=[traced.outputs[0].name],
            opset=OPSET,
            # In ONNX an output cannot have an input's name, as an editor's would.
            tensors_to_rename={
                **{tensor.name: key for tensor, key in zip(traced.inputs, signature.inputs, strict=True)},
                traced.outputs[0].name: "edited" if "images" in signature.inputs else "images",
            },
        )
        for tensor in (*model.graph.input, *model.graph.output):
            tensor.type.tensor_type.shape.dim[0].dim_param = "N"
        session = onnxruntime.InferenceSession(content := model.SerializeToString())
        _check(signature, session.run(None, signature.examples)[0])
        (folder / (ONNX if name == "serving_default" else f"{name}.onnx")).write_bytes(content)
