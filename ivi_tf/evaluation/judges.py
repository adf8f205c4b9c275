"""Networks that judge a model. They learn from the real training pictures, once, and take no part in any loss."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ivi_tf.core.errors import UserError
from ivi_tf.core.parallel import batch_size, batches
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import paired_records
from ivi_tf.data.stream import mirror
from ivi_tf.evaluation import cache
from ivi_tf.evaluation.judge_network import Draw, Recipe, build, fit
from ivi_tf.networks.layers import fit_images

COLUMN_RECIPE = Recipe(kimg=200, batch=64)
IDENTITY_RECIPE = Recipe(kimg=250, batch=256, features=256)
EMBEDDING_SIZE, COSINE_SCALE = 128, 12.0
LABEL_WEIGHT = 2.0  # Of a label's cross-entropy, against a measured column's error in deviations.
RARE, MOST_REPEATS = 0.25, 8  # Pictures with an answer rarer than this are repeated, up to so many times.
MOST_HELD_OUT = 5000  # Pictures that a judge is tested on.


class _Judge:
    def __init__(self, dataset: Dataset, resolution: int, recipe: Recipe, outputs: int) -> None:
        self.dataset, self.recipe, self.resolution = dataset, recipe, min(resolution, recipe.resolution)
        self.network = build(recipe, self.resolution, dataset.channels, outputs)

    def _load_or_train(self, name: str, subject: object, pictures: int, draw: Draw, loss: Callable) -> None:
        shapes = [tuple(weights.shape) for weights in self.network.weights]
        path = cache.cache_file(
            "judges", name, (self.dataset.fingerprint, subject, self.recipe, self.resolution, shapes)
        )
        title = f"the {name} judge of {self.dataset.path}"
        weights = cache.cached(path, lambda: fit(self.network, self.recipe, pictures, draw, loss, title))
        self.network.set_weights(list(weights.values()))

    def _outputs(self, images: np.ndarray) -> np.ndarray:
        """uint8 images of any size -> [2, N, outputs]: for each as it is, and mirrored."""
        parts = []
        for part in batches(images, batch_size(images.shape[1])):
            fitted = fit_images(tf.constant(part, tf.float32), *self.network.input_shape[1:])
            parts.append([self.network.predict_on_batch(each) for each in (fitted, fitted[:, :, ::-1])])
        return np.concatenate(parts, 1)


def _repeats(table: np.ndarray, is_measured: np.ndarray) -> np.ndarray:
    """How often each picture comes in an epoch: more often if it has a column that few have, or a rare answer."""
    known, labels = np.isfinite(table), table[:, ~is_measured]
    repeats = (known * 0.5 / known.mean(0)).max(1)  # They become about a third of an epoch.
    yes = np.nanmean(labels, 0)
    frequencies = np.select([labels == 1, labels == 0], [yes, 1 - yes], np.inf)
    return np.ceil(np.maximum(repeats, (RARE / frequencies).max(1, initial=0).clip(max=MOST_REPEATS))).astype(int)


class ColumnJudge(_Judge):
    """Reads labels and measured columns off pictures, each learnt from the pictures that have it.

    A mirror turns "lit from the left" into its opposite and leaves "smiling" alone, and a column's name does not say
    which kind it is. So each column has two outputs, one for mirrored pictures, and a reading is their mean.
    """

    def __init__(self, dataset: Dataset, resolution: int, columns: Sequence[str]) -> None:
        super().__init__(dataset, resolution, COLUMN_RECIPE, 2 * len(columns))
        table = np.stack([dataset.column(name)[dataset.training_indices] for name in columns], 1)
        known = np.isfinite(table)
        if not known.any(0).all():
            raise UserError(
                f"No training picture of {dataset.path} has a value of '{columns[int(known.any(0).argmin())]}', "
                "so a judge cannot learn it. Attach values for some of them."
            )
        # By column: the mean and deviation of a measured one, or None for a yes/no label.
        self.columns: dict[str, list[float] | None] = {}
        for name, values in zip(columns, (each[np.isfinite(each)] for each in table.T), strict=True):
            is_label = name in dataset.columns and np.isin(values, (0, 1)).all()
            self.columns[name] = None if is_label else [float(values.mean()), float(values.std()) or 1.0]
        mean, deviation = np.array([spread or (0, 1) for spread in self.columns.values()], np.float32).T
        self._targets = np.where(known, (table - mean) / deviation, np.nan)
        self._is_measured = np.array([spread is not None for spread in self.columns.values()])
        repeats = _repeats(table, self._is_measured)
        self._rows = np.repeat(np.arange(len(table)), repeats)
        # A column weighs the same however few pictures have it.
        self._shares = np.average(known, 0, repeats).astype(np.float32)
        self._load_or_train(
            "column",
            (list(columns), LABEL_WEIGHT, RARE, MOST_REPEATS),
            int(np.count_nonzero(repeats)),
            self._draw,
            self._loss,
        )

    def _draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        rows, mirrored = rng.choice(self._rows, count), rng.random(count) < 0.5
        images = self.dataset.images(self.dataset.training_indices[rows], self.resolution)
        targets = [np.where(head[:, None], self._targets[rows], np.nan) for head in (~mirrored, mirrored)]
        return mirror(images, mirrored), np.concatenate(targets, 1, dtype=np.float32)

    def _loss(self, targets: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        known = tf.math.is_finite(targets)
        targets = tf.where(known, targets, 0)
        measured = np.tile(self._is_measured, 2)
        errors = tf.sqrt(tf.square(outputs - targets) + 0.1)
        costs = tf.where(measured, errors, LABEL_WEIGHT * tf.nn.sigmoid_cross_entropy_with_logits(targets, outputs))
        return tf.reduce_mean(tf.where(known, costs, 0) / np.tile(self._shares, 2), 1)

    def predict(self, images: np.ndarray) -> dict[str, np.ndarray]:
        """uint8 images -> for each column, the probability of its label, or its value in the data set's units."""
        plain, mirrored = self._outputs(images)
        outputs = (plain[:, : len(self.columns)] + mirrored[:, len(self.columns) :]) / 2
        return {
            name: values * spread[1] + spread[0] if spread else tf.sigmoid(values).numpy()
            for (name, spread), values in zip(self.columns.items(), outputs.T, strict=True)
        }


