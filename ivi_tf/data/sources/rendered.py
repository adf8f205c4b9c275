"""A data set of our own rendered faces, which needs no download."""

from functools import partial
from pathlib import Path

from ivi_tf.core import limits
from ivi_tf.core.factors import FACE_FACTORS
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.rendering import Faces, draw_faces, render
from ivi_tf.data.writer import Batch, check_output, write_dataset

_BYTES_PER_FACE = 300  # Its labels and measurements, at the peak of drawing them.


def _load(resolution: int, faces: Faces) -> Batch:
    return Batch(render(faces, resolution))


def create_rendered(out: Path, resolution: int = 64, count: int = 10000) -> None:
    """The true values behind the labels become measurements, and the last tenth of the people the test partition."""
    check_output(out, resolution, count, channels=3)
    limits.check_memory(f"Drawing {count:,} faces", count * _BYTES_PER_FACE, "Lower --count.")
    faces = draw_faces(count, seed=0)
    people = int(faces.identities.max()) + 1
    is_test = faces.identities >= people - people // 10
    annotations = Annotations(faces.labels, faces.measurements, faces.identities, is_test, FACE_FACTORS)
    write_dataset(out, faces, partial(_load, resolution), resolution, 3, annotations)
