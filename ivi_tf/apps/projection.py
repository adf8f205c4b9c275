"""Finding the latent and the parameters that make a given photograph."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from tqdm import trange

from ivi_tf.core import limits
from ivi_tf.core.errors import UserError, naming
from ivi_tf.core.factors import Factor, split
from ivi_tf.core.files import atomic_folder, check_vacant, write_json
from ivi_tf.data.pictures import list_pictures, read_picture
from ivi_tf.images import png
from ivi_tf.images.pixels import as_image, as_picture, stack_pictures
from ivi_tf.models import sheets
from ivi_tf.models.embedder import Embedder
from ivi_tf.models.framing import Eyes, framed
from ivi_tf.models.gan import Model
from ivi_tf.networks.layers import from_bytes, pool
from ivi_tf.training.run import run_of

FORMAT = 1
MOST_STEPS = 100_000
# The latent could explain pose and lighting too, if it went far enough from what training drew. Charging for distance
# leaves those to the parameters, where the sliders can reach them.
PRIOR_WEIGHT = 0.01
IDENTITY_WEIGHT = 0.15


def _mismatch(images: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """[N]: the error in the pixels and in their edges, summed over the scales from 128 px down to 8."""
    error, total = images - target, tf.zeros(tf.shape(images)[0])
    error = pool(error, max(1, error.shape[1] // 128))
    while True:
        for part in (error, error[:, 1:] - error[:, :-1], error[:, :, 1:] - error[:, :, :-1]):
            total += tf.reduce_mean(tf.sqrt(tf.square(part) + 1e-4), [1, 2, 3]) / 3
        if error.shape[1] <= 8:
            return total
        error = pool(error)


def _allowed(factor: Factor, part: tf.Tensor, decided: tf.Tensor) -> tf.Tensor:
    """The nearest parameters that training could have drawn. Until `decided`, what is on or off may be in between."""
    if factor.kind == "unit":
        on = tf.cast(tf.norm(part, axis=1, keepdims=True) > 0.5, tf.float32)
        return tf.where(decided, on * tf.math.l2_normalize(part, 1), tf.clip_by_norm(part, 1.0, axes=1))
    if factor.kind == "binary":
        return tf.clip_by_value(tf.where(decided, tf.round(part), part), 0, 1)
    return tf.nn.relu(part) if factor.kind == "positive" else part


def project(
    model: Model, image: np.ndarray, steps: int = 300, embedder: Embedder | None = None
) -> tuple[np.ndarray, dict[str, list[float]]]:
    """uint8 [H, W, C], framed like the training pictures -> its latent [Z], and each factor's parameters.

    With an identity network, being the same person counts as well as having the same pixels.
    """
    limits.check("--steps", steps, MOST_STEPS, "A few hundred are enough.")
    target, sizes = from_bytes(image[None]), [factor.size for factor in model.factors]
    count, starts = min(512, 16 * model.batch), min(8, model.batch)
    drawn = model.latents(range(count), 0.7), model.draw_rho(count, np.random.default_rng(0))
    errors = [
        _mismatch(model.synthesise(*(each[i : i + model.batch] for each in drawn)), target)
        for i in range(0, count, model.batch)
    ]
    best = np.argsort(np.concatenate(errors))[:starts]
    drawn = drawn[0][best], drawn[1][best]
    if model.has_encoder:  # Its guess takes the place of the worst start.
        drawn[0][-1:], drawn[1][-1:] = model.encode(image[None])
    units = np.array([factor.unit for factor in model.factors for _ in range(factor.size)], np.float32)
    latents, rho = keras.Variable(drawn[0]), keras.Variable(drawn[1] / units)
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.15, steps))
    optimizer.build([latents, rho])
    person = embedder and embedder(target)

    @tf.function(autograph=False)
    def step(decided: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            distance = (tf.reduce_sum(latents**2, 1) + tf.reduce_sum(rho**2, 1)) / model.layout.latent_size
            images = model.synthesise(latents.value, rho * units)
            losses = _mismatch(images, target) + PRIOR_WEIGHT * distance
            if embedder:
                losses -= IDENTITY_WEIGHT * tf.reduce_sum(embedder(images) * person, 1)
        optimizer.apply(tape.gradient(losses, [latents, rho]), [latents, rho])
        parts = [_allowed(*pair, decided) for pair in zip(model.factors, split(rho.value, sizes), strict=True)]
        rho.assign(tf.concat([rho[:, :0], *parts], 1))
        return losses

    for turn in trange(steps, disable=None, delay=1, leave=False):
        losses = step(tf.constant(turn >= steps // 3))
    winner = np.argmin(losses)
    parts = split(rho.numpy()[[winner]] * units, sizes)
    return latents.numpy()[winner], {f.name: part[0].tolist() for f, part in zip(model.factors, parts, strict=True)}


def _identity_network(model: Model) -> Embedder | None:
    """The one that the model was trained with, looking where its data set has the face."""
    if not (run := run_of(model.folder)):
        logging.getLogger(__name__).info(f"{model.folder} is not in a run, so only pixels are matched, not identity.")
        return None
    network = run.identity_network()
    return None if network == "none" else Embedder(network, framing=model.framing, for_loss=True)


def write_projection(
    model: Model,
    photo: Path,
    out: Path,
    changes: Mapping[str, ArrayLike],
    steps: int = 300,
    eyes: Eyes = None,  # These two as for `Editor.edit`.
    model_eyes: Sequence[float] | None = None,
) -> float:
    """Project a photograph, and write what was found. Returns its PSNR in dB."""
    model.rho(changes, 1)  # Refuses a bad value before the work.
    check_vacant(out)
    if photo.is_dir() or photo.suffix.lower() == ".zip":
        example = list_pictures(photo)[0] if photo.is_dir() else "one unpacked from it"
        raise UserError(f"{photo} is a folder or a zip, and one photograph is projected at a time. Give {example}.")
    image = as_image(read_picture(photo))
    with naming(photo):
        square = framed(image, eyes, model.framing, model.resolution, model_eyes)
    target = stack_pictures([as_picture(square)], model.resolution, model.channels)[0]
    embedder = _identity_network(model)
    with atomic_folder(out) as folder:
        latent, found = project(model, target, steps, embedder)
        projected = model.render(latent[None], model.rho(found, 1))[0]
        psnr = float(tf.image.psnr(projected, target, 255))
        write_json(
            folder / "projection.json", {"format": FORMAT, "latent": latent.tolist(), "factors": found, "psnr": psnr}
        )
        as_picture(target).save(folder / "target.png")  # Part of the photograph, so not marked synthetic.
        png.save(projected, folder / "projected.png")
        if changes:
            png.save(model.render(latent[None], model.rho(model.overlay(found, changes), 1))[0], folder / "edited.png")
        if model.factors:
            sheets.save(sheets.slider_sheet(model, list(found), latent[None], fixed=found), folder / "sliders.png")
    return psnr
