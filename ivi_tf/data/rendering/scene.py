"""Rays, light and paint: what every part of a portrait is drawn with.

Points are float32 [3, N] in the head's frame, in units of 10 cm: x to the image's right, y up from the eyes, z out of
the face. Colours are [3, N] or [3, 1] in [0, 1]. The camera is orthographic; later parts are painted over earlier.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Array = np.ndarray
Shape = Callable[[Array], Array]  # A gentle warp of space that takes a solid to the unit ball.


def vector(*values: float) -> Array:
    return np.array(values, np.float32)[:, None]


def dot(a: Array, b: Array) -> Array:
    product = a * b
    return product[0] + product[1] + product[2]


def unit(a: Array) -> Array:
    return a / np.sqrt(dot(a, a) + 1e-12)


def mix(a: Array, b: Array, share: Array | float) -> Array:
    return a + (b - a) * share


def ramp(x: Array, start: float, end: float) -> Array:
    """0 at `start`, 1 at `end`, level beyond both."""
    return ((x - start) * (1 / (end - start))).clip(0, 1)


def blob(x: Array, width: Array | float) -> Array:
    # The cap keeps results clear of denormal numbers, which are many times slower.
    return np.exp(-np.minimum((x / width) ** 2, 20))


def ellipsoid(centre: Array, radii: Array) -> Shape:
    return lambda point: (point - centre) / radii


def rotation(yaw: float, pitch: float) -> Array:
    """From the camera's frame to that of a head turned by these angles, in degrees."""
    sy, cy, sp, cp = (f(math.radians(angle)) for angle in (yaw, pitch) for f in (math.sin, math.cos))
    return np.array([[cy, 0, sy], [sp * sy, cp, -sp * cy], [-cp * sy, sp, cp * cy]], np.float32)


class Hit(NamedTuple):
    """Where rays meet a solid."""

    pixels: Array
    point: Array
    normal: Array
    inset: Array  # Distance inside the outline, which antialiases it.


class Scene(NamedTuple):
    """Some pixels of a picture, with their rays and the light."""

    colour: Array  # Painted in place.
    origin: Array
    view: Array  # Towards the camera.
    light: Array  # Towards the lamp.
    strength: float  # The lamp's share of the light; the rest is ambient.
    pixel: float  # The side of a pixel.

    def edge(self, inset: Array, blur: float = 0) -> Array:
        """The share of a pixel covered by a region, given how far inside it the pixel's centre lies."""
        return (inset * (1 / (1.2 * self.pixel + blur)) + 0.5).clip(0, 1)

    def stroke(self, offset: Array, half_width: Array | float) -> Array:
        """The share covered by a line, which fades when thinner than a pixel."""
        return self.edge(offset + half_width) - self.edge(offset - half_width)

    def hit(self, shape: Shape, centre: Array, reach: float, steps: int = 1, side: int = 1) -> Hit:
        """Meet the near (side 1) or far (-1) surface of a solid that lies within `reach` of `centre`.

        Each step takes the warp as linear along the ray and meets the ball exactly, so an ellipsoid needs just one.
        """
        point = self.origin + self.view * dot(centre - self.origin, self.view)
        pixels = np.flatnonzero(dot(point - centre, point - centre) < reach**2)
        point = point.take(pixels, 1)
        for _ in range(steps):
            start = shape(point)
            along = (shape(point + 0.02 * self.view) - start) * 50
            speed = dot(along, along)
            nearest = -dot(start, along) / speed
            miss = dot(start, start) - nearest**2 * speed
            point = point + self.view * (nearest + side * np.sqrt(np.maximum(1 - miss, 0) / speed))
        near = np.flatnonzero(miss < 1.4)
        point = point.take(near, 1)
        ball = shape(point)
        slope = np.stack([dot(shape(point + step[:, None]) - ball, ball) for step in np.eye(3, dtype="f") / 200]) * 200
        steepness = np.sqrt(dot(slope, slope)) + 1e-6
        return Hit(pixels[near], point, slope / steepness, (1 - miss[near]) / (2 * steepness))

    def clear_of(self, solid: Hit, pixels: Array, point: Array) -> Array:
        """The share of each point's pixel that a solid does not hide."""
        depth, cover = np.zeros((2, self.origin.shape[1]), np.float32)
        depth[solid.pixels], cover[solid.pixels] = dot(solid.point, self.view), self.edge(solid.inset)
        return 1 - cover[pixels] * self.edge(depth[pixels] - dot(point, self.view), 0.04)

    def shade(self, albedo: Array, normal: Array, gloss: Array | float = 0, unshadowed: Array | float = 1) -> Array:
        """Light a surface with soft, symmetric ambient light and the lamp."""
        facing = np.maximum(dot(normal, self.view), 0)
        ambient = 0.56 + 0.4 * facing + 0.13 * normal[1]
        lamp = ramp(dot(normal, self.light), -0.12, 1) * unshadowed
        level = ambient * (1 - 0.68 * self.strength) + 0.8 * self.strength * lamp
        halfway = unit(self.view + self.strength * self.light + vector(0, 0.25, 0))
        shine = gloss * blob(1 - dot(normal, halfway) + 0.1, 0.16) * level
        # Red scatters furthest under skin, so shadows are warm and not grey.
        return albedo * (level + (1 - level) * level * vector(0.22, 0, -0.06)) + shine

    def paint(self, pixels: Array, colour: Array, cover: Array) -> None:
        for channel, values in zip(self.colour, colour, strict=True):
            channel[pixels] = mix(channel[pixels], values, cover)
