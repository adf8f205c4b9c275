"""Carrying an edit made at a model's resolution over to a photograph of any size."""

from collections.abc import Callable

import tensorflow as tf

from ivi_tf.models import motion
from ivi_tf.networks.layers import fit_channels

Edit = Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor | None]]

FEATHER = 1 / 12  # The share of the square over which a change fades out, where the photograph goes on beyond it.
_FLAT = 8.0**2  # Below this variance, in levels, a neighbourhood says little about what happens to detail.


def _detail_gain(small: tf.Tensor, change: tf.Tensor) -> tf.Tensor:
    """[N, S, S, 1]: how much of the local contrast an edit keeps, by regression as in a guided filter. It is 1 where
    nothing changes or hair is only recoloured, and 0 where something else is drawn, so that no ghost shows through."""

    local = motion.local_means

    def covariance(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(local(a * b) - local(a) * local(b), -1, keepdims=True)

    return tf.clip_by_value(local(1 + covariance(small, change) / (covariance(small, small) + _FLAT)), 0, 1)


def _window(resolution: int, start: tf.Tensor, length: tf.Tensor, extent: tf.Tensor) -> tf.Tensor:
    """[resolution]: along one axis, 1 except towards an edge of the square that is not the photograph's."""
    rise = tf.minimum(tf.range(resolution, dtype=tf.float32) / max(1.0, FEATHER * resolution), 1.0)
    return tf.where(start > 0, rise, 1.0) * tf.where(start + length < extent, rise[::-1], 1.0)


def composite(photos: tf.Tensor, box: tf.Tensor, resolution: int, edit: Edit) -> tf.Tensor:
    """uint8 [N, H, W, C] -> the same, with the square `box` (top, left, length) edited.

    `edit` takes that square as float32 [N, resolution, resolution, C] in [0, 255]. It returns what to add to it, and
    any flow to warp it by first. Only those are enlarged, so the photograph keeps its own detail.
    """
    (top, left, length), (_, height, width, _) = tf.unstack(box), tf.unstack(tf.shape(photos))
    square = photos[:, top : top + length, left : left + length]
    small = tf.image.resize(square, (resolution, resolution), "area")
    window = _window(resolution, top, length, height)[:, None, None] * _window(resolution, left, length, width)[:, None]
    change, flow = edit(small)
    change = fit_channels(change, photos.shape[-1]) * window
    if flow is not None:
        flow *= window
        small, square = motion.warp(small, flow), motion.warp(square, motion.resized(flow, length))
    loss = 1 - _detail_gain(small, change)
    lost, added = (tf.image.resize(each, (length, length), "bicubic") for each in (loss, change + loss * small))
    edited = tf.cast(tf.clip_by_value(tf.round(tf.cast(square, tf.float32) * (1 - lost) + added), 0, 255), tf.uint8)
    rows = photos[:, top : top + length]
    rows = tf.concat([rows[:, :, :left], edited, rows[:, :, left + length :]], 2)
    return tf.concat([photos[:, :top], rows, photos[:, top + length :]], 1)
