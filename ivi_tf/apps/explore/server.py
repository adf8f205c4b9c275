"""The local server of a model's page."""

import hashlib
import logging
import os
import socket
from typing import Any

import flask
from werkzeug.exceptions import InternalServerError, RequestEntityTooLarge
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.serving import BaseWSGIServer, make_server

from ivi_tf.apps.explore import editing, sliders
from ivi_tf.core import storage
from ivi_tf.core.errors import UserError
from ivi_tf.models.editor import Editor
from ivi_tf.models.gan import Model

HOST = "127.0.0.1"
USUAL_PORTS = range(8470, 8490)  # The first that is free is taken, so an open page finds a restarted server.
MOST_BYTES = 2**28  # Of a request, which may hold a photograph.
# The browser is to load nothing from elsewhere, and to show the page inside no other.
_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"

Refusal = tuple[dict[str, str], int]


def make_app(model: Model | Editor) -> flask.Flask:
    if isinstance(model, Editor):
        return _page(model, editing.routes(model), editing.describe(model))
    app = _page(model, sliders.routes(model), sliders.describe(model))
    if model.has_encoder:
        photographs = _page(model, editing.routes(model), editing.describe(model))
        app.wsgi_app = DispatcherMiddleware(app.wsgi_app, {"/photograph": photographs})  # type: ignore[method-assign]
    return app


def _page(model: Model | Editor, routes: flask.Blueprint, description: dict[str, Any]) -> flask.Flask:
    app = flask.Flask(__name__, template_folder="static")
    # Any other name is a foreign site's, pointed at this machine so that its scripts may read the answers.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=MOST_BYTES)
    app.register_blueprint(routes)
    description |= {"path": storage.lasting_name(model.folder), "fingerprint": model.fingerprint[:8]}
    # A page sends this back, so that it learns when the weights, the names or the units are no longer those it shows.
    token = hashlib.sha256(repr(description).encode()).hexdigest()

    @app.before_request
    def check_token() -> Refusal | None:
        is_same = flask.request.headers.get("X-Model", token) == token
        return None if is_same else ({"error": f"This address now serves another model: {description['path']}."}, 409)

    @app.get("/")
    def front() -> str:
        return flask.render_template(f"{routes.name}.html")

    @app.get("/model")
    def describe() -> dict[str, Any]:
        return description | {"token": token}

    @app.get("/alive")
    def alive() -> dict[str, Any]:
        return {}

    @app.errorhandler(UserError)
    def refuse(error: UserError) -> Refusal:
        return {"error": str(error)}, 400

    @app.errorhandler(RequestEntityTooLarge)
    def refuse_size(_: Exception) -> Refusal:
        return {"error": f"The page takes files of up to {MOST_BYTES >> 20} MiB. Use `ivi edit` for this one."}, 413

    @app.errorhandler(InternalServerError)
    def apologise(_: Exception) -> Refusal:
        return {"error": "The server failed. The terminal that runs `ivi explore` has the details."}, 500

    @app.after_request
    def confine(response: flask.Response) -> flask.Response:
        response.headers.update({"Content-Security-Policy": _POLICY, "Cache-Control": "no-store"})
        return response

    return app


def _listener(port: int | None) -> socket.socket:
    for each in USUAL_PORTS if port is None else [port]:
        try:
            return socket.create_server((HOST, each))
        except OSError as error:
            reason = os.strerror(error.errno or 0)
    raise UserError(f"Cannot listen on port {each}: {reason}. Choose another with --port; 0 takes any that is free.")


def listen(model: Model | Editor, port: int | None = None) -> BaseWSGIServer:
    """A server on loopback, ready for `serve_forever`. Port None: one of the usual ones; 0: any that is free."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # It would log a line for each move of a slider.
    with _listener(port) as listener:
        return make_server(HOST, listener.getsockname()[1], make_app(model), threaded=True, fd=listener.fileno())
