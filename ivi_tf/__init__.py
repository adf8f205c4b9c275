"""A progressive GAN that learns continuous sliders from yes/no labels."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ivi_tf.errors import UserError
from ivi_tf.quiet import import_tensorflow

if TYPE_CHECKING:
    from ivi_tf.model import Model

__version__ = "0.1.0"
__all__ = ["UserError", "load"]

# TensorFlow reads these once, when it is first imported. oneDNN doubles its speed on a CPU.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def load(path: str | Path) -> "Model":
    """Open a model: a run's folder, which stands for its newest snapshot, or one of its snapshots."""
    import_tensorflow()
    from ivi_tf.model import Model

    return Model(path)
