"""Importing the pickles of NVIDIA's progressive GAN. The source code that they carry is never run."""

from pathlib import Path
from typing import Any

import numpy as np

from ivi_tf.core import safe_pickle
from ivi_tf.core.config import override
from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import Factor
from ivi_tf.models.gan import save_gan
from ivi_tf.networks.discriminator import Discriminator
from ivi_tf.networks.generator import Generator
from ivi_tf.networks.layout import Layout
from ivi_tf.networks.settings import Networks

_OPTIONS = (
    *("fmap_base", "fmap_max", "fmap_decay", "latent_size", "normalize_latents", "use_pixelnorm"),
    *("pixelnorm_epsilon", "use_leakyrelu", "use_wscale"),
)


class _Network:
    """Keeps a network's state as data."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.options, self.variables = dict(state["static_kwargs"]), dict(state["variables"])


def _refusal(path: Path, family: str) -> type:
    def refuse(*_: object) -> None:
        raise UserError(f"{path} holds {family}. Only pickles of the TensorFlow progressive GAN can be imported.")

    return type("Refusal", (), {"__new__": refuse})


def import_pickle(path: Path, out: Path) -> None:
    """Store the EMA generator, and the discriminator for fine-tuning, as a model."""
    classes = {
        ("tfutil", "Network"): _Network,
        ("network", "Network"): _refusal(path, "a network of the Theano version"),
        ("dnnlib.tflib.network", "Network"): _refusal(path, "a StyleGAN network"),
    }
    content = safe_pickle.load(path, classes)
    if not (isinstance(content, tuple | list) and [type(each) for each in content] == [_Network] * 3):
        raise UserError(f"{path} does not hold NVIDIA's three networks (G, D, Gs). Give a network-*.pkl of a run.")
    _, discriminator, generator = content
    options, label_size = generator.options, generator.options.get("label_size", 0)
    settings = {name: options[name] for name in _OPTIONS if options.get(name) is not None}
    settings["resolution"] = options.get("resolution", 32)
    settings["fused_scale"] = "8x8/Conv0/weight" not in generator.variables
    settings["mbstd_group_size"] = discriminator.options.get("mbstd_group_size", 4)
    columns = tuple(f"label{place}" for place in range(label_size))
    factors = (Factor("label", "given", label_size, columns),) if label_size else ()
    layout = Layout(override(Networks(), settings), options.get("num_channels", 1), factors)
    # NVIDIA's labels are one-hot classes; how often each occurred is not in the file.
    arrays = {"label_rows": np.eye(max(1, label_size), label_size, dtype=np.float32)}
    for prefix, stored, network in (("G", generator, Generator), ("D", discriminator, Discriminator)):
        expected = {name: tuple(v.shape) for name, v in network(layout, None).named_variables().items()}
        found = {name: np.shape(value) for name, value in stored.variables.items() if name != "lod"}
        if odd := sorted(name for name in expected | found if expected.get(name) != found.get(name)):
            raise UserError(
                f"{path} is not the standard progressive GAN: {prefix}'s {odd[0]} has shape {found.get(odd[0])}, "
                f"where we expect {expected.get(odd[0])}. Networks whose source was edited cannot be imported."
            )
        arrays |= {f"{prefix}/{name}": np.asarray(stored.variables[name], np.float32) for name in expected}
    save_gan(out, layout, float(generator.variables.get("lod", 0)), arrays, {"imported": path.name})
