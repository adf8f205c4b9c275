"""The weights in dlib's dlib_face_recognition_resnet_model_v1.dat.

The file lists the layers from input to output. Each begins with its type's name; those with weights go on with one
flat tensor, then their settings. We read those and skip the rest, which is training state.
"""

import bz2
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ivi_tf.core.errors import UserError

CONVOLUTIONS = 29


@dataclass(frozen=True)
class Convolution:
    """A convolution, with the per-channel affine layer that follows it folded in."""

    kernel: np.ndarray  # [H, W, in, out]
    bias: np.ndarray
    stride: int


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self.position = 0

    def skip_to(self, layer: str) -> None:
        marker = bytes([1, len(layer)]) + layer.encode()
        found = self.content.find(marker, self.position)
        if found < 0:
            raise ValueError(f"no '{layer}' layer after byte {self.position}")
        self.position = found + len(marker)

    def integers(self, count: int) -> list[int]:
        """Each is a byte that gives a length, then that many bytes, lowest first. None that we read is negative."""
        values = []
        for _ in range(count):
            start = self.position + 1
            length = self.content[self.position]
            if not 1 <= length <= 4:
                raise ValueError(f"no size at byte {self.position}")
            self.position = start + length
            values.append(int.from_bytes(self.content[start : self.position], "little"))
        return values

    def tensor(self) -> np.ndarray:
        _version, *shape = self.integers(5)
        values = np.frombuffer(self.content, "<f4", math.prod(shape), self.position)
        self.position += values.nbytes
        return values

    def convolution(self, inputs: int) -> Convolution:
        self.skip_to("con_4")
        values = self.tensor()
        outputs, rows, columns, stride = self.integers(4)
        kernel = values[:-outputs].reshape(outputs, inputs, rows, columns).transpose(2, 3, 1, 0)
        self.skip_to("affine_")
        scale, shift = self.tensor().reshape(2, outputs)
        return Convolution(kernel * scale, values[-outputs:] * scale + shift, stride)

    def projection(self, inputs: int) -> np.ndarray:
        self.skip_to("fc_2")
        outputs, _inputs = self.integers(2)
        return self.tensor().reshape(inputs, outputs)


def read_dlib_weights(path: Path) -> tuple[list[Convolution], np.ndarray]:
    """The convolutions in order, and the last layer's [in, out] matrix, from a .dat or a .dat.bz2."""
    try:
        content = path.read_bytes()
        reader = _Reader(bz2.decompress(content) if path.suffix == ".bz2" else content)
        reader.skip_to("input_rgb_image_sized")
        convolutions, channels = [], 3
        for _ in range(CONVOLUTIONS):
            convolutions.append(reader.convolution(channels))
            channels = len(convolutions[-1].bias)
        return convolutions, reader.projection(channels)
    except (OSError, ValueError, IndexError, OverflowError) as error:
        raise UserError(
            f"Cannot read {path} as dlib's face network ({error}). "
            "Use dlib_face_recognition_resnet_model_v1.dat or its .bz2, from dlib.net/files."
        ) from error
