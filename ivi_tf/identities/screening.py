"""Deciding, with an identity network, who is a new person and which pictures still show them."""

import numpy as np
from tqdm import tqdm

from ivi_tf.data.dataset import Dataset
from ivi_tf.data.parallel import batches
from ivi_tf.identity import Embedder

FALSE_MATCH_RATE = 1e-3  # Of strangers, at the similarity that a picture needs with its own person.
_SAMPLE, _BLOCK = 1000, 8192


def nearest(embeddings: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """[N]: each embedding's highest similarity to any of the gallery's."""
    best = np.full(len(embeddings), -1, np.float32)
    for block in batches(gallery, _BLOCK):
        best = np.maximum(best, (embeddings @ block.T).max(1))
    return best


class Screen:
    """Similarities mean different things to different networks, so both thresholds are read off the real pictures."""

    def __init__(self, embedder: Embedder, dataset: Dataset, resolution: int, too_close: float | None = None) -> None:
        self.embed, records = embedder.embed, dataset.training_indices
        parts = tqdm(list(batches(records, 64)), "Reading the real people", disable=None, delay=1, leave=False)
        self.reals = np.concatenate([self.embed(dataset.images(part, resolution)) for part in parts])
        people = np.full(len(records), -1) if dataset.identities is None else dataset.identities[records]
        known = (people >= 0).all()
        people = np.where(people >= 0, people, -1 - np.arange(len(records)))
        closest, strangers = [], []
        for real in np.random.default_rng(0).permutation(len(records))[:_SAMPLE]:
            similarities = (self.reals @ self.reals[real])[people != people[real]]
            closest.append(similarities.max(initial=-1))
            strangers.append(similarities[:: 1 + len(similarities) // _SAMPLE].copy())
        # Nine real faces in ten are further than this from every stranger. Without identities, the nearest "stranger"
        # is often the same person, so the bar is set lower.
        self.too_close = float(np.quantile(closest, 0.9 if known else 0.5)) if too_close is None else too_close
        self.same_person = float(np.quantile(np.concatenate([[-1], *strangers]), 1 - FALSE_MATCH_RATE))

    def is_like_a_real_person(self, embeddings: np.ndarray) -> np.ndarray:
        return nearest(embeddings, self.reals) > self.too_close
