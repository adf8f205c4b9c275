"""Data sets from Python: an array of images, or any iterable of them."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ivi_tf.core import limits
from ivi_tf.core.errors import UserError
from ivi_tf.core.parallel import batch_size
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.labels.meanings import table_annotations
from ivi_tf.data.labels.table import Table, as_cell, check_headings
from ivi_tf.data.loading import filled_resolution
from ivi_tf.data.pictures import as_grey_or_rgb, read_picture
from ivi_tf.data.writer import MAX_IMAGES, Batch, Encoded, check_output, encode, write_batches
from ivi_tf.images.pixels import as_picture, fit_square, stack_pictures

_SAMPLED = 32  # The first images decide the default resolution and channels.


def _from_array(image: np.ndarray) -> Image.Image:
    if image.ndim not in (2, 3) or not image.size or (image.ndim == 3 and image.shape[2] not in (1, 3, 4)):
        raise UserError(
            f"An image has the shape {list(image.shape)}. Give [H, W], or [H, W, C] with 1, 3 or 4 channels last."
        )
    if image.dtype != np.uint8 and (image.dtype.kind not in "iu" or image.min() < 0 or image.max() > 255):
        raise UserError(
            f"An image holds {image.dtype}, whose range cannot be told. Give uint8 from 0 to 255: "
            "for values from 0 to 1, np.rint(images * 255).astype('uint8')."
        )
    return as_grey_or_rgb(as_picture(np.atleast_3d(image).astype(np.uint8)))


def _pictures(images: Iterable[Any]) -> Iterator[Image.Image]:
    for item in images:
        if isinstance(item, str | PathLike):
            yield read_picture(Path(item))
        elif isinstance(item, Image.Image):
            yield as_grey_or_rgb(item)
        elif isinstance(item, tuple | Mapping):
            raise UserError("`images` should give images alone. Give their labels apart, as labels={'Name': values}.")
        else:
            array = np.asarray(item)
            yield from map(_from_array, array if array.ndim == 4 else [array])


def _column(name: str, values: ArrayLike) -> list[Any]:
    array = np.asarray(values, None if hasattr(values, "dtype") else object)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise UserError(f"'{name}' has the shape {list(array.shape)}. Give one value for each image.")
    return array.tolist()


def _annotations(columns: Mapping[str, ArrayLike]) -> tuple[Annotations, int | None]:
    """They are read as a table's columns are. Also returns the number of rows, if there are any columns."""
    if not columns:
        return Annotations(), None
    values = {name: _column(name, column) for name, column in columns.items()}
    if len(lengths := {len(column) for column in values.values()}) > 1:
        found = ", ".join(f"'{name}' has {len(column):,}" for name, column in values.items())
        raise UserError(f"The labels differ in length: {found}. Give one value for each image.")
    count = lengths.pop()
    limits.check("The number of labelled images", count, MAX_IMAGES)
    check_headings("labels", list(values))
    rows = enumerate(zip(*values.values(), strict=True))
    entries = (("labels", index, "", list(map(as_cell, row))) for index, row in rows)
    return table_annotations(Table.build("labels", list(values), entries, unit="index"), np.arange(count)), count


def _identities(identities: ArrayLike) -> tuple[np.ndarray, list[str]]:
    cells = [as_cell(each) for each in _column("identities", identities)]
    known = dict.fromkeys(cell for cell in cells if cell not in ("", "nan", "-1"))
    numbers = {name: number for number, name in enumerate(known)}
    return np.array([numbers.get(cell, -1) for cell in cells]), list(numbers)


def _encoded(pictures: Iterator[Image.Image], resolution: int, channels: int | None, colour: bool) -> Iterator[Encoded]:
    squares = (fit_square(picture, resolution) for picture in pictures)
    while part := list(islice(squares, batch_size(resolution))):
        if not channels and not colour and any(square.mode != "L" for square in part):
            raise UserError("The first images are grey, and a later one has colour. Pass channels=3.")
        yield encode(Batch(stack_pictures(part, resolution, 3 if colour else 1)))


def _counted(encoded: Iterable[Encoded], lengths: Mapping[str, int]) -> Iterator[Encoded]:
    """Refuses images that are more or fewer than the values given for them."""
    count = 0
    for batch in encoded:
        count += batch.item_count
        limits.check("The number of images", count, MAX_IMAGES, "Does the iterable repeat without end?")
        _check_lengths(count, {what: length for what, length in lengths.items() if length < count}, "at least ")
        yield batch
    _check_lengths(count, lengths)


def _check_lengths(count: int, lengths: Mapping[str, int], qualifier: str = "") -> None:
    for what, length in lengths.items():
        if length != count:
            raise UserError(
                f"There are {qualifier}{count:,} images, and `{what}` has {length:,} values. Give one for each."
            )


def create_dataset(
    out: str | Path,
    images: Iterable[Any],
    labels: Mapping[str, ArrayLike] | None = None,
    identities: ArrayLike | None = None,
    *,
    test: ArrayLike | None = None,
    resolution: int | None = None,
    channels: int | None = None,
) -> Dataset:
    """Write a data set to the new folder `out`, in the order given, and open it.

    `images`: uint8 [N, H, W, C] or [N, H, W], or an iterable of such images, batches, Pillow images or paths. It is
        read once, and need not fit in memory. Each image is cut to its central square.
    `labels`: a value per image under each name. Yes/no values make a label, other numbers a measurement, and words a
        label for each word. None and NaN are unknown.
    `identities`: a name or number per image; None or -1 where unknown.
    `test`: true for the images that training must leave out.
    `resolution`, `channels`: by default, those of the first images.
    """
    out = Path(out)
    check_output(out, resolution)
    if isinstance(images, str | PathLike):
        raise UserError(f"`images` is the one path {images}. For a folder, use `ivi dataset create_from_images`.")
    if channels not in (None, 1, 3):
        raise UserError(f"A data set cannot have {channels} channels. Use 1 or 3.")
    if labels is not None and not hasattr(labels, "items"):
        raise UserError("`labels` should name each column, as in labels={'Turned': values}.")
    annotations, count = _annotations({} if labels is None else {str(name): each for name, each in labels.items()})
    lengths = {} if count is None else {"labels": count}
    if identities is not None:
        annotations.identities, annotations.people = _identities(identities)
        lengths["identities"] = len(annotations.identities)
    if test is not None:
        if not set(is_test := _column("test", test)) <= {0, 1}:
            raise UserError("`test` should be true or false for each image, and not a list of indices.")
        lengths["test"] = len(is_test)
        _check_lengths(len(is_test), lengths)
        annotations.hold_out(np.array(is_test, bool))
    if isinstance(images, np.ndarray) and images.ndim <= 4:
        count = len(images)
        _check_lengths(count, lengths)

    pictures = _pictures(images)
    if not (first := list(islice(pictures, _SAMPLED))):
        raise UserError(f"There are no images, so {out} was not made. An iterator can be read only once.")
    resolution = resolution or filled_resolution([min(picture.size) for picture in first])
    colour = channels == 3 or (not channels and any(picture.mode != "L" for picture in first))
    check_output(out, resolution, count, 3 if colour else 1)
    encoded = _counted(_encoded(chain(first, pictures), resolution, channels, colour), lengths)
    write_batches(out, encoded, count, resolution, annotations)
    return Dataset(out)
