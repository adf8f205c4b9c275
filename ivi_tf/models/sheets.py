"""Pictures for people: grids, slider sheets and animations."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from ivi_tf.core.errors import UserError, unknown
from ivi_tf.core.factors import Factor, find, respell
from ivi_tf.core.files import atomic_file
from ivi_tf.data.pictures import as_picture
from ivi_tf.models.gan import Model

REACH = 2.0  # A slider runs this many standard deviations from zero.
FRAMES_PER_SECOND = 20
_SMALLEST_CELL, _CAPTION_HEIGHT = 64, 20


def grid(images: np.ndarray, columns: int, caption: str = "", smallest: int = _SMALLEST_CELL) -> Image.Image:
    """uint8 [N, H, W, C], row by row. Pictures below `smallest` px are enlarged."""
    count, height, width, channels = images.shape
    padded = np.concatenate([images, np.full((-count % columns, height, width, channels), 255, np.uint8)])
    rows = padded.reshape(-1, columns, height, width, channels).swapaxes(1, 2)
    zoom = max(1, smallest // height)
    sheet = as_picture(rows.reshape(-1, columns * width, channels).repeat(zoom, 0).repeat(zoom, 1))
    return with_caption(sheet, caption) if caption else sheet


def with_caption(sheet: Image.Image, caption: str) -> Image.Image:
    captioned = Image.new(sheet.mode, (sheet.width, sheet.height + _CAPTION_HEIGHT), "white")
    captioned.paste(sheet, (0, _CAPTION_HEIGHT))
    ImageDraw.Draw(captioned).text((3, 2), caption, "black", ImageFont.load_default(13))
    return captioned


def tile(panels: Sequence[Image.Image], columns: int = 1) -> Image.Image:
    """Panels of one size, row by row, with a gap between columns."""
    width, height = panels[0].width + 8, panels[0].height
    sheet = Image.new(panels[0].mode, (width * columns - 8, height * -(-len(panels) // columns)), "white")
    for place, panel in enumerate(panels):
        sheet.paste(panel, (place % columns * width, place // columns * height))
    return sheet


def save(image: Image.Image, path: Path) -> None:
    with atomic_file(path) as partial:
        image.save(partial)


def samples(model: Model) -> Image.Image:
    """The same people every time, with parameters drawn as in training."""
    columns, rows = (int(np.clip(extent // max(model.resolution, _SMALLEST_CELL), 2, 16)) for extent in (1024, 512))
    count = columns * rows
    return grid(model.render(model.latents(range(count)), model.draw_rho(count, np.random.default_rng(0))), columns)


def span(factor: Factor) -> tuple[float, float]:
    """The ends of the slider of each of a factor's parameters."""
    spans = {"gaussian": (-REACH, REACH), "positive": (0, REACH), "unit": (-1, 1)}
    return spans.get(factor.kind, (factor.low, factor.high))


