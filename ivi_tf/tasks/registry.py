"""What can be trained: for each kind of model (the setting `task`), its recipes (the setting `recipe`)."""

from ivi_tf.core.errors import unknown
from ivi_tf.tasks.editor.plan import EditorPlan
from ivi_tf.tasks.gan.plan import GanPlan
from ivi_tf.tasks.gan.vae_gan.plan import VaeGanPlan
from ivi_tf.tasks.recogniser.plan import RecogniserPlan
from ivi_tf.training.plan import Plan

PLANS: dict[str, dict[str, type[Plan]]] = {
    "gan": {"standard": GanPlan, "vae_gan": VaeGanPlan},
    "editor": {"standard": EditorPlan},
    "recogniser": {"standard": RecogniserPlan},
}


def plan_class(task: str, recipe: str) -> type[Plan]:
    if task not in PLANS:
        raise unknown("task", task, PLANS)
    if recipe not in PLANS[task]:
        raise unknown(f"recipe of the task {task}", recipe, PLANS[task])
    return PLANS[task][recipe]
