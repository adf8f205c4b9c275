"""The terms of the objective. Scores follow NVIDIA's sign, the opposite of the IVI paper's: higher is more real."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from ivi_tf.networks.layers import Weighted
from ivi_tf.training.task import Result

MOST_LOG_RATIO = 1.0  # A discriminator is far from calibrated, and one sample must not take the whole batch's weight.


def adversarial(kind: str, scores: tf.Tensor, real: bool) -> tf.Tensor:
    """The cost of these scores to a network that wants them judged real, or else fake."""
    signed = -scores if real else scores
    return tf.reduce_mean(signed if kind == "wasserstein" else tf.nn.softplus(signed))


def squared_gradient_norms(
    score: Callable[[tf.Tensor], tf.Tensor], images: tf.Tensor, scale: tf.Tensor | float
) -> tf.Tensor:
    """[N]: the squared norm of the gradient of the scores for each image. `scale` is the float16 loss scale."""
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(images)
        total = tf.reduce_sum(score(images)) * scale
    return tf.reduce_sum(tf.square(tape.gradient(total, images) / scale), [1, 2, 3])


def gradient_penalty(squared_norms: tf.Tensor, target: float, one_sided: bool = False) -> tf.Tensor:
    """WGAN-GP's term. The floor under the root keeps a zero gradient from giving NaN."""
    excess = tf.sqrt(tf.maximum(squared_norms, 1e-20)) / target - 1
    return tf.reduce_mean(tf.square(tf.nn.relu(excess) if one_sided else excess))


def lazy_r1(squared_norms: tf.Tensor, weight: float, interval: int, resolution: int) -> Result:
    """The penalty on the gradient at the reals. It is taken once in `interval` steps, and weighted up to match."""
    mean = tf.reduce_mean(squared_norms)
    # The norm of a gradient falls as the pixels multiply. `weight` is the weight at 32 px.
    scaled = weight * interval * max(1.0, (resolution / 32) ** 1.5)
    return [scaled / 2 * mean], {"Loss/r1": mean}


def importance(fake_scores: tf.Tensor, real_scores: tf.Tensor, shares: tf.Tensor, weighting: str) -> tf.Tensor:
    """INIT's sample weights [N], as we reconstruct them: `shares`, reweighted and still summing to 1.

    Under the logistic loss the best score is log p_data - log p_generator, so its exponential is a fake's importance
    ratio. Each is taken against a real picture of its own domain.
    """
    log_ratios = tf.stop_gradient(fake_scores - real_scores)
    log_ratios = tf.clip_by_value(log_ratios - tf.reduce_sum(shares * log_ratios), -MOST_LOG_RATIO, MOST_LOG_RATIO)
    weights = shares * tf.exp({"off": 0.0, "on": 1.0, "inverse": -1.0}[weighting] * log_ratios)
    return weights / tf.reduce_sum(weights)


def adapt_penalty(mu: tf.Tensor, weight: tf.Tensor, squared_norm: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Eq. 9 and 10 -> the new (mu, weight). We square the norm, as Eq. 9 does and its text does not, and read
    Eq. 10's "0 otherwise" as no change."""
    mu = tf.where(tf.math.is_finite(squared_norm), 0.9 * mu + 0.1 * squared_norm, mu)
    return mu, tf.maximum(weight + tf.where(mu > 1.05, 0.1, tf.where(mu < 1.001, -0.1, 0.0)), 0.0)


def orthogonality(layers: Sequence[Weighted]) -> tf.Tensor:
    """The sum of the absolute entries of W W^T - I, a filter to a row of W."""
    grams = [tf.matmul(filters, filters, transpose_b=True) for filters in (layer.filters() for layer in layers)]
    return tf.add_n([tf.reduce_sum(tf.abs(gram - tf.eye(gram.shape[0]))) for gram in grams])


def label_costs(logits: tf.Tensor, probabilities: tf.Tensor) -> tf.Tensor:
    """The cross-entropy of each yes/no label."""
    return tf.nn.softplus(logits) - probabilities * logits


def classification(logits: tf.Tensor, labels: tf.Tensor, one_hot: bool) -> tf.Tensor:
    """The auxiliary classifier's cross-entropy: NVIDIA's softmax for classes, and one sigmoid per independent label."""
    if one_hot:
        return -tf.reduce_mean(tf.reduce_sum(labels * tf.nn.log_softmax(logits), 1))
    return tf.reduce_mean(tf.reduce_sum(label_costs(logits, labels), 1))


def mean_squared_error(predictions: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor | float = 1.0) -> tf.Tensor:
    """Halved, summed over the columns, and averaged over the batch."""
    return tf.reduce_mean(tf.reduce_sum(weights * tf.square(predictions - targets), 1)) / 2


def identity_distance(embeddings: tf.Tensor, partners: tf.Tensor) -> tf.Tensor:
    """Eq. 6, on embeddings of unit length, so that one weight suits any identity network."""
    return tf.reduce_mean(tf.reduce_sum(tf.square(embeddings - partners), 1))


def identity_contrast(embeddings: tf.Tensor, partners: tf.Tensor) -> tf.Tensor:
    """Each face must pick out its own partner among the batch's. Unlike Eq. 6, this gains nothing from making
    everyone alike, and lets go once a face is recognisable."""
    # Some networks' embeddings, dlib's among them, share a large mean that would make every cosine high.
    centre = tf.reduce_mean(partners, 0)
    embeddings, partners = (tf.math.l2_normalize(each - centre, 1, 1e-6) for each in (embeddings, partners))
    logits = 10 * tf.matmul(embeddings, partners, transpose_b=True)
    return classification(logits, tf.eye(logits.shape[0]), one_hot=True)
