"""Which directions of the latent are the scene, and not the person.

They are those that change a picture's rim most and its middle least. The data set's identities say how many there are:
as many as make one person's rims differ as much as a real person's do.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh

from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import paired_records

FEWEST_PEOPLE, MOST_PEOPLE = 100, 1000
PICTURES, STARTS, STEP = 256, 24, 0.7  # Each latent number is stepped from so many random starts.
RESOLUTION = 64  # Pictures are compared at this size at most.

Render = Callable[[np.ndarray, np.ndarray], np.ndarray]  # Latents and parameters -> [N, H, W, C].


def centrality(resolution: int) -> np.ndarray:
    """[H, W]: 1 where the subject of an aligned picture is, falling to 0 at the rim."""
    places = np.linspace(-1, 1, resolution)
    return np.exp(-((places[:, None] - 0.1) ** 2) / 0.5 - places**2 / 0.3)


def _rim(images: np.ndarray) -> np.ndarray:
    return images[:, centrality(images.shape[1]) < 0.25].reshape(len(images), -1).astype(np.float32)


def _middle(images: np.ndarray) -> np.ndarray:
    """Without its mean colour, which is the light's as much as the person's."""
    middle = images[:, centrality(images.shape[1]) > 0.6]
    return (middle - middle.mean(1, keepdims=True)).reshape(len(images), -1)


def _rim_ratio(first: np.ndarray, second: np.ndarray) -> float:
    """How much the rims of pairs differ, over how much those of strangers do."""
    first, second = _rim(first), _rim(second)
    return float(np.square(first - second).mean() / max(np.square(first - np.roll(second, 1, 0)).mean(), 1e-9))


def real_rim_ratio(dataset: Dataset) -> float | None:
    """That for two pictures of one person. None: there are too few people to tell."""
    records = paired_records(dataset)
    if dataset.identities is None or len(records) == 0:
        return None
    firsts = np.unique(dataset.identities[records], return_index=True)[1]
    firsts, resolution = np.random.default_rng(0).permutation(firsts)[:MOST_PEOPLE], min(dataset.resolution, RESOLUTION)
    if len(firsts) < FEWEST_PEOPLE:
        return None
    return _rim_ratio(*(dataset.images(records[firsts + place], resolution) for place in (0, 1)))


def scene_axes(render: Render, size: int, rho: np.ndarray, ratio: float) -> np.ndarray:
    """[size, K], orthonormal, for latents of that size. `rho`: parameters for `PICTURES`, as training draws them."""
    latents, effects = np.random.default_rng(0).standard_normal((len(rho), size), np.float32), np.zeros((2, size, size))
    for start, own in zip(latents[:STARTS], rho, strict=False):
        images = render(start + STEP * np.eye(size + 1, size, dtype=np.float32), np.tile(own, (size + 1, 1)))
        effects += [each @ each.T for each in (part(images[:-1] - images[-1]) for part in (_rim, _middle))]
    on_rim, on_middle = effects
    floor = (0.05 * np.trace(on_middle) / size + 1e-9) * np.eye(size)
    axes = np.linalg.qr(eigh(on_rim, on_middle + floor)[1][:, ::-1])[0]
    axes, first = axes.astype(np.float32), render(latents, rho)
    # Later directions add little to the rim and cost more of the face, so a quarter of the latent is the most.
    for count in np.unique(np.linspace(0, size // 4, 5).astype(int)):
        moved = latents + (latents[::-1] - latents) @ axes[:, :count] @ axes[:, :count].T
        if _rim_ratio(first, render(moved, rho[::-1])) >= ratio:
            break
    return axes[:, :count]
