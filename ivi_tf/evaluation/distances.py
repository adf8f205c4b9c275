"""Scores of a set of generated images, from a network's features: arrays [N, F], a row per image."""

from collections.abc import Iterator

import numpy as np
from scipy.special import rel_entr, softmax

ROWS = 512  # handled at a time, so that memory grows with N and never with its square
KID_SUBSETS = 100
KID_SUBSET_SIZE = 1000
NEIGHBOUR = 3
SCORE_SPLITS = 10


def _chunks(features: np.ndarray) -> Iterator[np.ndarray]:
    return (features[start : start + ROWS] for start in range(0, len(features), ROWS))


def _moments(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = features.mean(axis=0, dtype=np.float64)
    scatter = np.zeros((len(mean), len(mean)))
    for chunk in _chunks(features):
        centred = chunk - mean
        scatter += centred.T @ centred
    return mean, scatter / (len(features) - 1)


def frechet_distance(reals: np.ndarray, fakes: np.ndarray) -> float:
    """FID (Heusel et al. 2017): |m1 - m2|^2 + trace(C1 + C2 - 2 sqrt(C1 C2))."""
    (real_mean, real_covariance), (fake_mean, fake_covariance) = _moments(reals), _moments(fakes)
    # With C1 = R R^T, the symmetric R^T C2 R has the eigenvalues of C1 C2. They stay real if either is singular.
    values, vectors = np.linalg.eigh(real_covariance)
    root = vectors * np.sqrt(values.clip(0))
    shared = np.sqrt(np.linalg.eigvalsh(root.T @ fake_covariance @ root).clip(0)).sum()
    spread = np.trace(real_covariance) + np.trace(fake_covariance) - 2 * shared
    return max(float(np.square(real_mean - fake_mean).sum() + spread), 0.0)


def kernel_distance(reals: np.ndarray, fakes: np.ndarray) -> float:
    """KID (Binkowski et al. 2018): the unbiased squared MMD with the kernel (x.y / F + 1)^3, over seeded subsets."""
    if max(len(reals), len(fakes)) <= KID_SUBSET_SIZE:
        return _squared_mmd(reals, fakes)
    random = np.random.default_rng(0)

    def subset(features: np.ndarray) -> np.ndarray:
        return features[random.permutation(len(features))[:KID_SUBSET_SIZE]]

    return float(np.mean([_squared_mmd(subset(reals), subset(fakes)) for _ in range(KID_SUBSETS)]))


def _squared_mmd(x: np.ndarray, y: np.ndarray) -> float:
    def kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        linear = (a @ b.T).astype(np.float64) / a.shape[1] + 1
        return linear * linear * linear

    def within(a: np.ndarray) -> float:
        values = kernel(a, a)
        return (values.sum() - values.trace()) / (len(a) * (len(a) - 1))

    return float(within(x) + within(y) - 2 * kernel(x, y).mean())


def precision_and_recall(reals: np.ndarray, fakes: np.ndarray) -> tuple[float, float]:
    """The share of fakes near some real, and of reals near some fake (Kynkaanniemi et al. 2019).

    Near a point means no further from it than its third nearest neighbour in its own set.
    """
    real_radii, fake_radii = _squared_radii(reals), _squared_radii(fakes)
    precise, recalled = [], np.zeros(len(reals), bool)
    for distances, radii in zip(_squared_distances(fakes, reals), _chunks(fake_radii), strict=True):
        precise.append((distances <= real_radii).any(axis=1))
        recalled |= (distances <= radii[:, None]).any(axis=0)
    return float(np.concatenate(precise).mean()), float(recalled.mean())


def nearest(features: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """[N]: the distance from each row to the nearest of the gallery's."""
    return np.sqrt(np.concatenate([block.min(1) for block in _squared_distances(features, gallery)]).clip(0))


def _squared_radii(features: np.ndarray) -> np.ndarray:
    radii = []
    for distances in _squared_distances(features, features):
        distances.partition(NEIGHBOUR, axis=1)  # place 0 is the point itself
        radii.append(distances[:, NEIGHBOUR].copy())  # a view would keep the whole block alive
    return np.concatenate(radii)


def _squared_distances(rows: np.ndarray, columns: np.ndarray) -> Iterator[np.ndarray]:
    """The matrix of squared distances, a block of rows at a time."""
    column_norms = np.einsum("nf,nf->n", columns, columns)
    for chunk in _chunks(rows):
        distances = (-2 * chunk) @ columns.T
        distances += np.einsum("nf,nf->n", chunk, chunk)[:, None]
        distances += column_norms
        yield distances


def inception_score(features: np.ndarray, classifier: np.ndarray) -> tuple[float, float]:
    """IS (Salimans et al. 2016): mean and deviation over ten splits. As there, the [F, classes] layer has no bias."""
    scores = []
    for split in np.array_split(features, SCORE_SPLITS):
        probabilities = softmax((split @ classifier).astype(np.float64), axis=1)
        scores.append(np.exp(rel_entr(probabilities, probabilities.mean(axis=0)).sum(axis=1).mean()))
    return float(np.mean(scores)), float(np.std(scores))
