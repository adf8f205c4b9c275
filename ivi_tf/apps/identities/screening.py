"""Deciding, with an identity network, who is a new person and which pictures still show them."""

import hashlib

import numpy as np
from tqdm import tqdm

from ivi_tf.core import storage
from ivi_tf.core.downloads import cache_folder
from ivi_tf.core.errors import UserError
from ivi_tf.core.parallel import batches
from ivi_tf.data.dataset import Dataset
from ivi_tf.models.embedder import Embedder

FALSE_MATCH_RATE = 1e-3  # Of strangers, at the similarity that a picture needs with its own person.
_SAMPLE, _BLOCK = 1000, 8192


def nearest(embeddings: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """[N]: each embedding's highest similarity to any of the gallery's."""
    best = np.full(len(embeddings), -1, np.float32)
    for block in batches(gallery, _BLOCK):
        best = np.maximum(best, (embeddings @ block.T).max(1))
    return best


def _embed_reals(embedder: Embedder, dataset: Dataset, resolution: int) -> np.ndarray:
    """Kept in the cache. A network is known by what it makes of the first pictures."""
    records = dataset.training_indices
    sample = embedder.embed(dataset.images(records[:4], resolution))
    key = hashlib.sha256(sample.tobytes() + f"{dataset.fingerprint} {resolution}".encode()).hexdigest()[:32]
    if not (path := cache_folder() / "reals" / f"people-{key}.npz").exists():
        print(f"Embedding the {len(records):,} real pictures of {dataset.path}, once.", flush=True)
        parts = tqdm(list(batches(records, 64)), disable=None, delay=1, leave=False)
        embeddings = np.concatenate([embedder.embed(dataset.images(part, resolution)) for part in parts])
        storage.write_arrays(path, {"embeddings": embeddings})
    return storage.read_arrays(path)["embeddings"]


class Screen:
    """Similarities mean different things to different networks, so both thresholds are read off the real pictures."""

    def __init__(self, embedder: Embedder, dataset: Dataset, resolution: int, too_close: float | None = None) -> None:
        self.embed, records = embedder.embed, dataset.training_indices
        if not len(records):
            raise UserError(f"{dataset.path} has no training pictures to screen against. Give another --data.")
        self.reals = _embed_reals(embedder, dataset, resolution)
        self.fingerprints = {"identity network": embedder.fingerprint, "real pictures": dataset.fingerprint}
        people = np.full(len(records), -1) if dataset.identities is None else dataset.identities[records]
        known = (people >= 0).all()
        people = np.where(people >= 0, people, -1 - np.arange(len(records)))
        closest, strangers, own = [], [], []
        for real in np.random.default_rng(0).permutation(len(records))[:_SAMPLE]:
            to_all, is_other = self.reals @ self.reals[real], people != people[real]
            similarities = to_all[is_other]
            own += np.sort(to_all[~is_other])[-2:-1].tolist()  # The best match but for the picture itself.
            closest.append(similarities.max(initial=-1))
            strangers.append(similarities[:: 1 + len(similarities) // _SAMPLE].copy())
        # Nine real faces in ten are further than this from every stranger. Without identities, the nearest "stranger"
        # is often the same person, so the bar is set lower.
        self.too_close = float(np.quantile(closest, 0.9 if known else 0.5)) if too_close is None else too_close
        self.same_person = float(np.quantile(np.concatenate([[-1], *strangers]), 1 - FALSE_MATCH_RATE))
        self.summary = (
            f"Screened against {len(records):,} pictures of {dataset.path}, at a cosine of {self.too_close:.3f}."
        )
        if own:
            caught = np.mean(np.array(own) > self.too_close)
            self.summary += f" That would catch {caught:.0%} of new photographs of those people."

    def is_like_a_real_person(self, embeddings: np.ndarray) -> np.ndarray:
        return nearest(embeddings, self.reals) > self.too_close
