"""Looking at a data set's images: in a window, on a sheet, as files, or against another data set."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from ivi_tf.core.errors import UserError
from ivi_tf.core.files import atomic_folder, check_replaceable, output_file
from ivi_tf.core.parallel import batch_size, batches, parallel_map
from ivi_tf.data.dataset import Dataset, extracted_name
from ivi_tf.images.pixels import as_picture

SHEET_IMAGES = 48
_ACROSS, TILE, _CAPTION = 8, 128, 30


def check_sheet(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise UserError(f"{path} cannot hold a sheet of pictures. End its name in .png or .jpg.")
    check_replaceable(path)


def save_tiles(path: Path, tiles: Sequence[tuple[Image.Image, str, str]]) -> None:
    """A grid of square pictures, each above its name and a note."""
    check_sheet(path)
    sheet = Image.new("RGB", (_ACROSS * TILE, math.ceil(len(tiles) / _ACROSS) * (TILE + _CAPTION)), "white")
    for position, (picture, name, note) in enumerate(tiles):
        tile = Image.new("RGB", (TILE, TILE + _CAPTION), "white")
        tile.paste(picture.resize((TILE, TILE), Image.Resampling.BICUBIC))
        ImageDraw.Draw(tile).text((2, TILE), f"{name[-20:]}\n{note}", "black")
        sheet.paste(tile, (position % _ACROSS * tile.width, position // _ACROSS * tile.height))
    with output_file(path) as partial_path:
        sheet.save(partial_path)


def dataset_tiles(dataset: Dataset, indices: Sequence[int], notes: Sequence[str]) -> list[tuple[Image.Image, str, str]]:
    images = dataset.images(indices, min(dataset.resolution, TILE))
    return [(as_picture(image), dataset.names[i], note) for i, image, note in zip(indices, images, notes, strict=True)]


def save_sheet(path: Path, dataset: Dataset, indices: Sequence[int], notes: Sequence[str]) -> None:
    save_tiles(path, dataset_tiles(dataset, indices, notes))


def _labels_on(dataset: Dataset, index: int) -> str:
    return " ".join(name for name, value in zip(dataset.columns, dataset.labels[index], strict=True) if value > 0)


def display(dataset: Dataset, out: Path | None = None) -> None:
    """Step through the images in a window; or, given `out`, put the first ones on a sheet."""
    if out:
        indices = range(min(len(dataset), SHEET_IMAGES))
        save_sheet(out, dataset, indices, [_labels_on(dataset, index) for index in indices])
        return
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(num="Any key: next. Left: back. Esc: quit.")
    if not figure.canvas.required_interactive_framework:
        pyplot.close(figure)
        raise UserError("No window can be opened here. Pass --out sheet.png to get a sheet of the first images.")
    index = -1

    def step(event: Any = None) -> None:
        nonlocal index
        if event and event.key == "escape":
            pyplot.close(figure)
            return
        index = (index + (-1 if event and event.key == "left" else 1)) % len(dataset)
        print(f"{index}  {dataset.names[index]}  {_labels_on(dataset, index)}")
        axes.clear()
        axes.set_axis_off()
        axes.set_title(dataset.names[index], parse_math=False)
        axes.imshow(as_picture(dataset.images([index])[0]).convert("RGB"))
        figure.canvas.draw_idle()

    figure.canvas.mpl_connect("key_press_event", step)
    step()
    pyplot.show()


def _save_pictures(folder: Path, job: tuple[range, np.ndarray]) -> None:
    for index, image in zip(*job, strict=True):
        as_picture(image).save(folder / extracted_name(index))


def extract(dataset: Dataset, out: Path) -> None:
    """A PNG per image, numbered in the stored order."""
    jobs = ((part, dataset.images(part)) for part in batches(range(len(dataset)), batch_size(dataset.resolution)))
    with atomic_folder(out) as folder:
        list(parallel_map(partial(_save_pictures, folder), jobs))


def compare(first: Dataset, second: Dataset, ignore_labels: bool = False) -> str:
    """How many images and label rows are the same, position by position."""
    shared, total = sorted((len(first), len(second)))
    lines = [] if shared == total else [f"The data sets hold {len(first)} and {len(second)} images."]
    images = labels = 0
    if (first.resolution, first.channels) == (second.resolution, second.channels):
        for part in batches(range(shared), batch_size(first.resolution)):
            images += (first.images(part) == second.images(part)).all((1, 2, 3)).sum()
    lines.append(f"Identical images: {images} / {total}")
    if not ignore_labels:
        if len(first.columns) == len(second.columns):
            these, those = first.labels[:shared], second.labels[:shared]
            labels = ((these == those) | (np.isnan(these) & np.isnan(those))).all(1).sum()
        lines.append(f"Identical labels: {labels} / {total}")
    return "\n".join(lines)
