"""Pictures of what an editor does: heat maps, and sheets of every attribute."""

import numpy as np
from matplotlib import colormaps
from PIL import Image

from ivi_tf import sheets
from ivi_tf.data.dataset import Dataset
from ivi_tf.editing.editor import Editor
from ivi_tf.training.selection import label_table

HOTTEST = 96  # The change, in levels, that a heat map shows as its brightest. It is fixed, so that maps compare.


def heat_map(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """uint8 [H, W, 3]: how far each pixel moved, from black through red to yellow."""
    palette = colormaps["inferno"](np.arange(256) / HOTTEST, bytes=True)[:, :3]
    return palette[(np.maximum(before, after) - np.minimum(before, after)).max(-1)]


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
    panels = [sheets.grid(each, 1, name, 96) for name, each in zip(("input", *names), [images, *edits], strict=True)]
    return sheets.tile(panels, len(panels))