class IdentityJudge(_Judge):
    """Embeds faces. In training, each picture must pick out another of the same person among the batch's."""

    def __init__(self, dataset: Dataset, resolution: int) -> None:
        super().__init__(dataset, resolution, IDENTITY_RECIPE, EMBEDDING_SIZE)
        self._records = paired_records(dataset)
        if len(self._records) == 0:
            raise UserError(f"{dataset.path} has no person with two training pictures, for a judge to learn from.")
        people = np.asarray(dataset.identities)[self._records]
        _, self._first, self._people, self._counts = np.unique(people, True, True, True)
        self._load_or_train("identity", COSINE_SCALE, len(self._records), self._draw, self._loss)

    def _draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        rows = rng.integers(len(self._records), size=count // 2)
        first, counts = self._first[self._people[rows]], self._counts[self._people[rows]]
        rows = np.concatenate([rows, first + (rows - first + rng.integers(1, counts)) % counts])
        images = self.dataset.images(self._records[rows], self.resolution)
        return mirror(images, rng.random(len(rows)) < 0.5), self._people[rows, None].astype(np.float32)

    @staticmethod
    def _loss(people: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
        embeddings, itself = tf.math.l2_normalize(outputs, 1), tf.eye(tf.shape(outputs)[0])
        logits = COSINE_SCALE * tf.matmul(embeddings, embeddings, transpose_b=True) - 1e4 * itself
        same = tf.cast(people == tf.transpose(people), tf.float32) - itself
        return tf.nn.softmax_cross_entropy_with_logits(same / tf.reduce_sum(same, 1, keepdims=True), logits)

    def embed(self, images: np.ndarray) -> np.ndarray:
        """uint8 images -> [N, features] of unit length."""
        return keras.utils.normalize(self._outputs(images).sum(0))


def column_judge(dataset: Dataset, resolution: int, columns: Sequence[str]) -> ColumnJudge:
    return ColumnJudge(dataset, resolution, sorted(set(columns)))


def identity_judge(dataset: Dataset, resolution: int) -> IdentityJudge:
    return IdentityJudge(dataset, resolution)


def _held_out_sample(dataset: Dataset) -> np.ndarray:
    """The test partition, or the part of it in which most columns are known."""
    records = np.random.default_rng(0).permutation(dataset.test_indices)
    unknown = sum((np.isnan(values[records]) for values in dataset.measurements.values()), np.zeros(len(records)))
    return records[np.argsort(unknown, kind="stable")][:MOST_HELD_OUT]


def held_out(judge: ColumnJudge, dataset: Dataset) -> dict[str, dict[str, float]]:
    """How well the judge reads the test partition, by column.

    A label has its balanced `accuracy`. A measured column has its mean absolute `error`, the error of a constant
    `guess`, and the share of its variance that the judge explains (`r2`). Each has its `count` of pictures.
    """
    records = _held_out_sample(dataset)
    if len(records) == 0:
        return {}
    scores: dict[str, dict[str, float]] = {}
    for name, read in judge.predict(dataset.images(records, judge.resolution)).items():
        truth = dataset.column(name)[records]
        read, truth = read[np.isfinite(truth)], truth[np.isfinite(truth)]
        if len(np.unique(truth)) < 2:
            continue
        if spread := judge.columns[name]:
            error, guess = (float(np.abs(each - truth).mean()) for each in (read, spread[0]))
            scores[name] = {
                "error": error,
                "guess": guess,
                "r2": float(1 - np.square(read - truth).mean() / truth.var()),
            }
        else:
            scores[name] = {"accuracy": float(((read[truth == 1] > 0.5).mean() + (read[truth == 0] <= 0.5).mean()) / 2)}
        scores[name]["count"] = len(truth)
    return scores


def held_out_scores(judge: ColumnJudge, dataset: Dataset) -> dict[str, float]:
    """One number of `held_out` for each column: balanced accuracy for a label, mean error for a measured column."""
    return record(judge, dataset)["judge"]


def record(judge: ColumnJudge, dataset: Dataset) -> dict[str, Any]:
    """What an evaluation's results say about their judge."""
    details = held_out(judge, dataset)
    return {
        "judge": {name: score["error" if "error" in score else "accuracy"] for name, score in details.items()},
        "judge_details": details,
        "model_labelled": [name for name in judge.columns if name in dataset.model_labelled],
    }
