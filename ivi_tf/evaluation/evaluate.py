"""Every measure of a model, behind one call."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import ivi_tf
from ivi_tf.core.config import Config
from ivi_tf.core.errors import UserError, unknown
from ivi_tf.core.factors import Factor
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import choose_factors
from ivi_tf.evaluation import control, judges, pose
from ivi_tf.evaluation.editing import EditorEvaluator
from ivi_tf.evaluation.quality import QUALITY_METRICS, check_quality, headline, measure_quality
from ivi_tf.models.editor import Editor
from ivi_tf.models.embedder import Embedder
from ivi_tf.models.gan import Model
from ivi_tf.training import plan

FORMAT = 1
METRICS = (*QUALITY_METRICS, "control", "pose", "identity")


class Evaluator:
    """Scores models of one resolution and set of factors against a data set. Making one checks the request, and gets
    or trains the networks that it needs, so that nothing fails after long work."""

    def __init__(
        self,
        dataset: Dataset,
        resolution: int,
        factors: Sequence[Factor],
        metrics: Sequence[str] = (),  # Empty: all that apply.
        count: int = 10_000,  # Of fakes, for the quality metrics.
        backbone: str = "inception",
        identity_judge: str = "",  # As for identity.network. Empty: trained on the data set's identities.
    ) -> None:
        self.dataset, self.resolution, self.count, self.backbone = dataset, resolution, count, backbone
        self.columns, self.pose_factor = control.judged_columns(factors, dataset), pose.pose_factor(factors, dataset)
        obstacles = self._obstacles(factors, identity_judge)
        for name in metrics:
            if name not in METRICS:
                raise unknown("metric", name, METRICS)
            if name in obstacles:
                raise UserError(f"'{name}' cannot be measured: {obstacles[name]}")
        self.metrics = list(metrics) or [name for name in METRICS if name not in obstacles]
        self.left_out = {} if metrics else obstacles
        self.quality = [name for name in self.metrics if name in QUALITY_METRICS]
        if self.quality:
            check_quality(dataset, resolution, self.quality, count, backbone)
        self.identity_judge = identity_judge
        if "identity" in self.metrics:
            given = identity_judge and Embedder(identity_judge, framing=dataset.annotations.framing)
            self.embedder = given or judges.identity_judge(dataset, resolution)
        if self.metrics != self.quality:
            self.judge = judges.column_judge(dataset, resolution, self.columns)

    def _obstacles(self, factors: Sequence[Factor], identity_judge: str) -> dict[str, str]:
        """Why each metric that does not apply does not."""
        path, obstacles = self.dataset.path, dict[str, str]()
        if self.resolution < 16:
            obstacles |= dict.fromkeys(("swd", "msssim"), "it needs pictures of 16 px or more.")
        if not (factors and self.columns):
            obstacles["control"] = f"it needs a model with factors, and their label columns in {path}."
        if not self.pose_factor:
            reason = f"it needs a factor 'pose' of size 2, and measured columns yaw and pitch in {path}."
            obstacles |= dict.fromkeys(("pose", "identity"), reason)
        elif self.dataset.identities is None and not identity_judge:
            obstacles["identity"] = f"{path} has no identities to train a judge on. Give --identity_judge."
        return obstacles

    def __call__(self, model: Model) -> dict[str, Any]:
        results: dict[str, Any] = {}
        if self.quality:
            rho = model.draw_rho(self.count, np.random.default_rng(0))
            results["quality"] = measure_quality(
                lambda numbers: model.render(model.latents(numbers), rho[numbers]),
                *(self.dataset, self.resolution, self.quality, self.count, self.backbone),
            )
        if self.metrics != self.quality:
            results |= self._judged(model)
        return results | {"left_out": self.left_out, "summary": summarise(results)}

    def _judged(self, model: Model) -> dict[str, Any]:
        judge = self.judge
        results: dict[str, Any] = {"judge": judges.held_out_scores(judge, self.dataset)}
        if "control" in self.metrics:
            results["control"] = control.measure_control(model, judge)
        if (factor := self.pose_factor) and "pose" in self.metrics:
            results["pose"] = {
                "consistency": pose.consistency(model, factor, judge, pose.axis_settings(factor)),
                "statistics": pose.statistics(model, judge, self.dataset),
                "coverage": pose.coverage(model, factor, judge),
            }
        if factor and "identity" in self.metrics:
            if self.identity_judge and self.identity_judge == model.description["provenance"].get("identity_network"):
                raise UserError(f"{model.folder} was trained against {self.identity_judge}. Judge it with another.")
            results["identity"] = {
                "judge": self.identity_judge or "trained on the data set's identities",
                "matching": pose.matching(model, factor, self.embedder, pose.axis_settings(factor)[1:]),
                "identification": pose.identification(model, factor, judge, self.embedder),
            }
        return results


def summarise(results: dict[str, Any]) -> dict[str, float]:
    """The main figures, by name."""
    figures = headline(results.get("quality", {})) | control.headline(results.get("control", {}))
    if "identity" in results and (rank1 := results["identity"]["identification"]["rank1"]) is not None:
        figures["rank-1 across pose"] = rank1
    return figures


_EVALUATORS: dict[str, Any] = {"gan": Evaluator, "editor": EditorEvaluator}


def evaluate(
    model: Model | Editor | str | Path, data: str | Path, metrics: Sequence[str] = (), **options: Any
) -> dict[str, Any]:
    """Score a model against a data set, with results that JSON can hold. The options are `Evaluator`'s."""
    opened, dataset = model if isinstance(model, Model | Editor) else ivi_tf.load(model), Dataset(data)
    if opened.channels != dataset.channels or opened.resolution > dataset.resolution:
        raise UserError(f"{dataset.path} has smaller pictures or other channels than {opened.folder} makes.")
    evaluator = _EVALUATORS[opened.description["kind"]](dataset, opened.resolution, opened.factors, metrics, **options)
    return {"format": FORMAT, "model": str(opened.folder), "data": str(dataset.path), **evaluator(opened)}


def snapshot_scorer(config: Config, **options: Any) -> Callable[[Path], dict[str, float]]:
    """The `on_snapshot` of a run that is scored as it goes. The options are `Evaluator`'s."""
    if config.task not in _EVALUATORS:
        raise UserError(f"There are no metrics for a {config.task}. Leave --metrics out.")
    dataset = plan.open_data(config)
    config = plan.resolve(config, dataset)
    factors = choose_factors(config.data.factors, dataset)
    evaluator = _EVALUATORS[config.task](dataset, config.networks.resolution, factors, **options)
    return lambda snapshot: evaluator(ivi_tf.load(snapshot))["summary"]
