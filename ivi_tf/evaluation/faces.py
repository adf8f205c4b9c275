"""Generated faces in dlib's embedding: how like real faces they are, and whether they are new ones."""

from typing import Any

import numpy as np
from tqdm import tqdm

from ivi_tf.core.parallel import batch_size, batches
from ivi_tf.data.dataset import Dataset
from ivi_tf.evaluation import cache, distances
from ivi_tf.evaluation.quality import FEWEST_IMAGES, shuffled
from ivi_tf.models.embedder import Embedder

FAKES = 1000  # The face distance grows as the counts shrink, so they are part of its definition.
REALS_PER_FAKE = 2
# A fake is very close if it is nearer to a training picture than all but this share of held-out faces are.
CLOSE_SHARE = 0.01
_BLOCK = 500  # Real pictures are cached in blocks, so that a larger count reuses a smaller one's work.
_CACHE_FORMAT = 1


class Reals:
    """A data set's pictures as one network embeds them."""

    def __init__(self, embedder: Embedder, dataset: Dataset, resolution: int) -> None:
        self.embedder, self.dataset, self.resolution = embedder, dataset, resolution
        self.training, self.held_out = shuffled(dataset.training_indices), shuffled(dataset.test_indices)

    def embed(self, records: np.ndarray) -> np.ndarray:
        blocks = tqdm(list(batches(records, _BLOCK)), "real faces", leave=False, disable=None, delay=1)
        return np.concatenate([self._block(block) for block in blocks])

    def _block(self, records: np.ndarray) -> np.ndarray:
        def compute() -> cache.Arrays:
            parts = (
                self.dataset.images(part, self.resolution) for part in batches(records, batch_size(self.resolution))
            )
            return {"values": np.concatenate([self.embedder.embed(part) for part in parts])}

        pictures = (self.dataset.fingerprint, self.dataset.annotations.framing, self.resolution, records.tolist())
        key = (_CACHE_FORMAT, self.embedder.fingerprint, pictures)
        return cache.cached(cache.cache_file("reals", "faces", key), compute)["values"]


def face_distance(fakes: np.ndarray, reals: Reals) -> dict[str, Any]:
    """1,000 times the Frechet distance from embeddings of unit length to those of twice as many training pictures.

    The reference is the same for other real pictures in place of the fakes.
    """
    chosen, spare = np.split(reals.training, [REALS_PER_FAKE * len(fakes)])
    embedded, spare = reals.embed(chosen), np.concatenate([spare, reals.held_out])[: len(fakes)]

    def score(others: np.ndarray) -> dict[str, Any]:
        return {
            "value": 1000 * distances.frechet_distance(embedded, others),
            "fakes": len(others),
            "reals": len(chosen),
        }

    return score(fakes) | ({"reference": score(reals.embed(spare))} if len(spare) >= FEWEST_IMAGES else {})


def novelty(fakes: np.ndarray, reals: Reals, count: int) -> dict[str, Any]:
    """How near the fakes lie to `count` training pictures, beside how near held-out real faces do.

    A typical face is near to everybody, and a copy only to its original. `nearer_to_training` tells them apart: it is
    the share of fakes that are nearer to a set of training pictures than to as many held-out ones.
    """
    gallery = reals.embed(reals.training[: max(count, REALS_PER_FAKE * len(fakes))])
    held_out = reals.embed(reals.held_out[: len(fakes)])
    of_fakes, of_held_out = (distances.nearest(each, gallery) for each in (fakes, held_out))
    equal = min(len(gallery), len(held_out))
    to_training, to_held_out = (distances.nearest(fakes, each[:equal]) for each in (gallery, held_out))
    return {
        "value": float(np.median(of_fakes) / max(np.median(of_held_out), 1e-6)),
        "distance": float(np.median(of_fakes)),
        "held_out_distance": float(np.median(of_held_out)),
        "very_close": float(np.mean(of_fakes < np.quantile(of_held_out, CLOSE_SHARE))),
        "nearer_to_training": float(np.mean(to_training < to_held_out)),
        "fakes": len(fakes),
        "held_out": len(held_out),
        "reals": len(gallery),
        "training_pictures": len(reals.training),
    }
