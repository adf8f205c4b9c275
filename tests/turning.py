"""Coloured bars at any angle: a data set that the recipe of `ivi_fast` learns in seconds."""

import numpy as np

BARS = {
    "data.factors": "Tilted:gaussian:1",
    "data.mirror": False,
    "networks.fmap_base": 96,
    "networks.fmap_max": 24,
    "networks.latent_size": 3,
    "schedule.batch": 16,
    "schedule.total_kimg": 12,
    "schedule.learning_rate": 0.008,
    "vae_gan.reconstruction_share": 0.7,
}


def _places(resolution):
    return (np.mgrid[:resolution, :resolution] + 0.5) * 16 / resolution - 8


def bars(count, seed, resolution=16):
    """uint8 pictures and their angles in radians. Half of them are upright."""
    rng, (y, x) = np.random.default_rng(seed), _places(resolution)
    angles = (rng.random(count) < 0.5) * rng.normal(0, 0.4, count).clip(-0.9, 0.9)
    across = x * np.cos(angles)[:, None, None] + y * np.sin(angles)[:, None, None]
    shapes = (2.5 - np.abs(across)).clip(0, 1) * (7.5 - np.hypot(x, y)).clip(0, 1)
    return (shapes[..., None] * rng.uniform(80, 255, (count, 1, 1, 3))).astype(np.uint8), angles


def angle_of(images):
    """From the second moments of what is bright."""
    (y, x), mass = _places(images.shape[1]), (images.mean(3) - 40).clip(0)
    xx, xy, yy = ((mass * each).sum((1, 2)) for each in (x * x, x * y, y * y))
    return -np.arctan2(2 * xy, yy - xx) / 2
