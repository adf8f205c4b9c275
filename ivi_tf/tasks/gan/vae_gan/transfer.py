"""Starting a run from a model of the same architecture, with factors that may be new."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ivi_tf.core import storage
from ivi_tf.networks.layers import Dense, Network
from ivi_tf.networks.layout import Layout
from ivi_tf.networks.warping import feature_names
from ivi_tf.training.transfer import take_over


def transfer(path: Path, new: Layout, networks: Mapping[str, Network]) -> None:
    """Copy the model's weights. A factor that it lacks starts with no effect on the generator's pictures."""
    take_over(path, networks)
    stored = storage.read(path, "gan")
    before, now = feature_names(Layout.from_json(stored.description["layout"])), feature_names(new)
    for name, layer in networks["G"].parts.items():
        old = stored.arrays.get(f"G/{name}/weight")
        # The parameters' features are the last inputs of each of the generator's dense layers.
        if isinstance(layer, Dense) and old is not None and old.shape[1] == layer.weight.shape[1]:
            rows = dict(zip(before, old[-len(before) :], strict=True))
            weight = np.stack([*old[: -len(before)], *(rows.get(each, 0 * old[0]) for each in now)])
            # With more inputs, the equalised learning rate shrinks each one's effect.
            layer.weight.assign(weight * (len(weight) / len(old)) ** 0.5)
