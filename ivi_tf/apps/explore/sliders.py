"""What a generator's page asks for: the model's sliders, and pictures for a setting of them."""

import shlex
from typing import Any

import flask

from ivi_tf.apps.generate import Series, as_assignment
from ivi_tf.core import storage
from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import split
from ivi_tf.images import png
from ivi_tf.models.gan import Model
from ivi_tf.models.sheets import span


def routes(model: Model) -> flask.Blueprint:
    page, path = flask.Blueprint("sliders", __name__), storage.lasting_name(model.folder)
    people = 6 if model.resolution <= 128 else 3
    model.generate([0])  # Traced now, and not at the first move.

    @page.get("/")
    def front() -> flask.Response:
        return flask.current_app.send_static_file("sliders.html")

    @page.get("/model")
    def describe() -> dict[str, Any]:
        quantities = {
            scale.factor: [vars(each) | {"description": each.description} for each in scale.quantities]
            for scale in model.scales
        }
        factors: list[dict[str, Any]] = [
            vars(factor) | {"span": span(factor), "quantities": quantities.get(factor.name, [])}
            for factor in model.factors
        ]
        return {"path": path, "people": people, "factors": factors}

    @page.post("/pictures")
    def pictures() -> dict[str, Any]:
        match flask.request.get_json():
            case {"first": int(first), "truncation": int() | float() as truncation, "values": dict(values)} if (
                first >= 0
            ):
                series, seeds = Series(model, truncation, values), range(first, first + people)
            case _:
                raise UserError("The request needs a first seed, a truncation and the factors' values.")
        words = ["ivi", "generate", path, "--seeds", f"{first}-{seeds[-1]}"]
        words += [word for setting in values.items() for word in ("--set", as_assignment(*setting))]
        words += ["--truncation", str(truncation)] * (truncation != 1)
        return {
            "pictures": [
                {"seed": seed, "name": series.name(seed), "data": png.data_address(pixels, series.recipe)}
                for seed, pixels in zip(seeds, series.images(seeds), strict=True)
            ],
            "parameters": [part[0].tolist() for part in split(series.rho, [factor.size for factor in model.factors])],
            "command": shlex.join([*words, "--out", "pictures"]),
        }

    return page
