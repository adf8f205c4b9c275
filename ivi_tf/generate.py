"""Writing generated pictures to files."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL.PngImagePlugin import PngInfo
from tqdm import tqdm

from ivi_tf import __version__
from ivi_tf.files import atomic_file
from ivi_tf.model import Model
from ivi_tf.sheets import to_image

# IPTC's term for a picture made by a trained model.
SYNTHETIC = "http://cv.iptc.org/newscodes/digitalsourcetype/trainedAlgorithmicMedia"


def save_png(pixels: np.ndarray, path: Path) -> None:
    """Write uint8 [H, W, C], marked as synthetic."""
    marks = PngInfo()
    marks.add_text("Software", f"ivi-tf {__version__}")
    marks.add_text("DigitalSourceType", SYNTHETIC)
    with atomic_file(path, durable=False) as partial:
        to_image(pixels).save(partial, pnginfo=marks, compress_level=1)


def write_pictures(
    model: Model, seeds: Sequence[int], out: Path, truncation: float = 1.0, factors: Mapping[str, ArrayLike] = {}
) -> None:
    """One seed<number>.png per seed. Each batch is encoded while the next is generated."""
    seeds = list(dict.fromkeys(seeds))

    def write(numbers: Sequence[int], images: np.ndarray) -> None:
        for seed, pixels in zip(numbers, images, strict=True):
            save_png(pixels, out / f"seed{seed:04d}.png")
        bar.update(len(numbers))

    with tqdm(total=len(seeds), unit="picture", disable=None, delay=1) as bar, ThreadPoolExecutor(1) as writer:
        written = writer.submit(lambda: None)
        for start in range(0, len(seeds), model.batch):
            numbers = seeds[start : start + model.batch]
            images = model.generate(numbers, truncation, **factors)
            written.result()
            written = writer.submit(write, numbers, images)
        written.result()
