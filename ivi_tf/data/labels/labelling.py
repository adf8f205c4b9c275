"""Learning a yes/no column from a few dozen examples of each side, as the paper did for lighting."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ivi_tf.core.errors import UserError, unknown
from ivi_tf.core.parallel import batches, parallel_map
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.dataset import Dataset, change_annotations, extracted_name
from ivi_tf.data.labels.classifier import RESOLUTION, choose_examples, fit_classifier
from ivi_tf.data.labels.names import NameIndex
from ivi_tf.data.labels.picture_labels import labels_from_file
from ivi_tf.data.listing import SourceFile
from ivi_tf.data.loading import load_squares
from ivi_tf.data.pictures import list_pictures
from ivi_tf.data.viewing import SHEET_IMAGES, check_sheet, save_sheet

_FEWEST_EXAMPLES = 5  # Of each answer.
_SAME_PICTURE = 12  # Mean difference of levels, at 4 px, between a picture and its stored image.


@dataclass(frozen=True)
class Examples:
    answers: np.ndarray  # bool [N]
    items: np.ndarray  # Their indices in the data set, or for other pictures their uint8 [N, H, W, C] pixels.

    @property
    def are_stored(self) -> bool:
        return self.items.ndim == 1


def examples_from_table(dataset: Dataset, column: str, table: Path) -> Examples:
    """The rows that fill in this column."""
    labels = labels_from_file(table, NameIndex(dataset.names)).annotations.labels
    if column not in labels:
        raise unknown(f"yes/no column of {table}", column, labels)
    indices = np.flatnonzero(np.isfinite(labels[column]))
    return Examples(labels[column][indices] > 0, indices)


def _are_the_same(dataset: Dataset, pictures: list[SourceFile], indices: np.ndarray) -> bool:
    """Other pictures may be called 1.jpg and 2.jpg too. A face that was cut from its picture cannot be compared."""
    if dataset.annotations.framing:
        return True
    step = len(pictures) // 20 + 1
    batch = load_squares(4, dataset.channels, True, pictures[::step])
    stored = dataset.images(np.delete(indices[::step], list(batch.skipped)), 4)
    return not len(stored) or np.median(np.abs(stored - batch.images.astype(int)).mean((1, 2, 3))) < _SAME_PICTURE


def examples_from_folders(dataset: Dataset, yes: Path, no: Path) -> Examples:
    """If the pictures are images of the data set, by their names and looks, they stand for those images."""
    positive = list_pictures(yes)
    pictures = positive + list_pictures(no)
    answers = np.arange(len(pictures)) < len(positive)
    for names in (dataset.names, list(map(extracted_name, range(len(dataset))))):
        index = NameIndex(names)
        found = [index.find(f"{file.root.name}/{file.name}") for file in pictures]
        if all(len(matches) == 1 for matches in found) and len(set(found)) == len(found):
            indices = np.concatenate(found)
            if _are_the_same(dataset, pictures, indices):
                return Examples(answers, indices)
    return Examples(
        answers, load_squares(min(dataset.resolution, RESOLUTION), dataset.channels, False, pictures).images
    )


def _check_is_new(dataset: Dataset, column: str, replace: bool) -> None:
    if not replace and column in dataset.annotations.columns:
        raise UserError(f"{dataset.path} already has a column '{column}'. Use another name, or pass --replace.")


def label(dataset: Dataset, column: str, examples: Examples, sheet: Path, replace: bool = False) -> str:
    """Add the column to the data set, save a sheet of the least certain images, and report on the result."""
    _check_is_new(dataset, column, replace)
    check_sheet(sheet)
    yes, no = np.flatnonzero(examples.answers), np.flatnonzero(~examples.answers)
    if min(len(yes), len(no)) < _FEWEST_EXAMPLES:
        raise UserError(
            f"'{column}' has {len(yes)} examples of yes and {len(no)} of no. "
            f"Give at least {_FEWEST_EXAMPLES} of each; a few dozen work well."
        )
    resolution, used = min(dataset.resolution, RESOLUTION), choose_examples(examples.answers)
    answers = examples.answers[used]
    images = dataset.images(examples.items[used], resolution) if examples.are_stored else examples.items[used]
    classifier, right = fit_classifier(images, answers)

    jobs = (dataset.images(part, resolution) for part in batches(range(len(dataset)), 512))
    margins = np.concatenate(list(parallel_map(classifier.margins, jobs)))
    values, given = margins > 0, np.zeros(len(dataset), bool)
    if examples.are_stored:
        values[examples.items], given[examples.items] = examples.answers, True
    doubtful = np.lexsort((np.abs(margins), given))[:SHEET_IMAGES].tolist()
    save_sheet(sheet, dataset, doubtful, ["yes" if values[index] else "no" for index in doubtful])

    def change(latest: Dataset) -> Annotations:
        _check_is_new(latest, column, replace)
        return latest.annotations.merged(Annotations({column: values}, model_labelled={column: int((~given).sum())}))

    change_annotations(dataset.path, change)
    return (
        f"Held-out accuracy: {right.mean():.0%} ({right[answers].mean():.0%} of {answers.sum()} yes examples, "
        f"{right[~answers].mean():.0%} of {(~answers).sum()} no examples).\n"
        f"{column} is yes for {values.sum():,} of {len(dataset):,} images. {given.sum():,} were matched to your "
        f"examples by name, and {(~given).sum():,} are model-labelled.\n"
        f"The least certain are in {sheet}. To do better, add them to the examples and repeat with --replace."
    )
