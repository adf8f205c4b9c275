"""A person's looks, from a seed."""

from dataclasses import dataclass

import numpy as np

from ivi_tf.data.rendering.scene import Array, mix, vector

SKINS = ((246, 206, 184), (240, 192, 162), (222, 170, 128), (190, 134, 94), (152, 100, 70), (122, 80, 58))
HAIRS = ((30, 26, 28), (52, 36, 30), (92, 58, 38), (146, 70, 36), (168, 120, 66), (226, 188, 116))
IRISES = ((48, 30, 22), (96, 60, 30), (84, 112, 66), (70, 120, 170))
LIPSTICKS = ((196, 88, 100), (186, 48, 62), (150, 56, 80))


def blend(palette: tuple[tuple[int, int, int], ...], position: float) -> Array:
    """The colour at a position in [0, 1) along a palette."""
    index, share = divmod(position * (len(palette) - 1), 1)
    return mix(vector(*palette[int(index)]), vector(*palette[int(index) + 1]), share) / 255


@dataclass
class Person:
    """Lengths are in units of 10 cm, and `years` is 0 for the young and 1 for the oldest."""

    seed: int
    male: bool
    years: float
    smile: float

    def __post_init__(self) -> None:
        between = np.random.default_rng(self.seed).uniform

        def by_gender(female: float, male: float, spread: float) -> float:
            return (male if self.male else female) + between(-spread, spread)

        tone = between(0, 1) ** 1.35
        self.skin = mix(blend(SKINS, tone), vector(0.72, 0.64, 0.58) * (1 - 0.45 * tone), 0.22 * self.years)
        hair = blend(HAIRS, between(0, 1 - 0.8 * tone**2))
        faded = mix(hair, hair.mean(keepdims=True), self.years)
        self.hair = mix(faded, vector(0.82, 0.82, 0.83), self.years**1.2)
        self.iris = blend(IRISES, between(0, 1 - 0.8 * tone))
        lipstick = blend(LIPSTICKS, between(0, 1)) * (1 - 0.25 * tone)
        self.lips = mix(self.skin * vector(0.88, 0.62, 0.64), lipstick, by_gender(0.7, 0.08, 0.08))
        self.width = by_gender(0.7, 0.73, 0.045)
        self.chin = by_gender(1.05, 1.13, 0.055)
        self.jaw = by_gender(0.04, 0.2, 0.1) + 0.1 * self.years
        self.eye_x = between(0.285, 0.34)
        self.eye_size = by_gender(1.12, 1.02, 0.09)
        self.eye_tilt = by_gender(0.07, 0.0, 0.06) - 0.1 * self.years
        self.brow_y = by_gender(0.215, 0.19, 0.022) - 0.02 * self.years
        self.brow_weight = by_gender(0.025, 0.038, 0.007)
        self.brow_arch = by_gender(0.045, 0.024, 0.016)
        self.nose_y = -by_gender(0.33, 0.36, 0.035) - 0.015 * self.years
        self.nose_width = by_gender(0.9, 1.1, 0.13)
        self.nose_height = by_gender(0.19, 0.23, 0.03)
        self.mouth_y = 0.6 * self.nose_y - 0.4 * self.chin
        self.mouth_width = by_gender(0.225, 0.245, 0.028)
        self.lip_weight = by_gender(0.068, 0.053, 0.013) * (1 - 0.3 * self.years)
        self.beard = self.male * min(0.12 + 1.3 * between(0, 1) ** 4, 0.85)
        self.hairstyle = between(0, 1)
        self.hair_volume = between(0, 1)
        self.parting = between(-0.45, 0.45)
