"""The local server of a model's page."""

import logging
import os
import socket

import flask
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.serving import BaseWSGIServer, make_server

from ivi_tf.apps.explore import editing, sliders
from ivi_tf.core.errors import UserError
from ivi_tf.models.editor import Editor
from ivi_tf.models.gan import Model

HOST = "127.0.0.1"
MOST_BYTES = 2**28  # Of a request, which may hold a photograph.
# The browser is to load nothing from elsewhere, and to show the page inside no other.
_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"


def make_app(model: Model | Editor) -> flask.Flask:
    app = flask.Flask(__name__)
    # Any other name is a foreign site's, pointed at this machine so that its scripts may read the answers.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=MOST_BYTES)
    app.register_blueprint(editing.routes(model) if isinstance(model, Editor) else sliders.routes(model))

    @app.errorhandler(UserError)
    def refuse(error: UserError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    @app.errorhandler(RequestEntityTooLarge)
    def refuse_size(_: Exception) -> tuple[dict[str, str], int]:
        return {"error": f"The page takes files of up to {MOST_BYTES >> 20} MiB. Use `ivi edit` for this one."}, 413

    @app.after_request
    def confine(response: flask.Response) -> flask.Response:
        response.headers["Content-Security-Policy"] = _POLICY
        return response

    return app


def listen(model: Model | Editor, port: int = 0) -> BaseWSGIServer:
    """A server on loopback, ready for `serve_forever`. Port 0: any that is free."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise UserError(f"Cannot listen on port {port}: {reason}. Choose another, or leave --port out.") from error
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # It would log a line for each move of a slider.
    with listener:
        return make_server(HOST, port, make_app(model), threaded=True, fd=listener.fileno())
