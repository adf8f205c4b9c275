"""NVIDIA's utilities, for conditional models too: a grid, a looping interpolation, and a run's training as a video."""

import bisect
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from scipy.ndimage import gaussian_filter1d
from tqdm import tqdm

from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import mask
from ivi_tf.data.pictures import as_image
from ivi_tf.images import png
from ivi_tf.models import sheets
from ivi_tf.models.gan import Model, truncate

LARGEST_FRAME = (1920, 1080)  # Of a training video.
MOST_PIXELS = 2**28  # Of a grid.
_SMOOTHINGS_PER_DRAW = 3  # Parameters are drawn anew about as often as the smoothed latents forget their past.


@dataclass(frozen=True)
class Wall:
    """A grid of generated pictures, a seed to a cell."""

    model: Model
    seeds: Sequence[int]
    columns: int | None = None  # None: about square.
    truncation: float = 1.0
    factors: Mapping[str, ArrayLike] = field(default_factory=dict)
    vary: bool = False  # Factors that are not set are drawn as in training, in place of being zero.
    shrink: int = 1
    zoom: int = 1

    def __post_init__(self) -> None:
        if self.model.resolution % self.shrink:
            raise UserError(f"--shrink {self.shrink} does not divide {self.model.resolution} px. Use a power of two.")
        if len(self.seeds) * (max(self.model.resolution, 64) * self.zoom) ** 2 > MOST_PIXELS:
            raise UserError(f"{len(self.seeds):,} pictures are too many for one grid. Give fewer --seeds.")

    def _rho(self, draws: int) -> np.ndarray:
        """[draws, cells, P]. A cell's depend on its seed alone."""
        model, fixed = self.model, self.model.rho(self.factors, len(self.seeds))
        through = [scale.factor for scale in model.scales if any(q.name in self.factors for q in scale.quantities)]
        drawn = np.stack([model.draw_rho(draws, np.random.default_rng([seed, 1])) for seed in self.seeds], 1)
        return np.where(self.vary & (mask(model.factors, [*self.factors, *through]) == 0), drawn, fixed)

    def _sheet(self, latents: np.ndarray, rho: np.ndarray) -> Image.Image:
        columns = min(self.columns or math.ceil(math.sqrt(len(latents))), len(latents))
        sheet = sheets.grid(self.model.render(latents, rho), columns, smallest=1).reduce(self.shrink)
        return sheet.resize((sheet.width * self.zoom, sheet.height * self.zoom), Image.Resampling.NEAREST)

    def save(self, out: Path) -> None:
        """The people that `ivi generate` gives for these seeds."""
        if out.suffix.lower() != ".png":
            raise UserError(f"{out} must end in .png.")
        sheet = self._sheet(self.model.latents(self.seeds, self.truncation), self._rho(1)[0])
        png.save(as_image(sheet), out)

    def frames(self, count: int, smoothing: float) -> Iterator[Image.Image]:
        """Each cell wanders through the latents on a closed path. `smoothing` is in frames."""
        shape = (count, self.model.layout.latent_size)
        paths = [np.random.default_rng(seed).standard_normal(shape, np.float32) for seed in self.seeds]
        latents = gaussian_filter1d(np.stack(paths, 1), smoothing, axis=0, mode="wrap")
        latents = truncate(latents / np.sqrt(np.mean(np.square(latents))), self.truncation)
        stops = self._rho(max(2, round(count / (_SMOOTHINGS_PER_DRAW * smoothing))))
        for frame in tqdm(range(count), unit="frame", disable=None, delay=1):
            stop, share = divmod(frame * len(stops), count)
            eased = math.sin(share / count * math.pi / 2) ** 2
            yield self._sheet(latents[frame], stops[stop] + eased * (stops[(stop + 1) % len(stops)] - stops[stop]))


def training_frames(run: Path, count: int, warp: float) -> Iterator[Image.Image]:
    """At a share u of the video, the run's latest samples after a share u^warp of its images."""
    files = sorted(file for file in (run / "samples").glob("*.png") if file.stem.isdecimal())
    if not files:
        raise UserError(f"{run} has no pictures in samples/. Give the folder of a run that has saved a snapshot.")
    seen = [int(file.stem) for file in files]
    # The last tenth shows the finished model, which would otherwise get a single frame.
    shares = np.minimum(np.linspace(1, 0, count)[::-1] / 0.9, 1) ** warp
    places = [bisect.bisect_right(seen, seen[0] + share * (seen[-1] - seen[0])) - 1 for share in shares]
    for place, repeats in zip(*np.unique(places, return_counts=True), strict=True):
        with Image.open(files[place]) as samples:
            frame = samples.convert("RGB")
        while frame.width > LARGEST_FRAME[0] or frame.height > LARGEST_FRAME[1]:
            frame = frame.reduce(2)
        yield from [sheets.with_caption(frame, f"{seen[place] / 1000:,.1f} kimg")] * repeats
