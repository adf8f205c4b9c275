"""The two labels that the paper needs and CelebA lacks: pose and lighting."""

import logging
from collections.abc import Callable

import numpy as np
from PIL import Image

from ivi_tf.data.annotations import Annotations
from ivi_tf.data.regression import SIDE, Ridge, features, fit_ridge
from ivi_tf.images.pixels import fit_square

ANGLES = ("yaw", "pitch", "roll")
# Pitch varies half as much as yaw. A tight limit on it leaves "frontal" faces level, so that the pose
# parameters must carry pitch and the latent cannot.
FRONTAL_DEGREES = (8.0, 5.0)

# Where the head is, in fractions of the picture's width: in aligned CelebA, in NVIDIA's crop of it, and in CelebA-HQ.
ALIGNED_HEAD = (29 / 178, 68 / 178, 149 / 178, 188 / 178)
CROPPED_HEAD = (4 / 128, 8 / 128, 124 / 128, 1.0)
HQ_HEAD = (0.125, 0.2, 0.875, 0.95)
_FACE = np.s_[:, 16:48, 16:44, 0]  # Within the head: brow to chin, narrow enough to keep out hair and background.
_FEWEST_POSES, _MOST_POSES = 50, 10_000  # To fit the pose model on.

_log = logging.getLogger(__name__)


def non_frontal(poses: np.ndarray) -> np.ndarray:
    """Whether each [yaw, pitch] lies outside the ellipse around the median pose."""
    return np.square((poses - np.median(poses, axis=0)) / FRONTAL_DEGREES).sum(1) > 1


def pose_from_landmarks(points: np.ndarray) -> np.ndarray:
    """Rough [N, 2] yaw and pitch in degrees, from [N, 5, 2] eyes, nose and mouth corners.

    The tip of the nose stands out from the plane of the others by about half the distance between the eyes, so it
    shifts against them by that times the tangent of the angle. Positive yaw faces image-left, positive pitch up.
    """
    left, right, nose, *mouth = (points[..., 0] + 1j * points[..., 1]).T
    eyes = (left + right) / 2
    # As complex numbers, this division takes out roll and scale.
    nose, mouth = (nose - eyes) / (right - left), (np.mean(mouth, axis=0) - eyes) / (right - left)
    drop = nose.imag / mouth.imag
    return np.degrees(np.arctan(np.stack([drop * mouth.real - nose.real, 0.6 - drop], axis=1) / 0.5))


def lighting_strength(faces: np.ndarray) -> np.ndarray:
    """The difference in brightness between the two halves over their mean, for [N, H, W] crops from brow to chin."""
    half = faces.shape[2] // 2
    left, right = faces[:, :, :half].mean((1, 2)), faces[:, :, -half:].mean((1, 2))
    return (2 * np.abs(left - right) / (left + right + 1)).astype(np.float32)


def head_view(picture: Image.Image, region: tuple[float, ...]) -> np.ndarray:
    """The small grey [H, W, 1] crop that pose and lighting are read from, whatever resolution is stored."""
    left, top, right, bottom = (round(edge * picture.width) for edge in region)
    return np.asarray(fit_square(picture, SIDE, (left, top, right, bottom)).convert("L"))[..., None]


def measure_heads(heads: np.ndarray, pose_model: Ridge | None) -> dict[str, np.ndarray]:
    measured = {"lighting_strength": lighting_strength(heads[_FACE])}
    if pose_model:
        measured["estimated_pose"] = pose_model.predict(features(heads))
    return measured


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


def add_lighting_label(annotations: Annotations) -> None:
    strength = annotations.measurements["lighting_strength"]
    annotations.labels["Non_Ambient"] = strength > np.median(strength)
    annotations.model_labelled["Non_Ambient"] = len(strength)


def add_face_labels(annotations: Annotations, poses_are_measured: bool) -> None:
    """Turn the working measurements `given_pose` and `estimated_pose`, and the lighting score, into labels."""
    poses = annotations.measurements.pop("given_pose")
    unknown = np.isnan(poses).any(1)
    poses[unknown] = annotations.measurements.pop("estimated_pose", poses)[unknown]
    if np.isfinite(poses).all():
        annotations.labels["Non_Frontal"] = non_frontal(poses)
        if modelled := int(unknown.sum()) if poses_are_measured else len(poses):
            annotations.model_labelled["Non_Frontal"] = modelled
    add_lighting_label(annotations)
    present = annotations.columns
    annotations.missing = {name: remedy for name, remedy in annotations.missing.items() if name not in present}
