"""Everything that fixes the shapes of an editor's networks."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ivi_tf.models.attributes import Attributes
from ivi_tf.networks.discriminator import Discriminator
from ivi_tf.networks.init import InitDiscriminator, InitGenerator
from ivi_tf.networks.layers import Network
from ivi_tf.networks.layout import Layout
from ivi_tf.networks.projected import ProjectedDiscriminator
from ivi_tf.networks.recogniser import RecogniserNetwork
from ivi_tf.networks.retoucher import Retoucher

READER_RESOLUTION = 128  # The largest at which attributes are read.
# For the projected networks. Only the discriminator's head on the pixels sees a picture at its full size.
SMALL_READER_RESOLUTION, BACKBONE_RESOLUTION = 32, 64


def attribute_name(name: str) -> str:
    """A factor's name, unless that is one of the arguments of `Editor.edit`."""
    return f"{name}_" if name in ("images", "strength", "eyes", "model_eyes") else name


@dataclass(frozen=True)
class Design:
    layout: Layout  # Its factors are the attributes.
    networks: str  # As the settings of these names.
    width: int
    reader_width: int
    exclusive: tuple[str, ...]

    @cached_property
    def attributes(self) -> Attributes:
        groups = tuple(tuple(map(attribute_name, group.split("+"))) for group in self.exclusive)
        return Attributes(tuple(attribute_name(factor.name) for factor in self.layout.factors), groups)

    @property
    def is_projected(self) -> bool:
        return self.networks == "projected"

    @property
    def reader_resolution(self) -> int:
        return min(self.layout.resolution, SMALL_READER_RESOLUTION if self.is_projected else READER_RESOLUTION)

    def generator(self, rng: np.random.Generator | None, dtype: str = "float32") -> Network:
        if self.networks == "supplement":
            return InitGenerator(self.layout.channels, self.layout.label_size, self.width, rng, dtype)
        block = min(4, max(1, self.layout.resolution // 32)) if self.is_projected else 1
        return Retoucher(self.layout, rng, dtype, block)

    def discriminator(self, rng: np.random.Generator, dtype: str = "float32") -> Network:
        if self.networks == "supplement":
            return InitDiscriminator(self.layout.channels, self.layout.label_size, self.width, rng, dtype)
        layout = replace(self.layout, auxiliary_size=self.layout.label_size)
        if self.is_projected:
            layout = replace(layout, axes=(0,) * len(layout.factors))
            return ProjectedDiscriminator(layout, rng, dtype, BACKBONE_RESOLUTION)
        return Discriminator(layout, rng, dtype)

    def reader(self, rng: np.random.Generator | None, dtype: str = "float32") -> Network:
        """It reads a picture's present attributes, which the user is never asked for."""
        layout = self.layout
        return RecogniserNetwork(
            self.reader_resolution, layout.channels, self.reader_width, layout.label_size, rng, dtype
        )

    def to_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return fields | {"layout": self.layout.to_json()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Design:
        return cls(**{**fields, "layout": Layout.from_json(fields["layout"]), "exclusive": tuple(fields["exclusive"])})
