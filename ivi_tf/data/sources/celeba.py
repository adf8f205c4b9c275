"""Data sets from CelebA (Liu et al. 2015) and CelebA-HQ (Karras et al. 2018; Lee et al. 2020)."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image

from ivi_tf.core.errors import UserError
from ivi_tf.core.parallel import batches, parallel_map
from ivi_tf.data.labels.celeba_files import CelebaLabels, read_celeba_labels
from ivi_tf.data.labels.face_labels import (
    ALIGNED_HEAD,
    HQ_HEAD,
    add_face_labels,
    fit_pose_model,
    head_view,
    measure_heads,
)
from ivi_tf.data.labels.folders import held_out_by_folders
from ivi_tf.data.listing import SourceFile, is_picture, list_files
from ivi_tf.data.loading import native_resolution, read_each
from ivi_tf.data.regression import Ridge
from ivi_tf.data.writer import Batch, check_output, stored_order, write_dataset
from ivi_tf.images.pixels import fit_square, stack_pictures

ALIGNED_SIZE = (178, 218)
ALIGNED_CROP = (57, 25, 128)  # Top, left and length of what is kept by default.
HQ_DOWNLOAD = (
    "Download CelebAMask-HQ (github.com/switchablenorms/CelebAMask-HQ), which has them ready made, and give its "
    "folder or zip. Rebuilding them from NVIDIA's delta files needs libjpeg 8d and Pillow 3.1.1, and is not offered."
)


@dataclass(frozen=True)
class _Loader:
    resolution: int
    box: tuple[int, int, int, int] | None  # What to keep of aligned CelebA; None for CelebA-HQ, which is kept whole.
    skip_broken: bool
    pose_model: Ridge | None = None

    def _views(self, picture: Image.Image) -> tuple[Image.Image, np.ndarray]:
        return fit_square(picture, self.resolution, self.box), head_view(picture, ALIGNED_HEAD if self.box else HQ_HEAD)

    def __call__(self, files: Sequence[SourceFile]) -> Batch:
        views, skipped = read_each(files, self.skip_broken, self._views, ALIGNED_SIZE if self.box else None)
        images = stack_pictures([image for image, _ in views], self.resolution, 3)
        measured = measure_heads(np.stack([head for _, head in views]), self.pose_model) if views else {}
        return Batch(images, skipped, measured)


def _read_heads(files: Sequence[SourceFile], hq: bool) -> dict[int, np.ndarray]:
    """By position. A broken picture is left out here, and reported when its turn comes to be stored."""
    heads, skipped = read_each(files, True, partial(head_view, region=HQ_HEAD if hq else ALIGNED_HEAD))
    return dict(zip((i for i in range(len(files)) if i not in skipped), heads, strict=True))


def _write(out: Path, pictures: list[SourceFile], labels: CelebaLabels, loader: _Loader) -> None:
    def read_heads(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        jobs = list(batches(indices, 128))
        read = partial(_read_heads, hq=loader.box is None)
        parts = parallel_map(read, ([pictures[index] for index in job] for job in jobs))
        heads = {job[i]: head for job, part in zip(jobs, parts, strict=True) for i, head in part.items()}
        return np.array(list(heads.values())), np.array(list(heads))

    check_output(out, loader.resolution, len(pictures), channels=3)
    labels.annotations.hold_out(held_out_by_folders(pictures))
    loader = replace(loader, pose_model=fit_pose_model(labels.poses, read_heads))
    labels.annotations.measurements["given_pose"] = labels.poses
    order = stored_order(len(pictures))
    stored = [pictures[index] for index in order]
    finish = partial(add_face_labels, poses_are_measured=labels.poses_are_measured)
    names = [file.base_name for file in stored]
    write_dataset(out, stored, loader, loader.resolution, 3, labels.annotations.take(order), names, finish)


def _numbered_pictures(source: Path, files: list[SourceFile], folders: Sequence[str]) -> list[SourceFile]:
    """The pictures named by a number, in that order, from the first of these folders or zips that has any."""
    numbered = [file for file in files if is_picture(file.name) and file.stem.isdecimal()]
    for folder in folders:
        found = [file for file in numbered if f"/{folder}/" in f"/{file.name}"]
        archives = [file for file in files if file.base_name == f"{folder}.zip" and not file.zipped]
        if found:
            numbered = found
            break
        if archives:
            return _numbered_pictures(source, list_files(archives[0].root / archives[0].name), ())
    if not numbered:
        raise UserError(f"{source} holds no numbered pictures. Give the folder of the download, with its images.")
    if others := sum(is_picture(file.name) for file in files) - len(numbered):
        logging.getLogger(__name__).info(f"Passed over {others:,} pictures that are not among the numbered faces.")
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
    labels = read_celeba_labels(files, [file.base_name for file in pictures], hq=False)
    if (cy - 64, cx - 64) != ALIGNED_CROP[:2]:
        labels.annotations.framing = ""
    _write(out, pictures, labels, _Loader(resolution, (cx - 64, cy - 64, cx + 64, cy + 64), skip_broken))


def create_celeba_hq(
    out: Path, source: Path, resolution: int | None = None, skip_broken: bool = False, deltas: Path | None = None
) -> None:
    """The CelebAMask-HQ download, or StarGAN v2's train|val/female|male folders. NVIDIA's `deltas` are refused."""
    if deltas:
        raise UserError(f"The delta files in {deltas} cannot be used. {HQ_DOWNLOAD}")
    check_output(out, resolution)
    files = list_files(source) if source.exists() else []
    if not files or any(file.base_name.startswith("deltas0") for file in files):
        raise UserError(f"{source} does not hold the CelebA-HQ images. {HQ_DOWNLOAD}")
    pictures = _numbered_pictures(source, files, ("CelebA-HQ-img",))
    labels = read_celeba_labels(files, [file.base_name for file in pictures], hq=True)
    genders = [file.folder.lower() for file in pictures]
    if set(genders) <= {"female", "male"}:
        labels.annotations.labels.setdefault("Male", np.array(genders) == "male")
    resolution = resolution or native_resolution(pictures)
    _write(out, pictures, labels, _Loader(resolution, None, skip_broken))
