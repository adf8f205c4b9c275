"""The settings of a recogniser's run."""

from dataclasses import dataclass
from typing import Any

from ivi_tf.core.config import Config, Names, Width, on_preset, override
from ivi_tf.data.dataset import Dataset
from ivi_tf.networks.settings import Networks

# The preset `recogniser`. It is here because a GAN trains its identity network with it.
PRESET: dict[str, Any] = {
    "name": "recogniser",
    "task": "recogniser",
    "networks.resolution": 64,
    "schedule.total_kimg": 500,
    "schedule.batch": 128,
    "schedule.learning_rate": 0.02,
    "schedule.decay_share": 0.7,
    "schedule.repeats": 1,
    "schedule.checkpoint_kimg": 1000,
    "data.mirror": True,
}


@dataclass(frozen=True)
class Recogniser:
    width: Width = 24  # Channels of the first layer.
    embedding_size: Width = 128
    columns: Names = ()  # Labels and measured columns to predict. Empty: learn the identities.


@dataclass(frozen=True)
class RecogniserConfig(Config):
    networks: Networks = Networks()  # Only its resolution counts.
    recogniser: Recogniser = Recogniser()


def fitted_preset[AnyConfig: Config](defaults: AnyConfig, dataset: Dataset, resolution: int, kimg: float) -> AnyConfig:
    """The preset, cut down for a small data set: 40 epochs at most, of eight batches at least."""
    count = len(dataset.training_indices)
    fitted = {
        "networks.resolution": min(resolution, PRESET["networks.resolution"]),
        "schedule.total_kimg": min(kimg, 40 * count / 1000),
        "schedule.batch": min(PRESET["schedule.batch"], 2 ** max(0, count.bit_length() - 4)),
    }
    return on_preset(override(defaults, PRESET | fitted), {"data.path": dataset.path})
