"""Data sets from a user's own pictures: one collection, two domains, or side-by-side pairs."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from ivi_tf.core.errors import UserError
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.copies import find_copies
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.labels.folders import has_subfolders, held_out_by_folders, labels_from_folders
from ivi_tf.data.labels.merging import with_rows
from ivi_tf.data.labels.names import NameIndex
from ivi_tf.data.labels.picture_labels import check_gaps, labels_from_download, labels_from_file, labels_from_pattern
from ivi_tf.data.labels.thresholds import threshold_labels
from ivi_tf.data.listing import SourceFile, list_files, pictures_among
from ivi_tf.data.loading import count_channels, load_squares, native_resolution, note_further_frames, read_each
from ivi_tf.data.pictures import list_pictures
from ivi_tf.data.sources.faces import add_found_labels, face_resolution, load_faces, save_contact_sheet
from ivi_tf.data.writer import Batch, check_output, stored_order, write_dataset
from ivi_tf.images.faces import check_finder
from ivi_tf.images.pixels import fit_square, stack_pictures

_log = logging.getLogger(__name__)


def _write(
    out: Path,
    pictures: Sequence[SourceFile],
    names: Sequence[str],
    annotations: Annotations,
    order: np.ndarray,
    resolution: int | None,
    skip_broken: bool,
    faces: bool = False,
    left_out: Sequence[str] = (),
) -> None:
    stored, names = [pictures[index] for index in order], [names[index] for index in order]
    note_further_frames(stored)
    resolution = resolution or (face_resolution if faces else native_resolution)(stored)
    channels = count_channels(stored)
    load = partial(load_faces if faces else load_squares, resolution, channels, skip_broken)
    finish = add_found_labels if faces else None
    skipped = write_dataset(out, stored, load, resolution, channels, annotations.take(order), names, finish, left_out)
    if faces:
        sheet = save_contact_sheet(Dataset(out), [(stored[index], reason) for index, reason in skipped.items()])
        print(f"Kept {len(stored) - len(skipped):,} faces of {len(stored):,} pictures. See {sheet} for a sample.")


def _read_labels(
    files: Sequence[SourceFile], names: Sequence[str], table: Path | None, pattern: str | None, allow_gaps: bool
) -> tuple[Annotations, np.ndarray]:
    """What the table and the pattern say, and which pictures have a row in both."""
    annotations, has_row = Annotations(), np.ones(len(names), bool)
    from_table = labels_from_file(table, NameIndex(names)) if table else labels_from_download(files, names)
    for given in filter(None, [from_table, labels_from_pattern(pattern, names) if pattern else None]):
        if not allow_gaps:
            check_gaps(given, names)
        annotations, has_row = with_rows(annotations, given, names, replace=None), has_row & given.has_row
    return annotations, has_row


def create_from_images(
    out: Path,
    source: Path,
    labels: Path | None = None,
    folders: str | None = None,
    resolution: int | None = None,
    shuffle: bool = True,
    skip_broken: bool = False,
    skip_unlabelled: bool = False,
    pattern: str | None = None,
    thresholds: Sequence[str] = (),
    faces: bool = False,
) -> None:
    """`folders` says what the names of subfolders mean: "classes", "identities", or by default nothing."""
    check_output(out, resolution)
    files = list_files(source)
    pictures = pictures_among(source, files)
    copies = find_copies(pictures, sizes_may_be_labels=bool(labels or folders or pattern))
    pictures = [file for file in pictures if file not in copies]
    names = [file.name for file in pictures]

    annotations, has_row = _read_labels(files, names, labels, pattern, skip_unlabelled)
    annotations.hold_out(held_out_by_folders(pictures))
    if folders:
        annotations = annotations.merged(labels_from_folders(pictures, folders))
    elif not annotations.columns and annotations.identities is None and has_subfolders(pictures):
        _log.info("The subfolders' names are not used. To use them, pass --folders classes or --folders identities.")
    annotations = with_rows(annotations, threshold_labels(thresholds, annotations, len(names)), names, replace=None)

    wanted = has_row & annotations.has_all_labels(len(names)) if skip_unlabelled else np.ones(len(names), bool)
    if not wanted.any():
        raise UserError(f"No picture of {source} has all its labels. Fill some in, or leave out --skip_unlabelled.")
    left_out = [f"{file}: a copy of another picture, at another size" for file in sorted(copies, key=str)]
    left_out += [f"{pictures[index]}: a label is unknown" for index in np.flatnonzero(~wanted)]
    if faces:
        check_finder()
    order = np.flatnonzero(wanted)[stored_order(wanted.sum(), shuffle)]
    _write(out, pictures, names, annotations, order, resolution, skip_broken, faces, left_out)


def create_from_domains(
    out: Path, no: Path, yes: Path, column: str | None = None, resolution: int | None = None, skip_broken: bool = False
) -> None:
    """Two collections and one label, which is named after the second unless `column` is given."""
    check_output(out, resolution)
    no_place, yes_place = no.resolve(), yes.resolve()
    if no_place.is_relative_to(yes_place) or yes_place.is_relative_to(no_place):
        raise UserError(f"{no} and {yes} share pictures, which would be both no and yes. Give two separate folders.")
    domains = list_pictures(no), list_pictures(yes)
    prefixes = (no_place.stem, yes_place.stem) if no_place.stem != yes_place.stem else ("no", "yes")
    pictures = [file for files in domains for file in files]
    names = [f"{prefix}/{file.name}" for prefix, files in zip(prefixes, domains, strict=True) for file in files]
    is_yes = np.arange(len(pictures)) >= len(domains[0])
    annotations = Annotations({column or yes_place.stem: is_yes})
    for side, files in zip((~is_yes, is_yes), domains, strict=True):
        if (held_out := held_out_by_folders(files)) is not None:
            annotations.hold_out(np.isin(np.arange(len(pictures)), np.flatnonzero(side)[held_out]))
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
    """Each picture's halves become two images with one identity."""
    check_output(out, resolution)
    pictures = list_pictures(source)
    note_further_frames(pictures)
    resolution, channels = resolution or native_resolution(pictures, across=2), count_channels(pictures)
    pairs, sides = np.divmod(stored_order(2 * len(pictures)), 2)
    halves = [(pictures[pair], bool(side)) for pair, side in zip(pairs, sides, strict=True)]
    is_test = held_out_by_folders(pictures)
    annotations = Annotations({column: sides}, identities=pairs, is_test=None if is_test is None else is_test[pairs])
    names = [f"{'right' if right else 'left'}/{file.name}" for file, right in halves]
    load = partial(_load_halves, resolution, channels, skip_broken)
    write_dataset(out, halves, load, resolution, channels, annotations, names)
