"""Everything that fixes the shapes of a generator and its discriminator."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from ivi_tf.core.config import override
from ivi_tf.core.factors import Factor
from ivi_tf.networks.settings import Networks


@dataclass(frozen=True)
class Layout:
    networks: Networks
    channels: int = 3
    factors: tuple[Factor, ...] = ()
    auxiliary_size: int = 0  # The outputs of the discriminator's auxiliary head.
    axes: tuple[int, ...] = ()  # For the warping generator: how many of each factor's parameters are axes.

    @property
    def resolution(self) -> int:
        return self.networks.resolution

    @property
    def resolutions(self) -> list[int]:
        return [2**power for power in range(2, self.resolution.bit_length())]

    @property
    def latent_size(self) -> int:
        return self.networks.latent_size or self.width(2)

    @property
    def rho_size(self) -> int:
        return sum(factor.size for factor in self.factors)

    @property
    def label_size(self) -> int:
        return sum(factor.label_size for factor in self.factors)

    def inputs(self) -> list[tuple[str, str, int]]:
        """A name for each input of the generator's first layer, in order."""
        latents = [("", "latent", place) for place in range(self.latent_size)]
        return latents + [(factor.name, factor.kind, place) for factor in self.factors for place in range(factor.size)]

    def width(self, resolution: int) -> int:
        """The channels of the block of this resolution."""
        options = self.networks
        return max(1, min(int(options.fmap_base / (resolution / 2) ** options.fmap_decay), options.fmap_max))

    def level(self, resolution: int) -> int:
        """The level of detail at which this resolution is the output: 0 for the highest."""
        return (self.resolution // resolution).bit_length() - 1

    def active(self, lod: float) -> tuple[int, float]:
        """The highest resolution in use at a level of detail, and the weight of the path that it fades in over."""
        return self.resolution >> math.floor(lod), lod % 1

    def to_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Layout:
        factors = tuple(map(Factor.from_json, fields["factors"]))
        learnt = fields.get("auxiliary_size", 0), tuple(fields.get("axes", ()))
        return cls(override(Networks(), fields["networks"]), fields["channels"], factors, *learnt)
