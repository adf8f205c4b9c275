"""NVIDIA's TFRecord files: one per resolution, each record a tf.train.Example of `shape` and CHW `data`.

All records of a file have one length, so any of them can be read by its index, without TensorFlow.
"""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import google_crc32c
import numpy as np

from ivi_tf.core.errors import UserError

RESOLUTIONS = tuple(2**level for level in range(2, 13))
_HEADER_BYTES, _CHECKSUM_BYTES = 12, 4
_REMEDY = "Copy the data set again, or create it again."


def _checksum(content: bytes) -> bytes:
    """TFRecord's masked CRC-32C."""
    crc = google_crc32c.value(content)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number: int, content: bytes, following: int = 0) -> bytes:
    """A length-delimited protobuf field, whose content goes on for `following` bytes more."""
    return bytes([number << 3 | 2]) + _varint(len(content) + following) + content


@dataclass(frozen=True)
class _Layout:
    """The bytes around the pixels. Protobuf writes the two features in either order, even within one file."""

    header: bytes
    shape_first: bytes  # What precedes the pixels in each of the two orders.
    data_first: bytes
    pixel_bytes: int

    @property
    def record_bytes(self) -> int:
        return _HEADER_BYTES + len(self.shape_first) + self.pixel_bytes + _CHECKSUM_BYTES


@cache
def _layout(channels: int, resolution: int) -> _Layout:
    size = channels * resolution * resolution
    sizes = _varint(channels) + 2 * _varint(resolution)
    shape = _field(1, _field(1, b"shape") + _field(2, _field(3, _field(1, sizes))))
    data = _field(1, _field(1, b"data") + _field(2, _field(1, _field(1, b"", size), size), size), size)
    shape_first = _field(1, shape + data, size)
    length = struct.pack("<Q", len(shape_first) + size)
    return _Layout(length + _checksum(length), shape_first, _field(1, data, size + len(shape)), size)


def resolutions_up_to(resolution: int) -> list[int]:
    if resolution not in RESOLUTIONS:
        raise UserError(f"The resolution cannot be {resolution}. Use a power of two from 4 to {RESOLUTIONS[-1]}.")
    return [level for level in RESOLUTIONS if level <= resolution]


def bytes_per_image(channels: int, resolution: int) -> int:
    """The disk space of one image, over all the files."""
    return sum(_layout(channels, level).record_bytes for level in resolutions_up_to(resolution))


def _encode(planes: np.ndarray) -> bytes:
    layout = _layout(*planes.shape[1:3])
    examples = (layout.shape_first + image.tobytes() for image in planes)
    return b"".join(part for example in examples for part in (layout.header, example, _checksum(example)))


def encode_pyramid(images: np.ndarray) -> dict[int, bytes]:
    """The records of uint8 [N, H, W, C] images, for each resolution from theirs down to 4."""
    planes = np.ascontiguousarray(images.transpose(0, 3, 1, 2))
    records = {planes.shape[2]: _encode(planes)}
    # As in NVIDIA's tool, each level is the mean of the unrounded level above, so rounding errors do not add up.
    while planes.shape[2] > RESOLUTIONS[0]:
        rows = np.add(planes[:, :, ::2], planes[:, :, 1::2], dtype=np.float32)
        planes = (rows[..., ::2] + rows[..., 1::2]) * np.float32(0.25)
        records[planes.shape[2]] = _encode(np.rint(planes).astype(np.uint8))
    return records


class RecordFile:
    """One resolution of a data set. Its shape is learnt from the first record, not from the file's name."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            header = file.read(_HEADER_BYTES)
        shapes = {
            _layout(channels, resolution).header: (channels, resolution)
            for channels in (1, 3)
            for resolution in RESOLUTIONS
        }
        if header not in shapes:
            raise UserError(f"{path} is empty, damaged, or does not hold images in NVIDIA's format. {_REMEDY}")
        self.channels, self.resolution = shapes[header]
        self.count, rest = divmod(path.stat().st_size, _layout(self.channels, self.resolution).record_bytes)
        if rest:
            raise UserError(f"{path} is truncated: it ends in the middle of image {self.count}. {_REMEDY}")

    def read(self, indices: Iterable[int]) -> np.ndarray:
        """uint8 [N, H, W, C]. Each call has its own file handle, so threads may share this object."""
        layout = _layout(self.channels, self.resolution)
        length, pixels = layout.record_bytes, bytearray()
        with self.path.open("rb", buffering=0) as file:
            for index in indices:
                if not 0 <= index < self.count:
                    raise IndexError(f"{self.path} has no image {index}: it holds {self.count}.")
                file.seek(index * length)
                record = file.read(length)
                example = record[_HEADER_BYTES:-_CHECKSUM_BYTES]
                prefix = layout.shape_first if example.startswith(layout.shape_first) else layout.data_first
                if not example.startswith(prefix) or _checksum(example) != record[-_CHECKSUM_BYTES:]:
                    raise UserError(f"{self.path} is damaged at image {index}. {_REMEDY}")
                pixels += example[len(prefix) : len(prefix) + layout.pixel_bytes]
        planes = np.frombuffer(pixels, np.uint8).reshape(-1, self.channels, self.resolution, self.resolution)
        return np.stack(list(planes.swapaxes(0, 1)), -1)  # Five times as fast as copying a transpose.


def open_pyramid(folder: Path) -> dict[int, RecordFile]:
    """The record files of a folder by their resolution, checked to be complete and of one data set."""
    files: dict[int, RecordFile] = {}
    for file in map(RecordFile, sorted(folder.glob("[!.]*.tfrecords"))):
        if file.resolution in files:
            raise UserError(
                f"{files[file.resolution].path} and {file.path.name} both hold {file.resolution} px images. "
                "Give each data set a folder of its own."
            )
        files[file.resolution] = file
    if not files:
        raise UserError(
            f"{folder} is not a data set: it has no .tfrecords files. "
            "Make one from pictures with `ivi dataset create_from_images`."
        )
    for resolution in resolutions_up_to(max(files)):
        if resolution not in files:
            raise UserError(
                f"{folder} lacks its {resolution} px file, *-r{resolution.bit_length() - 1:02}.tfrecords. {_REMEDY}"
            )
        file, first = files[resolution], files[RESOLUTIONS[0]]
        if (file.count, file.channels) != (first.count, first.channels):
            raise UserError(
                f"{file.path} holds {file.count} images of {file.channels} channels, but {first.path.name} holds "
                f"{first.count} of {first.channels}: one is truncated, or left from another data set. {_REMEDY}"
            )
    return files
