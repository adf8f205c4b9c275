"""The face finder's file for tests, which never download it, and photographs of rendered faces."""

import shutil
from functools import cache

import pytest
from PIL import Image

from ivi_tf.core.downloads import cache_folder
from ivi_tf.data.rendering import draw_faces, render
from ivi_tf.images.faces import YUNET

_USERS_COPY = cache_folder() / YUNET.name  # Found on import, before the tests get a cache of their own.


@pytest.fixture
def yunet():
    if not _USERS_COPY.exists():
        pytest.skip(f"needs {_USERS_COPY}")
    if not (cache_folder() / YUNET.name).exists():
        shutil.copy(_USERS_COPY, cache_folder())


@cache
def portraits():
    """Eight 96 px faces, and their true yaw."""
    faces = draw_faces(8, seed=0)
    return [Image.fromarray(image) for image in render(faces, 96)], faces.measurements["yaw"]
