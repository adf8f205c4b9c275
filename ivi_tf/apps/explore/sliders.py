"""What a generator's page asks for: the model's sliders, and pictures for a setting of them."""

from collections.abc import Sequence
from typing import Any

import flask

from ivi_tf.apps.explore.commands import propose
from ivi_tf.apps.explore.readings import factor_states
from ivi_tf.apps.generate import Series
from ivi_tf.core import limits
from ivi_tf.core.errors import UserError
from ivi_tf.images import png
from ivi_tf.models.controls import Dial
from ivi_tf.models.gan import Model
from ivi_tf.models.sheets import span

MOST_PEOPLE = 12


def describe_dial(model: Model, dial: Dial) -> dict[str, Any]:
    return vars(dial) | {
        "label": dial.label.removesuffix(" measured"),
        # Positive yaw faces left, and a head should follow the hand.
        "reversed": any(slider.quantity == dial.name and slider.falling for slider in model.sliders.values()),
        # A slider that is left out is at zero, which this one's range lacks.
        "required": dial.name not in model.quantities and dial.neutral != 0,
    }


def describe(model: Model) -> dict[str, Any]:
    dials = model.dials
    factors = [
        {
            "name": factor.name,
            "kind": factor.kind,
            "size": factor.size,
            # Real units reach further than the sliders do.
            "span": [end * (2 if factor.kind in ("gaussian", "positive") else 1) for end in span(factor)],
            "dials": [describe_dial(model, dial) for dial in dials if dial.factor == factor.name],
        }
        for factor in model.factors
    ]
    people = 6 if model.resolution <= 128 else 3
    shown = {"people": people, "most": MOST_PEOPLE, "edits": model.has_encoder and bool(factors)}
    return shown | {"factors": factors, "refused": list(model.refused.items())}


def _as_flag(seeds: Sequence[int]) -> str:
    is_run = len(seeds) > 1 and all(seed == seeds[0] + place for place, seed in enumerate(seeds))
    return f"{seeds[0]}-{seeds[-1]}" if is_run else ",".join(map(str, seeds))


def routes(model: Model) -> flask.Blueprint:
    page = flask.Blueprint("sliders", __name__)
    model.generate([0])  # Traced now, and not at the first move.

    @page.post("/pictures")
    def pictures() -> dict[str, Any]:
        match flask.request.get_json():
            case {"seeds": list(seeds), "truncation": int() | float() as truncation, "values": dict(values)} if all(
                type(seed) is int and seed >= 0 for seed in seeds
            ):
                limits.check("The number of seeds", len(seeds), MOST_PEOPLE, "Use `ivi generate` for more.")
            case _:
                raise UserError("The request needs seeds, a truncation and the sliders' values.")
        series = Series(model, truncation, values)
        words = ["--seeds", _as_flag(seeds), *["--truncation", str(truncation)] * (truncation != 1)]
        return {
            "pictures": [
                {"seed": seed, "name": series.name(seed), "data": png.data_address(pixels, series.recipe)}
                for seed, pixels in zip(seeds, series.images(seeds), strict=True)
            ],
            "factors": factor_states(model, values, series.rho),
            "command": propose("generate", model.folder, words, values, series.recipe),
        }

    return page
