"""What the controls are to show for a picture's parameters, so that they never contradict it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from ivi_tf.core.factors import Factor, mask, split
from ivi_tf.models.controls import Controls

RARE = 0.001  # The share of training's draws that lie further out than a setting that counts as rare.
_CLOSE = 0.05  # Readings are exact if they give the parameters back to within this, in the factor's `unit`.


def is_rare(factor: Factor, parameters: np.ndarray) -> bool:
    """Whether the generator has hardly ever been trained so far out."""
    length = np.linalg.norm(parameters.astype(float))
    if factor.kind == "gaussian":
        return bool(chdtrc(factor.size, length**2) < RARE)
    if factor.kind == "positive":
        return bool(chdtrc(factor.size, length**2) < RARE or parameters.min() < -0.25)
    if factor.kind == "unit":
        return bool(length > 1.25)
    margin = 0.25 * (factor.high - factor.low)
    return bool(parameters.min() < factor.low - margin or parameters.max() > factor.high + margin)


def factor_states(model: Controls, values: Mapping[str, ArrayLike], rho: np.ndarray) -> list[dict[str, Any]]:
    """For each factor, its part of rho [1, P]. Where `values` set that directly, also the readings of its dials, and
    whether they are exact, or only the nearest that the dials reach."""
    sizes = [factor.size for factor in model.factors]
    raw = [each.name for name in values if isinstance(each := model.meaning(name, values[name]), Factor)]
    readings = model.read_dials(rho * mask(model.factors, raw)) if raw else {}
    states = []
    for factor, (part,), (reached,) in zip(
        model.factors, split(rho, sizes), split(model.rho(readings, 1), sizes), strict=True
    ):
        states.append({"parameters": part.tolist(), "rare": is_rare(factor, part)})
        if factor.name in raw:
            # A "unit" factor's dial gives its length, in whichever direction.
            missed = np.linalg.norm(part) - 1 if factor.kind == "unit" else np.linalg.norm(part - reached)
            states[-1]["readings"] = [value for name, value in readings.items() if model.factor_of(name) == factor.name]
            states[-1]["exact"] = bool(missed <= _CLOSE * factor.unit)
    return states
