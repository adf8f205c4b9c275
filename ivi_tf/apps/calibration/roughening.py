"""Making real pictures look as rough as generated ones, so that what learns from them carries over."""

import numpy as np
from scipy.ndimage import gaussian_filter1d


def _smooth_noise(images: np.ndarray, cells: int, channels: int, rng: np.random.Generator) -> np.ndarray:
    """[N, H, W, channels]: normal noise on a grid of `cells` a side, interpolated."""
    places = np.linspace(0, cells - 1, images.shape[1])
    weights = (1 - np.abs(places[:, None] - np.arange(cells))).clip(0).astype(np.float32)
    noise = rng.standard_normal((len(images), channels, cells, cells), np.float32)
    return np.moveaxis(weights @ noise @ weights.T, 1, 3)


def _warped(images: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Each pixel taken from `shifts` [N, H, W, 2] away, bilinearly."""
    count, size, _, channels = images.shape
    places = (np.moveaxis(np.indices((size, size), np.float32), 0, 2) + shifts).clip(0, size - 1.001)
    whole = places.astype(np.int32)
    down, across = np.split((places - whole).astype(np.float32), 2, 3)
    flat, first = images.reshape(-1, channels), (np.arange(count)[:, None, None] * size + whole[..., 0]) * size
    first += whole[..., 1]
    top, bottom = (flat.take(row, 0) * (1 - across) + flat.take(row + 1, 0) * across for row in (first, first + size))
    return top * (1 - down) + bottom * down


def roughen(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """uint8 [N, H, W, C], each warped, blurred, blotched and made grainy by random amounts, from none to heavy."""
    size, channels = images.shape[1], images.shape[3]

    def amount(most: float) -> np.ndarray:
        return most * severity * rng.random((len(images), 1, 1, 1), np.float32)

    severity = np.minimum(1.5 * rng.random((len(images), 1, 1, 1), np.float32), 1)
    rough = _warped(images.astype(np.float32), amount(size / 40) * _smooth_noise(images, 7, 2, rng))
    blurred = gaussian_filter1d(gaussian_filter1d(rough, size / 32, 1), size / 32, 2)
    rough += (amount(1.5).clip(0, 1)) * (blurred - rough)
    rough += amount(14) * _smooth_noise(images, max(size // 3, 2), 1, rng)
    rough += amount(7) * _smooth_noise(images, max(size // 4, 2), channels, rng)
    rough += amount(8) * rng.standard_normal((len(images), size, size, 1), np.float32)
    return rough.round().clip(0, 255).astype(np.uint8)
