"""A user's face network in ONNX. ONNX Runtime runs it, and `onnx_operators` gives its gradients where it can."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from ivi_tf.core.errors import UserError
from ivi_tf.networks.onnx_operators import OPERATORS


class OnnxFace:
    """Both ways to run it take float32 [N, *shape] in [-1, 1], with the channels last, and give [N, features]."""

    def __init__(self, path: Path) -> None:
        try:
            import onnx
            import onnxruntime
        except ImportError as error:
            raise UserError(f"Reading {path} needs two more packages. Run: pip install onnx onnxruntime") from error
        content, options = path.read_bytes(), onnxruntime.SessionOptions()
        options.log_severity_level = 4
        try:
            graph = onnx.load_model_from_string(content).graph
            if any(tensor.external_data for tensor in graph.initializer):
                raise ValueError("its weights are in another file")
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise UserError(f"{path} cannot be read ({error}). Export the network as one .onnx file.") from error
        ends = [*self._session.get_inputs(), *self._session.get_outputs()]
        sizes = [size if isinstance(size, int) else 0 for size in ends[0].shape[1:]]
        self._channels_first = sizes[:1] in ([1], [3])
        self.shape = (*sizes[1:], *sizes[:1]) if self._channels_first else tuple(sizes)
        if len(ends) != 2 or ends[0].type != "tensor(float)" or 0 in sizes or self.shape[2:] not in ((1,), (3,)):
            raise UserError(
                f"{path} must map one float32 input of pictures of a fixed size, such as [N, 3, 112, 112], to one "
                f"output of embeddings. It has {', '.join(f'{end.name} {end.shape}' for end in ends)}."
            )
        self._input, self._output = (end.name for end in ends)
        self._takes_batches = not isinstance(ends[0].shape[0], int)
        self.weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}

        def value(attribute: Any) -> Any:
            found = onnx.helper.get_attribute_value(attribute)
            return onnx.numpy_helper.to_array(found) if isinstance(found, onnx.TensorProto) else found

        self._nodes = [(node, {each.name: value(each) for each in node.attribute}) for node in graph.node]
        # InsightFace's older networks and OpenCV's SFace take bytes, and begin by subtracting their middle.
        known = self.weights | {node.output[0]: given.get("value", 0) for node, given in self._nodes}
        firsts = [node.input[1] for node in graph.node if node.op_type == "Sub" and node.input[0] == self._input]
        self._takes_bytes = any(np.min(known.get(name, 0)) > 1 for name in firsts)

    def _laid_out(self, images: tf.Tensor) -> tf.Tensor:
        images = 127.5 * (images + 1) if self._takes_bytes else images
        return tf.transpose(images, [0, 3, 1, 2]) if self._channels_first else images

    def run(self, images: tf.Tensor) -> tf.Tensor:
        """With no gradient."""

        def embed(batch: np.ndarray) -> np.ndarray:
            parts = [batch] if self._takes_batches else batch[:, None]
            found = np.concatenate([self._session.run(None, {self._input: part})[0] for part in parts])
            return found.reshape(len(batch), -1).astype(np.float32)

        return tf.ensure_shape(tf.numpy_function(embed, [self._laid_out(images)], tf.float32), [None, None])

    def differentiable(self, images: tf.Tensor) -> tf.Tensor:
        """Only where there is no `obstacle`."""
        values = self.weights | {self._input: self._laid_out(images)}
        for node, attributes in self._nodes:
            values[node.output[0]] = OPERATORS[node.op_type](
                *(values[name] for name in node.input if name), **attributes
            )
        return OPERATORS["Flatten"](values[self._output])

    @cached_property
    def obstacle(self) -> str:
        """Why it cannot give gradients. Empty if it can."""
        if missing := sorted({node.op_type for node, _ in self._nodes} - OPERATORS.keys()):
            return f"it has the operator {', '.join(missing)}"
        # An attribute that the translation passes over would show here.
        images = tf.random.stateless_uniform([2, *self.shape], [0, 0], -1, 1)
        try:
            ours, theirs = self.differentiable(images), self.run(images)
            if ours.shape == theirs.shape and tf.norm(ours - theirs) <= 1e-3 * tf.norm(theirs):
                return ""
        except TypeError, ValueError, tf.errors.OpError:
            pass
        return "one of its operators has an unusual option"
