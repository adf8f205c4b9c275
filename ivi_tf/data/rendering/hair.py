"""Hair: a shell around the skull, cut along a hairline."""

from typing import NamedTuple

import numpy as np

from ivi_tf.data.rendering.person import Person
from ivi_tf.data.rendering.scene import Array, Hit, Scene, blob, dot, ellipsoid, ramp, unit, vector


class Style(NamedTuple):
    side: float  # Thickness beside the skull,
    top: float  # and above it.
    drop: float  # The shell's radius below the ears.
    hairline: tuple[float, ...]  # Its height at each of AROUND.
    curl: float = 0
    ponytail: bool = False


AROUND = (0, 0.3, 0.6, 0.85, 1.05, 1.3, 1.5, 1.9, 3.2)  # Radians from the middle of the forehead.
SHORT = (0.62, 0.63, 0.62, 0.52, 0.3, -0.06, 0.12, -0.1, -0.65)
MALE_STYLES = (
    Style(0.025, 0.04, 1.1, SHORT),
    Style(0.07, 0.15, 1, SHORT),
    Style(0.07, 0.12, 1, (0.64, 0.52, 0.44, 0.4, 0.25, -0.05, 0.12, -0.2, -0.65)),
    Style(0.03, 0.08, 1, (0.68, 0.72, 0.76, 0.62, 0.32, -0.06, 0.12, -0.1, -0.65)),
    Style(0.12, 0.17, 0.9, SHORT, curl=1),
)
FEMALE_STYLES = (
    Style(0.14, 0.1, 3, (0.7, 0.6, 0.36, -0.1, -1.2, -1.6, -1.6, -1.6, -1.6)),
    Style(0.21, 0.13, 2.6, (0.7, 0.58, 0.36, -0.2, -1.1, -1.35, -1.4, -1.4, -1.4), curl=0.45),
    Style(0.16, 0.1, 1.7, (0.36, 0.36, 0.33, -0.1, -0.9, -0.95, -0.95, -0.9, -0.9)),
    Style(0.17, 0.12, 1.7, (0.7, 0.56, 0.34, -0.1, -0.95, -1.05, -1.05, -1, -1)),
    Style(0.32, 0.2, 1.4, (0.64, 0.6, 0.42, -0.1, -0.8, -1, -1, -1, -1), curl=1),
    Style(0.08, 0.08, 1.1, (0.7, 0.62, 0.46, 0.28, 0.12, 0, 0.06, -0.4, -0.7), ponytail=True),
)


class Hair:
    """Paints the hair behind the head, then the hair on it."""

    def __init__(self, scene: Scene, who: Person) -> None:
        styles = MALE_STYLES if who.male else FEMALE_STYLES
        self.scene, self.who, self.style = scene, who, styles[int(who.hairstyle * len(styles))]
        self.shows_ears = self.style.hairline[AROUND.index(1.5)] > 0
        volume = 0.7 + 0.6 * who.hair_volume
        self.radii = (who.width + 0.025 + self.style.side * volume, 0.87 + self.style.top * volume)

    def paint_behind(self) -> None:
        if self.style.ponytail:
            centre = vector(0.6 if self.who.parting > 0 else -0.6, -0.62, -0.5)
            tail = self.scene.hit(ellipsoid(centre, vector(0.32, 0.62, 0.3)), centre, 0.8)
            self._paint(tail, 0.8, 1)
        inside = self._shell(-1)
        mirrored = inside.normal - 2 * self.scene.view * dot(self.scene.view, inside.normal)
        # A little smaller than the near side, or their shared outline would be painted twice and look jagged.
        lining = inside._replace(normal=mirrored, inset=inside.inset - 0.6 * self.scene.pixel)
        self._paint(lining, 0.5 + 0.35 * blob(inside.inset, 0.15), self.scene.edge(self._depth(inside.point), 0.03))

    def paint_over(self, head: Hit) -> None:
        # The scalp fills the gap that a turned head would show between the shell and the skin.
        depth, skin = self._depth(head.point), self.scene.edge(head.inset)
        self.scene.paint(head.pixels, vector(0.15, 0.07, 0.05), 0.3 * ramp(depth, -0.14, 0.05) ** 2 * skin)
        roots = self.scene.edge(depth - 0.02, 0.04) * ramp(head.point[1], -0.4, -0.2) * skin
        self.scene.paint(head.pixels, self.scene.shade(0.7 * self.who.hair, head.normal), roots)
        shell = self._shell(1)
        depth = self._depth(shell.point)
        self._paint(shell, 0.8 + 0.2 * ramp(depth, 0, 0.15), self.scene.edge(depth, 0.02))

    def _shell(self, side: int) -> Hit:
        def shape(point: Array) -> Array:
            x, y, z = point
            height = np.where(y > 0.1, np.float32(self.radii[1]), self.style.drop)
            width = self.radii[0] * (1 + 0.13 * ramp(y, 0.1, 1.1) ** 2)  # An ellipse alone would look pointed.
            return np.stack([x / width, (y - 0.1) / height, z / (self.radii[0] + 0.08)])

        return self.scene.hit(shape, vector(0, 0, 0), min(self.style.drop + 0.3, 1.95), steps=2, side=side)

    def _depth(self, point: Array) -> Array:
        """How far inside the hairline points lie."""
        x, y, z = point
        around = np.arctan2(x, z)
        around = np.abs(around - self.who.parting * ramp(np.abs(around), 1, 0.45) * ramp(y, 0, 0.5))
        before, after = np.interp(around + vector(-0.05, 0.05), AROUND, self.style.hairline).astype(np.float32)
        receded = 0.14 * self.who.male * self.who.years * ramp(around, 1.2, 0.7)
        wisps = 0.012 * np.sin(23 * around) + 0.02 * self.style.curl * np.sin(17 * y + 11 * around)
        return (y - (before + after) / 2 - receded) / np.hypot(1, 12 * (after - before)) + wisps

    def _paint(self, hit: Hit, brightness: Array | float, cover: Array | float) -> None:
        x, y, z = hit.point
        curl = self.style.curl
        flow = np.arctan2(
            x - 0.6 * self.who.parting, 1.05 - 0.55 * y + 0.3 * z - 0.5 * ramp(y, 0, 1) - 0.4 * ramp(y, 0, -1.5)
        )
        flow = flow + 0.09 * curl * np.sin(11 * y)
        fine = max(1 - 22 * self.scene.pixel, 0)  # Strands narrower than a pixel would flicker.
        strands = 0.6 * np.sin(17 * flow + 2 * np.sin(7 * flow)) + fine * np.sin(61 * flow + 3 * np.sin(23 * flow))
        curls = curl**2 * np.sin(17 * x + 9 * z + 2 * np.sin(9 * y)) * np.sin(16 * y + 2 * np.sin(11 * x))
        albedo = self.who.hair * (brightness * (1 + 0.11 * strands + 0.15 * curls))
        normal = unit(hit.normal + 0.15 * curls * vector(0, 1, 0))
        colour = self.scene.shade(albedo, normal, 0.16 * brightness * (1 + 0.5 * strands))
        outline = self.scene.edge(hit.inset + 0.025 * curls + 0.005 * strands, 0.01)
        self.scene.paint(hit.pixels, colour, outline * cover)
