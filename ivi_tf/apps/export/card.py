"""card.json: what the user of an export needs to know. It holds no local path and no person's name."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ivi_tf import __version__
from ivi_tf.core.factors import Factor
from ivi_tf.models.editor import Editor
from ivi_tf.models.gan import Model
from ivi_tf.models.sheets import span
from ivi_tf.models.sliders import free_name

FORMAT = 1
TERMS = (
    "These weights derive from the training data, whose terms of use apply to them and to their pictures. "
    "CelebA and CelebA-HQ, for example, are for non-commercial research and may not be redistributed."
)
_USE = {
    "binary": "0 for no, or 1 for yes",
    "gaussian": "zeros for off, or each from low to high",
    "positive": "zeros for off, or each from low to high",
    "unit": "zeros for off, or a vector of length 1",
    "given": "the columns' own values, each from low to high",
}
# Only these parts of a model's provenance are published, so that a part added later is private until it is listed.
_PUBLISHED = ("preset", "data", "framing", "images", "imported", "identity_network", "loss_networks")
_OWN_IDENTITY_NETWORKS = ("none", "auto", "train", "dlib")
# A table's column of text becomes the labels HEADING_VALUE. Under these headings, the values are likely to be people.
_WHO = "person|people|subject|identity|individual|celebrity|celeb|actor|actress|player|patient|student|employee|user"
_WHO += "|participant|speaker|author|artist|photographer|owner|who"
_PERSONAL = re.compile(
    rf"(?:(?:(?:full|first|last|given|family|sur|fore|nick|real|display|{_WHO})[ _.-]?)?names?|(?:{_WHO})s?)_.+",
    re.IGNORECASE,
)


def hidden_names(factors: Sequence[Factor]) -> dict[str, str]:
    """person_1 and so on, for each label that seems to name someone, and for a factor called after it."""
    hidden: dict[str, str] = {}
    for factor in factors:
        for column in filter(_PERSONAL.fullmatch, factor.columns):
            neutral = free_name(f"person_{len(set(hidden.values())) + 1}", [each.name for each in factors])
            hidden.setdefault(column, neutral)
            if factor.name != "label":
                hidden.setdefault(factor.name, hidden[column])
    return hidden


def _training(provenance: Mapping[str, Any]) -> dict[str, Any]:
    def published(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(published, value))
        return "custom" if re.search(r"[/\\]", str(value)) else value

    training = {key: published(provenance[key]) for key in _PUBLISHED if key in provenance}
    if training.get("identity_network", "none") not in _OWN_IDENTITY_NETWORKS:
        training["identity_network"] = "custom"
    return training


def _generator(model: Model, hidden: Mapping[str, str]) -> dict[str, Any]:
    def described(factor: Factor) -> dict[str, Any]:
        (low, high), columns = span(factor), [hidden.get(column, column) for column in factor.columns]
        shown = {"name": hidden.get(factor.name, factor.name), "columns": columns}
        return dataclasses.asdict(factor) | shown | {"low": low, "high": high, "use": _USE[factor.kind]}

    personal = [factor.name for factor in model.factors if hidden.keys() & factor.columns]
    return {
        "latent_size": model.layout.latent_size,
        "factors": list(map(described, model.factors)),
        "quantities": [
            vars(each) | {"description": each.description, "factor": hidden.get(scale.factor, scale.factor)}
            for scale in model.scales
            for each in scale.quantities
        ],
        "refused_quantities": list(model.refused),
        # A slider's words come from its labels.
        "sliders": [dataclasses.asdict(each) for each in model.sliders.values() if each.factor not in personal],
    }


def _editor(editor: Editor, hidden: Mapping[str, str]) -> dict[str, Any]:
    return {
        "attributes": [hidden.get(name, name) for name in editor.attributes.names],
        "exclusive": [[hidden.get(name, name) for name in group] for group in editor.attributes.exclusive],
    }


def describe(model: Model | Editor, hidden: Mapping[str, str], terms: str) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "software": f"ivi-tf {__version__}",
        "kind": model.description["kind"],
        "pictures": {"resolution": model.resolution, "channels": model.channels, "synthetic": True},
        **(_editor(model, hidden) if isinstance(model, Editor) else _generator(model, hidden)),
        "training": _training(model.description["provenance"]),
        "terms": terms or TERMS,
    }
