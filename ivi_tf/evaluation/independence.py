"""Which networks took part in a model's training, and so may not judge it.

They are named as in a model's `loss_networks`: by `Embedder.fingerprint`, or by a backbone's name.
"""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ivi_tf.core import storage
from ivi_tf.core.errors import UserError
from ivi_tf.models.embedder import Embedder, fingerprint

UNKNOWN = "unknown"  # An identity network that can no longer be found, so that any might be it.


def identify(source: str) -> set[str]:
    """The name of an identity network that is given as `identity.network` takes it, or no name for "none"."""
    if source == "none":
        return set()
    if source == "dlib" or source.endswith(".dat"):
        return {"dlib"}
    try:
        return {Embedder(source).fingerprint}
    except UserError:
        return {UNKNOWN}


def loss_networks(folder: Path, provenance: Mapping[str, Any]) -> set[str]:
    """Of the model in `folder`. Models up to version 0.3.0 record only where their identity network lay."""
    if "loss_networks" in provenance:
        return set(provenance["loss_networks"])
    source = provenance.get("identity_network", "none")
    return identify(str(folder.resolve().parent.parent / "identity") if source == "train" else source)


def check_judge(source: str, judge: Embedder, networks: Collection[str]) -> None:
    """Refuse an identity judge that is in the loss, or is another snapshot of the run that trained that network."""
    names = {judge.fingerprint}
    if storage.is_model(Path(source)):
        run = storage.read(source).folder.resolve().parent.parent
        names |= {fingerprint(storage.read(each).arrays.values()) for each in storage.snapshots(run)}
    remedy = "Give another --identity_judge, or leave it out to have one trained."
    if names.intersection(networks):
        raise UserError(f"The model was trained against {source}, which therefore cannot judge it. {remedy}")
    if UNKNOWN in networks and judge.fingerprint != "dlib":
        raise UserError(
            f"The model's own identity network is no longer where it was, so {source} may be a copy of it. "
            "Evaluate the model inside its run, give --identity_judge dlib, or leave that out to have one trained."
        )


def is_twin(source: str, provenance: Mapping[str, Any]) -> bool:
    """Whether a judge is of the recogniser preset's design, and the network in the loss may be too."""
    return storage.is_model(Path(source)) and provenance.get("identity_network", "none") not in ("none", "dlib")
