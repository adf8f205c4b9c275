"""Every task's settings in one class, so that any key can be given to any preset."""

from dataclasses import dataclass
from typing import Any

from ivi_tf.core.config import Text
from ivi_tf.tasks.editor.settings import EditorConfig
from ivi_tf.tasks.gan.settings import GanConfig
from ivi_tf.tasks.recogniser.settings import RecogniserConfig


@dataclass(frozen=True)
class Settings(EditorConfig, RecogniserConfig, GanConfig):
    recipe: Text = "standard"  # Which of the task's ways of training. `registry.py` lists them.

    def plan_class(self) -> Any:
        from ivi_tf.tasks.registry import plan_class  # It imports TensorFlow, which reading settings does not need.

        return plan_class(self.task, self.recipe)
