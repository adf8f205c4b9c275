"""The solid parts of a person: shoulders, neck, ears, and a head with the face in relief."""

import numpy as np

from ivi_tf.data.rendering.features import complexion
from ivi_tf.data.rendering.person import Person
from ivi_tf.data.rendering.scene import Array, Hit, Scene, blob, dot, ellipsoid, mix, ramp, unit, vector


def paint_body(scene: Scene, who: Person, shirt: Array) -> None:
    """Neck and shoulders. They do not turn with the head, so `scene` is in the camera's frame."""
    pixels = np.flatnonzero(scene.origin[1] < -0.3)
    x, y, _ = scene.origin.take(pixels, 1)
    neck = 0.48 if who.male else 0.37
    half_width = neck + 0.1 * ramp(y, -1, -1.4) ** 2
    shoulder = -1.18 - 0.3 * np.abs(x) + 0.1 * who.male
    side = (x / half_width).clip(-0.95, 0.95)
    under_chin = ramp(y - 0.9 * x * x + who.chin - 0.5 * scene.view[1], 0, -0.4)
    skin = scene.shade(who.skin * (0.72 + 0.22 * under_chin), np.stack([side, 0 * x, np.sqrt(1 - side**2)]))
    scene.paint(pixels, skin, np.maximum(scene.edge(half_width - np.abs(x)), scene.edge(shoulder - y)))
    cloth = scene.shade(shirt, unit(np.stack([0.6 * x, blob(shoulder - y, 0.2), 1 + 0 * x])))
    neckline = np.hypot(x, y + 1.0) - (0.52 if who.male else 0.62)
    scene.paint(pixels, cloth, scene.edge(shoulder + 0.02 - y) * scene.edge(neckline))


def paint_ear(scene: Scene, who: Person, head: Hit, side: int) -> None:
    centre, radii = vector(side * (who.width + 0.01), -0.14, 0.04), vector(0.11, 0.21 + 0.02 * who.years, 0.14)
    ear = scene.hit(ellipsoid(centre, radii), centre, 0.35)
    hollow = blob(ear.point[1] + 0.14, 0.12) * blob(dot(ear.normal, vector(0.75 * side, 0, 0.66)) - 1, 0.2)
    colour = who.skin * vector(0.98, 0.9, 0.88) * (1 - 0.35 * hollow)
    visible = scene.clear_of(head, ear.pixels, ear.point)
    scene.paint(ear.pixels, scene.shade(colour, ear.normal), scene.edge(ear.inset) * visible)


def paint_head(scene: Scene, who: Person) -> Hit:
    def skull(point: Array) -> Array:
        x, y, z = point
        down = (y * (-1 / who.chin)).clip(0, 1.1)
        low = down * down
        width = who.width * (1 + low * (who.jaw + 0.06 - 0.2 * low))
        middle = 0.42 * low + 0.22 * np.minimum(x * x, 0.7)  # Brings the chin forward and flattens the face.
        return np.stack([x / width, y / np.where(y > 0, np.float32(0.98), who.chin), (z - middle) * 1.28])

    head = scene.hit(skull, vector(0, -0.1, 0.1), 1.3, steps=3)
    point = _lift(scene, who, head)
    x, y, z = point
    front = ramp(z, 0.1, 0.4)
    step = 0.4 * scene.pixel  # Slopes taken across a pixel do not alias.
    left, right, below, above = _relief(who, x + step * vector(-1, 1, 0, 0), y + step * vector(0, 0, -1, 1))
    tilt = np.stack([left - right, below - above, 0 * x]) * (0.4 / step * front * np.abs(head.normal[2]))
    unshadowed: Array | float = 1
    if scene.strength:
        reach = vector(0.08, 0.18)
        rise = reach * np.maximum(dot(head.normal, scene.light), 0)
        blocked = _nose(who, x + reach * scene.light[0], y + reach * scene.light[1]) - _nose(who, x, y) - rise
        unshadowed = 1 - 0.55 * front * ramp(blocked.max(0), 0, 0.09)
    colour = scene.shade(complexion(scene, who, point), unit(head.normal + tilt), 0.1, unshadowed)
    scene.paint(head.pixels, colour, scene.edge(head.inset))
    return head._replace(point=point)


def _nose(who: Person, x: Array, y: Array) -> Array:
    above_tip = y - who.nose_y
    bridge = ramp(above_tip, 0.44, 0)
    profile = bridge * blob(np.minimum(above_tip, 0), 0.085)
    ridge = who.nose_height * profile * blob(x, who.nose_width * (0.07 + 0.035 * bridge))
    return ridge + 0.06 * blob(np.abs(x) - 0.115 * who.nose_width, 0.05) * blob(above_tip + 0.01, 0.062)


def _relief(who: Person, x: Array, y: Array) -> Array:
    """The height of the face above the smooth skull."""
    side = np.abs(x)
    sockets = -0.04 * blob(side - who.eye_x + 0.04, 0.18) * blob(y - 0.01, 0.14)
    cheek_y = -0.32 + 0.05 * who.smile - 0.14 * who.years
    cheeks = (0.035 + 0.035 * who.smile) * blob(side - 0.4, 0.2) * blob(y - cheek_y, 0.19)
    lips_and_chin = 0.035 * blob(x, 0.24) * (blob(y - who.mouth_y, 0.13) + blob(y + who.chin - 0.15, 0.11))
    return _nose(who, x, y) + sockets + cheeks + lips_and_chin


def _lift(scene: Scene, who: Person, head: Hit) -> Array:
    """Move hits back along their rays to where they first meet the nose, so that it stands out when the head turns."""
    x, y, z = head.point
    near = np.flatnonzero((np.abs(x) < 0.55) & (np.abs(y + 0.25) < 0.45) & (z > 0.4))
    base = head.point.take(near, 1)
    step = 0.035
    back = np.arange(14, -1, -1, dtype=np.float32)[:, None] * step
    x, y, z = base[:, None] + scene.view[:, None] * back
    clearance = z - base[2] + 0.5 * (x * x - base[0] ** 2) - _nose(who, x, y)
    clearance[0], clearance[-1] = 1, np.minimum(clearance[-1], 0)
    first, rays = (clearance <= 0).argmax(0), np.arange(len(near))
    inside, outside = clearance[first, rays], clearance[first - 1, rays]
    point = head.point.copy()
    point[:, near] = base + scene.view * mix(back[first, 0], back[first - 1, 0], inside / (inside - outside))
    return point
