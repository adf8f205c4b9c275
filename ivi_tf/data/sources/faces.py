"""Data sets of the faces in photographs: found, aligned as CelebA's are, and labelled for pose and lighting."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ivi_tf.core.factors import FACE_FACTORS
from ivi_tf.core.parallel import batches, parallel_map
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.labels.face_labels import CROPPED_HEAD, add_lighting_label, head_view, measure_heads
from ivi_tf.data.listing import SourceFile
from ivi_tf.data.loading import filled_resolution, read_each
from ivi_tf.data.pictures import BrokenPictureError, read_picture
from ivi_tf.data.viewing import SHEET_IMAGES, TILE, dataset_tiles, save_tiles
from ivi_tf.data.writer import Batch
from ivi_tf.images.faces import BLURRED, Face, align, blur, find_faces
from ivi_tf.images.pixels import stack_pictures

FRAMING, CONTACT_SHEET = "celeba", "contact-sheet.png"
NO_FACE, SEVERAL, TINY, BLURRY, CUT_OFF = "no face", "several faces", "tiny face", "blurred face", "face cut off"
_RIVAL = 0.75  # A second face of this share of the first one's size may be the one that is meant.
_SMALLEST_CROP = 32  # Pixels of the photograph, and no fewer than a third of the resolution.
_MOST_OUTSIDE = 0.3  # The share of a crop that may lie beyond the photograph.
_LARGEST_DEFAULT = 256  # Resolution. Phones' photographs would fill far more than anyone can train on.
# Half-axes of the ellipse of frontal poses, in degrees of yaw and pitch. Five landmarks tell the pitch only roughly.
FRONTAL_DEGREES = (8.0, 10.0)
_SAMPLED, _LEFT_OUT_SHOWN = 48, 16
_FOUND = "\0"  # Before the names of our measurements, which would otherwise replace the user's own.


def _holds_centre(face: Face, picture: Image.Image) -> bool:
    left, top, right, bottom = face.box
    return left <= picture.width / 2 <= right and top <= picture.height / 2 <= bottom


def choose_face(picture: Image.Image, resolution: int) -> Face | str:
    """The face that a photograph is of, or the rule by which it is left out."""
    if not (faces := find_faces(picture)):
        return NO_FACE
    face, *others = faces
    if any(other.size > _RIVAL * face.size for other in others) and not _holds_centre(face, picture):
        return SEVERAL
    if face.frame().length < max(_SMALLEST_CROP, resolution / 3):
        return TINY
    if face.frame().outside(picture.size) > _MOST_OUTSIDE:
        return CUT_OFF
    return BLURRY if blur(align(picture, face, 32)) > BLURRED else face


def _views(resolution: int, picture: Image.Image) -> tuple[Image.Image, np.ndarray, Face] | str:
    if isinstance(face := choose_face(picture, resolution), str):
        return face
    return align(picture, face, resolution, FRAMING), head_view(align(picture, face, 64), CROPPED_HEAD), face


def load_faces(resolution: int, channels: int, skip_broken: bool, files: Sequence[SourceFile]) -> Batch:
    results, skipped = read_each(files, skip_broken, partial(_views, resolution))
    read = [position for position in range(len(files)) if position not in skipped]
    skipped |= {i: f"{files[i]}: {result}" for i, result in zip(read, results, strict=True) if isinstance(result, str)}
    views = [result for result in results if not isinstance(result, str)]
    batch = Batch(stack_pictures([crop for crop, _, _ in views], resolution, channels), skipped)
    if views:
        measured = measure_heads(np.stack([head for _, head, _ in views]), None)
        measured |= {"yaw": np.array([f.yaw for _, _, f in views]), "pitch": np.array([f.pitch for _, _, f in views])}
        batch.measured = {_FOUND + name: values for name, values in measured.items()}
    return batch


def is_turned(yaw: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """Outside the ellipse of frontal poses. Pitch counts from the median, since its zero depends on the camera."""
    return np.hypot(yaw / FRONTAL_DEGREES[0], (pitch - np.median(pitch)) / FRONTAL_DEGREES[1]) > 1


def add_found_labels(annotations: Annotations) -> None:
    """Turn what `load_faces` measured into columns and factors. The user's own columns of the same names stay."""
    names = [name for name in annotations.measurements if name.startswith(_FOUND)]
    found = Annotations(measurements={name.removeprefix(_FOUND): annotations.measurements.pop(name) for name in names})
    found.labels["Non_Frontal"] = is_turned(found.measurements["yaw"], found.measurements["pitch"])
    add_lighting_label(found)
    own = annotations.columns
    for columns, target in ((found.labels, annotations.labels), (found.measurements, annotations.measurements)):
        for name in [name for name in columns if name not in own]:
            target[name], annotations.model_labelled[name] = columns[name], len(columns[name])
    ours = [factor for factor in FACE_FACTORS if factor.columns[0] in found.labels and factor.name not in own]
    annotations.factors, annotations.framing = tuple(ours), FRAMING
    annotations.record_factors([name for name in annotations.labels if name not in found.labels])


def _crop_lengths(files: Sequence[SourceFile]) -> list[int]:
    faces, _ = read_each(files, True, find_faces)
    return [found[0].frame().length for found in faces if found]


def face_resolution(files: Sequence[SourceFile]) -> int:
    """The largest resolution that half of the faces fill, by a sample."""
    sample = files[:: len(files) // _SAMPLED + 1]
    lengths = [length for part in parallel_map(_crop_lengths, batches(sample, 12)) for length in part]
    return min(max(filled_resolution(lengths), _SMALLEST_CROP), _LARGEST_DEFAULT)


def save_contact_sheet(dataset: Dataset, left_out: Sequence[tuple[SourceFile, str]]) -> Path:
    """Some faces labelled frontal, some labelled turned, and then some of the photographs that were left out."""
    turned, side_lit = dataset.column("Non_Frontal") > 0, dataset.column("Non_Ambient") > 0
    frontal = np.flatnonzero(~turned)[: SHEET_IMAGES // 3].tolist()
    shown = frontal + np.flatnonzero(turned)[: SHEET_IMAGES - len(frontal)].tolist()
    notes = [("turned" if turned[index] else "frontal") + ", side-lit" * int(side_lit[index]) for index in shown]
    tiles = dataset_tiles(dataset, shown, notes)
    for file, reason in left_out[:_LEFT_OUT_SHOWN]:
        with suppress(BrokenPictureError):
            whole = ImageOps.pad(read_picture(file, TILE).convert("RGB"), (TILE, TILE), color="white")
            tiles.append((whole, file.name, f"OUT: {reason.rpartition(': ')[2]}"))
    save_tiles(dataset.path / CONTACT_SHEET, tiles)
    return dataset.path / CONTACT_SHEET
