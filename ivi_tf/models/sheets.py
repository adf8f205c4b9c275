"""What a generator can do, for people to look at: samples, and its sliders as sheets and animations."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import Factor, respell
from ivi_tf.images import grids, video
from ivi_tf.images.grids import grid, save, tile
from ivi_tf.models.gan import Model
from ivi_tf.models.sliders import REACH

FRAMES_PER_SECOND = 20
SHEET_STEPS, ANIMATION_STEPS = 7, 21


class _Track(NamedTuple):
    """One way to move a factor."""

    caption: str
    name: str  # What to set.
    values: np.ndarray  # [steps, 1], or [steps, size] for a factor's own parameters.
    neutral: float = 0.0


def samples(model: Model) -> Image.Image:
    """The same people every time, with parameters drawn as in training."""
    cell = max(model.resolution, grids.SMALLEST_CELL)
    columns, rows = (int(np.clip(extent // cell, 2, 16)) for extent in (1024, 512))
    count = columns * rows
    return grid(model.render(model.latents(range(count)), model.draw_rho(count, np.random.default_rng(0))), columns)


def span(factor: Factor) -> tuple[float, float]:
    """The usable range of each of a factor's parameters."""
    spans = {"gaussian": (-REACH, REACH), "positive": (0, REACH), "unit": (-1, 1)}
    return spans.get(factor.kind, (factor.low, factor.high))


def _circles(factor: Factor, steps: int) -> Iterator[_Track]:
    """A unit factor was trained only at zero and on the sphere, so it goes out to the sphere and then round it."""
    axes, positions = np.eye(factor.size), np.linspace(0, 1, steps)[:, None]
    angles = 2 * np.pi * np.clip(1.25 * positions - 0.25, 0, 1)
    for axis in axes[1:]:
        circle = np.cos(angles) * axes[0] + np.sin(angles) * axis
        yield _Track(f"{factor.name}: off, then each kind", factor.name, circle * np.minimum(6 * positions, 1))


def _tracks(model: Model, names: Sequence[str], steps: int, minor: bool = True) -> list[_Track]:
    """For each named slider and quantity, and for each of those that belong to a named factor."""
    spheres = {factor.name: factor for factor in model.factors if factor.kind == "unit" and factor.size > 1}
    tracks: list[_Track] = []
    for name in names:
        if name in spheres:
            tracks += _circles(spheres[name], steps)
        elif dials := [dial for dial in model.dials if name in (dial.factor, dial.name)]:
            shown = [dial for dial in dials if minor or not dial.minor] or dials
            tracks += [_Track(d.caption, d.name, np.linspace([d.low], [d.high], steps), d.neutral) for d in shown]
        else:  # A slider whose dial is in real units.
            slider = model.sliders[name]
            tracks.append(_Track(slider.caption, name, np.linspace([slider.low], [slider.high], steps)))
    return tracks


def _pictures(model: Model, track: _Track, latents: np.ndarray, fixed: Mapping[str, ArrayLike]) -> np.ndarray:
    """[people, steps, H, W, C]."""
    rho = model.rho(model.overlay(fixed, {track.name: track.values}), len(track.values))
    return np.stack([model.render(np.tile(latent, (len(rho), 1)), rho) for latent in latents])


def _sheet(model: Model, tracks: Sequence[_Track], latents: np.ndarray, fixed: Mapping[str, ArrayLike]) -> Image.Image:
    panels = [
        grid(np.concatenate(_pictures(model, track, latents, fixed)), len(track.values), track.caption)
        for track in tracks
    ]
    return tile(panels, min(len(panels), 2))


def slider_sheet(
    model: Model,
    names: Sequence[str],
    latents: np.ndarray,
    steps: int = SHEET_STEPS,
    fixed: Mapping[str, ArrayLike] = {},  # The other factors' values. Left out, they are zero.
) -> Image.Image:
    """A panel for each slider of the named factors, with a person to a row."""
    return _sheet(model, _tracks(model, names, steps), latents, fixed)


def _there_and_back(track: _Track) -> np.ndarray:
    """The steps from neutral to one end, to the other and to neutral again, so that a clip loops."""
    steps, neutral = len(track.values), np.argmin(np.abs(track.values - track.neutral).sum(1))
    return np.roll([*range(steps), *range(steps - 2, 0, -1)], -neutral)


def _frames(
    model: Model, tracks: Sequence[_Track], latents: np.ndarray, fixed: Mapping[str, ArrayLike]
) -> Iterator[Image.Image]:
    for track in tracks:
        images = _pictures(model, track, latents, fixed)
        yield from (grid(images[:, step], min(len(latents), 8), track.caption) for step in _there_and_back(track))


def sweep(
    model: Model, name: str, out: Path, seeds: Sequence[int], steps: int | None, fixed: Mapping[str, ArrayLike]
) -> list[str]:
    """Write a sheet or an animation, by the ending of `out`, of a factor, a slider, a quantity or "all".

    Returns the names that were swept.
    """
    if out.suffix.lower() not in (".png", ".gif", ".mp4"):
        raise UserError(f"{out} must end in .png for a sheet, or in .gif or .mp4 for an animation.")
    if not model.factors:
        raise UserError(f"{model.folder} has no sliders: it was trained without labels.")
    is_sheet, is_all = out.suffix.lower() == ".png", name == "all" and name not in model.settable
    steps = (steps or SHEET_STEPS) if is_sheet else (steps or ANIMATION_STEPS) | 1  # An odd number has a middle.
    if not is_all:
        model.meaning(name, 0)  # It refuses an unknown or untrusted name, with the reason.
    names = [factor.name for factor in model.factors] if is_all else [respell(name, model.settable)]
    tracks = _tracks(model, names, steps, minor=not is_all)
    held_at_once = len(seeds) * steps * (len(tracks) if is_sheet else 1)
    grids.check_size(held_at_once, model.resolution, "Give fewer --seeds or --steps, or sweep one slider.")
    if is_sheet:
        grids.check_output(out)
        save(_sheet(model, tracks, model.latents(seeds), fixed), out)
    else:
        count = sum(len(_there_and_back(track)) for track in tracks)
        video.save(_frames(model, tracks, model.latents(seeds), fixed), count, out, FRAMES_PER_SECOND)
    return [track.name for track in tracks]
