"""A progressive GAN that learns continuous sliders from yes/no labels."""

import importlib
import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any

import wrapt

from ivi_tf.core.errors import UserError
from ivi_tf.core.quiet import import_tensorflow

if TYPE_CHECKING:
    from ivi_tf.data.dataset import Dataset
    from ivi_tf.data.sources.arrays import create_dataset

__version__ = "0.4.0"
__all__ = ["UserError", "create_dataset", "evaluate", "load", "train"]

# TensorFlow reads these once, when it is first imported. oneDNN doubles its speed on a CPU.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
# Take a GPU's memory as it is needed, so that several commands can share one.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


def load(path: str | Path, kind: str | None = None) -> Any:
    """Open a model: a run's folder, which stands for its newest snapshot, or one of its snapshots.

    It gives a `Model` or an `Editor`. `kind`, "gan" or "editor", refuses the other.
    """
    from ivi_tf.core import storage

    stored = storage.read(path, *([kind] if kind else ["gan", "editor"]))
    import_tensorflow()
    if stored.description["kind"] == "editor":
        from ivi_tf.models.editor import Editor

        return Editor(stored.folder)
    from ivi_tf.models.gan import Model

    return Model(stored.folder)


def train(
    preset: str | Path,
    data: "Dataset | str | Path | None" = None,
    out: str | Path | None = None,
    minutes: float | None = None,
    settings: Mapping[str, Any] | None = None,
    callbacks: Sequence[Any] | None = None,
    generator_loss: Callable[..., Any] | None = None,
    metrics: Sequence[str] = (),
) -> Any:
    """Train a model, and open it as `load` does.

    `preset`: its name, or a TOML or JSON file of settings.
    `data`: a data set, or its folder. None: the preset's own.
    `out`: the run's folder. A run that is already there is resumed. None: a new folder under results/.
    `minutes`: fit the whole run into this much wall time. None: it lasts `schedule.total_kimg`.
    `settings`: changes to the preset, such as {"seed": 1, "schedule.batch": 32}.
    `callbacks`: Keras callbacks. An epoch is the stretch from one snapshot to the next.
    `generator_loss`: `function(images)` or `function(images, factors)`, whose mean is added to the generator's loss.
    `metrics`: those of `evaluate` to score each snapshot with.
    """
    started = time.monotonic()
    from ivi_tf.core.config import flatten
    from ivi_tf.presets import load_config

    path = getattr(data, "path", data)
    if not isinstance(path, str | os.PathLike | None):
        raise UserError(f"`data` is a {type(data).__name__}. Make a data set of it first, with ivi_tf.create_dataset.")
    config = load_config(str(preset), flatten(settings or {}) | ({"data.path": path} if path else {}))
    import_tensorflow()
    from ivi_tf.apps.calibration.finish import NameAndCalibrate
    from ivi_tf.models.recogniser import Recogniser
    from ivi_tf.training.train import train as run

    scorer = None
    if metrics:
        from ivi_tf.evaluation.evaluate import snapshot_scorer

        scorer, started = snapshot_scorer(config, metrics=metrics), time.monotonic()
    folder = run(config, out, minutes, scorer, started, callbacks or (), generator_loss, NameAndCalibrate())
    return Recogniser(folder) if config.task == "recogniser" else load(folder)


def evaluate(model: Any, data: "Dataset | str | Path", metrics: Sequence[str] = (), **options: Any) -> dict[str, Any]:
    """Score a model, or the one in a folder, against a data set. With no `metrics`, all that apply are measured.

    The result holds each main figure by name, as `ivi evaluate` prints them, and the rest of its results.json.
    `options` are that command's flags, such as `count` and `backbone`.
    """
    import_tensorflow()
    from ivi_tf.evaluation.evaluate import evaluate as score

    results = score(model, getattr(data, "path", data), metrics, **options)
    return results["summary"] | results


def __getattr__(name: str) -> Any:
    """`create_dataset` is imported when it is first used, so that `ivi --help` loads no NumPy."""
    if name != "create_dataset":
        raise AttributeError(f"module 'ivi_tf' has no attribute '{name}'")
    return importlib.import_module("ivi_tf.data.sources.arrays").create_dataset


@wrapt.when_imported("keras")
def _announce_networks(keras: ModuleType) -> None:
    """Let Keras load our .keras files after a plain `import ivi_tf`, which does not import TensorFlow."""

    def stand_in(name: str) -> SimpleNamespace:
        def from_config(config: Mapping[str, Any]) -> Any:
            return getattr(importlib.import_module("ivi_tf.networks.standalone"), f"Keras{name}").from_config(config)

        return SimpleNamespace(from_config=from_config)

    for name in ("Generator", "Discriminator"):
        keras.saving.get_custom_objects().setdefault(f"ivi_tf>{name}", stand_in(name))
