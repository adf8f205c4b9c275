"""NVIDIA's utilities, for conditional models too: a grid, and a looping interpolation."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from scipy import fft, ndimage
from tqdm import tqdm

from ivi_tf.core import limits
from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import mask
from ivi_tf.images import grids
from ivi_tf.models.gan import Model, truncate

_SMOOTHINGS_PER_DRAW = 3  # Parameters are drawn anew about as often as the smoothed latents forget their past.


def _closed_path(seed: int, count: int, size: int, smoothing: float) -> np.ndarray:
    """[count, size]: noise, blurred round a loop. By Fourier transform, so that a wide blur takes no longer."""
    spectrum = fft.rfft(np.random.default_rng(seed).standard_normal((count, size), np.float32), axis=0)
    return fft.irfft(ndimage.fourier_gaussian(spectrum, (smoothing, 0), count, axis=0), count, axis=0)


@dataclass(frozen=True)
class Grid:
    """Generated pictures side by side, a seed to a cell."""

    model: Model
    seeds: Sequence[int]
    columns: int | None = None  # None: about square.
    truncation: float = 1.0
    factors: Mapping[str, ArrayLike] = field(default_factory=dict)
    vary: bool = False  # Factors that are not set are drawn as in training, in place of being zero.
    shrink: int = 1
    zoom: int = 1

    def __post_init__(self) -> None:
        resolution = self.model.resolution
        if resolution % self.shrink:
            raise UserError(f"--shrink {self.shrink} does not divide {resolution} px. Use a power of two up to that.")
        cell = max(resolution, resolution // self.shrink * self.zoom)
        grids.check_size(len(self.seeds), cell, "Give fewer --seeds, or less --zoom.")

    def _rho(self, draws: int) -> np.ndarray:
        """[draws, cells, P]. A cell's depend on its seed alone."""
        model, fixed = self.model, self.model.rho(self.factors, len(self.seeds))
        if not self.vary:
            return np.broadcast_to(fixed, (draws, *fixed.shape))
        set_factors = [model.factor_of(model.meaning(*setting).name) for setting in self.factors.items()]
        drawn = np.stack([model.draw_rho(draws, np.random.default_rng([seed, 1])) for seed in self.seeds], 1)
        return np.where(mask(model.factors, set_factors) == 0, drawn, fixed)

    def _sheet(self, latents: np.ndarray, rho: np.ndarray) -> Image.Image:
        columns = min(self.columns or math.ceil(math.sqrt(len(latents))), len(latents))
        sheet = grids.grid(self.model.render(latents, rho), columns, smallest=1).reduce(self.shrink)
        return sheet.resize((sheet.width * self.zoom, sheet.height * self.zoom), Image.Resampling.NEAREST)

    def save(self, out: Path) -> None:
        """The people that `ivi generate` gives for these seeds."""
        grids.check_output(out)
        grids.save(self._sheet(self.model.latents(self.seeds, self.truncation), self._rho(1)[0]), out)

    def frames(self, count: int, smoothing: float) -> Iterator[Image.Image]:
        """Each cell wanders through the latents on a closed path. `smoothing` is in frames."""
        layout, cells = self.model.layout, len(self.seeds)
        needed = (
            4 * count * (layout.latent_size + layout.rho_size) * (2 * cells + 4)
        )  # Two copies, and one's transforms.
        limits.check_memory(
            f"A path of {count:,} frames for {cells:,} cells", needed, "Give fewer --seeds or --seconds."
        )
        latents = np.stack([_closed_path(seed, count, layout.latent_size, smoothing) for seed in self.seeds], 1)
        latents /= np.sqrt(np.mean(np.square(latents)))
        stops = self._rho(max(2, round(count / max(1, _SMOOTHINGS_PER_DRAW * smoothing))))
        for frame in tqdm(range(count), unit="frame", disable=None, delay=1):
            stop, share = divmod(frame * len(stops), count)
            eased = math.sin(share / count * math.pi / 2) ** 2
            rho = stops[stop] + eased * (stops[(stop + 1) % len(stops)] - stops[stop])
            yield self._sheet(truncate(latents[frame], self.truncation), rho)
