"""A small model of anything visible in aligned images: fixed features, then ridge regression."""

from dataclasses import dataclass

import numpy as np

from ivi_tf.core.parallel import batches
from ivi_tf.images.pixels import as_picture, fit_square, stack_pictures

SIDE = 60  # Images of another size are resized to this.
_CELL, _DIRECTIONS = 3, 12


def _means(images: np.ndarray, side: int) -> np.ndarray:
    """[N, SIDE, SIDE, ...] averaged down to the given side, then flattened."""
    step = SIDE // side
    # Summing in two steps is several times faster than a mean over short inner axes.
    rows = images.reshape(len(images), side, step, *images.shape[2:]).sum(2, dtype=np.float32)
    blocks = sum(rows[:, :, offset::step] for offset in range(step))
    return np.reshape(blocks, (len(images), -1)) / step**2


def _orientations(grey: np.ndarray) -> np.ndarray:
    """Histograms of the gradient's direction in 9 x 9 overlapping blocks, each normalised for contrast."""
    count, cells = len(grey), SIDE // _CELL
    down, across = np.gradient(np.sqrt(grey + 4), axis=(1, 2))
    direction = (np.arctan2(down, across) * (_DIRECTIONS / 2 / np.pi) + (_DIRECTIONS + 0.5)).astype(np.int32)
    cell = np.arange(SIDE) // _CELL
    cell = (np.arange(count)[:, None, None] * cells + cell[:, None]) * cells + cell
    bins = (cell * _DIRECTIONS + direction % _DIRECTIONS).ravel()
    sums = np.bincount(bins, np.sqrt(down**2 + across**2).ravel(), count * cells**2 * _DIRECTIONS)
    blocks = sums.astype(np.float32).reshape(count, cells, cells, _DIRECTIONS)
    blocks = blocks[:, :-2:2] + 2 * blocks[:, 1:-1:2] + blocks[:, 2::2]
    blocks = blocks[:, :, :-2:2] + 2 * blocks[:, :, 1:-1:2] + blocks[:, :, 2::2]
    return np.sqrt(blocks / (blocks.sum(3, keepdims=True) + 7)).reshape(count, -1)


def _features(images: np.ndarray) -> np.ndarray:
    channels = images.shape[3]
    if images.shape[1:3] != (SIDE, SIDE):
        images = stack_pictures([fit_square(as_picture(image), SIDE) for image in images], SIDE, channels)
    grey = np.einsum("nhwc->nhw", images, dtype=np.float32) / channels
    shading = _means(grey, 15)
    shading = (shading - shading.mean(1, keepdims=True)) / (shading.std(1, keepdims=True) + 1)
    # The weights give each group a say in proportion to its use, since the ridge treats all features alike.
    return np.concatenate([_orientations(grey), 0.15 * shading, _means(images, 5) / 255], axis=1)


def features(images: np.ndarray) -> np.ndarray:
    """float32 [N, F] from one or more uint8 [N, H, W, C] images: edges, shading and coarse colour. F depends on C."""
    return np.concatenate([_features(batch) for batch in batches(images, 32)])


@dataclass(frozen=True)
class Ridge:
    """A linear map. Store it with `dataclasses.asdict`, and restore it with `Ridge(**arrays)`."""

    weights: np.ndarray  # float32 [F, K]
    bias: np.ndarray  # float32 [K]

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """[N, K] from [N, F]."""
        # Not a matrix product: BLAS would start a set of threads in every worker process.
        return np.einsum("nf,kf->nk", inputs, np.ascontiguousarray(self.weights.T)) + self.bias


def fit_ridge(inputs: np.ndarray, targets: np.ndarray) -> tuple[Ridge, np.ndarray]:
    """Fit [N, K] targets to [N, F] inputs, choosing each target's regularisation by leave-one-out validation.

    Also returns the [N, K] predictions that each sample gets from the fit on all the others.
    """
    from sklearn.linear_model import RidgeCV  # Late, because it takes a second and workers only predict.

    inputs, targets = inputs.astype(np.float64), targets.astype(np.float64)
    mean_eigenvalue = inputs.var(0).sum() * len(inputs) / min(inputs.shape)
    penalties = (mean_eigenvalue + 1e-9) * np.logspace(-3, 3, 19)
    # With a scoring function, `cv_results_` holds predictions and not errors. The default mode is 3.6 times slower.
    search = RidgeCV(
        penalties, scoring="neg_mean_squared_error", gcv_mode="svd", alpha_per_target=True, store_cv_results=True
    ).fit(inputs, targets)
    best, each = np.searchsorted(penalties, np.atleast_1d(search.alpha_)), np.arange(targets.shape[1])
    weights = search.coef_.reshape(len(each), -1).T.astype(np.float32)
    return Ridge(weights, np.atleast_1d(search.intercept_).astype(np.float32)), search.cv_results_[:, each, best]
