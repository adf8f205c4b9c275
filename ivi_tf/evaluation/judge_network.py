"""The judges' network and its training.

It is residual, has batch normalisation, and is trained by Keras. The networks in the losses (networks/recogniser.py)
are none of these, so a generator that learns to exploit them gains little here.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import keras
import numpy as np
from keras import layers
from tqdm import tqdm

from ivi_tf.evaluation import cache

Draw = Callable[[int, np.random.Generator], tuple[np.ndarray, np.ndarray]]  # A batch's uint8 images and its targets.


@dataclass(frozen=True)
class Recipe:
    """All of it is in the key of a cached judge, so a change to any field trains the judge again."""

    kimg: float
    batch: int
    learning_rate: float = 0.006
    weight_decay: float = 0.1
    most_epochs: int = 60
    resolution: int = 32  # Larger pictures are reduced to this.
    widths: tuple[int, ...] = (16, 32, 64)  # Of the stem, and of each residual stage.
    features: int = 128
    shift: float = 1 / 16  # The largest random translation, as a share of the resolution.
    seed: int = 20181127
    version: int = 1  # Raise it whenever the network, the batches or a loss change.


def build(recipe: Recipe, resolution: int, channels: int, outputs: int) -> keras.Model:
    """[N, resolution, resolution, channels] in [0, 255] -> [N, outputs]."""
    seeds = itertools.count(recipe.seed)

    def weighted(kind: type[layers.Layer], *sizes: int, **options: object) -> layers.Layer:
        return kind(*sizes, kernel_initializer=keras.initializers.GlorotUniform(next(seeds)), **options)

    def normalised(x: keras.KerasTensor) -> keras.KerasTensor:
        return layers.BatchNormalization(momentum=0.9)(x)

    def convolve(x: keras.KerasTensor, width: int, size: int = 3, stride: int = 1) -> keras.KerasTensor:
        return normalised(weighted(layers.Conv2D, width, size, stride, padding="same", use_bias=False)(x))

    images = keras.Input((resolution, resolution, channels))
    x = keras.ops.relu(convolve(layers.Rescaling(1 / 127.5, -1)(images), recipe.widths[0], 4, 2))
    for width in recipe.widths[1:]:
        x = keras.ops.relu(convolve(x, width, stride=2))
        x = keras.ops.relu(x + convolve(keras.ops.relu(convolve(x, width)), width))
    x = keras.ops.relu(normalised(weighted(layers.Dense, recipe.features, use_bias=False)(layers.Flatten()(x))))
    return keras.Model(images, weighted(layers.Dense, outputs)(x), name="judge")


def fit(network: keras.Model, recipe: Recipe, pictures: int, draw: Draw, loss: Callable, title: str) -> cache.Arrays:
    """Train on batches drawn from this many `pictures`, and return the weights."""
    steps = max(2, round(min(1000 * recipe.kimg, recipe.most_epochs * pictures) / recipe.batch))
    warm_up = steps // 20
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, steps - warm_up, warmup_target=recipe.learning_rate, warmup_steps=max(1, warm_up)
    )
    optimizer = keras.optimizers.AdamW(rate, recipe.weight_decay, beta_2=0.99)
    optimizer.exclude_from_weight_decay(var_names=["bias", "beta", "gamma"])
    network.compile(optimizer, loss)
    rng = np.random.default_rng(recipe.seed)
    print(f"Training {title}, once. It takes a few minutes on one core.", flush=True)
    for _ in tqdm(range(steps), leave=False, disable=None):
        images, targets = draw(recipe.batch, rng)
        network.train_on_batch(_shifted(images, recipe.shift, rng).astype(np.float32), targets)
    return {str(place): weights for place, weights in enumerate(network.get_weights())}


def _shifted(images: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    resolution = images.shape[1]
    most = round(share * resolution)
    padded = np.pad(images, [(0, 0), (most, most), (most, most), (0, 0)], "edge")
    corners = rng.integers(2 * most + 1, size=(len(images), 2))
    return np.stack(
        [each[y : y + resolution, x : x + resolution] for each, (y, x) in zip(padded, corners, strict=True)]
    )
