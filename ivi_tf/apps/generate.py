"""Writing generated pictures to files."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from ivi_tf.core import files
from ivi_tf.images import png
from ivi_tf.models.gan import Model

_LONGEST_TAG = 60  # Characters. File systems allow a name 255 bytes.


def as_assignment(name: str, value: ArrayLike) -> str:
    """As --set takes it, with enough digits to give the same float32."""
    numbers = np.asarray(value, np.float32).ravel()
    return f"{name}=" + ",".join(np.format_float_positional(number, trim="-") for number in numbers)


class Series:
    """The pictures of one model at one setting, a seed each."""

    def __init__(self, model: Model, truncation: float, factors: Mapping[str, ArrayLike]) -> None:
        self.model, self.truncation, self.rho = model, truncation, model.rho(factors, 1)
        # Adding zero turns -0.0 into 0.0.
        digest = hashlib.sha256(np.array([truncation, *self.rho[0] + 0], np.float32).tobytes()).hexdigest()[:16]
        self.recipe = f"model {model.fingerprint}, setting {digest}"
        settings = sorted(factors.items()) + [("truncation", truncation)] * (truncation != 1)
        tag = "".join("_" + re.sub(r"[^\w.,=-]", "_", as_assignment(*setting)) for setting in settings)
        self._tag = tag if len(tag) <= _LONGEST_TAG else f"_{digest}"

    def name(self, seed: int) -> str:
        return f"seed{seed:04d}{self._tag}.png"

    def images(self, seeds: Sequence[int]) -> np.ndarray:
        return self.model.render(self.model.latents(seeds, self.truncation), self.rho.repeat(len(seeds), 0))


def write_pictures(
    model: Model, seeds: Sequence[int], out: Path, truncation: float = 1.0, factors: Mapping[str, ArrayLike] = {}
) -> None:
    """One PNG per seed, named after it and the setting. Each batch is encoded while the next is generated."""
    seeds, series = list(dict.fromkeys(seeds)), Series(model, truncation, factors)
    files.check_place(out)
    present = {path.name for path in out.glob("seed*.png")}
    for name in present.intersection(map(series.name, seeds)) if present else ():
        png.check_replaceable(out / name, series.recipe)
    raw = model.resolution**2 * model.channels
    least_bytes = raw // 8 if png.compression(model.resolution) else raw
    files.check_space(out, (len(seeds) - len(present)) * least_bytes, "Give fewer --seeds, or choose another disk.")

    def write(numbers: Sequence[int], images: np.ndarray) -> None:
        for seed, pixels in zip(numbers, images, strict=True):
            png.save(pixels, out / series.name(seed), series.recipe)
        bar.update(len(numbers))

    with tqdm(total=len(seeds), unit="picture", disable=None, delay=1) as bar, ThreadPoolExecutor(1) as writer:
        written = writer.submit(lambda: None)
        for start in range(0, len(seeds), model.batch):
            numbers = seeds[start : start + model.batch]
            images = series.images(numbers)
            written.result()
            written = writer.submit(write, numbers, images)
        written.result()
