"""Adding labels to a data set that exists. Its records are never touched."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.core.parallel import batches
from ivi_tf.data import side_files
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.dataset import Dataset, change_annotations
from ivi_tf.data.labels.celeba_files import read_celeba_labels
from ivi_tf.data.labels.face_labels import (
    CROPPED_HEAD,
    HQ_HEAD,
    add_face_labels,
    fit_pose_model,
    head_view,
    measure_heads,
)
from ivi_tf.data.labels.merging import with_rows
from ivi_tf.data.labels.names import NameIndex
from ivi_tf.data.labels.picture_labels import labels_from_file, labels_from_pattern
from ivi_tf.data.labels.thresholds import threshold_labels
from ivi_tf.data.listing import list_files
from ivi_tf.data.writer import stored_order
from ivi_tf.images.pixels import as_picture

_CELEBA_COUNT, _HQ_COUNT = 202_599, 30_000


def attach_labels(
    dataset: Dataset,
    table: Path | None = None,
    replace: bool = False,
    pattern: str | None = None,
    thresholds: Sequence[str] = (),
) -> None:
    """Add what a table, a pattern in `Dataset.names` and thresholds say. Other images are left alone."""
    if not (table or pattern or thresholds):
        raise UserError("There is nothing to attach. Give a table, --pattern or --threshold.")

    def change(latest: Dataset) -> Annotations:
        annotations, names = latest.annotations, latest.names
        if table:
            annotations = with_rows(annotations, labels_from_file(table, NameIndex(names), annotations), names, replace)
        if pattern:
            annotations = with_rows(annotations, labels_from_pattern(pattern, names, annotations), names, replace)
        return with_rows(annotations, threshold_labels(thresholds, annotations, len(names)), names, replace)

    change_annotations(dataset.path, change)


def _check_is_bare(dataset: Dataset) -> None:
    known = dataset.annotations
    if known.columns or known.identities is not None or known.is_test is not None:
        raise UserError(f"{dataset.path} already has labels. To add more, use `ivi dataset attach_labels`.")
    if side_files.find(dataset.path, side_files.NAMES):
        raise UserError(f"{dataset.path} is not in the order of NVIDIA's tool. Use `ivi dataset attach_labels`.")


def attach_celeba(dataset: Dataset, source: Path) -> None:
    """Label the records of NVIDIA's create_celeba or create_celebahq, whose order is known."""
    _check_is_bare(dataset)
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

    def change(latest: Dataset) -> Annotations:
        _check_is_bare(latest)
        return labels.annotations

    change_annotations(dataset.path, change, names)
