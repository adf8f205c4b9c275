"""Glasses, from round to square, slim to heavy, and clear to dark."""

import numpy as np

from ivi_tf.data.rendering.person import Person, blend
from ivi_tf.data.rendering.scene import Hit, Scene, blob, dot, vector

FRAMES = ((92, 16, 24), (44, 24, 16), (16, 16, 18), (18, 18, 22), (20, 34, 80))
TINTS = ((70, 40, 16), (18, 20, 22), (20, 44, 84))
FRONT = 0.86  # The plane of the lenses.


class Glasses:
    def __init__(self, scene: Scene, who: Person, rng: np.random.Generator) -> None:
        self.scene, self.who = scene, who
        self.squareness, self.height, self.rim = rng.uniform(2, 4), rng.uniform(0.15, 0.22), rng.uniform(0.03, 0.044)
        self.frame, self.tint = blend(FRAMES, rng.random()), blend(TINTS, rng.random())
        self.darkness = 0.12 + 0.78 * rng.random() ** 2.5

    def paint_arm(self, head: Hit, side: int) -> None:
        scene = self.scene
        hinge = vector(side * (self.who.eye_x + 0.29), 0.05, FRONT)
        arm = vector(side * (self.who.width + 0.06), 0.05, 0.1) - hinge
        pixels = np.flatnonzero(np.abs(scene.origin[1]) < 0.6)
        flatten = np.eye(3, dtype=np.float32) - scene.view @ scene.view.T
        offset, seen = flatten @ (scene.origin.take(pixels, 1) - hinge), flatten @ arm
        along = (dot(seen, offset) / (dot(seen, seen) + 1e-6)).clip(0, 1)
        cover = scene.stroke(np.linalg.norm(offset - seen * along, axis=0), 0.8 * self.rim)
        scene.paint(pixels, self.frame, cover * scene.clear_of(head, pixels, hinge + arm * along))

    def paint_front(self, head: Hit) -> None:
        scene = self.scene
        plane = scene.origin + scene.view * ((FRONT - scene.origin[2]) / scene.view[2])
        pixels = np.flatnonzero((np.abs(plane[0]) < 0.8) & (np.abs(plane[1]) < 0.4))
        x, y, visible = np.abs(plane[0][pixels]), plane[1][pixels], scene.clear_of(head, pixels, plane.take(pixels, 1))
        centre, width, power = self.who.eye_x + 0.02, self.who.eye_x - 0.055, self.squareness
        across, up = np.abs(x - centre) / width + 1e-3, np.abs(y + 0.02) / self.height + 1e-3
        radius = (across**power + up**power) ** (1 / power)
        inset = (1 - radius) * np.hypot(across * width, up * self.height) / radius
        glare = 0.3 * blob(y - 0.5 * (x - centre) - 0.1, 0.06)
        scene.paint(pixels, self.tint + glare, self.darkness * scene.edge(inset) * visible)
        bridge = scene.stroke(y - 0.06 + 2 * x * x, 0.8 * self.rim) * scene.edge(-inset) * (x < centre - 0.1)
        scene.paint(pixels, self.frame, np.maximum(scene.stroke(inset, self.rim) * visible, bridge))
