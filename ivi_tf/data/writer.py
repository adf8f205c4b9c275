"""The one way in which data sets are written."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ivi_tf.core.errors import UserError
from ivi_tf.core.files import atomic_folder, is_vacant
from ivi_tf.core.parallel import batch_size, batches, parallel_map
from ivi_tf.data.annotations import NAMES, Annotations, save_annotations
from ivi_tf.data.records import bytes_per_image, encode_pyramid, sides_up_to

MAX_IMAGES = 50_000_000


@dataclass
class Batch:
    """What a source's `load` makes of a slice of its items."""

    images: np.ndarray  # uint8 [n, H, W, C], without the skipped ones.
    skipped: dict[int, str] = field(default_factory=dict)  # Position in the slice: why it has no image.
    measured: dict[str, np.ndarray] = field(default_factory=dict)  # New measurements of those n images.


def stored_order(count: int, shuffle: bool = True) -> np.ndarray:
    """Record i holds source item `order[i]`. This is NVIDIA's shuffle, so our records line up with theirs."""
    return np.random.RandomState(123).permutation(count) if shuffle else np.arange(count)


def check_output(out: Path, resolution: int | None = None, count: int | None = None) -> None:
    """Refuse now what the writer would refuse only after the source has been read."""
    if resolution is not None:
        sides_up_to(resolution)
    if count is not None and not 1 <= count <= MAX_IMAGES:
        raise UserError(f"{out} cannot hold {count:,} images. Ask for 1 to {MAX_IMAGES:,}.")
    if not is_vacant(out):
        raise UserError(f"{out} already holds something. Choose another folder for the data set, or remove it first.")


def _encode(load: Callable[[Any], Batch], items: Any) -> tuple[Batch, dict[int, bytes]]:
    batch = load(items)
    records = encode_pyramid(batch.images)
    batch.images = batch.images[:0]  # The records hold them: do not send them back twice.
    return batch, records


def write_dataset(
    out: Path,
    items: Any,
    load: Callable[[Any], Batch],
    resolution: int,
    channels: int,
    annotations: Annotations,
    names: Sequence[str] | None = None,
    finish: Callable[[Annotations], None] | None = None,
) -> None:
    """Write a data set that appears at `out` whole or not at all.

    `items` has a length and gives picklable slices, which `load` turns into images in other processes.
    `annotations` and `names` have a row per item, and lose the rows of skipped items.
    `finish` may then change the annotations, which by then include what `load` measured.
    """
    needed = len(items) * bytes_per_image(channels, resolution)
    name = out.resolve().name
    with atomic_folder(out) as folder:
        if needed > (free := shutil.disk_usage(folder).free):
            raise UserError(
                f"{out} needs {needed / 1e9:.2f} GB, and its disk has {free / 1e9:.2f} GB free. "
                "Free some space, choose another disk or lower the resolution."
            )
        paths = {side: folder / f"{name}-r{side.bit_length() - 1:02}.tfrecords" for side in sides_up_to(resolution)}
        size = batch_size(resolution)
        kept, measured = _write_records(paths, parallel_map(partial(_encode, load), batches(items, size)), len(items))
        if not len(kept):
            raise UserError(f"No image is left to store, so {out} was not made. Check the pictures and labels.")
        annotations = annotations.take(kept)
        annotations.measurements |= measured
        if finish:
            finish(annotations)
        save_annotations(folder, name, annotations, len(kept))
        if names is not None:
            np.save(folder / NAMES, np.array(names, str)[kept])


def _write_records(
    paths: dict[int, Path], encoded: Iterable[tuple[Batch, dict[int, bytes]]], count: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Returns the indices of the items that were stored, and their measurements."""
    keep = np.ones(count, bool)
    measured: dict[str, list[np.ndarray]] = {}
    size = batch_size(max(paths))
    with ExitStack() as stack:
        files = {side: stack.enter_context(path.open("wb")) for side, path in paths.items()}
        progress = stack.enter_context(tqdm(total=count, desc="Writing", unit=" images", disable=None, leave=False))
        for number, (batch, records) in enumerate(encoded):
            for side, file in files.items():
                file.write(records[side])
            for position, reason in batch.skipped.items():
                keep[number * size + position] = False
                progress.write(f"Skipped: {reason}")
            for column, values in batch.measured.items():
                measured.setdefault(column, []).append(values)
            progress.update(min(size, count - number * size))
    return np.flatnonzero(keep), {column: np.concatenate(parts) for column, parts in measured.items()}
