"""The one way in which data sets are written."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ivi_tf.core import limits
from ivi_tf.core.errors import UserError
from ivi_tf.core.files import atomic_folder, check_space, check_vacant
from ivi_tf.core.parallel import batch_size, batches, parallel_map
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.records import bytes_per_image, encode_pyramid, resolutions_up_to
from ivi_tf.data.side_files import save_annotations

MAX_IMAGES = 50_000_000
LEFT_OUT = "left-out.txt"
_REASONS_SHOWN = 10


@dataclass
class Batch:
    """What a source's `load` makes of a slice of its items."""

    images: np.ndarray  # uint8 [n, H, W, C], without the skipped ones.
    skipped: dict[int, str] = field(default_factory=dict)  # Position in the slice: why it has no image.
    measured: dict[str, np.ndarray] = field(default_factory=dict)  # New measurements of those n images.


@dataclass(frozen=True)
class Encoded:
    """A batch whose images have become records, by resolution."""

    item_count: int
    records: dict[int, bytes]
    skipped: dict[int, str]
    measured: dict[str, np.ndarray]


def encode(batch: Batch) -> Encoded:
    return Encoded(len(batch.images) + len(batch.skipped), encode_pyramid(batch.images), batch.skipped, batch.measured)


def stored_order(count: int, shuffle: bool = True) -> np.ndarray:
    """Record i holds source item `order[i]`. This is NVIDIA's shuffle, so our records line up with theirs."""
    return np.random.RandomState(123).permutation(count) if shuffle else np.arange(count)


def check_output(out: Path, resolution: int | None = None, count: int | None = None, channels: int = 0) -> None:
    """Refuse now what the writer would refuse only after reading the source. With all four, it checks the disk."""
    if resolution is not None:
        resolutions_up_to(resolution)
    if count is not None:
        limits.check(f"The number of images for {out}", count, MAX_IMAGES)
    check_vacant(out)
    if resolution and count and channels:
        remedy = "Free some space, choose another disk or lower the resolution."
        check_space(out, count * bytes_per_image(channels, resolution), remedy)


def _load_and_encode(load: Callable[[Any], Batch], items: Any) -> Encoded:
    return encode(load(items))


def write_dataset(
    out: Path,
    items: Any,
    load: Callable[[Any], Batch],
    resolution: int,
    channels: int,
    annotations: Annotations,
    names: Sequence[str] | None = None,
    finish: Callable[[Annotations], None] | None = None,
    left_out: Sequence[str] = (),
) -> dict[int, str]:
    """As `write_batches`. `items` has a length and gives picklable slices, which `load` reads in other processes."""
    check_output(out, resolution, len(items), channels)
    encoded = parallel_map(partial(_load_and_encode, load), batches(items, batch_size(resolution)))
    return write_batches(out, encoded, len(items), resolution, annotations, names, finish, left_out)


def write_batches(
    out: Path,
    encoded: Iterable[Encoded],
    count: int | None,
    resolution: int,
    annotations: Annotations,
    names: Sequence[str] | None = None,
    finish: Callable[[Annotations], None] | None = None,
    left_out: Sequence[str] = (),
) -> dict[int, str]:
    """Write a data set that appears at `out` whole or not at all. Returns why each skipped item has no image.

    `annotations` and `names` have a row per item, and lose the rows of skipped items.
    `finish` may then change the annotations, which by then include what the batches measured.
    `left_out` says what was left out before, and why. It is stored with the reasons for the skipped items.
    """
    name = out.resolve().name
    with atomic_folder(out) as folder:
        paths = {
            level: folder / f"{name}-r{level.bit_length() - 1:02}.tfrecords" for level in resolutions_up_to(resolution)
        }
        count, skipped, measured = _write_records(paths, encoded, count)
        kept = np.delete(np.arange(count), list(skipped))
        reasons = [*left_out, *skipped.values()]
        if not len(kept):
            raise UserError("\n  ".join([f"No image is left to store, so {out} was not made.", *_by_cause(reasons)]))
        annotations = annotations.take(kept)
        annotations.measurements |= measured
        if finish:
            finish(annotations)
        save_annotations(folder, out, annotations, len(kept), None if names is None else [names[int(i)] for i in kept])
        if reasons:
            lines = "".join(f"{reason}\n" for reason in sorted(reasons))
            (folder / LEFT_OUT).write_text(lines, encoding="utf-8", errors="backslashreplace")
    if reasons:
        print(f"Left out {len(reasons):,} picture(s), which {out / LEFT_OUT} lists:", *_by_cause(reasons), sep="\n  ")
    return skipped


def _by_cause(reasons: Sequence[str]) -> list[str]:
    """A few reasons in full; or of many, the count and an example of each cause, which follows the last colon."""
    if len(reasons) <= _REASONS_SHOWN:
        return list(reasons)
    causes = defaultdict(list)
    for reason in reasons:
        causes[reason.rpartition(": ")[2]].append(reason)
    commonest = sorted(causes.values(), key=len, reverse=True)[:_REASONS_SHOWN]
    return [f"{len(same):,} such as {same[0]}" for same in commonest]


def _write_records(
    paths: Mapping[int, Path], encoded: Iterable[Encoded], expected: int | None
) -> tuple[int, dict[int, str], dict[str, np.ndarray]]:
    """Returns the number of items, why some were skipped, and the measurements of the others."""
    count, skipped = 0, dict[int, str]()
    measured: dict[str, list[np.ndarray]] = {}
    with ExitStack() as stack:
        files = {level: stack.enter_context(path.open("wb")) for level, path in paths.items()}
        progress = stack.enter_context(tqdm(total=expected, desc="Writing", unit=" images", disable=None, leave=False))
        for batch in encoded:
            for level, file in files.items():
                file.write(batch.records[level])
            skipped |= {count + position: reason for position, reason in batch.skipped.items()}
            for column, values in batch.measured.items():
                measured.setdefault(column, []).append(values)
            count += batch.item_count
            progress.update(batch.item_count)
    return count, skipped, {column: np.concatenate(parts) for column, parts in measured.items()}
