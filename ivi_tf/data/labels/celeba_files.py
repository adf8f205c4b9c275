"""The annotation files of CelebA and CelebAMask-HQ, wherever in a download they lie."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import FACE_FACTORS
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.labels.columns import Column
from ivi_tf.data.labels.face_labels import ANGLES, pose_from_landmarks
from ivi_tf.data.labels.names import NameIndex
from ivi_tf.data.labels.table_files import read_table
from ivi_tf.data.listing import SourceFile, without_ending

_MAPPINGS = ("CelebA-HQ-to-CelebA-mapping", "image_list")
_ATTRIBUTES, _HQ_ATTRIBUTES = "list_attr_celeba", "CelebAMask-HQ-attribute-anno"
_POSE = "CelebAMask-HQ-pose-anno"
_LANDMARKS = ("list_landmarks_align_celeba", "list_landmarks_celeba")
_COORDINATES = [f"{axis}{point}" for point in range(1, 6) for axis in "xy"]


@dataclass
class CelebaLabels:
    annotations: Annotations
    poses: np.ndarray  # [N, 2] yaw and pitch from the pose file or else the landmarks; NaN where neither tells.
    poses_are_measured: bool


class _Download:
    """The images have two names each, CelebA's and CelebA-HQ's. Files use either, and the mapping links them."""

    def __init__(self, files: Sequence[SourceFile], names: Sequence[str], hq_names: bool) -> None:
        self._tables: dict[str, SourceFile] = {}
        for file in files:
            stem, _, ending = file.base_name.lower().rpartition(".")
            if ending in ("txt", "csv"):
                self._tables.setdefault(stem, file)
        own = NameIndex(names)
        self._indices = {hq_names: own}
        if mapping := self._find(*_MAPPINGS):
            table = read_table(mapping, own)
            if "idx" not in table.columns:
                raise UserError(f"{mapping} has no 'idx' column. Download it again.")
            texts, which = table.distinct(table.columns.index("idx"), np.arange(len(table.names)))
            pairs = [(f"{texts[index]}.jpg", name) for index, name in zip(which, table.names, strict=True)]
            other = [f"unmapped {index}" for index in range(len(names))]
            for hq_name, name in pairs:
                for index in own.find(hq_name if hq_names else name):
                    other[index] = name if hq_names else hq_name
            self._indices[not hq_names] = NameIndex(other)

    def _find(self, *stems: str) -> SourceFile | None:
        return next((self._tables[stem.lower()] for stem in stems if stem.lower() in self._tables), None)

    def columns(self, stem: str, headerless: Sequence[str] = (), complete: bool = False) -> list[Column]:
        """The columns of a file; none if it is absent or cannot be linked to the images."""
        file, pictures = self._find(stem), self._indices.get(stem.startswith("CelebAMask-HQ"))
        if not file or not pictures:
            return []
        table = read_table(file, pictures, headerless)
        rows = table.join(pictures)
        if complete and (absent := np.flatnonzero(rows < 0)).size:
            raise UserError(
                f"{file} has no row for {len(absent)} of the images, such as {pictures.names[absent[0]]}; it ends "
                f"on line {table.lines[-1]}. Download it again, or remove those images."
            )
        return [Column(table, index, rows) for index, name in enumerate(table.columns) if name]


def read_celeba_labels(files: Sequence[SourceFile], names: Sequence[str], hq: bool) -> CelebaLabels:
    """Everything that the files say about the images with these names."""
    # CelebA's names have six digits, in StarGAN's copy of CelebA-HQ too. CelebA-HQ's own stop at 29999.
    hq_names = hq and all(len(without_ending(name)) < 6 for name in names)
    download = _Download(files, names, hq_names)
    annotations = Annotations(factors=FACE_FACTORS, framing="celeba_hq" if hq else "celeba")
    for stem in (_HQ_ATTRIBUTES, _ATTRIBUTES) if hq else (_ATTRIBUTES,):
        if not annotations.labels:
            for column in download.columns(stem, complete=True):
                column.refuse(column.is_empty, "which is not read as no. Download the file again.")
                annotations.labels[column.name] = column.yes_no() > 0
    for column in download.columns("identity_CelebA", ["identity"]):
        annotations.identities, annotations.people = column.classes()
    for column in download.columns("list_eval_partition", ["partition"], complete=True):
        annotations.is_test = column.is_test()

    poses, measured = np.full((len(names), 2), np.nan, np.float32), False
    angles = [column.numbers() for column in download.columns(_POSE, ANGLES)]
    if angles and np.isfinite(angles).any():
        annotations.measurements = dict(zip(ANGLES, angles, strict=True))
        poses, measured = np.stack(angles[:2], axis=1), True
    elif points := download.columns(_LANDMARKS[0], _COORDINATES) or download.columns(_LANDMARKS[1], _COORDINATES):
        with np.errstate(divide="ignore", invalid="ignore"):
            poses = pose_from_landmarks(np.stack([column.numbers() for column in points], axis=1).reshape(-1, 5, 2))

    def remedy(wanted: str) -> str:
        return f"Add {wanted} to the source folder and create the data set again."

    attributes = remedy(f"{_HQ_ATTRIBUTES if hq_names else _ATTRIBUTES}.txt")
    pose = remedy(f"{_POSE}.txt" if hq_names else f"{_LANDMARKS[0]}.txt, or {_POSE}.txt with {_MAPPINGS[0]}.txt,")
    annotations.missing = dict.fromkeys(("Male", "Smiling", "Young", "Eyeglasses"), attributes) | {"Non_Frontal": pose}
    annotations.missing |= dict.fromkeys(
        ANGLES, remedy(f"{_POSE}.txt" + ("" if hq_names else f" and {_MAPPINGS[0]}.txt"))
    )
    return CelebaLabels(annotations, poses, measured)
