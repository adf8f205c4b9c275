"""The settings of a GAN's run."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from ivi_tf.core.config import Config, Kimg, Names, Resolution, Share, Text, Weight
from ivi_tf.networks.settings import Networks
from ivi_tf.tasks.loss_settings import Loss


@dataclass(frozen=True)
class Identity:
    network: Text = "none"  # none, train, dlib, a path, or auto: train where the data set has identities.
    loss: Literal["distance", "contrastive"] = "distance"  # distance is the paper's Eq. 6.
    weight: Weight = 2.0  # With dlib at 128 px, its gradient on a picture is a quarter of a WGAN critic's.
    ramp_kimg: Kimg = 30.0  # The weight rises from zero over this long.
    from_resolution: Resolution = 1024  # The loss starts when this resolution, or the last one, has faded in.
    shared: Names = ("gender",)  # Factors that may change the person, and so are equal in both pictures.
    training_share: Annotated[Share, Field(gt=0)] = 0.1  # With network=train: the share of --minutes that it gets.


@dataclass(frozen=True)
class GanConfig(Config):
    networks: Networks = Networks()
    loss: Loss = Loss()
    identity: Identity = Identity()
