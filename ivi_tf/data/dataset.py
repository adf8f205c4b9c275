"""A stored data set: NVIDIA's records and labels, with our side files where there are any."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from ivi_tf.core.errors import UserError, unknown
from ivi_tf.data.annotations import NAMES, label_matrix, load_annotations, read_array
from ivi_tf.data.records import open_pyramid


class Dataset:
    """Opening checks the files against each other. Images stay on disk until they are asked for."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if not self.path.is_dir():
            raise UserError(
                f"There is no data set at {self.path}: it is not a folder. Make one with `ivi dataset create_...`."
            )
        self._files = open_pyramid(self.path)
        self.resolution = max(self._files)
        self.channels = self._files[self.resolution].channels

        self.annotations = load_annotations(self.path, len(self))
        self.columns = tuple(self.annotations.labels)
        self.labels = label_matrix(self.annotations, len(self))
        # Views, so that the labels are held in memory once.
        self.annotations.labels = dict(zip(self.columns, self.labels.T, strict=True))
        self.measurements = self.annotations.measurements
        self.identities = self.annotations.identities
        self.factors = self.annotations.factors
        self.model_labelled = self.annotations.model_labelled
        is_test = np.zeros(len(self), bool) if self.annotations.is_test is None else self.annotations.is_test
        self.training_indices, self.test_indices = np.flatnonzero(~is_test), np.flatnonzero(is_test)

    def __len__(self) -> int:
        return self._files[self.resolution].count

    @cached_property
    def names(self) -> list[str]:
        """Each image's source file; where none was recorded, the name that `extract` gives it."""
        if (self.path / NAMES).exists():
            return read_array(self.path / NAMES, len(self), 1).tolist()
        return [extracted_name(index) for index in range(len(self))]

    def column(self, name: str) -> np.ndarray:
        """A label column or a measurement, float32 [N]."""
        columns = self.measurements | self.annotations.labels
        if name in columns:
            return columns[name]
        if name in self.annotations.missing:
            raise UserError(f"{self.path} has no column '{name}'. {self.annotations.missing[name]}")
        raise unknown(f"column of {self.path}", name, [*self.columns, *self.measurements])

    def images(self, indices: Sequence[int] | np.ndarray, resolution: int | None = None) -> np.ndarray:
        """uint8 [N, H, W, C], at the full resolution unless a lower one is given."""
        side = resolution or self.resolution
        if side not in self._files:
            raise UserError(f"{self.path} has no {side} px images. Use a power of two from 4 to {self.resolution}.")
        return self._files[side].read(np.asarray(indices).tolist())

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the labels, identities and partition, of every image at 4 px and of a few at full size."""
        digest = hashlib.sha256(repr((len(self), self.resolution, self.channels, self.columns)).encode())
        sample = np.linspace(0, len(self) - 1, 16).astype(int)
        parts = [self.images(range(len(self)), min(self._files)), self.images(sample), self.labels, self.test_indices]
        for part in (*parts, self.identities, *self.measurements.values()):
            if part is not None:
                digest.update(part.tobytes())
        return digest.hexdigest()[:16]


def extracted_name(index: int) -> str:
    return f"img{index:08}.png"
