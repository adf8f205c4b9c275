"""Starting a GAN's run from another model's weights, with factors that may be new."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf

from ivi_tf.core import storage
from ivi_tf.core.errors import UserError
from ivi_tf.networks.layers import Network
from ivi_tf.networks.layout import Layout
from ivi_tf.training.transfer import take_over


def transfer(path: Path, new: Layout, networks: Mapping[str, Network]) -> None:
    """Copy the model's weights. A factor that it lacks starts with no effect on the generator's pictures."""
    stored = storage.read(path, "gan")
    old = Layout.from_json(stored.description["layout"])
    if new.networks.architecture != "progressive":  # What follows knows the layers of that one by name.
        take_over(path, networks)
        return
    arrays = {_renamed(name, old, new): array for name, array in stored.arrays.items()}
    rows = dict(zip(old.inputs(), arrays["G/4x4/Dense/weight"], strict=True))
    # A measured factor enters in units of its spread, which differs between data sets.
    units = {factor.name: factor.unit for factor in old.factors}
    ratios = {factor.name: factor.unit / units.get(factor.name, factor.unit) for factor in new.factors}
    rows = {key: row * ratios.get(key[0], 1.0) for key, row in rows.items()}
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
    for prefix, network in networks.items():
        _copy(path, arrays, prefix, network)


def _renamed(name: str, old: Layout, new: Layout) -> str:
    """ToRGB and FromRGB layers are numbered from the highest resolution, which may differ."""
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
