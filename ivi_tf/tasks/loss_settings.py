"""The settings of an adversarial objective, which several tasks share."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from ivi_tf.core.config import Count, Weight


@dataclass(frozen=True)
class Loss:
    adversarial: Literal["wasserstein", "non_saturating"] = "wasserstein"
    penalty: Literal["two_sided", "one_sided", "r1", "none"] = "two_sided"
    penalty_weight: Weight = 10.0  # For R1, the weight at 32 px. Above that it grows as (resolution / 32) ** 1.5.
    penalty_target: Annotated[Weight, Field(gt=0)] = 1.0  # The gradient norm that the other penalties aim at.
    penalty_interval: Count = 8  # R1 is taken once in this many steps.
    adaptive_penalty: bool = False  # Eq. 9 and 10.
    drift_weight: Weight = 0.001  # On the square of the reals' scores.
    classifier_weight: Weight = 1.0  # With networks.conditioning=classifier.
    orthogonal_weight: Weight = 0.0  # Orthogonal regularisation of the generator.
    readout_weight: Weight = 0.0  # Of the auxiliary head's error on the fakes. 0: no auxiliary head.
    simultaneous: bool = False  # One batch of fakes updates both networks at once.
