"""A run's training as a video."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from ivi_tf.core.errors import UserError
from ivi_tf.images import grids

LARGEST_FRAME = (1920, 1080)


def training_frames(run: Path, count: int, warp: float) -> Iterator[Image.Image]:
    """At a share u of the video, the run's latest samples after a share u^warp of its images."""
    files = {int(file.stem): file for file in (run / "samples").glob("*.png") if file.stem.isdecimal()}
    if not files:
        raise UserError(f"{run} has no pictures in samples/. Give the folder of a run that has saved a snapshot.")
    seen = sorted(files)
    # The last tenth shows the finished model, which would otherwise get a single frame.
    shares = np.minimum(np.linspace(1, 0, count)[::-1] / 0.9, 1) ** warp
    places = np.searchsorted(seen, seen[0] + shares * (seen[-1] - seen[0]), "right") - 1
    for place, repeats in zip(*np.unique(places, return_counts=True), strict=True):
        try:
            with Image.open(file := files[seen[place]], formats=["PNG"]) as samples:
                frame = samples.convert("RGB")
        except (OSError, Image.DecompressionBombError) as error:
            raise UserError(f"{file} cannot be read ({error}). Move it out of samples/.") from error
        while frame.width > LARGEST_FRAME[0] or frame.height > LARGEST_FRAME[1]:
            frame = frame.reduce(2)
        yield from [grids.with_caption(frame, f"{seen[place] / 1000:,.1f} kimg")] * repeats
