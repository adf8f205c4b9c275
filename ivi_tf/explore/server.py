"""What the page asks for: the model's sliders, and pictures for a setting of them."""

import base64
import logging
import os
import shlex
import socket
from typing import Any

import flask
import numpy as np
from werkzeug.serving import BaseWSGIServer, make_server

from ivi_tf import png, storage
from ivi_tf.errors import UserError
from ivi_tf.factors import split
from ivi_tf.generate import Series, as_assignment
from ivi_tf.model import Model
from ivi_tf.sheets import span

HOST = "127.0.0.1"
# The browser is to load nothing from elsewhere, and to show the page inside no other.
_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"


def _data_address(pixels: np.ndarray, recipe: str) -> str:
    return f"data:image/png;base64,{base64.b64encode(png.encode(pixels, recipe)).decode()}"


def make_app(model: Model) -> flask.Flask:
    app = flask.Flask(__name__)
    # Any other name is a foreign site's, pointed at this machine so that its scripts may read the answers.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=2**20)
    people = 6 if model.resolution <= 128 else 3
    # The snapshot, not the run, whose newest model may have changed by the time the command is used.
    path = storage.DEMO.name if model.folder == storage.DEMO else str(model.folder.resolve())

    @app.get("/")
    def page() -> flask.Response:
        return app.send_static_file("index.html")

    @app.get("/model")
    def describe() -> dict[str, Any]:
        quantities = {scale.factor: scale.quantities for scale in model.scales}
        factors: list[dict[str, Any]] = [
            vars(factor) | {"span": span(factor), "quantities": quantities.get(factor.name, [])}
            for factor in model.factors
        ]
        return {"path": path, "people": people, "factors": factors}

    @app.post("/pictures")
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
                {"seed": seed, "name": series.name(seed), "data": _data_address(pixels, series.recipe)}
                for seed, pixels in zip(seeds, series.images(seeds), strict=True)
            ],
            "parameters": [part[0].tolist() for part in split(series.rho, [factor.size for factor in model.factors])],
            "command": shlex.join([*words, "--out", "pictures"]),
        }

    @app.errorhandler(UserError)
    def refuse(error: UserError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    @app.after_request
    def confine(response: flask.Response) -> flask.Response:
        response.headers["Content-Security-Policy"] = _POLICY
        return response

    return app


def listen(model: Model, port: int = 0) -> BaseWSGIServer:
    """A server on loopback, ready for `serve_forever`. Port 0: any that is free."""
    if port > 65535:
        raise UserError(f"There is no port {port}. Choose one up to 65535, or leave --port out.")
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise UserError(f"Cannot listen on port {port}: {reason}. Choose another, or leave --port out.") from error
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # It would log a line for each move of a slider.
    with listener:
        model.generate([0])  # Traced now, and not at the first move.
        return make_server(HOST, port, make_app(model), threaded=True, fd=listener.fileno())
