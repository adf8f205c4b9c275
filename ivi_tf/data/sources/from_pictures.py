"""Data sets from a user's own pictures: one collection, two domains, or side-by-side pairs."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from ivi_tf.data.annotations import Annotations
from ivi_tf.data.labels.names import NameIndex
from ivi_tf.data.labels.picture_labels import labels_from_file, labels_from_folders
from ivi_tf.data.loading import count_channels, load_squares, native_resolution, read_each
from ivi_tf.data.pictures import SourceFile, fit_square, list_files, list_pictures, stack_pictures
from ivi_tf.data.writer import Batch, check_output, stored_order, write_dataset

_log = logging.getLogger(__name__)


def _write(
    out: Path,
    pictures: Sequence[SourceFile],
    names: Sequence[str],
    annotations: Annotations,
    order: np.ndarray,
    resolution: int | None,
    skip_broken: bool,
) -> None:
    stored = [pictures[index] for index in order]
    resolution, channels = resolution or native_resolution(stored), count_channels(stored)
    load = partial(load_squares, resolution, channels, skip_broken)
    write_dataset(out, stored, load, resolution, channels, annotations.take(order), [names[index] for index in order])


def create_from_images(
    out: Path,
    source: Path,
    labels: Path | None = None,
    folders: str | None = None,
    resolution: int | None = None,
    shuffle: bool = True,
    skip_broken: bool = False,
    skip_unlabelled: bool = False,
) -> None:
    """`folders` says what the names of subfolders mean: "classes", "identities", or by default nothing."""
    check_output(out, resolution)
    pictures = list_pictures(source)
    names = [file.name for file in pictures]
    annotations, labelled = Annotations(), np.ones(len(pictures), bool)
    if table := labels or next((file for file in list_files(source) if file.base_name == "dataset.json"), None):
        annotations, labelled = labels_from_file(table, NameIndex(names), skip_unlabelled)
    if folders:
        annotations = annotations.merged(labels_from_folders(pictures, folders))
    elif not table and len({file.folder for file in pictures}) > 1:
        _log.info("The subfolders' names are not used. To make labels of them, pass --folders classes.")
    if not labelled.all():
        _log.warning(f"Left out {(~labelled).sum():,} pictures that lack a label, such as {names[labelled.argmin()]}.")
    order = np.flatnonzero(labelled)[stored_order(labelled.sum(), shuffle)]
    _write(out, pictures, names, annotations, order, resolution, skip_broken)


def create_from_domains(
    out: Path, no: Path, yes: Path, column: str | None = None, resolution: int | None = None, skip_broken: bool = False
) -> None:
    """Two collections and one label, which is named after the second unless `column` is given."""
    check_output(out, resolution)
    first, second = list_pictures(no), list_pictures(yes)
    pictures = first + second
    names = [f"{file.root.resolve().stem}/{file.name}" for file in pictures]
    annotations = Annotations({column or yes.resolve().stem: np.arange(len(pictures)) >= len(first)})
    _write(out, pictures, names, annotations, stored_order(len(pictures)), resolution, skip_broken)


def _half(resolution: int, right: bool, picture: Image.Image) -> Image.Image:
    width = max(picture.width // 2, 1)
    left = picture.width - width if right else 0
    return fit_square(picture, resolution, (left, 0, left + width, picture.height))


def _load_halves(resolution: int, channels: int, skip_broken: bool, halves: Sequence[tuple[SourceFile, bool]]) -> Batch:
    squares, skipped = [], {}
    for position, (file, right) in enumerate(halves):
        square, reasons = read_each([file], skip_broken, partial(_half, resolution, right))
        squares += square
        if reasons:
            skipped[position] = reasons[0]
    return Batch(stack_pictures(squares, resolution, channels), skipped)


def create_from_pairs(
    out: Path, source: Path, column: str = "right", resolution: int | None = None, skip_broken: bool = False
) -> None:
    """Each picture's halves become two images with one identity. Folders `val` and `test` are held out."""
    check_output(out, resolution)
    pictures = list_pictures(source)
    resolution, channels = resolution or native_resolution(pictures, across=2), count_channels(pictures)
    pairs, sides = np.divmod(stored_order(2 * len(pictures)), 2)
    halves = [(pictures[pair], bool(side)) for pair, side in zip(pairs, sides, strict=True)]
    is_test = np.array([file.folder.lower() in ("val", "test") for file, _ in halves])
    annotations = Annotations({column: sides}, identities=pairs, is_test=None if is_test.all() else is_test)
    names = [f"{'right' if right else 'left'}/{file.name}" for file, right in halves]
    load = partial(_load_halves, resolution, channels, skip_broken)
    write_dataset(out, halves, load, resolution, channels, annotations, names)
