"""Which directions of the latent are the scene, and not the person, as the data set's identities show."""

from collections.abc import Callable

import numpy as np

from ivi_tf.core.parallel import batch_size, batches
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import paired_records

MOST_PICTURES, FEWEST_PEOPLE = 10_000, 100
PERSON_SHARE = 0.98  # The person's directions hold this much of what pictures of one person have in common.


def is_scene(latent_size: int) -> np.ndarray:
    """[Z]: with an identity loss, training keeps the person out of the latent's last third."""
    return np.arange(latent_size) >= latent_size - latent_size // 3


def find_scene(dataset: Dataset, resolution: int, encode: Callable[[np.ndarray], np.ndarray]) -> np.ndarray | None:
    """[Z, K], orthonormal. None: there are too few people to tell. `encode` gives the latents of uint8 pictures."""
    records = paired_records(dataset)[:MOST_PICTURES]
    if dataset.identities is None or len(np.unique(dataset.identities[records])) < FEWEST_PEOPLE:
        return None
    parts = (dataset.images(part, resolution) for part in batches(records, batch_size(resolution)))
    return scene_axes(np.concatenate(list(map(encode, parts))), dataset.identities[records])


def scene_axes(latents: np.ndarray, people: np.ndarray) -> np.ndarray:
    """The directions along which two pictures of one person are least alike: a linear discriminant's last ones."""
    latents, people = latents - latents.mean(0), np.unique(people, return_inverse=True)[1]
    sums = np.zeros((people.max() + 1, latents.shape[1]))
    np.add.at(sums, people, latents)
    # Each picture counts once, however many others its person has, and never with itself.
    others = (sums[people] - latents) / np.maximum(1, np.bincount(people)[people, None] - 1)
    shared, directions = np.linalg.eigh(latents.T @ others)
    shares = np.cumsum(shared.clip(0)) / max(shared.clip(0).sum(), 1e-12)
    return directions[:, shares <= 1 - PERSON_SHARE].astype(np.float32)
