"""Faces to pictures."""

import math

import numpy as np

from ivi_tf.data.rendering.faces import Faces
from ivi_tf.data.rendering.glasses import Glasses
from ivi_tf.data.rendering.hair import Hair
from ivi_tf.data.rendering.head import paint_body, paint_ear, paint_head
from ivi_tf.data.rendering.person import Person, blend
from ivi_tf.data.rendering.scene import Array, Scene, rotation, vector

BACKDROPS = ((206, 200, 190), (176, 196, 186), (164, 188, 208), (150, 162, 186), (190, 184, 200))
SHIRTS = ((140, 58, 62), (66, 68, 78), (48, 72, 120), (60, 118, 122), (222, 222, 218))
FIELD = 2.62  # The side of the picture.
EYE_LINE = 0.425  # From the top, as a share of the side.
PIVOT = vector(0, 0, 0.4)  # Close behind the eyes, so that they move little, as in an aligned crop.
MIN_RAYS = 64  # Along a side. With fewer, shading and creases would alias, so small pictures are averaged down.
MAX_RAYS = 2**14  # Traced at once, which bounds memory.


def render(faces: Faces, resolution: int) -> Array:
    """uint8 [N, resolution, resolution, 3]. Each picture depends on its own row of `faces` alone."""
    samples = math.ceil(MIN_RAYS / resolution)
    side = samples * resolution
    centres = (np.arange(side, dtype=np.float32) + 0.5) / side
    x, y = np.meshgrid(FIELD * (centres - 0.5), FIELD * (EYE_LINE - centres))
    bands = np.array_split(np.stack([x, y, 0 * x]).reshape(3, -1), math.ceil(side**2 / MAX_RAYS), axis=1)
    pictures = np.empty((len(faces), resolution, resolution, 3), np.uint8)
    for row in range(len(faces)):
        colour = np.concatenate([_paint(faces, row, band, FIELD / side) for band in bands], axis=1).clip(0, 1)
        colour = colour.reshape(3, resolution, samples, resolution, samples).mean((2, 4))
        pictures[row] = np.rint(255 * colour).transpose(1, 2, 0)
    return pictures


def _paint(faces: Faces, row: int, screen: Array, pixel: float) -> Array:
    """The colours of one face at points of the screen."""
    value = {name: float(column[row]) for name, column in faces.measurements.items()}
    years = min(max((value["age"] - 24) / 56, 0), 1)
    who = Person(int(faces.person_seeds[row]), bool(faces.labels["Male"][row]), years, value["smile"])
    rng = np.random.default_rng(faces.picture_seeds[row])
    colour = blend(BACKDROPS, rng.random()) * (0.97 + 0.05 * screen[1])
    light = rotation(value["light_azimuth"], value["light_elevation"])[2, :, None]
    turn = rotation(value["yaw"], value["pitch"])
    scene = Scene(colour, turn @ screen + PIVOT, turn[:, 2:], turn @ light, value["lighting_strength"], pixel)
    neck = turn.T @ (vector(0, -0.7, 0) - PIVOT) + vector(0, 0.7, 0)
    upright = scene._replace(origin=screen - neck, view=vector(0, 0, 1), light=light)
    shirt = blend(SHIRTS, rng.random())
    glasses = Glasses(scene, who, rng) if faces.labels["Eyeglasses"][row] else None
    hair = Hair(scene, who)

    hair.paint_behind()
    paint_body(upright, who, shirt)
    head = paint_head(scene, who)
    for side in (-1, 1):
        if hair.shows_ears:
            paint_ear(scene, who, head, side)
        if glasses:
            glasses.paint_arm(head, side)
    hair.paint_over(head)
    if glasses:
        glasses.paint_front(head)
    return colour
