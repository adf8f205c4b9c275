"""Everything that fixes the shapes of an editor's networks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ivi_tf.editing.attributes import Attributes
from ivi_tf.networks.discriminator import Discriminator
from ivi_tf.networks.init import InitDiscriminator, InitGenerator
from ivi_tf.networks.layers import Network
from ivi_tf.networks.layout import Layout
from ivi_tf.networks.recogniser import RecogniserNetwork
from ivi_tf.networks.retoucher import Retoucher

READER_SIDE = 128  # The largest at which attributes are read.
_ARGUMENTS = ("images", "strength", "eyes", "model_eyes")  # Of `Editor.edit`, so no attribute can be named so.


@dataclass(frozen=True)
class Design:
    layout: Layout  # Its factors are the attributes.
    networks: str  # As the settings of these names.
    width: int
    reader_width: int
    exclusive: tuple[str, ...]

    @cached_property
    def attributes(self) -> Attributes:
        names = {factor.name: factor.name + "_" * (factor.name in _ARGUMENTS) for factor in self.layout.factors}
        groups = tuple(tuple(names[name] for name in group.split("+")) for group in self.exclusive)
        return Attributes(tuple(names.values()), groups)

    @property
    def reader_side(self) -> int:
        return min(self.layout.resolution, READER_SIDE)

    def generator(self, rng: np.random.Generator | None, dtype: str = "float32") -> Network:
        if self.networks == "supplement":
            return InitGenerator(self.layout.channels, self.layout.label_size, self.width, rng, dtype)
        return Retoucher(self.layout, rng, dtype)

    def discriminator(self, rng: np.random.Generator, dtype: str = "float32") -> Network:
        if self.networks == "supplement":
            return InitDiscriminator(self.layout.channels, self.layout.label_size, self.width, rng, dtype)
        return Discriminator(self.layout, rng, dtype, readout=self.layout.label_size)

    def reader(self, rng: np.random.Generator | None, dtype: str = "float32") -> Network:
        """It reads a picture's present attributes, which the user is never asked for."""
        layout = self.layout
        return RecogniserNetwork(self.reader_side, layout.channels, self.reader_width, layout.label_size, rng, dtype)

    def to_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return fields | {"layout": self.layout.to_json()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Design":
        return cls(**{**fields, "layout": Layout.from_json(fields["layout"]), "exclusive": tuple(fields["exclusive"])})
