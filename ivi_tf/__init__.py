"""A progressive GAN that learns continuous sliders from yes/no labels."""

import os
from pathlib import Path
from typing import Any

from ivi_tf.core.errors import UserError
from ivi_tf.core.quiet import import_tensorflow

__version__ = "0.3.0"
__all__ = ["UserError", "load"]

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