def sliders(factor: Factor, positions: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each way to move a factor: a caption, and its parameters [len(positions), size] for positions in [0, 1]."""
    axes = np.eye(factor.size)
    if factor.kind == "unit" and factor.size > 1:  # Trained only at zero and on the sphere.
        angles = 2 * np.pi * np.clip(1.25 * positions - 0.25, 0, 1)[:, None]
        for axis in range(1, factor.size):
            circle = np.cos(angles) * axes[0] + np.sin(angles) * axes[axis]
            yield f"{factor.name}: off, then round the circle", circle * np.minimum(6 * positions, 1)[:, None]
        return
    low, high = span(factor)
    for axis in range(factor.size):
        name = f"{factor.name}[{axis}]" if factor.size > 1 else factor.name
        yield f"{name}: {low:.3g} to {high:.3g}", (low + (high - low) * positions[:, None]) * axes[axis]


def _ways(model: Model, name: str, positions: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """As `sliders`, for a factor or a calibrated quantity."""
    if quantity := model.quantities.get(name):
        low, high = quantity.low, quantity.high
        return [(f"{name}: {low:g} to {high:g}", np.interp(positions, (0, 1), (low, high))[:, None])]
    return list(sliders(find(model.factors, name), positions))


def _swept(
    model: Model, names: Sequence[str], latents: np.ndarray, positions: np.ndarray, fixed: Mapping[str, ArrayLike]
) -> Iterator[tuple[str, np.ndarray]]:
    """For each slider of the named factors: its caption, and pictures [people, positions, H, W, C]."""
    for name in names:
        for caption, values in _ways(model, name, positions):
            rho = model.rho(model.overlay(fixed, {name: values}), len(positions))
            yield caption, np.stack([model.render(np.tile(z, (len(rho), 1)), rho) for z in latents])


def slider_sheet(
    model: Model,
    names: Sequence[str],
    latents: np.ndarray,
    steps: int = 7,
    fixed: Mapping[str, ArrayLike] = {},  # The other factors' values. Left out, they are zero.
) -> Image.Image:
    """A panel for each slider of the named factors, with a person to a row."""
    swept = _swept(model, names, latents, np.linspace(0, 1, steps), fixed)
    panels = [grid(np.concatenate(images), steps, caption) for caption, images in swept]
    return tile(panels, min(len(panels), 2))


def slider_frames(
    model: Model,
    names: Sequence[str],
    latents: np.ndarray,
    steps: int = 21,
    fixed: Mapping[str, ArrayLike] = {},
) -> Iterator[Image.Image]:
    """A few people gliding along each slider in turn, from neutral and back, so that the clip loops."""
    for name in names:
        positions = np.linspace(0, 1, steps | 1)
        neutral = int(np.argmin(np.abs(_ways(model, name, positions)[0][1]).sum(1)))
        there_and_back = np.roll([*range(len(positions)), *range(len(positions) - 2, 0, -1)], -neutral)
        for caption, images in _swept(model, [name], latents, positions, fixed):
            yield from (grid(images[:, place], min(len(latents), 8), caption) for place in there_and_back)


def save_animation(frames: Iterable[Image.Image], path: Path, rate: float = FRAMES_PER_SECOND) -> None:
    """Write frames of one size as a .gif or an .mp4."""
    frames = iter(frames)
    if path.suffix.lower() == ".gif":
        with atomic_file(path) as partial:
            next(frames).save(partial, save_all=True, append_images=frames, duration=1000 / rate, loop=0)
        return
    if path.suffix.lower() != ".mp4":
        raise UserError(f"{path} must end in .gif or .mp4.")
    try:
        import imageio_ffmpeg
    except ImportError:
        raise UserError(f"{path} needs the video extra: pip install imageio-ffmpeg. Or write a .gif.") from None
    first = next(frames)
    with atomic_file(path) as partial:
        writer = imageio_ffmpeg.write_frames(str(partial), first.size, fps=rate, quality=8, macro_block_size=2)
        writer.send(None)
        for frame in itertools.chain([first], frames):
            writer.send(frame.convert("RGB").tobytes())
        writer.close()


def sweep(
    model: Model, name: str, out: Path, seeds: Sequence[int], steps: int | None, fixed: Mapping[str, ArrayLike]
) -> None:
    """Write a sheet or an animation, by the ending of `out`, of a factor, a calibrated quantity or "all"."""
    names = [factor.name for factor in model.factors]
    if (name := respell(name, model.settable)) in model.settable:
        names = [name]
    elif not names:
        raise UserError(f"{model.folder} has no sliders: it was trained without labels.")
    elif name != "all":
        raise unknown("factor", name, model.settable)
    if out.suffix.lower() == ".png":
        save(slider_sheet(model, names, model.latents(seeds), steps or 7, fixed), out)
    elif out.suffix.lower() in (".gif", ".mp4"):
        save_animation(slider_frames(model, names, model.latents(seeds), steps or 21, fixed), out)
    else:
        raise UserError(f"{out} must end in .png for a sheet, or in .gif or .mp4 for an animation.")
