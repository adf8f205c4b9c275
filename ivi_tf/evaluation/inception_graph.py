"""The standard network of FID and IS, from the frozen graph inception-2015-12-05.

A graph file is a program, and may hold operations that read and write files. So it is never imported: we follow it
from input to features with our own table of the few numeric operations it needs. That also frees it from its fixed
batch of one, and from a batch norm that TensorFlow no longer runs.
"""

from collections.abc import Callable
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

from ivi_tf.core.errors import UserError

INPUT, FEATURES, CLASSIFIER = "ExpandDims", "pool_3", "softmax/logits/MatMul"


def _convolve(attr: Any, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    return tf.nn.conv2d(x, kernel, list(attr["strides"].list.i), attr["padding"].s.decode())


def _window(attr: Any) -> tuple[list[int], list[int], str]:
    return list(attr["ksize"].list.i), list(attr["strides"].list.i), attr["padding"].s.decode()


def _normalise(
    attr: Any, x: tf.Tensor, mean: tf.Tensor, variance: tf.Tensor, beta: tf.Tensor, gamma: tf.Tensor
) -> tf.Tensor:
    scale = gamma if attr["scale_after_normalization"].b else None
    return tf.nn.batch_normalization(x, mean, variance, beta, scale, attr["variance_epsilon"].f)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "Const": lambda attr: tf.constant(tf.make_ndarray(attr["value"].tensor)),
    "Identity": lambda _, x: x,
    "CheckNumerics": lambda _, x: x,
    "ResizeBilinear": lambda attr, x, size: tf.compat.v1.image.resize_bilinear(x, size, attr["align_corners"].b),
    "Sub": lambda _, x, y: x - y,
    "Mul": lambda _, x, y: x * y,
    "Conv2D": _convolve,
    "BatchNormWithGlobalNormalization": _normalise,
    "Relu": lambda _, x: tf.nn.relu(x),
    "MaxPool": lambda attr, x: tf.nn.max_pool2d(x, *_window(attr)),
    "AvgPool": lambda attr, x: tf.nn.avg_pool2d(x, *_window(attr)),
    "Concat": lambda _, axis, *parts: tf.concat(parts, axis),
}


def read_inception_graph(path: Path) -> tuple[Callable[[tf.Tensor], tf.Tensor], np.ndarray]:
    """The function from float32 [N, H, W, 3] in [0, 255] to features [N, F], and the classifier [F, classes]."""
    try:
        nodes = {node.name: node for node in tf.compat.v1.GraphDef.FromString(path.read_bytes()).node}
        steps = _steps(nodes)

        @tf.function(input_signature=[tf.TensorSpec([None, None, None, 3])], autograph=False)
        def features(images: tf.Tensor) -> tf.Tensor:
            values = {INPUT: images}
            for node in steps:
                values[node.name] = OPERATIONS[node.op](node.attr, *(values[name] for name in _inputs(node)))
            return tf.squeeze(values[FEATURES], (1, 2))

        features.get_concrete_function()  # so that a graph whose shapes do not fit fails here
        return features, tf.make_ndarray(nodes[nodes[CLASSIFIER].input[1]].attr["value"].tensor)
    except (DecodeError, LookupError, TypeError, ValueError) as error:
        raise UserError(
            f"{path} is not the inception-2015-12-05 graph ({error!r}). Delete it, and it will be downloaded."
        ) from error


def _inputs(node: Any) -> list[str]:
    """The nodes whose values it takes. A name with ^ only orders operations."""
    return [name.removesuffix(":0") for name in node.input if not name.startswith("^")]


def _steps(nodes: dict[str, Any]) -> list[Any]:
    """The nodes between the input and the features, each after those it needs."""
    needs: dict[str, list[str]] = {INPUT: []}
    waiting = [FEATURES]
    while waiting:
        node = nodes[waiting.pop()]
        if node.name not in needs:
            if node.op not in OPERATIONS:
                raise ValueError(f"node {node.name} has the unexpected operation {node.op}")
            needs[node.name] = _inputs(node)
            waiting += needs[node.name]
    return [nodes[name] for name in TopologicalSorter(needs).static_order() if name != INPUT]
