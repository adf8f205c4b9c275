"""The two labels that the paper needs and CelebA lacks: pose and lighting."""

import numpy as np

ANGLES = ("yaw", "pitch", "roll")
# Pitch varies half as much as yaw. A tight limit on it leaves "frontal" faces level, so that the pose
# parameters must carry pitch and the latent cannot.
FRONTAL_DEGREES = (8.0, 5.0)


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
