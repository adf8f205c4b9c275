"""The architectures that a GAN can have. `networks.architecture` chooses one, and the model stores its name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ivi_tf.core.errors import unknown
from ivi_tf.networks.discriminator import Discriminator
from ivi_tf.networks.encoder import Encoder
from ivi_tf.networks.generator import Generator
from ivi_tf.networks.layers import Network
from ivi_tf.networks.layout import Layout
from ivi_tf.networks.projected import ProjectedDiscriminator
from ivi_tf.networks.warping import WarpingGenerator

# Takes the layout, a source of initial weights (None: zeros, for weights about to be loaded) and a dtype policy.
Builder = Callable[[Layout, np.random.Generator | None, str], Network]


@dataclass(frozen=True)
class Architecture:
    """The generator is called as `generator(latents, rho)`, and gives float32 [N, H, W, C] in about [-1, 1].

    The standard recipe calls `discriminator(images, labels, batches=1)` for a `DiscriminatorOutput`; another recipe
    may call its own discriminator as it likes, if two arguments are enough for an output with `scores` [N, ...].
    While the networks grow, both are also given `fade`, and the generator `resolution`.
    """

    generator: Builder
    discriminator: Builder
    grows: bool = False  # From `schedule.initial_resolution`. Otherwise it is trained at its full resolution.
    others: Mapping[str, Builder] = field(default_factory=dict)  # Further networks, by the prefix of their weights.
    discriminator_takes_rho: bool = False  # In place of the labels.

    @property
    def builders(self) -> dict[str, Builder]:
        return {"G": self.generator, "D": self.discriminator, **self.others}


ARCHITECTURES = {
    "progressive": Architecture(Generator, Discriminator, grows=True),
    "warping": Architecture(WarpingGenerator, ProjectedDiscriminator, others={"E": Encoder}),
}


def architecture(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise unknown("networks.architecture", name, ARCHITECTURES)
    return ARCHITECTURES[name]
