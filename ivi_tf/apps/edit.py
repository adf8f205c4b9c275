"""Editing the photographs of a file, a folder or a zip."""

import hashlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ivi_tf.core.errors import UserError, naming
from ivi_tf.core.parallel import cores
from ivi_tf.data.pictures import (
    BrokenPictureError,
    SourceFile,
    as_image,
    as_picture,
    colour_profile,
    is_picture,
    list_pictures,
    read_picture,
    unless_skipping,
    without_ending,
)
from ivi_tf.images import png
from ivi_tf.images.eyes import NoFaceError, check_detector, has_detector
from ivi_tf.images.heat import heat_map
from ivi_tf.models import sheets
from ivi_tf.models.editor import Editor
from ivi_tf.models.framing import EYES, Eyes, has_usual_shape, training_eyes

MOST_STRENGTHS = 21
STRIP_SIDE = 1024  # The most that a picture in a strip measures.


@dataclass(frozen=True)
class Request:
    editor: Editor
    attributes: Mapping[str, float]
    strength: float = 1.0
    eyes: Eyes = None
    model_eyes: Sequence[float] | None = None

    @cached_property
    def changes(self) -> np.ndarray:
        return self.editor.attributes.changes(self.attributes, self.strength, 1)

    def edit(self, photo: np.ndarray, eyes: Sequence[float] | None, share: float = 1.0) -> np.ndarray:
        """One uint8 [H, W, C] photograph, framed by the eyes that were located, at this share of the strength."""
        return self.editor.apply_to(photo, np.float32(share) * self.changes[0], eyes, self.model_eyes)

    def recipe(self, content: bytes) -> str:
        """Names the edit of the file with this content."""
        setting = repr(((self.changes + 0).tolist(), self.eyes, self.model_eyes)).encode()
        digests = (hashlib.sha256(each).hexdigest()[:16] for each in (setting, content))
        return "model {}, setting {}, picture {}".format(self.editor.fingerprint, *digests)


def _strip(request: Request, photo: np.ndarray, eyes: Sequence[float] | None, count: int) -> np.ndarray:
    cells = [as_picture(request.edit(photo, eyes, share)) for share in np.linspace(0, 1, count)]
    for cell in cells:
        cell.thumbnail((STRIP_SIDE, STRIP_SIDE))
    return as_image(sheets.grid(np.stack(list(map(as_image, cells))), count))


def _recipe(request: Request, file: SourceFile) -> str:
    with file.open() as stream:
        return request.recipe(stream.read())


def _targets(request: Request, source: Path, out: Path, endings: Sequence[str]) -> dict[SourceFile, list[Path]]:
    """The files that each photograph becomes, once it is sure that none would replace something else."""
    if out.is_file() or (is_picture(out.name) and not out.exists()):
        raise UserError(f"{out} names a file. Give a folder as --out: each edit is named after its photograph.")
    files = list_pictures(source)
    if source.resolve() in out.resolve().parents:
        files = [file for file in files if not Path(str(file)).resolve().is_relative_to(out.resolve())]
    targets, owners = {}, dict[str, SourceFile]()
    for file in files:
        targets[file] = [out.joinpath(*f"{without_ending(file.name)}{ending}".split("/")) for ending in endings]
        for path in targets[file]:
            if (other := owners.setdefault(str(path).lower(), file)) != file:
                raise UserError(f"{other} and {file} would both become {path}. Rename one of them.")
            if path.exists():
                if not file.zipped and path.samefile(str(file)):
                    raise UserError(f"The edit of {file} would replace it. Choose another --out.")
                png.check_replaceable(path, _recipe(request, file))
    return targets


def write_edits(
    request: Request,
    source: Path,
    out: Path,
    strip: int = 0,  # Also write <stem>.strip.png, with this many strengths from zero up.
    heat: bool = False,  # Also write <stem>.heat.png.
    skip_broken: bool = False,  # Pass over pictures that cannot be read, or in which no face is found.
) -> str:
    """Write <stem>.png for each photograph. Returns a report."""
    if not request.attributes:
        names = request.editor.attributes.names
        raise UserError(f"Say what to change, such as --set {names[0]}=1. The attributes are: {', '.join(names)}.")
    if strip == 1 or strip > MOST_STRENGTHS:
        raise UserError(f"A strip cannot have {strip} strength(s). Use 2 to {MOST_STRENGTHS}.")
    request.changes  # noqa: B018  Refuses a bad request before any file is read.
    if request.eyes not in (None, "none"):
        training_eyes(request.editor.framing, request.model_eyes)
    targets = _targets(request, source, out, [".png", *[".strip.png"] * (strip > 0), *[".heat.png"] * heat])
    if request.eyes == "auto":
        check_detector()
    elif request.eyes not in (None, "none") and len(targets) > 1:
        raise UserError(f"{source} holds {len(targets)} pictures, and the eyes are those of one. Use --eyes auto.")

    def write(file: SourceFile) -> list[str]:
        """Returns what came of it."""
        try:
            picture = read_picture(file)
            with naming(file):
                eyes = request.editor.locate(photo := as_image(picture), request.eyes, request.model_eyes)
                edited = request.edit(photo, eyes)
        except (BrokenPictureError, NoFaceError) as error:
            tqdm.write(f"Skipped: {unless_skipping(error, skip_broken)}")
            return []
        views = [edited]
        if strip:
            views.append(_strip(request, photo, eyes, strip))
        if heat:
            views.append(heat_map(photo, edited))
        recipe = _recipe(request, file)
        for view, path in zip(views, targets[file], strict=True):
            png.save(view, path, recipe, png.RETOUCHED, colour_profile(picture))
        is_framed = (eyes, request.eyes) != (None, None) or has_usual_shape(photo.shape[:2], request.editor.framing)
        return ["written", *["untouched"] * bool((edited == photo).all()), *["uncropped"] * (not is_framed)]

    # Each thread holds a whole photograph several times over.
    with ThreadPoolExecutor(min(cores(), 4)) as pool:
        outcomes = list(tqdm(pool.map(write, targets), total=len(targets), unit="picture", disable=None, delay=1))
    return _report(request, dict(zip(targets, outcomes, strict=True)), out)


def _report(request: Request, outcomes: Mapping[SourceFile, list[str]], out: Path) -> str:
    notes = {"uncropped": "Edited only in the central square"}
    if request.editor.framing in EYES:
        notes["uncropped"] += ", as no face was found" if has_detector() else " (--eyes says where a face is)"
    if request.strength:
        notes["untouched"] = "Unchanged, as they seem to have what was asked for already"
    lines = [f"Wrote {sum(map(bool, outcomes.values()))} picture(s) to {out}."]
    for outcome, note in notes.items():
        if names := [file.name for file, found in outcomes.items() if outcome in found]:
            lines.append(f"{note}: {', '.join(names[:5])}" + f" and {len(names) - 5} more" * (len(names) > 5))
    return "\n".join(lines)
