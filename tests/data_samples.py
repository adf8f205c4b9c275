"""Small inputs for the tests of the data tool."""

import numpy as np
from PIL import Image

from ivi_tf.cli.main import main
from ivi_tf.data.dataset import Dataset


def tool(*arguments):
    main(["dataset", *map(str, arguments)])


def create(command, out, *arguments):
    tool(command, out, *arguments)
    return Dataset(out)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def numbered_pictures(folder, count, side=8):
    """Picture i is called pi.png, and every pixel's red is i, so an image tells which labels it should have."""
    for index in range(count):
        save(folder / f"p{index}.png", np.full((side, side, 3), (index, 200, 50), np.uint8))
    return folder


def numbers_of(dataset):
    return dataset.images(range(len(dataset)))[:, 0, 0, 0].astype(int)
