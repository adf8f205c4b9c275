"""Generated frames as a GIF or an MP4, marked as synthetic."""

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

from ivi_tf.core import files, limits
from ivi_tf.core.errors import UserError
from ivi_tf.images import png

MOST_FRAMES = 1_000_000
MOST_SIDE = 16384  # Pixels. The H.264 encoder takes no more.
_GIF_RATE = 50  # Browsers play a faster GIF at 10 frames a second.
_MARK = "; ".join(f"{key}: {text}" for key, text in png.notes().items())


def check_output(path: Path, count: int) -> None:
    """Refuse what `save` would refuse whatever the frames show. Call it before long work."""
    if path.suffix.lower() not in (".gif", ".mp4"):
        raise UserError(f"{path} must end in .gif or .mp4.")
    if path.suffix.lower() == ".mp4" and not find_spec("imageio_ffmpeg"):
        raise UserError(f"{path} needs the video extra: pip install imageio-ffmpeg. Or write a .gif.")
    limits.check("The number of frames", count, MOST_FRAMES, "Ask for a shorter video.")
    files.check_replaceable(path)


def _write_gif(first: Image.Image, rest: Iterator[Image.Image], count: int, path: Path, rate: float) -> None:
    stride = math.ceil(rate / _GIF_RATE)
    # A GIF counts in hundredths of a second. Rounding the times, and not the durations, keeps its length true.
    durations = (10 * np.diff(np.round(np.arange(0, count + stride, stride) * 100 / rate))).tolist()
    # Pillow holds every frame until the end, at a byte a pixel.
    limits.check_memory("This GIF", len(durations) * first.width * first.height, "Write an .mp4, or a shorter video.")
    kept = itertools.islice(rest, stride - 1, None, stride)
    first.save(path, save_all=True, append_images=kept, duration=durations, loop=0, comment=_MARK)


def _write_mp4(first: Image.Image, rest: Iterator[Image.Image], path: Path, rate: float) -> None:
    import imageio_ffmpeg

    name = str(path.absolute())  # FFmpeg takes a relative name with a colon for a protocol.
    options = {"fps": rate, "quality": 8, "macro_block_size": 2, "output_params": ["-metadata", f"comment={_MARK}"]}
    with closing(imageio_ffmpeg.write_frames(name, first.size, **options)) as writer:
        writer.send(None)
        for frame in itertools.chain([first], rest):
            writer.send(frame.convert("RGB").tobytes())
    # The writer does not report a failure at the very end, such as a full disk. Reading the file's header does.
    with closing(imageio_ffmpeg.read_frames(name)) as reader:
        next(reader)


def save(frames: Iterable[Image.Image], count: int, path: Path, rate: float) -> None:
    """Write `count` frames, at `rate` a second, by the ending of `path`. All are brought to the size of the first."""
    check_output(path, count)
    frames = iter(frames)
    first = next(frames)
    limits.check("The frames' longer side", max(first.size), MOST_SIDE, "Show fewer or smaller pictures.")
    rest = (frame if frame.size == first.size else frame.resize(first.size) for frame in frames)
    with files.output_file(path) as partial:
        if path.suffix.lower() == ".gif":
            _write_gif(first, rest, count, partial, rate)
        else:
            _write_mp4(first, rest, partial, rate)
