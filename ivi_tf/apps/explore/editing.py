"""What the page of photographs asks for: the attributes or sliders, and edits of a photograph that it sends."""

import re
from collections.abc import Iterator
from typing import Any

import flask
import numpy as np
from pydantic import BaseModel, ValidationError

from ivi_tf.apps.edit import Request
from ivi_tf.apps.explore.commands import propose
from ivi_tf.apps.explore.photos import Photo, eyes_flag, sent_photo, shown
from ivi_tf.apps.explore.sliders import describe_dial
from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import respell
from ivi_tf.data.pictures import without_ending
from ivi_tf.images import png
from ivi_tf.images.alignment import EYES
from ivi_tf.images.heat import heat_map
from ivi_tf.models.editor import SURE, Editor
from ivi_tf.models.framing import Placement, framed
from ivi_tf.models.gan import Model


class _Setting(BaseModel):
    attributes: dict[str, int | float]
    strength: float
    eyes: list[float] | str | None


def plain_words(attribute: str) -> tuple[str, int]:
    """What to call an attribute, and the value that adds that: "No_Beard" -> ("Beard", 0)."""
    words = attribute.replace("_", " ")
    denied = re.fullmatch(r"(?:no|non|not|without)[ -](\S.*)", words, re.IGNORECASE)
    return (denied[1], 0) if denied else (words, 1)


def _words(editor: Editor) -> dict[str, tuple[str, int]]:
    """The `plain_words` of each attribute, as its column in the user's table spelt it."""
    pairs = zip(editor.attributes.names, editor.factors, strict=True)
    return {name: plain_words(factor.columns[0] if factor.columns else name) for name, factor in pairs}


def describe(model: Editor | Model) -> dict[str, Any]:
    if isinstance(model, Model):
        dials = [{"dial": describe_dial(model, dial), "name": dial.name} for dial in model.dials if not dial.minor]
        return {"attributes": dials, "exclusive": [], "eyes": EYES.get(model.framing)}
    editor = model
    attributes = [{"name": name, "label": label, "adds": adds} for name, (label, adds) in _words(editor).items()]
    return {"attributes": attributes, "exclusive": editor.attributes.exclusive, "eyes": EYES.get(editor.framing)}


def _needless(request: Request, photo: np.ndarray, eyes: list[float] | None, untouched: bool) -> Iterator[str]:
    """A sentence for each change that the editor left out, because the photograph seems to be so already."""
    if not isinstance(editor := request.editor, Editor):
        return
    seen = editor.read(framed(photo, eyes or "none", editor.framing, editor.resolution))
    for given, value in request.attributes.items():
        label, adds = _words(editor)[name := respell(given, seen)]
        if untouched or (seen[name] if value else 1 - seen[name]) >= SURE:
            yield f"{label}: " + ("it seems to be there already." if value == adds else "none was found to remove.")


def routes(model: Editor | Model) -> flask.Blueprint:
    page, editor = flask.Blueprint("editing", __name__), model.editor if isinstance(model, Model) else model
    editor.edit(np.zeros((4, 4, 3), np.uint8), eyes="none")  # Traced now, and not at the first move.

    def asked() -> tuple[Photo, Request, Placement]:
        try:
            setting = _Setting.model_validate_json(flask.request.form.get("setting", ""))
        except ValidationError:
            raise UserError("The request needs attributes, a strength and the eyes.") from None
        photo = sent_photo(editor.framing, editor.resolution)
        return photo, Request(editor, setting.attributes, setting.strength, setting.eyes), photo.locate(setting.eyes)

    @page.post("/photo")
    def show() -> dict[str, Any]:
        return sent_photo(editor.framing, editor.resolution).describe()

    @page.post("/pictures")
    def pictures() -> dict[str, Any]:
        photo, request, placement = asked()
        if placement.problem:
            return {"problem": placement.problem}
        before, eyes = photo.working_copy(placement.eyes)
        if problem := request.problem(before, eyes):
            return {"problem": problem, "remedied": True}
        after, recipe = request.edit(before, eyes), request.recipe(photo.content)
        notes = list(_needless(request, before, eyes, bool((after == before).all()))) if request.strength else []
        notes += [f"Of the {placement.faces} faces, only the main one is edited."] * (placement.faces > 1)
        words = [f"./{photo.name}", *["--strength", str(request.strength)] * (request.strength != 1)]
        before, after = shown(before), shown(after)
        return {
            "edited": png.data_address(after, recipe, png.RETOUCHED, photo.profile),
            "heat": png.data_address(heat_map(before, after), source=png.RETOUCHED),
            "notes": notes,
            "command": propose("edit", model.folder, words + eyes_flag(request.eyes), request.attributes, recipe),
        }

    @page.post("/download")
    def download() -> dict[str, Any]:
        photo, request, placement = asked()
        edited = request.edit(photo.pixels, placement.checked().eyes)
        data = png.data_address(edited, request.recipe(photo.content), png.RETOUCHED, photo.profile)
        return {"data": data, "name": f"{without_ending(photo.name)}_edited.png"}

    return page
