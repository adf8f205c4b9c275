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
class VaeGan:
    """For that recipe. Its losses are weighted against a pixel error of 1 in its first part."""

    reconstruction_share: Share = 0.2  # The share of the run that only reconstructs, with twice the batch.
    reconstruction_speed: Weight = 2.5  # The learning rate in that part, over schedule.learning_rate.
    kl_weight: Weight = 0.00005  # For each nat of a latent. More gives smoother, more typical pictures.
    centre_weight: Weight = 6.0  # How much more an error counts in the middle of a picture than at its rim.
    likeness_weight: Weight = 0.1  # With an identity network: of the distance from a copy to its original.
    pixel_weight: Weight = 0.5  # This and those below are for the second part.
    feature_weight: Weight = 0.25  # Of the error in ResNet-18's features.
    adversarial_weight: Weight = 0.02
    latent_weight: Weight = 0.1  # Of the encoder's error on a fake's latent. It keeps the person as the sliders move.


@dataclass(frozen=True)
class GanConfig(Config):
    networks: Networks = Networks()
    loss: Loss = Loss()
    identity: Identity = Identity()
    vae_gan: VaeGan = VaeGan()
