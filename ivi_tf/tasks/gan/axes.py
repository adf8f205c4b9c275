"""Finding, from a yes/no label alone, the directions in which its pictures vary. This goes beyond the paper.

IVI rests on there being variation that is present with a label and absent without it, and leaves the generator to
stumble on it, which is slow for any but the strongest direction. Here we look for it directly: the direction, in fixed
image features, along which the label's pictures spread most compared with the others. For "non-frontal" that is yaw.
Among the pictures that yaw does not account for, the next is pitch.
"""

import itertools

import numpy as np
from scipy.linalg import eigh, null_space

from ivi_tf.core.parallel import batches
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.regression import features

MOST_PICTURES, FEWEST_OF_A_KIND, COMPONENTS = 16_000, 50, 160
# An axis needs this ratio of variances on pictures left out of the fit. Pose and lighting start above 6.
LEAST_RATIO = 3.0
# Glasses swing with the head, so pictures with glasses have a direction of their own that is really yaw. What moves
# along with an axis must therefore vary more with the label too: this much for a first axis, and for a further one.
FIRST_PATTERN_RATIO, NEXT_PATTERN_RATIO = 2.0, 1.6
MOST_SHARED = 0.35  # Of an axis's variance, that the earlier axes may explain.
FLOOR = 0.02  # Added to both variances, as a share of the strongest component's, so that noise cannot win.


def describe_pictures(dataset: Dataset, records: np.ndarray, mirror: bool) -> np.ndarray:
    """[N, views, K]: the principal components of the features of each picture, and of its mirror image."""
    views = [slice(None), slice(None, None, -1)][: 1 + mirror]
    pictures = (dataset.images(part, min(dataset.resolution, 64)) for part in batches(records, 512))
    values = np.concatenate([np.stack([features(part[:, :, view]) for view in views], 1) for part in pictures])
    values -= values.mean((0, 1))
    flat = values.reshape(-1, values.shape[-1])
    return values @ np.linalg.eigh(flat.T @ flat)[1][:, -COMPONENTS:]


def find_axes(components: np.ndarray, labels: np.ndarray, most: int) -> np.ndarray:
    """[N, views, axes]: each picture's place along up to `most` axes, strongest first, scaled like gaussian
    parameters. A label that only has more or less of one thing, as a smile does, has none."""
    count, views, size = components.shape
    inputs, yes = components.reshape(-1, size).astype(float), labels.repeat(views) > 0
    held_out = np.arange(len(yes)) < count // 5 * views
    places, floor = np.zeros((len(yes), 0)), FLOOR * inputs.var(0).max() + 1e-12
    while places.shape[1] < most and min(labels.sum(), count - labels.sum()) >= FEWEST_OF_A_KIND:
        # A further axis is uncorrelated with the earlier ones, and is sought where they are near the middle.
        free = inputs @ null_space(places.T @ inputs) if places.size else inputs
        weights = np.exp(-np.square(places / (places[~yes].std(0) + 1e-9)).sum(1) / 8) + 1e-9
        place = _widest(free, yes, weights, held_out, floor, NEXT_PATTERN_RATIO if places.size else FIRST_PATTERN_RATIO)
        if place is None or _follows_from(places[yes], place[yes]):
            break
        places = np.column_stack([places, place / np.sqrt(np.mean(place[yes] ** 2))])
    return places.reshape(count, views, places.shape[1]).astype(np.float32)


def _follows_from(earlier: np.ndarray, place: np.ndarray) -> bool:
    """Whether an axis is largely a bend in the earlier ones. Its parameter could not be drawn apart from theirs."""
    terms = itertools.combinations_with_replacement([np.ones(len(place)), *earlier.T], 3)
    cubic = np.column_stack([np.prod(term, 0) for term in terms])
    return bool(np.var(cubic @ np.linalg.lstsq(cubic, place, rcond=None)[0]) > MOST_SHARED * place.var())


def _widest(
    inputs: np.ndarray, yes: np.ndarray, weights: np.ndarray, held_out: np.ndarray, floor: float, pattern_ratio: float
) -> np.ndarray | None:
    """Every picture's place along the best direction, if that is good enough."""
    kinds = [part & kind for part in (~held_out, held_out) for kind in (yes, ~yes)]
    if min(kind.sum() for kind in kinds) < 3:
        return None
    spreads = [np.cov(inputs[kind].T, aweights=weights[kind]) + floor * np.eye(inputs.shape[1]) for kind in kinds]

    def ratio(direction: np.ndarray, with_label: np.ndarray, without: np.ndarray) -> float:
        return (direction @ with_label @ direction) / (direction @ without @ direction)

    for direction in eigh(*spreads[:2])[1].T[:-5:-1]:
        place = inputs @ direction
        place -= np.average(place[~yes], weights=weights[~yes])
        # "How far from the middle" spreads too, but to one side only, and a gaussian parameter has two.
        sides = np.sign(place[yes])
        if max(abs(sides.mean()), abs(np.average(sides, weights=weights[yes]))) < 0.45:
            pattern = spreads[0] @ direction - floor * direction
            is_good = ratio(direction, *spreads[2:]) >= LEAST_RATIO and ratio(pattern, *spreads[:2]) >= pattern_ratio
            return place if is_good else None
    return None
