"""The pretrained networks in whose features images are compared. Scores from different ones do not compare."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf
from safetensors.numpy import load_file

from ivi_tf.core.downloads import Download, HubFile, fetch, sha256_of
from ivi_tf.core.errors import UserError, unknown
from ivi_tf.evaluation.inception_graph import read_inception_graph
from ivi_tf.networks.timm_networks import INCEPTION_V3, RESNET18, Weights, inception_v3, resnet18

BACKBONES: dict[str, Download | HubFile] = {
    # Its publisher gives no checksum that we know of. Each score records the file's, and reading it runs no code.
    "inception": Download(
        "classify_image_graph_def.pb",
        "https://storage.googleapis.com/download.tensorflow.org/models/image/imagenet/inception-2015-12-05.tgz",
        None,
    ),
    "inception-timm": INCEPTION_V3,
    "resnet18": RESNET18,
}
INCEPTION_SIDE = 299
PIXELS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Backbone:
    name: str  # as scores report it
    sha256: str  # of the weights' file
    side: int  # that images are resized to
    network: Callable[[tf.Tensor], tf.Tensor]  # float32 [N, H, W, 3] in [0, 255] to [N, F]
    classifier: np.ndarray  # [F, classes]

    def features(self, images: np.ndarray) -> np.ndarray:
        """uint8 [N, H, W, 3] to float32 [N, F]."""
        batch = PIXELS_AT_ONCE // self.side**2
        parts = np.split(images, range(batch, len(images), batch))
        return np.concatenate([self.network(tf.constant(part, tf.float32)) for part in parts])


def fetch_backbone(name: str) -> Path:
    """The file of a backbone's weights, downloaded if need be."""
    if name not in BACKBONES:
        raise unknown("backbone", name, BACKBONES)
    try:
        return fetch(BACKBONES[name])
    except UserError as error:
        others = " or ".join(other for other in BACKBONES if other != name)
        raise UserError(f"{error} Or choose the backbone {others}; scores do not compare across backbones.") from error


def load_backbone(name: str, resolution: int) -> Backbone:
    """One of `BACKBONES`, for images of this resolution."""
    path = fetch_backbone(name)
    if name == "inception":
        return Backbone("inception-2015-12-05", sha256_of(path), INCEPTION_SIDE, *read_inception_graph(path))
    if name == "inception-timm":
        return _from_timm(name, path, inception_v3, INCEPTION_SIDE, resolution)
    side = min(max(resolution, 64), 224)  # enlarging a small image to the 224 px of training only costs time
    return _from_timm(f"{name}-{side}px", path, resnet18, side, resolution)


def _from_timm(
    name: str, path: Path, architecture: Callable[[tf.Tensor, Weights], tf.Tensor], side: int, resolution: int
) -> Backbone:
    weights = load_file(path)

    @tf.function(input_signature=[tf.TensorSpec([None, resolution, resolution, 3])], autograph=False)
    def network(images: tf.Tensor) -> tf.Tensor:
        return architecture(tf.image.resize(images / 255, (side, side), antialias=resolution > side), weights)

    return Backbone(name, sha256_of(path), side, network, weights["fc.weight"].T)
