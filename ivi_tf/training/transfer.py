"""Starting a run from the weights of another model with the same networks."""

from collections.abc import Mapping
from pathlib import Path

from ivi_tf.core import storage
from ivi_tf.core.errors import UserError
from ivi_tf.networks.layers import Network


def take_over(path: Path, networks: Mapping[str, Network]) -> None:
    """Copy a model's weights, but for those whose shapes follow from other labels or widths."""
    arrays = storage.read(path).arrays
    variables = {
        f"{prefix}/{k}": v for prefix, network in networks.items() for k, v in network.named_variables().items()
    }
    fitting = [name for name, variable in variables.items() if name in arrays and arrays[name].shape == variable.shape]
    if 2 * len(fitting) < len(variables):
        raise UserError(f"{path} has other networks than this run. Use the preset, widths and resolution that it had.")
    for name in fitting:
        variables[name].assign(arrays[name])
