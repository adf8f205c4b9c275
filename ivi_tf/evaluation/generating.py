"""Scoring a generator: which metrics apply to it, the networks that they need, and their results."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import Factor
from ivi_tf.core.parallel import batch_size, batches
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import paired_records
from ivi_tf.evaluation import control, faces, independence, judges, pose, quality
from ivi_tf.evaluation.options import Options, refuse
from ivi_tf.models.embedder import Embedder
from ivi_tf.models.gan import Model

DLIB_METRICS = ("face_distance", "novelty", "dlib_rank1")
JUDGED_METRICS = ("control", "pose", "identity", "dlib_rank1")  # They need the column judge.
METRICS = (*quality.QUALITY_METRICS, "control", "pose", "identity", *DLIB_METRICS)


class GeneratorEvaluator:
    """Scores generators of one resolution and set of factors, whose losses hold `loss_networks`, against a data set."""

    def __init__(
        self,
        dataset: Dataset,
        resolution: int,
        factors: Sequence[Factor],
        options: Options,
        loss_networks: Collection[str],
    ) -> None:
        self.dataset, self.resolution, self.options = dataset, resolution, options
        self.columns, self.pose_factor = control.judged_columns(factors, dataset), pose.pose_factor(factors, dataset)
        obstacles = self._obstacles(factors) | self._in_the_loss(loss_networks)
        self.metrics, self.left_out = options.choose(METRICS, METRICS, obstacles)
        self.given_judge = None
        if options.identity_judge:
            self.given_judge = Embedder(options.identity_judge, framing=dataset.annotations.framing)
        self.check_independent(loss_networks)
        self.quality = [name for name in self.metrics if name in quality.QUALITY_METRICS]
        if self.quality:
            quality.check_quality(dataset, resolution, self.quality, options.count, options.backbone)
        if self._wants(*DLIB_METRICS):
            self._open_dlib()
        if self._wants("identity"):
            self.embedder: pose.Embeds = self.given_judge or judges.identity_judge(dataset, resolution)
        if self._wants(*JUDGED_METRICS):
            self.judge = judges.column_judge(dataset, resolution, self.columns)

    def _wants(self, *metrics: str) -> bool:
        return any(name in self.metrics for name in metrics)

    def _obstacles(self, factors: Sequence[Factor]) -> dict[str, str]:
        """Why each metric that does not apply does not."""
        dataset, obstacles = self.dataset, dict[str, str]()
        if self.resolution < 16:
            obstacles |= dict.fromkeys(("swd", "msssim"), "it needs pictures of 16 px or more.")
        if not (factors and self.columns):
            obstacles["control"] = f"it needs a model with factors, and their label columns in {dataset.path}."
        if len(dataset.test_indices) < quality.FEWEST_IMAGES:
            obstacles["novelty"] = f"it needs {quality.FEWEST_IMAGES} or more held-out pictures in {dataset.path}."
        if min(self.options.count, len(dataset.training_indices)) < quality.FEWEST_IMAGES:
            reason = f"it needs {quality.FEWEST_IMAGES} or more generated pictures, and as many training pictures."
            obstacles |= dict.fromkeys(("face_distance", "novelty"), reason)
        if not self.pose_factor:
            reason = f"it needs a factor 'pose' of size 2, and measured columns yaw and pitch in {dataset.path}."
            obstacles |= dict.fromkeys(("pose", "identity", "dlib_rank1"), reason)
        elif len(paired_records(dataset)) == 0 and not self.options.identity_judge:
            obstacles["identity"] = f"{dataset.path} has no identities to train a judge on. Give --identity_judge."
        if not (dataset.annotations.framing or self.options.metrics):
            reason = f"{dataset.path} is not known to hold faces framed like CelebA's. If it does, name the metric."
            obstacles |= dict.fromkeys(DLIB_METRICS, reason)
        return obstacles

    def _in_the_loss(self, loss_networks: Collection[str]) -> dict[str, str]:
        obstacles = quality.backbone_obstacles(self.options.backbone, loss_networks)
        if "dlib" in loss_networks:
            obstacles |= dict.fromkeys(DLIB_METRICS, "the model was trained against dlib, which cannot also judge it.")
        return obstacles

    def check_independent(self, loss_networks: Collection[str]) -> None:
        """Refuse a model that was trained against one of our networks."""
        refuse(self.metrics, self._in_the_loss(loss_networks))
        if self.given_judge:
            independence.check_judge(self.options.identity_judge, self.given_judge, loss_networks)

    def _open_dlib(self) -> None:
        try:
            self.dlib = Embedder("dlib", framing=self.dataset.annotations.framing)
        except UserError as error:
            if self.options.metrics:
                raise
            self.left_out |= {name: f"it needs dlib's network. {error}" for name in DLIB_METRICS if self._wants(name)}
            self.metrics = [name for name in self.metrics if name not in DLIB_METRICS]

    def __call__(self, model: Model) -> dict[str, Any]:
        options, results = self.options, dict[str, Any](left_out=self.left_out)
        rho = model.draw_rho(options.count, np.random.default_rng(0))

        def fakes(numbers: np.ndarray) -> np.ndarray:
            return model.render(model.latents(numbers), rho[numbers])

        if self.quality:
            results["quality"] = quality.measure_quality(
                fakes, self.dataset, self.resolution, self.quality, options.count, options.backbone, options.references
            )
        if self._wants("face_distance", "novelty"):
            results |= self._faces(fakes)
        if self._wants(*JUDGED_METRICS):
            results |= self._judged(model)
        return results

    def _faces(self, fakes: quality.Images) -> dict[str, Any]:
        numbers, results = np.arange(min(self.options.count, faces.FAKES)), {}
        embedded = np.concatenate(
            [self.dlib.embed(fakes(part)) for part in batches(numbers, batch_size(self.resolution))]
        )
        reals = faces.Reals(self.dlib, self.dataset, self.resolution)
        if self._wants("face_distance"):
            results["face_distance"] = faces.face_distance(embedded, reals)
        if self._wants("novelty"):
            results["novelty"] = faces.novelty(embedded, reals, self.options.count)
        return results

    def _judged(self, model: Model) -> dict[str, Any]:
        judge, dataset, factor = self.judge, self.dataset, self.pose_factor
        results = judges.record(judge, dataset)
        if self._wants("control"):
            results["control"] = control.measure_control(model, judge, self.options.people, dataset.model_labelled)
            results["real_std"] = {name: spread[1] for name, spread in judge.columns.items() if spread}
        if factor and self._wants("pose"):
            results["pose"] = {
                "consistency": pose.consistency(model, factor, judge, pose.axis_settings(factor)),
                "statistics": pose.statistics(model, judge, dataset),
                "coverage": pose.coverage(model, factor, judge),
            }
        if factor and self._wants("identity"):
            source = self.options.identity_judge
            results["identity"] = self._identification(model, factor, self.embedder, bands=True) | {
                "judge": source or "trained on the data set's identities",
                "twin": bool(source) and independence.is_twin(source, model.description["provenance"]),
                "matching": pose.matching(model, factor, self.embedder, pose.axis_settings(factor)[1:]),
            }
        if factor and self._wants("dlib_rank1"):
            results["dlib_rank1"] = self._identification(model, factor, self.dlib, bands=False) | {"judge": "dlib's"}
        return results

    def _identification(self, model: Model, factor: Factor, embedder: pose.Embeds, bands: bool) -> dict[str, Any]:
        found = pose.identification(model, factor, self.judge, embedder, rounds=self.options.rounds, bands=bands)
        if not self.options.references:
            return {"identification": found}

        def embed(records: np.ndarray) -> np.ndarray:
            if isinstance(embedder, Embedder):
                return faces.Reals(embedder, self.dataset, self.resolution).embed(records)
            return embedder.embed(self.dataset.images(records, self.resolution))

        return {"identification": found, "real": pose.real_identification(self.dataset, self.judge, embed)}
