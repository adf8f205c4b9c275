"""What each picture shows: the yes/no labels that training sees, and the true values that judge it."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import truncnorm

PICTURES_PER_PERSON = 5


@dataclass(frozen=True, eq=False)
class Faces:
    """A row per picture, in every array.

    Angles are in degrees. Positive yaw faces image-left, positive pitch looks up, and a light of positive azimuth
    and elevation shines from the image's top left. `lighting_strength` and `smile` lie in [0, 1]; `age` is in years.
    """

    labels: dict[str, np.ndarray]
    measurements: dict[str, np.ndarray]
    identities: np.ndarray
    person_seeds: np.ndarray  # Decide what stays the same between a person's pictures.
    picture_seeds: np.ndarray  # Decide the rest: backdrop, shirt and the style of the glasses.

    def __len__(self) -> int:
        return len(self.identities)

    def __getitem__(self, rows: slice) -> Faces:
        return Faces(
            {name: column[rows] for name, column in self.labels.items()},
            {name: column[rows] for name, column in self.measurements.items()},
            self.identities[rows],
            self.person_seeds[rows],
            self.picture_seeds[rows],
        )


def draw_faces(count: int, seed: int) -> Faces:
    """Random faces with independent labels. A factor hardly varies where it is off, and varies widely where on."""
    rng = np.random.default_rng(seed)
    identities = np.arange(count) // PICTURES_PER_PERSON
    turned, lit, smiling, old, glasses = rng.random((5, count)) < [[0.62], [0.6], [0.55], [0.52], [0.25]]

    def bell(deviation: float, limit: float) -> np.ndarray:
        return truncnorm.rvs(-limit / deviation, limit / deviation, scale=deviation, size=count, random_state=rng)

    labels = {
        "Male": (rng.random(count) < 0.5)[identities],
        "Non_Frontal": turned,
        "Non_Ambient": lit,
        "Smiling": smiling,
        "Young": ~old,
        "Eyeglasses": glasses,
    }
    measurements = {
        "yaw": np.where(turned, bell(28, 45), bell(1.2, 3)),
        "pitch": np.where(turned, bell(13, 24), bell(1.2, 3)),
        "light_azimuth": lit * rng.uniform(-90, 90, count),
        "light_elevation": lit * rng.uniform(-25, 50, count),
        "lighting_strength": lit * rng.triangular(0.1, 0.9, 1, count),
        "smile": np.where(smiling, rng.uniform(0.1, 1, count), rng.uniform(0, 0.03, count)),
        "age": np.where(old, rng.uniform(30, 80, count), rng.uniform(22, 26, count)),
    }
    return Faces(
        {name: column.astype(np.uint8) for name, column in labels.items()},
        {name: column.astype(np.float32) for name, column in measurements.items()},
        identities,
        rng.integers(2**63, size=count)[identities],
        rng.integers(2**63, size=count),
    )
