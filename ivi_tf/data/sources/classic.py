"""The small benchmark sets that NVIDIA's tool converts: MNIST, CIFAR and SVHN."""

import gzip
import math
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ivi_tf.core import limits, safe_pickle
from ivi_tf.core.errors import UserError
from ivi_tf.data.annotations import Annotations, numbered_columns, one_hot
from ivi_tf.data.listing import require_file
from ivi_tf.data.writer import Batch, check_output, stored_order, write_dataset

_MAX_IDX_BYTES = 2**30


def _write(out: Path, source: Path, images: np.ndarray, classes: np.ndarray, class_count: int) -> None:
    if classes.shape != (len(images),) or not np.isin(classes, range(class_count)).all():
        raise UserError(f"{source} lacks a class from 0 to {class_count - 1} for some images. Download it again.")
    order = stored_order(len(images))
    annotations = Annotations(one_hot(classes[order], numbered_columns(class_count)))
    write_dataset(out, images[order], Batch, 32, images.shape[3], annotations)


def _read_idx(path: Path, item_shape: tuple[int, ...]) -> np.ndarray:
    try:
        with gzip.open(require_file(path)) as file:
            _, count, *shape = struct.unpack(f">{2 + len(item_shape)}I", file.read(8 + 4 * len(item_shape)))
            size = count * math.prod(shape)
            if tuple(shape) != item_shape or not 0 < size <= _MAX_IDX_BYTES:
                raise EOFError(f"its header announces {count} items of shape {shape}")
            if len(content := file.read(size + 1)) != size:
                raise EOFError(f"it does not hold the {count} items that it announces")
    except (gzip.BadGzipFile, EOFError, zlib.error, struct.error) as error:
        raise UserError(f"{path} is damaged or is not MNIST's: {error}. Download it again.") from error
    return np.frombuffer(content, np.uint8).reshape(count, *shape)


def _digits(source: Path) -> np.ndarray:
    return np.pad(_read_idx(source / "train-images-idx3-ubyte.gz", (28, 28)), [(0, 0), (2, 2), (2, 2)])


def create_mnist(out: Path, source: Path) -> None:
    check_output(out)
    _write(out, source, _digits(source)[..., None], _read_idx(source / "train-labels-idx1-ubyte.gz", ()), 10)


@dataclass(frozen=True)
class _StackedDigits:
    """Three digits as the channels of each image, put together only when a slice is asked for."""

    digits: np.ndarray
    draws: np.ndarray

    def __len__(self) -> int:
        return len(self.draws)

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.digits[self.draws[rows]].transpose(0, 2, 3, 1)


def create_mnistrgb(out: Path, source: Path, num_images: int = 1_000_000, random_seed: int = 123) -> None:
    check_output(out, 32, num_images, channels=3)
    limits.check_memory(f"Drawing {num_images:,} images", 40 * num_images, "Lower --num_images.")
    digits = _digits(source)
    draws = np.random.RandomState(random_seed % 2**32).randint(len(digits), size=(num_images, 3))
    write_dataset(out, _StackedDigits(digits, draws), Batch, 32, 3, Annotations())


def _convert_pickles(out: Path, source: Path, names: Sequence[str], keys: tuple[Any, Any], class_count: int) -> None:
    """`keys` find the 32 px CHW images and their classes in each pickle."""
    check_output(out)
    images, classes = [], []
    for path in [require_file(source / name) for name in names]:
        content = safe_pickle.load(path)
        try:
            classes.append(np.asarray(content[keys[1]], np.int64).ravel())
            planes = np.asarray(content[keys[0]]).astype(np.uint8, casting="safe")
            images.append(planes.reshape(len(classes[-1]), 3, 32, 32).transpose(0, 2, 3, 1))
        except (LookupError, TypeError, ValueError) as error:
            raise UserError(f"{path} does not hold 32 px images and classes ({error!r}). Download it again.") from error
    _write(out, source, np.concatenate(images), np.concatenate(classes), class_count)


def create_cifar10(out: Path, source: Path) -> None:
    _convert_pickles(out, source, [f"data_batch_{number}" for number in range(1, 6)], ("data", "labels"), 10)


def create_cifar100(out: Path, source: Path) -> None:
    _convert_pickles(out, source, ["train"], ("data", "fine_labels"), 100)


def _read_svhn(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """A MATLAB file of X [32, 32, 3, N] and y [N, 1], in which the digit 0 is class 10."""
    from scipy.io import loadmat, matlab, whosmat

    try:
        shapes = {name: (shape, kind) for name, shape, kind in whosmat(require_file(path))}
        (*image_shape, count), kind = shapes["X"]
        if (image_shape, kind, shapes["y"][0]) != ([32, 32, 3], "uint8", (count, 1)):
            raise ValueError(f"it holds {shapes}")
        limits.check_memory(f"Reading {path}", 3 * count * 32 * 32 * 3, "Use a machine with more.")
        content = loadmat(path, variable_names=("X", "y"))
    except UserError:
        raise
    except (LookupError, ValueError, TypeError, OSError, NotImplementedError, zlib.error, matlab.MatReadError) as error:
        raise UserError(f"{path} is damaged or is not SVHN's train_32x32.mat ({error!r}). Download that.") from error
    classes = content["y"].ravel()
    return content["X"].transpose(3, 0, 1, 2), np.where(classes == 10, 0, classes)


def create_svhn(out: Path, source: Path) -> None:
    """From the official train_32x32.mat or its folder, or from the pickles that NVIDIA's tool reads."""
    pickles = [f"train_{number}.pkl" for number in range(1, 4)]
    if (source / pickles[0]).exists():
        _convert_pickles(out, source, pickles, (0, 1), 10)
        return
    check_output(out)
    _write(out, source, *_read_svhn(source if source.is_file() else source / "train_32x32.mat"), 10)
