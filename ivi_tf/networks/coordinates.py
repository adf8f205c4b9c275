"""A picture's coordinates: what the encoder and the auxiliary head predict, and how they become parameters.

For each factor they are its labels, at about unit size, and then:
- with axes, such as pose: its parameters as they are, the axes first and styles after them;
- without, such as a smile: a strength, which sets the length of its parameters, and styles, which set their direction.
"""

import numpy as np
import tensorflow as tf

from ivi_tf.core.factors import Factor, join, split
from ivi_tf.networks.layout import Layout

AXES = 1  # Their group.
# The length of k normal numbers is about sqrt(k - LENGTH_OFFSET), with this deviation.
LENGTH_OFFSET, LENGTH_DEVIATION, SHORTEST = 0.4, 0.65, 0.15


def counts(factor: Factor, axes: int) -> tuple[int, int, int, int]:
    """How many of a factor's coordinates are labels, axes, strengths and styles."""
    if factor.kind in ("binary", "given"):
        return factor.label_size, 0, 0, 0
    if axes:
        return 1, axes, 0, factor.size - axes
    return 1, 0, int(factor.kind != "unit"), 0 if (factor.kind, factor.size) == ("positive", 1) else factor.size


def _counts(layout: Layout) -> list[tuple[int, int, int, int]]:
    return [counts(factor, axes) for factor, axes in zip(layout.factors, layout.axes, strict=True)]


def groups(layout: Layout) -> np.ndarray:
    """For each coordinate, which of the four groups of `counts` it is in."""
    return np.repeat(np.tile(np.arange(4), len(layout.factors)), np.ravel(_counts(layout)).astype(int))


def label_targets(factor: Factor, labels: np.ndarray) -> np.ndarray:
    return labels / factor.unit if factor.kind == "given" else 2 * labels - 1


def read_labels(layout: Layout, coordinates: tf.Tensor) -> tf.Tensor:
    """[N, L]: the labels that these coordinates predict."""
    parts = zip(layout.factors, split(coordinates, list(map(sum, _counts(layout)))), strict=True)
    found = [p * f.unit if f.kind == "given" else tf.cast(p[:, :1] > 0, tf.float32) for f, p in parts]
    return tf.concat([coordinates[:, :0], *found], 1)


def to_rho(layout: Layout, coordinates: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    """[N, P]. A place on an axis is kept where the label is no: a face called frontal is still turned a little."""
    sizes, rho = _counts(layout), [labels[:, :0]]
    own_labels = split(labels, [factor.label_size for factor in layout.factors])
    parts = split(coordinates, list(map(sum, sizes)))
    for factor, own, part, label in zip(layout.factors, sizes, parts, own_labels, strict=True):
        _, axes, strength, styles = split(part, own)
        if factor.kind in ("binary", "given"):
            rho.append(label)
        elif own[1]:
            rho += [axes, label * styles]
        else:
            length = tf.maximum((factor.size - LENGTH_OFFSET) ** 0.5 + LENGTH_DEVIATION * strength, SHORTEST)
            direction = tf.math.l2_normalize(styles, 1) if own[3] else 1.0
            direction = tf.abs(direction) if factor.kind == "positive" else direction
            rho.append(label * direction * (length if own[2] else 1.0))
    return tf.concat(rho, 1)


def from_rho(layout: Layout, rho: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coordinates that pictures drawn with these parameters should have, and 1 for each that counts."""
    targets, weights = [], []
    own_labels = split(labels, [factor.label_size for factor in layout.factors])
    own_rho = split(rho, [factor.size for factor in layout.factors])
    for factor, own, part, label in zip(layout.factors, _counts(layout), own_rho, own_labels, strict=True):
        length = np.linalg.norm(part, axis=1, keepdims=True)
        strength = (length - abs(factor.size - LENGTH_OFFSET) ** 0.5) / LENGTH_DEVIATION
        styles = part[:, own[1] :] if own[1] else part / length.clip(1e-6) * factor.size**0.5
        values = zip((label_targets(factor, label), part, strength, styles), own, strict=True)
        targets += [each[:, :count] for each, count in values]
        # A place on an axis says more than the label does, and the rest means nothing where the label is no.
        counted = zip((float(not own[1]), 1.0, label, label * (factor.kind != "positive")), own, strict=True)
        weights += [np.ones((len(rho), count)) * np.broadcast_to(w, label.shape)[:, :1] for w, count in counted]
    return join(targets, len(rho)), join(weights, len(rho))
