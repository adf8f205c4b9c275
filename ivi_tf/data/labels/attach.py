"""Adding labels to a data set that exists. Its records are never touched."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.core.files import atomic_file
from ivi_tf.core.parallel import batches
from ivi_tf.data.annotations import NAMES, Annotations, save_annotations
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.labels.celeba_files import read_celeba_labels
from ivi_tf.data.labels.face_labels import (
    CROPPED_HEAD,
    HQ_HEAD,
    add_face_labels,
    fit_pose_model,
    head_view,
    measure_heads,
)
from ivi_tf.data.labels.names import NameIndex
from ivi_tf.data.labels.picture_labels import labels_from_file
from ivi_tf.data.pictures import as_picture, list_files
from ivi_tf.data.writer import stored_order

_CELEBA_COUNT, _HQ_COUNT = 202_599, 30_000


def check_new_columns(dataset: Dataset, columns: Iterable[str], replace: bool) -> None:
    for name in columns:
        if not replace and (name in dataset.columns or name in dataset.measurements):
            raise UserError(f"{dataset.path} already has a column '{name}'. Use another name, or pass --replace.")


def add_annotations(dataset: Dataset, new: Annotations) -> None:
    save_annotations(dataset.path, dataset.path.resolve().name, dataset.annotations.merged(new), len(dataset))


def attach_labels(dataset: Dataset, table: Path, replace: bool = False) -> None:
    """Add a table's columns. It names the images as `Dataset.names` does."""
    new, labelled = labels_from_file(table, NameIndex(dataset.names), allow_gaps=True)
    if new.labels and not labelled.all():
        raise UserError(
            f"{table} lacks a label for {(~labelled).sum():,} images, such as '{dataset.names[labelled.argmin()]}'. "
            "Fill them in, or let `ivi dataset label` learn the rest from these."
        )
    check_new_columns(dataset, [*new.labels, *new.measurements], replace)
    add_annotations(dataset, new)


def attach_celeba(dataset: Dataset, source: Path) -> None:
    """Label the records of NVIDIA's create_celeba or create_celebahq, whose order is known."""
    if dataset.columns:
        raise UserError(f"{dataset.path} already has labels. To add more, use `ivi dataset attach_labels`.")
    if len(dataset) not in (_CELEBA_COUNT, _HQ_COUNT):
        raise UserError(
            f"{dataset.path} holds {len(dataset):,} images, and NVIDIA's CelebA has {_CELEBA_COUNT:,} and CelebA-HQ "
            f"{_HQ_COUNT:,}, so their order is unknown. Create the data set again from the pictures."
        )
    hq = len(dataset) == _HQ_COUNT
    names = [f"{index}.jpg" if hq else f"{index + 1:06}.jpg" for index in stored_order(len(dataset))]
    labels = read_celeba_labels(list_files(source), names, hq)
    if not labels.annotations.labels:
        raise UserError(f"{source} has no attribute file for these images. {labels.annotations.missing['Male']}")

    def heads(indices: np.ndarray) -> np.ndarray:
        images = dataset.images(indices, min(dataset.resolution, 128))
        return np.stack([head_view(as_picture(image), HQ_HEAD if hq else CROPPED_HEAD) for image in images])

    model = fit_pose_model(labels.poses, lambda known: (np.concatenate([*map(heads, batches(known, 128))]), known))
    parts = [measure_heads(heads(indices), model) for indices in batches(np.arange(len(dataset)), 128)]
    labels.annotations.measurements |= {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    labels.annotations.measurements["given_pose"] = labels.poses
    add_face_labels(labels.annotations, labels.poses_are_measured)
    with atomic_file(dataset.path / NAMES) as path:
        np.save(path, names)
    add_annotations(dataset, labels.annotations)
