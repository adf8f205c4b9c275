"""`ivi grid`, `interpolate` and `timelapse`."""

import math
from argparse import ArgumentParser, Namespace, _SubParsersAction
from pathlib import Path
from typing import TYPE_CHECKING

import ivi_tf
from ivi_tf.cli import values

if TYPE_CHECKING:
    from ivi_tf.apps.videos import Grid

MOST_SECONDS, MOST_FPS, MOST_WARP, MOST_SCALING = 86_400, 1000, 100, 1024


def _add_grid(parser: ArgumentParser, seeds: str) -> None:
    values.add_model(parser)
    parser.add_argument("--seeds", type=values.seeds, default=seeds, help=f"one to a cell (default: {seeds})")
    parser.add_argument("--columns", type=values.count, help="default: about as many as rows")
    values.add_factor_values(parser)
    parser.add_argument("--vary", action="store_true", help="draw the factors that are not set, as training does")
    values.add_truncation(parser)
    scaling = values.whole(MOST_SCALING)
    parser.add_argument("--shrink", type=scaling, default=1, metavar="N", help="average N x N pixels into one")
    parser.add_argument("--zoom", type=scaling, default=1, metavar="N", help="show a pixel as N x N")


def _add_clip(parser: ArgumentParser, seconds: int) -> None:
    parser.add_argument("--seconds", type=values.positive(MOST_SECONDS), default=seconds, help=f"default: {seconds}")
    parser.add_argument("--fps", type=values.whole(MOST_FPS), default=30, help="default: 30")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=".mp4 or .gif")


def add_commands(commands: _SubParsersAction) -> None:
    parser = commands.add_parser("grid", help="write many pictures as one PNG")
    _add_grid(parser, "0-15")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.png")
    parser.set_defaults(run=_grid)

    parser = commands.add_parser("interpolate", help="write a looping video that wanders through the latents")
    _add_grid(parser, "0-3")
    parser.add_argument(
        "--smoothing", type=values.positive(MOST_SECONDS), default=1.0, help="seconds; more is slower (default: 1)"
    )
    _add_clip(parser, 60)
    parser.set_defaults(run=_interpolate)

    parser = commands.add_parser("timelapse", help="write a video of a run's training")
    parser.add_argument("folder", type=Path, metavar="RUN", help="a run's folder")
    parser.add_argument(
        "--warp", type=values.positive(MOST_WARP), default=1.5, help="above 1, it lingers on the start (default: 1.5)"
    )
    _add_clip(parser, 20)
    parser.set_defaults(run=_timelapse)


def _grid_of(flags: Namespace) -> Grid:
    model = ivi_tf.load(flags.model, "gan")
    from ivi_tf.apps.videos import Grid

    factors = dict(flags.set)
    values.print_accuracy(model, factors)
    return Grid(model, flags.seeds, flags.columns, flags.truncation, factors, flags.vary, flags.shrink, flags.zoom)


def _grid(flags: Namespace) -> None:
    _grid_of(flags).save(flags.out)
    print(f"Wrote {flags.out}")


def _interpolate(flags: Namespace) -> None:
    from ivi_tf.images import video

    video.check_output(flags.out, count := math.ceil(flags.seconds * flags.fps))
    video.save(_grid_of(flags).frames(count, flags.smoothing * flags.fps), count, flags.out, flags.fps)
    print(f"Wrote {flags.out}")


def _timelapse(flags: Namespace) -> None:
    from ivi_tf.apps.timelapse import training_frames
    from ivi_tf.images import video

    count = math.ceil(flags.seconds * flags.fps)
    video.save(training_frames(flags.folder, count, flags.warp), count, flags.out, flags.fps)
    print(f"Wrote {flags.out}")
