"""A linear classifier of one yes/no label, on fixed features."""

from dataclasses import dataclass

import numpy as np

from ivi_tf.data.regression import Ridge, features, fit_ridge

RESOLUTION = 64  # The stored level nearest to what the features look at.
MOST_EXAMPLES = 1000  # Of each answer, that are learnt from.


def _inputs(images: np.ndarray) -> np.ndarray:
    """The features of each image and, in more detail, of its middle."""
    margin = images.shape[1] * 3 // 16
    middle = slice(margin, images.shape[1] - margin)
    parts = []
    for view in (images, images[:, middle, middle]):
        plain = features(view)
        # "Turned" and "lit from the side" can go either way, and are linear only in how much a mirror changes things.
        parts += [plain, np.abs(plain - features(view[:, :, ::-1]))]
    return np.concatenate(parts, axis=1)


@dataclass(frozen=True)
class Classifier:
    ridge: Ridge
    threshold: float

    def margins(self, images: np.ndarray) -> np.ndarray:
        """[N]: above zero for yes."""
        return self.ridge.predict(_inputs(images))[:, 0] - self.threshold


def choose_examples(answers: np.ndarray) -> np.ndarray:
    """The places of the answers that are learnt from."""
    return np.concatenate([np.flatnonzero(answers == each)[:MOST_EXAMPLES] for each in (True, False)])


def fit_classifier(images: np.ndarray, answers: np.ndarray) -> tuple[Classifier, np.ndarray]:
    """Also returns, for each example, whether a fit on all the others gets it right."""
    inputs = _inputs(images)
    ridge, held_out = fit_ridge(inputs, answers[:, None].astype(np.float32))
    # Halfway between the two answers, so that the number of examples of each does not tilt the result.
    fitted = ridge.predict(inputs)[:, 0]
    threshold = float(fitted[answers].mean() + fitted[~answers].mean()) / 2
    return Classifier(ridge, threshold), (held_out[:, 0] > threshold) == answers
