"""A generator's signatures in a SavedModel."""

import dataclasses
import keyword
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from ivi_tf.apps.export.files import png_output
from ivi_tf.core.errors import UserError
from ivi_tf.images import png
from ivi_tf.models.gan import Model
from ivi_tf.networks.layers import to_bytes

Tensors = dict[str, tf.Tensor]


def _images(model: Model, latents: tf.Tensor, parameters: Tensors) -> tf.Tensor:
    """In the model's own batches, as `Model.render` works: a large request then stays in cache, and in memory."""
    rho = tf.concat([latents[:, :0], *(parameters[factor.name] for factor in model.factors)], 1)
    starts = tf.range(0, tf.shape(latents)[0], model.batch)
    shape = [None, model.resolution, model.resolution, model.channels]

    def add_batch(turn: tf.Tensor, done: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
        part = slice(starts[turn], starts[turn] + model.batch)
        return turn + 1, done.write(turn, to_bytes(model.synthesise(latents[part], rho[part])))

    empty = tf.TensorArray(tf.uint8, tf.size(starts), element_shape=shape, infer_shape=False)
    done = tf.while_loop(lambda turn, _: turn < tf.size(starts), add_batch, (0, empty), parallel_iterations=1)[1]
    return tf.ensure_shape(done.concat(), shape)


def _pngs(model: Model, inputs: Tensors) -> Tensors:
    images = _images(model, model.seeded_latents(inputs["seeds"]), inputs)
    return png_output(images, png.compression(model.resolution), png.marks())


def _calibrated_pngs(model: Model, inputs: Tensors) -> Tensors:
    checks = [
        tf.debugging.Assert(tf.reduce_all((inputs[name] >= each.low) & (inputs[name] <= each.high)), [each.rule])
        for name, each in model.quantities.items()
    ]
    with tf.control_dependencies(checks):
        values = [tf.stack([inputs[each.name] for each in scale.quantities], 1) for scale in model.scales]
    parameters = {scale.factor: scale.parameters(each) for scale, each in zip(model.scales, values, strict=True)}
    return _pngs(model, inputs | parameters)


def _aliases(names: list[str]) -> dict[str, str]:
    """What each input is called while it is traced. TensorFlow alters or rejects names that a Python argument could
    not have, and those that differ only in case."""
    lowered = [name.lower() for name in names]

    def is_plain(name: str) -> bool:
        is_word = re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and not keyword.iskeyword(name)
        return bool(is_word) and lowered.count(name.lower()) == 1

    return {name: name if is_plain(name) else f"aliased_input_{place}" for place, name in enumerate(names)}


def restore_names(folder: Path, names: Mapping[str, str]) -> None:
    """Replace aliases by names, for servers (the signatures) and for `tf.saved_model.load` (the keywords)."""
    path = folder / "saved_model.pb"
    saved = SavedModel.FromString(path.read_bytes())
    (graph,) = saved.meta_graphs
    for signature in graph.signature_def.values():
        for alias in names.keys() & signature.inputs.keys():
            signature.inputs[names[alias]].CopyFrom(signature.inputs[alias])
            del signature.inputs[alias]
    for node in graph.object_graph_def.nodes:
        if keywords := node.bare_concrete_function.argument_keywords:
            keywords[:] = [names.get(alias, alias) for alias in keywords]
    path.write_bytes(saved.SerializeToString())
    (folder / "fingerprint.pb").unlink(missing_ok=True)  # It is optional, and now describes other bytes.


def card(model: Model) -> dict[str, Any]:
    return {
        "latent_size": model.layout.latent_size,
        "factors": [dataclasses.asdict(factor) for factor in model.factors],
        "quantities": [vars(each) | {"factor": scale.factor} for scale in model.scales for each in scale.quantities],
    }


def signatures(model: Model) -> tuple[dict[str, Any], dict[str, str]]:
    """By name, and the name that each aliased input is to get back."""
    factors = {factor.name: tf.TensorSpec([None, factor.size]) for factor in model.factors}
    quantities = dict.fromkeys(model.quantities, tf.TensorSpec([None]))
    latents, seeds = tf.TensorSpec([None, model.layout.latent_size]), tf.TensorSpec([None], tf.int64)
    if taken := sorted({"latents", "seeds"} & {*factors, *quantities}):
        raise UserError(f"{model.folder} has a factor called '{taken[0]}', as an input is. Rename it in its JSON file.")
    aliases = _aliases(["latents", "seeds", *factors, *quantities])

    def signature(compute: Callable[[Model, Tensors], Tensors], specs: Mapping[str, tf.TensorSpec]) -> Any:
        named = [tf.TensorSpec.from_spec(spec, aliases[name]) for name, spec in specs.items()]
        return tf.function(
            lambda inputs: compute(model, dict(zip(specs, inputs, strict=True))), [named], autograph=False
        )

    made = {
        "serving_default": signature(
            lambda model, inputs: {"images": _images(model, inputs["latents"], inputs)}, {"latents": latents, **factors}
        ),
        "png": signature(_pngs, {"seeds": seeds, **factors}),
    }
    if model.scales:
        rest = {name: spec for name, spec in factors.items() if name not in [each.factor for each in model.scales]}
        made["calibrated"] = signature(_calibrated_pngs, {"seeds": seeds, **quantities, **rest})
    return made, {alias: name for name, alias in aliases.items() if alias != name}
