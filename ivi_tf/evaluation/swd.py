"""The sliced Wasserstein distance between patches of Laplacian pyramids (Karras et al. 2018, section 5).

The paper compares every sorted projection of one set with the other's, which takes both sets' patches at once:
2.5 GB a level. We reduce each set alone to the means of 4,096 runs of its sorted projections. That changes only the
runs in which the two sets cross, and makes the reals' half small enough to cache.
"""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import correlate1d

COARSEST_SIDE = 16
PATCH_SIDE = 7
PATCHES_PER_IMAGE = 128
DIRECTIONS = 512  # the paper's 4 rounds of 128
DIRECTIONS_AT_ONCE = 32
QUANTILES = 4096
ROWS_AT_ONCE = 32768
STEPS_PER_GREY_LEVEL = 128  # patches are stored as int16, at half the size; standardising cancels the scale
BINOMIAL = np.array([1, 4, 6, 4, 1]) / 16


def laplacian_pyramid(images: np.ndarray) -> list[np.ndarray]:
    """Levels of images [N, S, S, C] at sides S, S/2, ..., 16. The last is what remains, not a difference."""
    levels = [images.astype(np.float32)]
    while levels[-1].shape[1] > COARSEST_SIDE:
        reduced = _blur(levels[-1])[:, ::2, ::2]
        spread = np.zeros_like(levels[-1])
        spread[:, ::2, ::2] = 4 * reduced
        levels[-1] = levels[-1] - _blur(spread)
        levels.append(reduced)
    return levels


def _blur(images: np.ndarray) -> np.ndarray:
    return correlate1d(correlate1d(images, BINOMIAL, axis=1, mode="mirror"), BINOMIAL, axis=2, mode="mirror")


class Patches(ExitStack):
    """Random patches of a set of images. They wait in `folder`, in nameless files that even a kill leaves none of."""

    def __init__(self, folder: Path, seed: Sequence[int]) -> None:
        super().__init__()
        self._folder = folder
        self._random = np.random.default_rng(seed)
        self._files: dict[int, IO[bytes]] = {}

    def add(self, images: np.ndarray) -> None:
        """Take patches from uint8 [N, S, S, 3]."""
        for level in laplacian_pyramid(images):
            count, resolution = level.shape[:2]
            stored = np.rint(level * STEPS_PER_GREY_LEVEL).astype(np.int16)
            windows = sliding_window_view(stored, (PATCH_SIDE, PATCH_SIDE), axis=(1, 2))  # [N, y, x, C, 7, 7]
            y, x = self._random.integers(windows.shape[1], size=(2, count, PATCHES_PER_IMAGE))
            if resolution not in self._files:
                self._files[resolution] = self.enter_context(tempfile.TemporaryFile(dir=self._folder))  # noqa: SIM115
            self._files[resolution].write(windows[np.arange(count)[:, None], y, x].tobytes())

    def quantiles(self) -> dict[int, np.ndarray]:
        """For each level's resolution, the set's `projected_quantiles`."""
        found = {}
        for resolution, file in self._files.items():
            file.seek(0)
            found[resolution] = projected_quantiles(np.frombuffer(file.read(), np.int16).reshape(-1, 3, PATCH_SIDE**2))
        return found


def directions(size: int) -> np.ndarray:
    """The unit vectors [DIRECTIONS, size] that all sets share. RandomState's stream never changes, as caches need."""
    vectors = np.random.RandomState(0).randn(DIRECTIONS, size)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def projected_quantiles(patches: np.ndarray) -> np.ndarray:
    """Standardise each channel of [N, C, pixels], project, sort, and average runs: [DIRECTIONS, QUANTILES or N]."""
    count, channels, pixels = patches.shape
    chunks = [slice(start, start + ROWS_AT_ONCE) for start in range(0, count, ROWS_AT_ONCE)]
    mean = patches.mean(axis=(0, 2), dtype=np.float64, keepdims=True)[0]
    variance = sum(np.square(patches[chunk] - mean).sum(axis=(0, 2)) for chunk in chunks) / (count * pixels)
    deviation = np.sqrt(variance).clip(1)  # a flat set has none
    # Standardising is linear, so it is folded into the directions and the patches are not copied.
    weights = directions(channels * pixels) / np.repeat(deviation, pixels)
    offsets = weights @ np.repeat(mean, pixels)
    runs = min(QUANTILES, count)
    edges = np.arange(runs + 1) * count // runs
    projections = np.empty((DIRECTIONS_AT_ONCE, count), np.float32)
    sums = []
    for block in weights.astype(np.float32).reshape(-1, DIRECTIONS_AT_ONCE, channels * pixels):
        for chunk in chunks:
            projections[:, chunk] = block @ patches[chunk].reshape(-1, channels * pixels).astype(np.float32).T
        projections.sort(axis=1)
        sums.append(np.add.reduceat(projections, edges[:-1], axis=1))
    return (np.concatenate(sums) / np.diff(edges) - offsets[:, None]).astype(np.float32)


def sliced_wasserstein(real_quantiles: np.ndarray, fake_quantiles: np.ndarray) -> float:
    """The distance between two sets at one level, times 1,000 as in the paper's tables."""
    few, many = sorted((real_quantiles, fake_quantiles), key=np.size)
    places = (2 * np.arange(few.shape[1]) + 1) * many.shape[1] // (2 * few.shape[1])  # A small set has fewer.
    return 1000 * float(np.abs(few - many[:, places]).mean(dtype=np.float64))
