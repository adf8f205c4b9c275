"""Networks that judge a model. They are trained on the real pictures, once, and take no part in any model's loss."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ivi_tf.core.downloads import cache_folder
from ivi_tf.data.dataset import Dataset
from ivi_tf.models.embedder import Embedder
from ivi_tf.models.recogniser import Recogniser
from ivi_tf.training.plan import recogniser_for
from ivi_tf.training.run import Run
from ivi_tf.training.train import train

# An identity network trained for a run has that run's seed and is narrower, so it is never this one.
_SETTINGS = {"seed": 20181127, "recogniser.width": 32}
KIMG = 250


def _trained(dataset: Dataset, resolution: int, columns: Sequence[str]) -> Path:
    config = recogniser_for(dataset, resolution, KIMG, {**_SETTINGS, "recogniser.columns": columns})
    key = hashlib.sha256(repr((dataset.fingerprint, config.networks.resolution, config.recogniser)).encode())
    run = Run(cache_folder() / "judges" / key.hexdigest()[:16])
    return run.folder if run.finished() else train(config, run.folder)


def column_judge(dataset: Dataset, resolution: int, columns: Sequence[str]) -> Recogniser:
    return Recogniser(_trained(dataset, resolution, sorted(set(columns))))


def identity_judge(dataset: Dataset, resolution: int) -> Embedder:
    return Embedder(str(_trained(dataset, resolution, ())))


def held_out_scores(judge: Recogniser, dataset: Dataset) -> dict[str, float]:
    """How good the judge is on the test partition: balanced accuracy for a label, mean error for a measured column."""
    records = dataset.test_indices[:5000]
    if len(records) == 0:
        return {}
    scores = {}
    for name, judged in judge.predict(dataset.images(records, judge.shape["resolution"])).items():
        truth = dataset.column(name)[records]
        if judge.columns[name] and np.isfinite(truth).any():
            scores[name] = float(np.nanmean(np.abs(judged - truth)))
        elif len(np.unique(truth)) == 2:
            scores[name] = float(((judged[truth == 1] > 0.5).mean() + (judged[truth == 0] <= 0.5).mean()) / 2)
    return scores
