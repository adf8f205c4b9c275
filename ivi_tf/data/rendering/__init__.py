"""Shaded 3D faces whose identity, pose, light, smile, age and glasses are known exactly."""

from ivi_tf.data.rendering.faces import Faces, draw_faces
from ivi_tf.data.rendering.portrait import render

__all__ = ["Faces", "draw_faces", "render"]
