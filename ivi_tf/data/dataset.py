"""A stored data set: NVIDIA's records and labels, with our side files where there are any."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from ivi_tf.core.errors import UserError, unknown
from ivi_tf.core.files import claim
from ivi_tf.data import side_files
from ivi_tf.data.annotations import Annotations, label_matrix
from ivi_tf.data.records import open_pyramid

_LOCK_SECONDS = 60  # How long a change waits for another to finish.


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

        self.annotations = side_files.load_annotations(self.path, len(self))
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

    def __fspath__(self) -> str:
        return str(self.path)

    @cached_property
    def names(self) -> list[str]:
        """Each image's source file; where none was recorded, the name that `extract` gives it."""
        if file := side_files.find(self.path, side_files.NAMES):
            return side_files.read_array(file, len(self), 1).tolist()
        return [extracted_name(index) for index in range(len(self))]

    def column(self, name: str) -> np.ndarray:
        """A label column or a measurement, float32 [N], NaN where unknown."""
        columns = self.annotations.columns
        if name in columns:
            return columns[name]
        if name in self.annotations.missing:
            raise UserError(f"{self.path} has no column '{name}'. {self.annotations.missing[name]}")
        raise unknown(f"column of {self.path}", name, [*self.columns, *self.measurements])

    def images(self, indices: Sequence[int] | np.ndarray, resolution: int | None = None) -> np.ndarray:
        """uint8 [N, H, W, C], at the full resolution unless a lower one is given."""
        resolution = resolution or self.resolution
        if resolution not in self._files:
            raise UserError(
                f"{self.path} has no {resolution} px images. Use a power of two from 4 to {self.resolution}."
            )
        return self._files[resolution].read(np.asarray(indices).tolist())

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


def change_annotations(
    path: Path, change: Callable[[Dataset], Annotations], names: Sequence[str] | None = None
) -> None:
    """The one way in which a data set changes: under a lock, from its latest state, and wholly or not at all."""
    with claim(path, wait=_LOCK_SECONDS):
        dataset = Dataset(path)
        changed = change(dataset)
        # Where every label was a factor, new ones are too. CelebA, with its 40 labels, keeps its six factors.
        if dataset.factors and set(dataset.columns) == {factor.columns[0] for factor in dataset.factors}:
            changed.record_factors([name for name in changed.labels if name not in dataset.columns])
        side_files.replace_annotations(path, changed, len(dataset), names)


def extracted_name(index: int) -> str:
    return f"img{index:08}.png"
