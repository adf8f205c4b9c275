"""Everyday words for the columns and labels that data sets of faces usually have."""

from dataclasses import dataclass, replace

import numpy as np

from ivi_tf.core.factors import Factor, factor_name
from ivi_tf.data.dataset import Dataset
from ivi_tf.models.gan import Model


@dataclass(frozen=True)
class Words:
    name: str
    ends: tuple[str, str] | None = None
    unit: str = ""
    brightness: int | None = None  # The measure of `effects.brightness` that rises towards the second end.
    falling: bool = False  # The column falls towards the second end.


LIGHT = (
    Words("light", ("from the left", "from the right"), brightness=0),
    Words("light_height", ("from below", "from above"), brightness=1),
)
_COLUMNS = {
    **dict.fromkeys(("yaw", "pan"), Words("turn", unit="degrees")),
    **dict.fromkeys(("pitch", "tilt"), Words("nod", unit="degrees")),
    "roll": Words("lean", unit="degrees"),
    "age": Words("age", ("young", "old"), "years"),
    "smile": Words("smile", ("none", "broad")),
    "light_azimuth": Words(LIGHT[0].name, LIGHT[0].ends, "degrees", 0),
    "light_elevation": Words(LIGHT[1].name, LIGHT[1].ends, "degrees", 1),
}
# The signs of our own sources of faces, which all record a pose factor. Other people's angles may run either way,
# so they take these words only where ours are there to compare them with.
_OUR_ANGLES = {
    "yaw": Words("turn", ("left", "right"), "degrees", falling=True),
    "pitch": Words("nod", ("down", "up"), "degrees"),
}
_SYNONYMS = {"pan": "yaw", "tilt": "pitch"}
_LABELS = {  # By column, and whether the factor is on where it says no.
    **dict.fromkeys([("smiling", False), ("smile", False)], _COLUMNS["smile"]),
    **dict.fromkeys([("young", True), ("old", False)], _COLUMNS["age"]),
    ("male", False): Words("gender", ("female", "male")),
    ("female", False): Words("gender", ("male", "female")),
}


def is_light(factor: Factor) -> bool:
    parts = "_".join([factor.name, *factor.columns]).lower().split("_")
    return not {"light", "lighting", "lit", "sidelit", "ambient", "illumination"}.isdisjoint(parts)


def for_column(column: str, factor: Factor, dataset: Dataset) -> Words:
    key = factor_name(column).lower()
    ours = _SYNONYMS.get(key, key)
    if ours in _OUR_ANGLES and ours in dataset.measurements and any(each.name == "pose" for each in dataset.factors):
        both = np.ma.masked_invalid([dataset.column(column), dataset.column(ours)])
        found, is_opposite = _OUR_ANGLES[ours], bool(np.ma.corrcoef(both)[0, 1] < 0)
        return replace(found, falling=found.falling != is_opposite)
    # Under the column's own name, a position on the slider could be taken for a value in the column's unit.
    unknown = Words(f"{factor.name}_{column}")
    return _COLUMNS.get(f"light_{key}" if is_light(factor) and f"light_{key}" in _COLUMNS else key, unknown)


def for_label(factor: Factor) -> Words:
    return _LABELS.get(("+".join(factor.columns).lower(), factor.negated), Words(factor.name))


def quantity_name(model: Model, column: str) -> str:
    """A factor's own name always means its parameters."""
    return f"{column}_measured" if column in [factor.name for factor in model.factors] else column
