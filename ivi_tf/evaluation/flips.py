"""Trying an editor on a data set's pictures."""

import numpy as np
from PIL import Image

from ivi_tf import sheets
from ivi_tf.data.dataset import Dataset
from ivi_tf.editing.editor import Editor
from ivi_tf.training.selection import label_table


def labelled_pictures(editor: Editor, dataset: Dataset, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Pictures to try an editor on, and their labels: from the test partition, or if there is none, from the rest."""
    labels = label_table(editor.factors, dataset)
    records = dataset.test_indices if len(dataset.test_indices) else dataset.training_indices
    records = np.random.default_rng(0).permutation(records[~np.isnan(labels[records]).any(1)])[:count]
    return dataset.images(records, editor.resolution), labels[records]


def attribute_sheet(editor: Editor, dataset: Dataset, count: int = 8) -> Image.Image:
    """A picture to a row: as it is, and then with each attribute flipped from its label in turn."""
    images, labels = labelled_pictures(editor, dataset, count)
    names, flips = editor.attributes.names, 1 - 2 * labels
    edits = [editor.apply(images, flips * only) for only in np.eye(len(names), dtype=np.float32)]
    panels = [sheets.grid(each, 1, name, 128) for name, each in zip(("input", *names), [images, *edits], strict=True)]
    return sheets.tile(panels, len(panels))
