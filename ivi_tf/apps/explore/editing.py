"""What an editor's page asks for: the attributes, and edits of a photograph that it sends."""

import io
import json
import shlex
from dataclasses import dataclass
from functools import lru_cache
from typing import IO, Any

import flask
import numpy as np

from ivi_tf.apps.edit import Request
from ivi_tf.core import storage
from ivi_tf.core.errors import UserError
from ivi_tf.data.pictures import colour_profile, read_picture, without_ending
from ivi_tf.images import png
from ivi_tf.images.eyes import find_eyes, has_detector
from ivi_tf.images.heat import heat_map
from ivi_tf.images.pixels import as_image
from ivi_tf.models.editor import Editor
from ivi_tf.models.framing import EYES

SHOWN_SIDE = 640  # The page works on a copy no larger than this. A download is of the photograph itself.


@dataclass(frozen=True)
class _Upload:
    name: str
    content: bytes

    def __str__(self) -> str:
        return self.name

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.content)


@lru_cache(maxsize=1)
def _opened(upload: _Upload) -> tuple[np.ndarray, np.ndarray, bytes]:
    """The photograph, the copy that is shown, and their colour profile."""
    picture = read_picture(upload)
    photo = as_image(picture)
    picture.thumbnail((SHOWN_SIDE, SHOWN_SIDE))
    return photo, as_image(picture), colour_profile(picture)


def _upload() -> _Upload:
    if not (file := flask.request.files.get("photo")):
        raise UserError("Choose a photograph first.")
    return _Upload(file.filename or "photo", file.read())


def _request(editor: Editor) -> Request:
    match json.loads(flask.request.form.get("setting", "null")):
        case {"attributes": dict(attributes), "strength": int() | float() as strength, "eyes": None}:
            return Request(editor, attributes, strength, "none" if editor.framing in EYES else None)
        case {"attributes": dict(attributes), "strength": int() | float() as strength, "eyes": list(eyes)} if all(
            isinstance(number, int | float) for number in eyes
        ):
            return Request(editor, attributes, strength, list(map(float, eyes)))
    raise UserError("The request needs attributes, a strength and the eyes.")


def routes(editor: Editor) -> flask.Blueprint:
    page, path = flask.Blueprint("editing", __name__), storage.lasting_name(editor.folder)
    editor.edit(np.zeros((4, 4, 3), np.uint8))  # Traced now, and not at the first move.

    @page.get("/")
    def front() -> flask.Response:
        return flask.current_app.send_static_file("editing.html")

    @page.get("/model")
    def describe() -> dict[str, Any]:
        eyes = {"aligns": editor.framing in EYES, "detects": has_detector()}
        return {"path": path, "attributes": editor.attributes.names, "exclusive": editor.attributes.exclusive, **eyes}

    @page.post("/photo")
    def show() -> dict[str, Any]:
        photo, shown, profile = _opened(_upload())
        data, eyes = png.data_address(shown, source="", profile=profile), editor.locate(photo, None, None)
        return {"data": data, "size": photo.shape[1::-1], "eyes": np.round(eyes or [], 1).tolist()}

    @page.post("/eyes")
    def eyes() -> dict[str, Any]:
        return {"eyes": np.round(find_eyes(_opened(_upload())[0]), 1).tolist()}

    @page.post("/pictures")
    def pictures() -> dict[str, Any]:
        upload, request = _upload(), _request(editor)
        photo, shown, profile = _opened(upload)
        eyes = editor.locate(photo, request.eyes, None)
        edited = request.edit(shown, eyes and [number * max(shown.shape) / max(photo.shape) for number in eyes])
        words = ["ivi", "edit", path, f"./{upload.name}"]
        words += [word for name, value in request.attributes.items() for word in ("--set", f"{name}={value}")]
        words += ["--strength", str(request.strength)] * (request.strength != 1)
        words += ["--eyes", ",".join(map(str, eyes)) if eyes else "none"] if request.eyes else []
        return {
            "edited": png.data_address(edited, source=png.RETOUCHED, profile=profile),
            "heat": png.data_address(heat_map(shown, edited), source=png.RETOUCHED),
            "untouched": bool((edited == shown).all()),
            "command": shlex.join([*words, "--out", "edited"]),
        }

    @page.post("/download")
    def download() -> dict[str, Any]:
        upload, request = _upload(), _request(editor)
        photo, _, profile = _opened(upload)
        edited = request.edit(photo, editor.locate(photo, request.eyes, None))
        data = png.data_address(edited, request.recipe(upload.content), png.RETOUCHED, profile)
        return {"data": data, "name": f"{without_ending(upload.name)}.png"}

    return page
