"""The colours of a face, painted in its front view. `x` is the distance from the midline."""

import numpy as np

from ivi_tf.data.rendering.person import Person
from ivi_tf.data.rendering.scene import Array, Scene, blob, mix, ramp, vector

DARK = vector(0.1, 0.06, 0.06)
WHITE = vector(0.98, 0.96, 0.94)


def complexion(scene: Scene, who: Person, point: Array) -> Array:
    x, y = np.abs(point[0]), point[1]
    front = ramp(point[2], 0.1, 0.35)
    blush = blob(x - 0.42, 0.2) * blob(y + 0.36 - 0.06 * who.smile, 0.17) * (0.35 if who.male else 0.8)
    colour = who.skin * (1 - front * (blush * vector(0, 0.15, 0.12) + _lines(scene, who, x, y) * vector(0.8, 1, 1)))
    if who.beard:
        cheek_line = who.nose_y - 0.09 - 0.12 * blob(x - 0.38, 0.18) + 0.36 * ramp(x, 0.45, 0.8)
        bare = blob(x, 0.24) * blob(y - who.mouth_y + 0.08, 0.07)
        beard = scene.edge(cheek_line - y, 0.12) * ramp(point[2], -0.1, 0.1) * (1 - bare)
        colour = mix(colour, 0.8 * who.hair, who.beard * beard)
    for feature, low, high in ((_eyes, -0.14, 0.36), (_mouth, who.mouth_y - 0.26, who.mouth_y + 0.16)):
        near = np.flatnonzero((y > low) & (y < high) & (x < 0.62) & (point[2] > 0.2))
        colour[:, near] = feature(scene, who, colour.take(near, 1), point[0][near], y[near])
    return colour


def _lines(scene: Scene, who: Person, x: Array, y: Array) -> Array:
    """How much the skin is darkened by nostrils, eye sockets, and the creases of age and smiling."""
    nose = who.nose_width
    nostrils = blob(x - 0.068 * nose, 0.04) * blob(y - who.nose_y + 0.062, 0.024)
    sockets = blob(x - who.eye_x + 0.02, 0.19) * blob(y - 0.05, 0.09)
    drop = ramp(y, who.nose_y + 0.05, who.mouth_y - 0.2)
    fold_x = 0.15 * nose + (who.mouth_width - 0.07 + 0.11 * who.smile) * drop * (2 - drop)
    folds = blob(x - fold_x, 0.03) * 4 * drop * (1 - drop)
    forehead = blob(np.sin(25 * (y + 0.12 * x * x)), 0.5) * blob(y - 0.44, 0.17) * ramp(x, 0.55, 0.3)
    bags = blob(y + 0.145 - 2 * (x - who.eye_x) ** 2, 0.028) * blob(x - who.eye_x, 0.14)
    crows_feet = blob(x - who.eye_x - 0.23, 0.06) * blob(y, 0.09) * blob(np.sin(y * 40), 0.6)
    aged = 0.26 * (forehead + bags + crows_feet)
    return 0.45 * nostrils + 0.11 * sockets + (0.14 * who.smile + 0.26 * who.years) * folds + who.years * aged


def _eyes(scene: Scene, who: Person, colour: Array, signed_x: Array, y: Array) -> Array:
    x = np.abs(signed_x) - who.eye_x
    along = (x - 0.02) / 0.2
    brow = y - who.brow_y - 0.015 * who.smile + who.brow_arch * ((along + 0.02) ** 2 - 0.3)
    weight = who.brow_weight * (1 - 0.35 * along) * ramp(np.abs(along), 1.1, 0.8)
    colour = mix(colour, 0.62 * who.hair, 0.92 * scene.stroke(brow, weight))

    size = who.eye_size
    almond = 1 - (x / (0.145 * size)) ** 2
    height = y - who.eye_tilt * x
    upper = 0.066 * size * (1 - 0.22 * who.years - 0.08 * who.smile) * almond
    lower = -0.048 * size * (1 - 0.45 * who.smile) * almond
    colour = colour * (1 - 0.22 * scene.stroke(height - 0.8 * upper - 0.05, 0.008) * ramp(almond, -0.2, 0.3))
    radius = np.hypot(x + 0.004, y - 0.012)
    eye = mix(WHITE, who.iris, scene.edge(0.064 * size - radius))
    eye = mix(eye, DARK, scene.edge(0.029 - radius)) * (1 - 0.3 * ramp(height - upper, -0.035, 0))
    glint = np.hypot(signed_x - np.sign(signed_x) * (who.eye_x - 0.004), y - 0.032)
    eye = mix(eye, WHITE, 0.8 * scene.stroke(glint, 0.01) ** 2)
    colour = mix(colour, eye, np.maximum(scene.edge(upper - height) - scene.edge(lower - height), 0))
    lashes = (0.008 if who.male else 0.016 + 0.04 * x) * ramp(almond, -0.45, 0)
    return mix(colour, DARK, 0.9 * scene.stroke(height - upper - 0.006, lashes))


def _mouth(scene: Scene, who: Person, colour: Array, x: Array, y: Array) -> Array:
    across = (x / (who.mouth_width * (1 + 0.36 * who.smile))) ** 2
    middle = np.maximum(1 - across, 0)
    curve = 0.006 + 0.09 * who.smile - 0.018 * who.years * (1 - who.smile)
    height = y - who.mouth_y - curve * (np.minimum(across, 1.2) - 0.15) - 0.012 * who.smile
    gap = 0.135 * max(who.smile - 0.12, 0) * middle
    full = who.lip_weight * (1 - 0.25 * who.smile) * middle**0.75
    top = 0.85 * full * (1 - 0.25 * blob(x, 0.035))
    lips = who.lips * (0.86 + 0.26 * blob(height + gap + 0.5 * full, 0.03))
    colour = colour * (1 - 0.13 * blob(height + gap + full + 0.045, 0.035) * middle)
    colour = mix(colour, lips, scene.edge(top - height) - scene.edge(-gap - 1.15 * full - height))
    inside = vector(0.27, 0.07, 0.08)
    colour = mix(colour, inside, scene.stroke(height + gap / 2, gap / 2 + 0.009 * ramp(across, 1.25, 1)))
    teeth = np.minimum(gap, 0.072) / 2
    return mix(colour, WHITE * (1 - 0.35 * across), scene.stroke(height + teeth, teeth) * ramp(across, 0.85, 0.6))
