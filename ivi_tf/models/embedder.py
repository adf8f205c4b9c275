"""Identity networks, from any of their sources, behind one interface."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from tensorflow.core.protobuf import saved_model_pb2

from ivi_tf.core import storage
from ivi_tf.core.errors import UserError
from ivi_tf.core.parallel import batches
from ivi_tf.models.recogniser import Recogniser
from ivi_tf.networks.face_crops import ARCFACE_BOXES, crop
from ivi_tf.networks.layers import fit_images, from_bytes, never_alone
from ivi_tf.networks.onnx_face import OnnxFace

Embed = Callable[[tf.Tensor], tf.Tensor]

# Operations that reach outside the graph. Every SavedModel has SaveV2 and MergeV2Checkpoints in its own saver.
_OUTSIDE = ("File", "PyFunc", "Save", "MergeV2", "Dataset", "Reader", "Writer", "Print", "Debug", "Rpc", "Send", "Recv")
_KNOWN_DIGESTS = {"0a5ad635d4d91f35": "dlib"}


def fingerprint(weights: Iterable[ArrayLike]) -> str:
    """A name for a network that survives copying, renaming and conversion: "dlib", or a digest of its kernels."""
    kernels = (array for array in map(np.asarray, weights) if array.ndim > 1 and array.dtype.kind == "f")
    digests = {hashlib.sha256(kernel.tobytes()).digest() for kernel in kernels}
    digest = hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:16]
    return _KNOWN_DIGESTS.get(digest, digest)


class Embedder:
    """`source`: "dlib", dlib's .dat file, a run of the recogniser preset, a .keras or .onnx file, or a SavedModel.

    `framing` is the data set's, and tells dlib and networks of ArcFace's size where to find the face.
    `for_loss`: it must give gradients.
    `fingerprint` is the same for every copy of the network.
    """

    def __init__(self, source: str, policy: str = "float32", framing: str = "", for_loss: bool = False) -> None:
        path = Path(source)
        self._traced: dict[tuple[int, ...], Embed] = {}
        if source == "dlib" or path.suffix == ".dat":
            from ivi_tf.networks.dlib_face import CELEBA_BOX, CELEBA_HQ_BOX, dlib_chips, load_dlib

            network = load_dlib(None if source == "dlib" else path)
            box = CELEBA_HQ_BOX if framing == "celeba_hq" else CELEBA_BOX
            self._embed: Embed = lambda images: network(dlib_chips(images, box))
            weights = network.get_weights()
        elif storage.is_model(path):
            self._embed, weights = Recogniser(path, policy), storage.read(path).arrays.values()
        elif path.suffix == ".keras" and path.is_file():
            self._embed, weights = _load_keras(path)
        elif path.suffix.lower() == ".onnx" and path.is_file():
            self._embed, weights = _load_onnx(path, framing, for_loss)
        elif (path / "saved_model.pb").exists():
            self._embed, weights = _load_saved_model(path)
        else:
            raise UserError(
                f"{source} is not an identity network. Give dlib, a .keras or .onnx file, a SavedModel's folder, "
                "or a run of the recogniser preset."
            )
        self.fingerprint = fingerprint(weights)

    def __call__(self, images: tf.Tensor) -> tf.Tensor:
        """Images of any size in [-1, 1] -> float32 [N, features] of unit length."""
        return tf.math.l2_normalize(tf.cast(self._embed(images), tf.float32), 1)

    def embed(self, images: np.ndarray) -> np.ndarray:
        """The same for any number of uint8 images."""
        shape = images.shape[1:]
        if shape not in self._traced:
            signature = [tf.TensorSpec([None, *shape], tf.uint8)]
            self._traced[shape] = tf.function(lambda x: never_alone(self, from_bytes(x)), signature, autograph=False)
        return np.concatenate([self._traced[shape](part) for part in batches(images, 64)])


def _fitted(path: Path, network: Embed, inputs: list, outputs: list) -> Embed:
    shapes = [tuple(tensor.shape) for tensor in (*inputs, *outputs)]
    if list(map(len, shapes)) != [4, 2] or None in shapes[0][1:] or shapes[0][3] not in (1, 3):
        raise UserError(
            f"{path} must map one [N, H, W, C] input of a fixed size to one [N, features] output: {shapes}."
        )
    return lambda images: network(fit_images(images, *shapes[0][1:]))


def _load_onnx(path: Path, framing: str, for_loss: bool) -> tuple[Embed, list[np.ndarray]]:
    network = OnnxFace(path)
    if for_loss and network.obstacle:
        raise UserError(
            f"{path} can judge and screen, but cannot give the gradients that a loss needs, since {network.obstacle}. "
            "Train with another identity.network, such as dlib, and give this one to --identity_judge or --network."
        )
    run, box = network.differentiable if for_loss else network.run, ARCFACE_BOXES.get(framing)

    def embed(images: tf.Tensor) -> tf.Tensor:
        images = crop(images, box, 112) if box and network.shape[:2] == (112, 112) else tf.cast(images, tf.float32)
        return run(fit_images(images, *network.shape))

    return embed, list(network.weights.values())


def _load_keras(path: Path) -> tuple[Embed, list[np.ndarray]]:
    try:
        network = keras.saving.load_model(path, compile=False, safe_mode=True)
        inputs, outputs = network.inputs, network.outputs
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(
            f"{path} cannot be loaded without running code from it ({str(error).splitlines()[0]}). "
            "Save it as a functional model of built-in layers, or export it as a SavedModel."
        ) from error
    return _fitted(path, network, inputs, outputs), network.get_weights()


def _load_saved_model(path: Path) -> tuple[Embed, list[np.ndarray]]:
    graph = saved_model_pb2.SavedModel.FromString((path / "saved_model.pb").read_bytes()).meta_graphs[0]
    functions = graph.graph_def.library.function
    savers = {f.signature.name for f in functions if f.signature.name.startswith("__inference__traced_save")}
    nodes = [node for function in functions if function.signature.name not in savers for node in function.node_def]
    nodes += [node for node in graph.graph_def.node if f"{node.name}:0" != graph.saver_def.save_tensor_name]
    for node in nodes:
        calls_saver = any(attribute.func.name in savers for attribute in node.attr.values()) or node.op in savers
        if calls_saver or any(word in node.op for word in _OUTSIDE):
            raise UserError(f"{path} holds a {node.op} operation, which can act on this machine. Export it without.")
    loaded = tf.saved_model.load(str(path))
    if "serving_default" not in loaded.signatures:
        raise UserError(f"{path} has no serving_default signature. Export it with one, from images to embeddings.")
    serve = loaded.signatures["serving_default"]
    inputs, outputs = tf.nest.flatten(serve.structured_input_signature), tf.nest.flatten(serve.structured_outputs)
    constants = (tf.make_ndarray(node.attr["value"].tensor) for node in nodes if node.op == "Const")
    weights = [variable.numpy() for variable in serve.variables] or list(constants)  # A frozen graph has no variables.
    # `loaded` owns the variables, so the function must keep it alive.
    return _fitted(
        path, lambda x: tf.nest.flatten(loaded.signatures["serving_default"](x))[0], inputs, outputs
    ), weights
