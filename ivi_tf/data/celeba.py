"""Data sets from CelebA (Liu et al. 2015) and CelebA-HQ (Karras et al. 2018; Lee et al. 2020)."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image

from ivi_tf.data import regression
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.celeba_files import CelebaLabels, read_celeba_labels
from ivi_tf.data.face_labels import lighting_strength, non_frontal
from ivi_tf.data.loading import native_resolution, read_each
from ivi_tf.data.parallel import batches, parallel_map
from ivi_tf.data.pictures import SourceFile, fit_square, is_picture, list_files, stack_pictures
from ivi_tf.data.regression import Ridge, features, fit_ridge
from ivi_tf.data.writer import Batch, check_output, stored_order, write_dataset
from ivi_tf.errors import UserError

ALIGNED_SIZE = (178, 218)
HQ_DOWNLOAD = (
    "Download CelebAMask-HQ (github.com/switchablenorms/CelebAMask-HQ), which has them ready made, and give its "
    "folder or zip. Rebuilding them from NVIDIA's delta files needs libjpeg 8d and Pillow 3.1.1, and is not offered."
)
# The head in aligned CelebA, in pixels, and the same region of CelebA-HQ, as fractions of its side.
_HEAD, _HQ_HEAD = (29, 68, 149, 188), (0.125, 0.2, 0.875, 0.95)
_FACE = np.s_[:, 16:48, 16:44, 0]  # Within the head: brow to chin, narrow enough to keep out hair and background.
_FEWEST_POSES, _MOST_POSES = 50, 10_000  # To fit the pose model on.

_log = logging.getLogger(__name__)


def head_view(picture: Image.Image, hq: bool) -> Image.Image:
    """The small grey crop that pose and lighting are read from, whatever resolution is stored."""
    left, top, right, bottom = (round(edge * picture.width) for edge in _HQ_HEAD) if hq else _HEAD
    return fit_square(picture, regression.SIDE, (left, top, right, bottom)).convert("L")


def measure_heads(heads: list[Image.Image], pose_model: Ridge | None) -> dict[str, np.ndarray]:
    views = stack_pictures(heads, regression.SIDE, 1)
    measured = {"lighting_strength": lighting_strength(views[_FACE])}
    if pose_model and heads:
        measured["estimated_pose"] = pose_model.predict(features(views))
    return measured


@dataclass(frozen=True)
class _Loader:
    resolution: int
    box: tuple[int, int, int, int] | None  # What to keep of aligned CelebA; None for CelebA-HQ, which is kept whole.
    skip_broken: bool
    pose_model: Ridge | None = None

    def _views(self, picture: Image.Image) -> tuple[Image.Image, Image.Image]:
        return fit_square(picture, self.resolution, self.box), head_view(picture, hq=self.box is None)

    def __call__(self, files: Sequence[SourceFile]) -> Batch:
        views, skipped = read_each(files, self.skip_broken, self._views, ALIGNED_SIZE if self.box else None)
        images = stack_pictures([image for image, _ in views], self.resolution, 3)
        return Batch(images, skipped, measure_heads([head for _, head in views], self.pose_model))


def _read_heads(files: Sequence[SourceFile], hq: bool) -> tuple[np.ndarray, list[int]]:
    """A broken picture is reported when its turn comes to be stored."""
    heads, skipped = read_each(files, True, partial(head_view, hq=hq), None if hq else ALIGNED_SIZE)
    return stack_pictures(heads, regression.SIDE, 1), [i for i in range(len(files)) if i not in skipped]


def fit_pose_model(
    poses: np.ndarray, read_heads: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
) -> Ridge | None:
    """A model for the images without a pose, if there are any and enough others have one.

    `read_heads` takes indices, and returns the head views that it could read with their indices.
    """
    known = np.flatnonzero(np.isfinite(poses).all(1))
    if len(known) == len(poses) or len(known) < _FEWEST_POSES:
        return None
    heads, known = read_heads(known[:_MOST_POSES])
    if len(known) < _FEWEST_POSES:
        return None
    model, held_out = fit_ridge(features(heads), poses[known])
    yaw, pitch = np.abs(held_out - poses[known]).mean(0)
    agreement = (non_frontal(held_out) == non_frontal(poses[known])).mean()
    _log.info(
        f"Fitted a pose model on {len(known):,} images. Held out, its mean error is {yaw:.1f} degrees of yaw and "
        f"{pitch:.1f} of pitch, and {agreement:.0%} get the right Non_Frontal."
    )
    return model


def add_face_labels(annotations: Annotations, poses_are_measured: bool) -> None:
    """Turn the working measurements `given_pose` and `estimated_pose`, and the lighting score, into labels."""
    poses = annotations.measurements.pop("given_pose")
    unknown = np.isnan(poses).any(1)
    poses[unknown] = annotations.measurements.pop("estimated_pose", poses)[unknown]
    if np.isfinite(poses).all():
        annotations.labels["Non_Frontal"] = non_frontal(poses)
        if modelled := int(unknown.sum()) if poses_are_measured else len(poses):
            annotations.model_labelled["Non_Frontal"] = modelled
    strength = annotations.measurements["lighting_strength"]
    annotations.labels["Non_Ambient"] = strength > np.median(strength)
    annotations.model_labelled["Non_Ambient"] = len(strength)
    present = annotations.labels | annotations.measurements
    annotations.missing = {name: remedy for name, remedy in annotations.missing.items() if name not in present}


def _write(out: Path, pictures: list[SourceFile], labels: CelebaLabels, loader: _Loader) -> None:
    def read_heads(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        jobs = list(batches(indices, 128))
        read = partial(_read_heads, hq=loader.box is None)
        heads, kept = zip(*parallel_map(read, ([pictures[i] for i in job] for job in jobs)), strict=True)
        return np.concatenate(heads), np.concatenate([job[rows] for job, rows in zip(jobs, kept, strict=True)])

    loader = replace(loader, pose_model=fit_pose_model(labels.poses, read_heads))
    labels.annotations.measurements["given_pose"] = labels.poses
    order = stored_order(len(pictures))
    stored = [pictures[index] for index in order]
    finish = partial(add_face_labels, poses_are_measured=labels.poses_are_measured)
    names = [_base_name(file) for file in stored]
    write_dataset(out, stored, loader, loader.resolution, 3, labels.annotations.take(order), names, finish)


def _base_name(file: SourceFile) -> str:
    return file.name.rpartition("/")[2]


def _numbered_pictures(source: Path, files: list[SourceFile], folders: Sequence[str]) -> list[SourceFile]:
    """The pictures named by a number, in that order, from the first of these folders or zips that has any."""
    numbered = [file for file in files if is_picture(file.name) and file.stem.isdecimal()]
    for folder in folders:
        found = [file for file in numbered if f"/{folder}/" in f"/{file.name}"]
        archives = [file for file in files if _base_name(file) == f"{folder}.zip" and not file.zipped]
        if found:
            numbered = found
            break
        if archives:
            return _numbered_pictures(source, list_files(archives[0].root / archives[0].name), ())
    if not numbered:
        raise UserError(f"{source} holds no numbered pictures. Give the folder of the download, with its images.")
    numbered.sort(key=lambda file: int(file.stem))
    for first, second in pairwise(numbered):
        if int(first.stem) == int(second.stem):
            raise UserError(f"{first} and {second} have the same number. Keep one copy of the images in {source}.")
    return numbered


def create_celeba(
    out: Path, source: Path, resolution: int = 128, cx: int = 89, cy: int = 121, skip_broken: bool = False
) -> None:
    """Aligned CelebA, cropped to the 128 pixels around (cx, cy) as NVIDIA does."""
    check_output(out, resolution)
    width, height = ALIGNED_SIZE
    if not (64 <= cx <= width - 64 and 64 <= cy <= height - 64):
        raise UserError(f"The crop leaves the image. Keep --cx in 64..{width - 64} and --cy in 64..{height - 64}.")
    files = list_files(source)
    pictures = _numbered_pictures(source, files, ("img_align_celeba_png", "img_align_celeba"))
    labels = read_celeba_labels(files, list(map(_base_name, pictures)), hq=False)
    _write(out, pictures, labels, _Loader(resolution, (cx - 64, cy - 64, cx + 64, cy + 64), skip_broken))


def create_celeba_hq(out: Path, source: Path, resolution: int | None = None, skip_broken: bool = False) -> None:
    """The CelebAMask-HQ download, or StarGAN v2's train|val/female|male folders."""
    check_output(out, resolution)
    files = list_files(source) if source.exists() else []
    if not files or any(_base_name(file).startswith("deltas0") for file in files):
        raise UserError(f"{source} does not hold the CelebA-HQ images. {HQ_DOWNLOAD}")
    pictures = _numbered_pictures(source, files, ("CelebA-HQ-img",))
    labels = read_celeba_labels(files, list(map(_base_name, pictures)), hq=True)
    genders = [f"/{file.name}".split("/")[-2].lower() for file in pictures]
    if set(genders) <= {"female", "male"}:
        labels.annotations.labels.setdefault("Male", np.array(genders) == "male")
    resolution = resolution or native_resolution(pictures)
    _write(out, pictures, labels, _Loader(resolution, None, skip_broken))
