"""Every measure of a model, behind one call."""

import dataclasses
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import ivi_tf
from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import choose_factors
from ivi_tf.evaluation import independence
from ivi_tf.evaluation.editing import EditorEvaluator
from ivi_tf.evaluation.figures import figures
from ivi_tf.evaluation.generating import GeneratorEvaluator
from ivi_tf.evaluation.grades import grades
from ivi_tf.evaluation.options import Options
from ivi_tf.models.editor import Editor
from ivi_tf.models.gan import Model
from ivi_tf.tasks.settings import Settings
from ivi_tf.training import plan

FORMAT = 1

# Making an evaluator checks the request, and gets or trains the networks that it needs, so that nothing fails late.
_EVALUATORS: dict[str, Any] = {"gan": GeneratorEvaluator, "editor": EditorEvaluator}


def evaluate(
    model: Model | Editor | str | Path, data: Dataset | str | Path, metrics: Sequence[str] | str = (), **options: Any
) -> dict[str, Any]:
    """Score a model against a data set, with results that JSON can hold. `options` are the fields of `Options`.

    "summary" has the main figures by name, "figures" explains each, and "sliders" says whether each slider works.
    """
    settings = Options.of(metrics, **options)
    dataset = data if isinstance(data, Dataset) else Dataset(data)
    opened = model if isinstance(model, Model | Editor) else ivi_tf.load(model)
    if opened.channels != dataset.channels or opened.resolution > dataset.resolution:
        raise UserError(f"{dataset.path} has smaller pictures or other channels than {opened.folder} makes.")
    kind = _EVALUATORS[opened.description["kind"]]
    evaluator = kind(dataset, opened.resolution, opened.factors, settings, _loss_networks(opened))
    return {"format": FORMAT, "model": str(opened.folder), "data": str(dataset.path), **_explained(evaluator(opened))}


def _loss_networks(model: Model | Editor) -> set[str]:
    return independence.loss_networks(model.folder, model.description["provenance"])


def _explained(results: dict[str, Any]) -> dict[str, Any]:
    main = figures(results)
    return results | {
        "summary": {figure.name: figure.value for figure in main},
        "figures": [dataclasses.asdict(figure) for figure in main],
        "sliders": [dataclasses.asdict(grade) for grade in grades(results)],
    }


def _planned_networks(config: Settings) -> Collection[str]:
    """What a run's `loss_networks` will be, but for an identity network that it has yet to train."""
    networks = set() if config.identity.network == "train" else independence.identify(config.identity.network)
    return networks | (_loss_networks(ivi_tf.load(config.start_from)) if config.start_from else set())


def snapshot_scorer(config: Settings, **options: Any) -> Callable[[Path], dict[str, float]]:
    """The `on_snapshot` of a run that is scored as it goes. The options are `evaluate`'s."""
    if config.task not in _EVALUATORS:
        raise UserError(f"There are no metrics for a {config.task}. Leave --metrics out.")
    options.setdefault("references", False)
    settings = Options.of(**options)
    dataset = plan.open_data(config)
    config = plan.resolve(config, dataset)
    factors = choose_factors(config.data.factors, dataset)
    evaluator = _EVALUATORS[config.task](
        dataset, config.networks.resolution, factors, settings, _planned_networks(config)
    )

    def score(snapshot: Path) -> dict[str, float]:
        model = ivi_tf.load(snapshot)
        evaluator.check_independent(_loss_networks(model))
        return _explained(evaluator(model))["summary"]

    return score
