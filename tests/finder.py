"""Photographs of rendered faces, for the face finder."""

from functools import cache

import pytest
from PIL import Image
from pretrained import supply

from ivi_tf.data.rendering import draw_faces, render
from ivi_tf.images.faces import YUNET


@pytest.fixture
def yunet():
    supply(YUNET)


@cache
def portraits():
    """Eight 96 px faces, and their true yaw."""
    faces = draw_faces(8, seed=0)
    return [Image.fromarray(image) for image in render(faces, 96)], faces.measurements["yaw"]
