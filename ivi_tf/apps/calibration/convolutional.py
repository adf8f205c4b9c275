"""A small convolutional regression, which trains in seconds on a CPU."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from ivi_tf.networks.layers import from_bytes

STEPS, BATCH, RATE = 600, 32, 0.004
_LAYERS = ((16, 4, 2), (32, 3, 2), (32, 3, 1), (64, 3, 2))  # Width, kernel and stride.


def _network(shape: tuple[int, ...], outputs: int) -> keras.Model:
    """Seeded layer by layer, which leaves the caller's random state alone."""
    starts = [keras.initializers.HeNormal(seed) for seed in range(len(_LAYERS) + 1)]
    layers = [
        keras.layers.Conv2D(*sizes, padding="same", activation="relu", kernel_initializer=start, dtype="float32")
        for sizes, start in zip(_LAYERS, starts, strict=False)
    ]
    layers += [
        keras.layers.Flatten(dtype="float32"),
        keras.layers.Dense(96, "relu", kernel_initializer=starts[-1], dtype="float32"),
        keras.layers.Dense(outputs, kernel_initializer="zeros", dtype="float32"),
    ]
    return keras.Sequential([keras.Input(shape), *layers])


def fit_network(images: np.ndarray, targets: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Learn standardised targets [N, K], NaN where unknown, from uint8 images. Returns the map from images."""
    network, rng = _network(images.shape[1:], targets.shape[1]), np.random.default_rng(0)
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, STEPS - STEPS // 20, warmup_target=RATE, warmup_steps=STEPS // 20
    )
    optimizer = keras.optimizers.AdamW(rate, weight_decay=0.05, beta_2=0.99)
    optimizer.build(network.trainable_variables)

    @tf.function(autograph=False)
    def step(pictures: tf.Tensor, wanted: tf.Tensor, known: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(known * tf.sqrt(tf.square(network(from_bytes(pictures)) - wanted) + 0.25))
        optimizer.apply(tape.gradient(loss, network.trainable_variables))

    known, wanted = np.isfinite(targets).astype(np.float32), np.nan_to_num(targets).astype(np.float32)
    for rows in rng.integers(len(images), size=(STEPS, BATCH)):
        step(images[rows], wanted[rows], known[rows])
    signature = [tf.TensorSpec([None, *images.shape[1:]], tf.uint8)]
    predict = tf.function(lambda pictures: network(from_bytes(pictures)), signature, autograph=False)
    return lambda pictures: predict(pictures).numpy()
