"""How things move between generated pictures, so that a photograph's own pixels can be moved with them."""

import numpy as np
import tensorflow as tf

RESOLUTION = 64  # Motion is found at this size at most.
REFINEMENTS = 2  # For each pair of pictures.
DAMPING = 0.00013  # Where the picture is flat, it keeps the motion at zero.


def warp(images: tf.Tensor, flow: tf.Tensor) -> tf.Tensor:
    """Take each pixel of [N, S, S, C] from `flow` [N, S, S, 2] away, bilinearly. That is down and across, in pixels."""
    count, size = tf.shape(images)[0], tf.shape(images)[1]
    ticks, last = tf.cast(tf.range(size), tf.float32), tf.cast(size - 1, tf.float32)
    ys, xs = (tf.clip_by_value(each, 0, last) for each in (flow[..., 0] + ticks[:, None], flow[..., 1] + ticks))
    pixels = tf.reshape(images, [-1, images.shape[-1]])

    def along_row(y: tf.Tensor) -> tf.Tensor:
        start = (tf.range(count)[:, None, None] * size + tf.cast(y, tf.int32)) * size
        left, right = (tf.gather(pixels, start + tf.cast(x, tf.int32)) for x in (tf.floor(xs), tf.math.ceil(xs)))
        return _between(tf.cast(left, tf.float32), tf.cast(right, tf.float32), xs)

    return _between(along_row(tf.floor(ys)), along_row(tf.math.ceil(ys)), ys)


def _between(first: tf.Tensor, second: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    return first + (second - first) * (places - tf.floor(places))[..., None]


def resized(flow: tf.Tensor, size: int | tf.Tensor) -> tf.Tensor:
    return tf.image.resize(flow * (tf.cast(size, tf.float32) / flow.shape[1]), (size, size))


def local_means(x: tf.Tensor) -> tf.Tensor:
    """[N, S, S, C]: over 3x3 pixels. Without oneDNN, pooling is far slower, here and in `_blurred`."""
    counts = np.convolve(np.ones(x.shape[1], np.float32), np.ones(3, np.float32), "same")
    x = tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]])
    x = x[:, :-2] + x[:, 1:-1] + x[:, 2:]
    return (x[:, :, :-2] + x[:, :, 1:-1] + x[:, :, 2:]) / np.outer(counts, counts)[..., None]


def _blurred(planes: tf.Tensor) -> tf.Tensor:
    """[..., S, S]: the mean over an eighth of the width, taken twice."""
    places = np.arange(planes.shape[-1])
    near = np.abs(places - places[:, None]) <= len(places) // 16
    weights = np.linalg.matrix_power(near / near.sum(1, keepdims=True), 2).astype(np.float32)
    return tf.matmul(weights, tf.matmul(planes, weights.T))


def _correction(moving: tf.Tensor, fixed: tf.Tensor) -> tf.Tensor:
    """One step of Lucas and Kanade's (1981) method: the flow that brings `moving` nearer to `fixed`."""
    padded = tf.pad((moving + fixed) / 4, [[0, 0], [1, 1], [1, 1], [0, 0]], "SYMMETRIC")
    down, across = padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1], padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2]
    error = fixed - moving
    products = tf.stack([down * down, down * across, across * across, down * error, across * error])
    yy, xy, xx, ye, xe = tf.unstack(_blurred(products[..., 0]))
    yy, xx = yy + DAMPING, xx + DAMPING
    step = tf.stack([xx * ye - xy * xe, yy * xe - xy * ye], -1) / (yy * xx - xy * xy)[..., None]
    return tf.clip_by_value(step, -1.5, 1.5)


def _grey(images: tf.Tensor) -> tf.Tensor:
    """At `RESOLUTION` or less. A product is much quicker than a mean over so few channels."""
    shrink = max(1, images.shape[1] // RESOLUTION)
    blocks = tf.nn.space_to_depth(images, shrink) if shrink > 1 else images
    _, size, _, channels = blocks.shape
    means = tf.reshape(blocks, [-1, channels]) @ np.full((channels, 1), 1 / channels, np.float32)
    return tf.reshape(means, [-1, size, size, 1])


def track(frames: list[tf.Tensor]) -> tf.Tensor:
    """The flow that warps the last of some gradually changing pictures, in [-1, 1], into the first."""
    greys = [_grey(each) for each in frames]
    details = [grey - _blurred(grey[..., 0])[..., None] for grey in greys]  # A change of light is no motion.
    flow, fixed = tf.concat([tf.zeros_like(details[0])] * 2, -1), details[0]
    for detail in details[1:]:
        for _ in range(REFINEMENTS):
            flow += _correction(warp(detail, flow), fixed)
        fixed = warp(detail, flow)
    return resized(local_means(flow), frames[0].shape[1])
