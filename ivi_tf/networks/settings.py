"""The settings that fix the networks of a GAN. A model stores them."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from ivi_tf.core.config import Real, Resolution, Text, Weight, Whole

OptionalWidth = Annotated[Whole, Field(ge=0, le=8192)]


@dataclass(frozen=True)
class Networks:
    resolution: Resolution = 1024  # The resolution trained, unless the data set's is lower.
    architecture: Text = "progressive"  # A name in `architectures.py`.
    latent_size: OptionalWidth = 0  # 0: as wide as the widest layer.
    # The block of resolution R has 2 * fmap_base / R channels. 0: 16 at the highest resolution.
    fmap_base: Annotated[Whole, Field(ge=0, le=2**22)] = 8192
    fmap_max: OptionalWidth = 512  # The most channels of any block. 0: the resolution, within 64 to 512.
    fmap_decay: Annotated[Real, Field(ge=0, le=16)] = 1.0  # 1 halves the channels at each doubling of the resolution.
    normalize_latents: bool = True  # Pixel norm on the generator's input.
    use_pixelnorm: bool = True  # Pixel norm after each of the generator's layers.
    pixelnorm_epsilon: Weight = 1e-8
    use_leakyrelu: bool = True  # False: plain ReLU in the generator.
    use_wscale: bool = True  # The equalised learning rate.
    fused_scale: bool = True  # Change the resolution inside the convolutions.
    mbstd_group_size: OptionalWidth = 4  # 0: no minibatch stddev.
    uniform_latents: bool = False  # The generator maps its normal latents to uniform ones.
    orthogonal_init: bool = False  # Start the generator's layers orthogonal.
    spectral_norm: bool = False  # In the discriminator.
    conditioning: Literal["channels", "projection", "classifier"] = "classifier"  # How labels reach the discriminator.
    pretrained: bool = False  # The warping architecture's discriminator also reads a frozen ResNet-18's features.
    rho_scale: Weight = 1.0  # The weight of the parameters beside the latent, at the generator's input.
    additive: Text = ""  # The factor that is added to the picture like light (Eq. 8). Empty: none.
