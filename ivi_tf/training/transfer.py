"""Starting a run from another model's weights, with factors that may be new."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf

from ivi_tf.core import storage
from ivi_tf.core.errors import UserError
from ivi_tf.networks.discriminator import Discriminator
from ivi_tf.networks.generator import Generator
from ivi_tf.networks.layers import Network
from ivi_tf.networks.layout import Layout


def transfer(path: Path, generator: Generator, discriminator: Discriminator) -> None:
    """Copy the model's weights. A factor that it lacks starts with no effect on the generator's pictures."""
    stored = storage.read(path, "gan")
    old, new = Layout.from_json(stored.description["layout"]), generator.layout
    if old.channels != new.channels:
        raise UserError(f"{path} makes pictures of {old.channels} channel(s), the data set's have {new.channels}.")
    arrays = {_renamed(name, old, new): array for name, array in stored.arrays.items()}
    rows = dict(zip(old.inputs(), arrays["G/4x4/Dense/weight"], strict=True))
    blank = np.zeros_like(arrays["G/4x4/Dense/weight"][0])
    # With more inputs, the equalised learning rate shrinks each one's effect, and the input's pixel norm enlarges it.
    gain = (len(new.inputs()) / len(rows)) ** ((new.networks.use_wscale - new.networks.normalize_latents) / 2)
    arrays["G/4x4/Dense/weight"] = gain * np.stack([rows.get(name, blank) for name in new.inputs()])
    same_labels = (old.factors, old.networks.conditioning) == (new.factors, new.networks.conditioning)
    for name, array in arrays.items():
        if not same_labels and name.startswith("D/4x4/Dense1"):
            arrays[name] = array[..., :1]
        elif not same_labels and name.startswith("D/FromRGB") and name.endswith("weight"):
            arrays[name] = array[:, :, : old.channels]
    _copy(path, arrays, "G", generator)
    _copy(path, arrays, "D", discriminator)


def take_over(path: Path, networks: Mapping[str, Network]) -> None:
    """Copy an editor's or a recogniser's weights, but for those whose shapes follow from other labels or widths."""
    arrays = storage.read(path).arrays
    variables = {
        f"{prefix}/{k}": v for prefix, network in networks.items() for k, v in network.named_variables().items()
    }
    fitting = [name for name, variable in variables.items() if name in arrays and arrays[name].shape == variable.shape]
    if 2 * len(fitting) < len(variables):
        raise UserError(f"{path} has other networks than this run. Use the preset, widths and resolution that it had.")
    for name in fitting:
        variables[name].assign(arrays[name])


def _renamed(name: str, old: Layout, new: Layout) -> str:
    """ToRGB and FromRGB layers are numbered from the largest side, which may differ."""
    head, numbered, tail = name.partition("_lod")
    if not numbered:
        return name
    level, variable = tail.split("/")
    return f"{head}_lod{int(level) + new.level(4) - old.level(4)}/{variable}"


def _copy(path: Path, arrays: Mapping[str, np.ndarray], prefix: str, network: Network) -> None:
    for name, variable in network.named_variables().items():
        if (array := arrays.get(f"{prefix}/{name}")) is None:
            continue
        if array.shape != variable.shape and not name.startswith(("FromRGB", "4x4/Dense1")):
            raise UserError(f"{path} has other widths than this run, at {prefix}/{name}. Leave networks.* as they are.")
        value = variable.numpy()
        common = tuple(map(slice, np.minimum(array.shape, value.shape)))
        value[common] = array[common]
        variable.assign(tf.constant(value))
