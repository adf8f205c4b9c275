"""The pretrained network inside a projected discriminator."""

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.networks.layers import Network, from_bytes
from ivi_tf.networks.timm_networks import RESNET18, Weights, load_weights
from ivi_tf.training.task import Task


def backbone_weights() -> Weights:
    try:
        return load_weights(RESNET18)
    except UserError as error:
        raise UserError(f"{error} To train without it, use --set networks.pretrained=false.") from error


def load_backbone(discriminator: Network, task: Task, rng: np.random.Generator) -> str:
    """Standardise it on the task's pictures. Returns its name, since it may no longer judge the model."""
    pictures = task.dataset.images(rng.choice(task.records, 64), min(task.resolution, 128))
    discriminator.load_backbone(backbone_weights(), from_bytes(pictures))
    return "resnet18"
