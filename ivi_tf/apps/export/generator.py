"""A generator's signatures."""

from collections.abc import Callable, Mapping

import numpy as np
import tensorflow as tf

from ivi_tf.apps.export.signatures import Input, Signature, Tensors, is_finite, png_files, requiring
from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import split
from ivi_tf.images import png
from ivi_tf.models.framing import usual_square
from ivi_tf.models.gan import Model
from ivi_tf.networks.layers import never_alone, to_bytes


def _pictures(images: tf.Tensor) -> tf.Tensor:
    with requiring({"The inputs are so large that the picture overflowed": is_finite(tf.reduce_sum(images))}):
        return to_bytes(images)


def _images_in_batches(model: Model, latents: tf.Tensor, rho: tf.Tensor) -> tf.Tensor:
    """In the model's own batches, as `Model.render` works: a large request then stays in cache, and in memory."""
    starts = tf.range(0, tf.shape(latents)[0], model.batch)
    shape = [None, model.resolution, model.resolution, model.channels]

    def add_batch(turn: tf.Tensor, done: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
        part = slice(starts[turn], starts[turn] + model.batch)
        return turn + 1, done.write(turn, _pictures(model.synthesise(latents[part], rho[part])))

    empty = tf.TensorArray(tf.uint8, tf.size(starts), element_shape=shape, infer_shape=False)
    done = tf.while_loop(lambda turn, _: turn < tf.size(starts), add_batch, (0, empty), parallel_iterations=1)[1]
    return tf.ensure_shape(done.concat(), shape)


def _from_units(model: Model, inputs: Tensors) -> Tensors:
    """The parameters of the calibrated factors."""
    ranges = {
        each.rule: (inputs[name] >= each.low) & (inputs[name] <= each.high) for name, each in model.quantities.items()
    }
    with requiring(ranges):
        values = [tf.stack([inputs[each.name] for each in scale.quantities], 1) for scale in model.scales]
    return {scale.factor: scale.parameters(each) for scale, each in zip(model.scales, values, strict=True)}


def _for_photographs(model: Model, factors: Mapping[str, Input]) -> dict[str, Signature]:
    editor, sizes = model.editor, [factor.size for factor in model.factors]
    shape = (1, model.resolution, model.resolution, model.channels)
    photographs = {"photographs": Input(editor.inputs(model.channels)[0], np.full(shape, 128, np.uint8))}

    def encode(inputs: Tensors) -> Tensors:
        latents, rho = never_alone(editor.encoder.encode, editor.squares(inputs["photographs"]))
        return {"latents": latents, **dict(zip(factors, split(rho, sizes), strict=True))}

    def edit(inputs: Tensors) -> Tensors:
        with requiring({"strengths must be from 0 to 1": tf.abs(inputs["strengths"] - 0.5) <= 0.5}):
            shares = tf.repeat(inputs["strengths"], sizes, 1)
        changes = editor.rows(tf.concat([inputs[name] for name in factors], 1), tf.linalg.diag(shares))
        box = usual_square(tf.unstack(tf.shape(inputs["photographs"]))[1:3], model.framing)
        return {"images": editor.retouch(inputs["photographs"], changes, box)}

    strengths = {"strengths": Input.like(np.ones((1, len(factors)), np.float32))}
    made = {"encode": Signature(photographs, encode)}
    return made | ({"edit": Signature({**photographs, **factors, **strengths}, edit)} if factors else {})


def signatures(model: Model, hidden: Mapping[str, str], portable: bool) -> dict[str, Signature]:
    """`hidden`: the names under which some factors are shown. `portable`: for runtimes without loops, strings and
    TensorFlow's random numbers, so that every signature takes latents and gives an array."""
    shown = {factor.name: hidden.get(factor.name, factor.name) for factor in model.factors}
    if taken := sorted(
        {"latents", "seeds", *("photographs", "strengths") * model.has_encoder} & {*shown, *model.quantities}
    ):
        raise UserError(f"{model.folder} has a factor called '{taken[0]}', as an input is. Rename it in its JSON file.")
    latents, seeds = {"latents": Input.like(model.latents([0]))}, {"seeds": Input.like(np.zeros(1, np.int64))}
    factors = {shown[factor.name]: Input.like(np.full((1, factor.size), 0.5, np.float32)) for factor in model.factors}
    units = {
        name: Input.like(np.array([(each.low + each.high) / 2], np.float32)) for name, each in model.quantities.items()
    }

    def arrays(inputs: Tensors) -> Tensors:
        z = inputs["latents"] if "latents" in inputs else model.seeded_latents(inputs["seeds"])
        rho = tf.concat([inputs[name] for name in shown.values()], 1) if shown else z[:, :0]
        if portable:
            return {"images": _pictures(model.generator.compute_plainly(z, rho))}
        return {"images": _images_in_batches(model, z, rho)}

    def files(inputs: Tensors) -> Tensors:
        return png_files(arrays(inputs)["images"], png.compression(model.resolution), png.marks())

    def calibrated(people: Mapping[str, Input], draw: Callable[[Tensors], Tensors]) -> Signature:
        through = [shown[scale.factor] for scale in model.scales]
        rest = {name: each for name, each in factors.items() if name not in through}
        return Signature(
            {**people, **units, **rest},
            lambda inputs: draw(inputs | {shown[name]: each for name, each in _from_units(model, inputs).items()}),
        )

    made = {"serving_default": Signature(latents | factors, arrays)}
    if not portable:
        made["png"] = Signature(seeds | factors, files)
        made |= _for_photographs(model, factors) if model.has_encoder else {}
    if model.scales:
        made["calibrated"] = calibrated(latents, arrays) if portable else calibrated(seeds, files)
    return made
