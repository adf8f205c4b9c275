"""Davis King's public-domain face recognition network from dlib, as a differentiable Keras model."""

from pathlib import Path

import keras
import tensorflow as tf
from keras import ops

from ivi_tf.core.downloads import Download, fetch
from ivi_tf.networks.dlib_file import Convolution, read_dlib_weights
from ivi_tf.networks.face_crops import Box, crop
from ivi_tf.networks.layers import fit_channels

DLIB_WEIGHTS = Download(
    "dlib_face_recognition_resnet_model_v1.dat",
    "http://dlib.net/files/dlib_face_recognition_resnet_model_v1.dat.bz2",
    "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
)
CHIP_SIDE = 150
MEAN_COLOUR = (122.782, 117.001, 104.298)


# Where dlib's own alignment puts its chip in the median CelebA image, within the 128 px crop centred on (89, 121).
# It is raised by a pixel or so, to stay inside the crop.
CELEBA_BOX = Box(left=11 / 128, top=21 / 128, side=107 / 128)
# The same part of the face. CelebA-HQ's alignment takes in about the 160 px from (9, 36) of an aligned CelebA image.
CELEBA_HQ_BOX = Box(left=27 / 160, top=42 / 160, side=107 / 160)


def load_dlib(path: Path | None = None) -> keras.Model:
    """The frozen network, from [N, 150, 150, 3] in [-1, 1] to [N, 128]. With no path, the file is downloaded once.

    Embeddings closer than 0.6 are one person, by dlib's rule. They share a large mean and are not of unit length.
    """
    (stem, *convolutions), projection = read_dlib_weights(path or fetch(DLIB_WEIGHTS))
    chips = keras.Input((CHIP_SIDE, CHIP_SIDE, 3), dtype="float32")
    offsets = [(127.5 - mean) / 256 for mean in MEAN_COLOUR]
    x = keras.layers.Rescaling(127.5 / 256, offsets, dtype="float32")(chips)
    x = ops.max_pool(ops.relu(_convolve(x, stem)), 3, strides=2)
    for first, second in zip(convolutions[::2], convolutions[1::2], strict=True):
        branch = _convolve(ops.relu(_convolve(x, first)), second)
        shortcut = ops.average_pool(x, 2, strides=2) if first.stride == 2 else x
        x = ops.relu(_add_padded(branch, shortcut))
    dense = keras.layers.Dense(projection.shape[1], use_bias=False, kernel_initializer="zeros", dtype="float32")
    embeddings = dense(ops.mean(x, axis=(1, 2)))
    dense.set_weights([projection])
    model = keras.Model(chips, embeddings, name="dlib_face")
    model.trainable = False
    return model


def _convolve(x: keras.KerasTensor, weights: Convolution) -> keras.KerasTensor:
    layer = keras.layers.Conv2D(
        len(weights.bias),
        weights.kernel.shape[:2],
        weights.stride,
        padding="same" if weights.stride == 1 else "valid",
        kernel_initializer="zeros",
        dtype="float32",
    )
    x = layer(x)
    layer.set_weights([weights.kernel, weights.bias])
    return x


def _add_padded(a: keras.KerasTensor, b: keras.KerasTensor) -> keras.KerasTensor:
    """dlib's sum of unequal tensors: each gains zeros at the end of every axis on which it is the shorter."""

    def padded(x: keras.KerasTensor, other: keras.KerasTensor) -> keras.KerasTensor:
        missing = [max(wanted - size, 0) for size, wanted in zip(x.shape[1:], other.shape[1:], strict=True)]
        return ops.pad(x, [(0, 0)] + [(0, count) for count in missing]) if any(missing) else x

    return padded(a, b) + padded(b, a)


def dlib_chips(images: tf.Tensor, box: Box = CELEBA_BOX) -> tf.Tensor:
    """Crop and resize aligned faces [N, H, W, 1 or 3] in [-1, 1] to float32 [N, 150, 150, 3], differentiably."""
    return fit_channels(crop(images, box, CHIP_SIDE), 3)
