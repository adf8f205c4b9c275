"""Multi-scale structural similarity (Wang et al. 2003), with the progressive GAN's window for small images."""

import numpy as np
from scipy.ndimage import correlate1d

EXPONENTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)
C1, C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2


def msssim(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The similarity [N] of each pair of images [N, H, W, C] in [0, 255], whose resolution is a multiple of 16."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    score = np.ones(len(a))
    for exponent in EXPONENTS[:-1]:
        _, structure = _similarities(a, b)
        score *= _pooled(structure) ** exponent
        a, b = _halve(a), _halve(b)
    luminance, structure = _similarities(a, b)
    return score * _pooled(luminance * structure) ** EXPONENTS[-1]


def ssim(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The same at the one scale of the images, of any resolution."""
    luminance, structure = _similarities(a.astype(np.float64), b.astype(np.float64))
    return _pooled(luminance * structure)


def _similarities(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The maps of SSIM's luminance term and of its contrast-structure term."""
    mean_a, mean_b = _local_mean(a), _local_mean(b)
    product, squares = mean_a * mean_b, mean_a**2 + mean_b**2
    covariance = _local_mean(a * b) - product
    variances = _local_mean(a * a + b * b) - squares
    return (2 * product + C1) / (squares + C1), (2 * covariance + C2) / (variances + C2)


def _local_mean(images: np.ndarray) -> np.ndarray:
    """A Gaussian mean wherever the window fits. It is 11 wide, and shrinks to fit a smaller image."""
    resolution = images.shape[1]
    width = min(11, resolution)
    window = np.exp(-0.5 * ((np.arange(width) - (width - 1) / 2) / (1.5 * width / 11)) ** 2)
    window /= window.sum()
    inside = slice(width // 2, resolution - (width - 1) // 2)
    return correlate1d(correlate1d(images, window, axis=1)[:, inside], window, axis=2)[:, :, inside]


def _pooled(similarity: np.ndarray) -> np.ndarray:
    return similarity.mean(axis=(1, 2, 3)).clip(0)


def _halve(images: np.ndarray) -> np.ndarray:
    return (images[:, ::2, ::2] + images[:, 1::2, ::2] + images[:, ::2, 1::2] + images[:, 1::2, 1::2]) / 4
