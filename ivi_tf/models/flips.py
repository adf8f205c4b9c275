"""Trying an editor on a data set's pictures."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import label_table
from ivi_tf.models import sheets
from ivi_tf.models.editor import Editor


def trial_partition(dataset: Dataset) -> tuple[str, np.ndarray]:
    """The name and the records of the part to try an editor on: the test partition, or if there is none, the rest."""
    return ("test", dataset.test_indices) if len(dataset.test_indices) else ("training", dataset.training_indices)


def labelled_pictures(editor: Editor, dataset: Dataset, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Pictures to try an editor on, and their labels."""
    labels, (_, records) = label_table(editor.factors, dataset), trial_partition(dataset)
    records = np.random.default_rng(0).permutation(records[~np.isnan(labels[records]).any(1)])[:count]
    return dataset.images(records, editor.resolution), labels[records]


def each_flipped(editor: Editor, images: np.ndarray, labels: np.ndarray) -> Iterator[np.ndarray]:
    """The pictures with one attribute flipped from its label, for each attribute in turn."""
    for only in np.eye(labels.shape[1], dtype=np.float32):
        yield editor.apply(images, (1 - 2 * labels) * only)


def attribute_sheet(editor: Editor, dataset: Dataset, count: int = 8) -> Image.Image:
    """A picture to a row: as it is, and then with each attribute flipped from its label in turn."""
    images, labels = labelled_pictures(editor, dataset, count)
    names, edits = editor.attributes.names, each_flipped(editor, images, labels)
    panels = [sheets.grid(each, 1, name, 128) for name, each in zip(("input", *names), [images, *edits], strict=True)]
    return sheets.tile(panels, len(panels))
