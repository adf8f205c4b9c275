"""Reading many picture files, some of which may be broken."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from PIL import Image

from ivi_tf.core.parallel import batches, parallel_map
from ivi_tf.data.listing import SourceFile
from ivi_tf.data.pictures import BrokenPictureError, Openable, open_picture, read_picture, unless_skipping
from ivi_tf.data.records import RESOLUTIONS
from ivi_tf.data.writer import Batch
from ivi_tf.images.pixels import fit_square, stack_pictures


def read_each[Result](
    files: Sequence[Openable],
    skip_broken: bool,
    prepare: Callable[[Image.Image], Result],
    size: tuple[int, int] | None = None,  # One that all must have.
    for_resolution: int | None = None,  # As for `read_picture`.
) -> tuple[list[Result], dict[int, str]]:
    """What `prepare` makes of each picture, and why the others were skipped."""
    results, skipped = [], {}
    for position, file in enumerate(files):
        try:
            picture = read_picture(file, for_resolution)
            if size and picture.size != size:
                raise BrokenPictureError(
                    f"{file} is {picture.width}x{picture.height}, not {size[0]}x{size[1]}. Use the aligned images."
                )
            results.append(prepare(picture))
        except BrokenPictureError as error:
            skipped[position] = unless_skipping(error, skip_broken)
    return results, skipped


def filled_resolution(lengths: Sequence[int]) -> int:
    """The largest resolution that at least half of these squares fill."""
    median = sorted(lengths)[len(lengths) // 2] if lengths else 0
    return max((each for each in RESOLUTIONS if each <= median), default=RESOLUTIONS[0])


def native_resolution(files: Sequence[SourceFile], across: int = 1) -> int:
    """The largest resolution that at least half of the pictures fill, when each holds `across` images in a row."""
    sides = []
    for file in files[:: len(files) // 1000 + 1]:
        with suppress(BrokenPictureError), open_picture(file) as picture:
            sides.append(min(picture.width // across, picture.height))
    return filled_resolution(sides)


def note_further_frames(files: Sequence[SourceFile]) -> None:
    """Say how many files are animations or stacks of pages, of which only the first picture is read."""
    several = []
    for file in files:
        if file.name.lower().endswith((".gif", ".tif", ".tiff")):
            with suppress(BrokenPictureError), open_picture(file) as picture:
                several += [file] if getattr(picture, "is_animated", False) else []
    if several:
        message = f"{len(several):,} file(s) such as {several[0]} hold several frames or pages. Only the first is used."
        logging.getLogger(__name__).warning(message)


def load_squares(resolution: int, channels: int, skip_broken: bool, files: Sequence[Openable]) -> Batch:
    """The central square of each picture."""
    squares, skipped = read_each(
        files, skip_broken, partial(fit_square, resolution=resolution), for_resolution=resolution
    )
    return Batch(stack_pictures(squares, resolution, channels), skipped)


def _any_colour(files: Sequence[SourceFile]) -> bool:
    for file in files:
        with suppress(BrokenPictureError):
            with open_picture(file) as header:
                if Image.getmodebase(header.mode) == "L":
                    continue
            pixels = np.asarray(read_picture(file))
            if (pixels != pixels[..., :1]).any():
                return True
    return False


def count_channels(files: Sequence[SourceFile]) -> int:
    """1 if every picture is grey, even where it is stored as colour; else 3."""
    # Colour nearly always shows in the first pictures, before other processes would have started.
    return 3 if _any_colour(files[:32]) or any(parallel_map(_any_colour, batches(files[32:], 1024))) else 1
