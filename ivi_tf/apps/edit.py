"""Editing the photographs of a file, a folder or a zip."""

import hashlib
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from tqdm import tqdm

from ivi_tf.core import limits, seals
from ivi_tf.core.errors import UserError, naming
from ivi_tf.core.files import check_replaceable
from ivi_tf.core.parallel import cores
from ivi_tf.data.pictures import (
    BrokenPictureError,
    SourceFile,
    is_picture,
    list_pictures,
    read_picture,
    unless_skipping,
    without_ending,
)
from ivi_tf.images import png
from ivi_tf.images.alignment import Frame
from ivi_tf.images.heat import heat_map
from ivi_tf.images.pixels import as_image, as_picture, colour_profile
from ivi_tf.models import sheets
from ivi_tf.models.framing import Eyes, Placement, UneditableError, framed, has_usual_shape, place, training_eyes
from ivi_tf.models.photo_editor import PhotoEditor

MOST_STRENGTHS = 21
STRIP_SIDE = 1024  # The most that a picture in a strip measures.
_LARGE = 16_000_000  # Photographs of more pixels are edited one at a time.
_PHOTO_BYTES, _SQUARE_BYTES = 20, 110  # About what an edit holds for each pixel of the photograph, and of its square.

# What the report says of the pictures that an outcome applies to.
_UNCROPPED = "Edited only in the central square"
_SEVERAL = "Several faces, of which only the main one was edited"
_UNTOUCHED = "Unchanged, as they seem to be as asked already"
_IN_OUT = "Not read, as they lie in --out"


@dataclass(frozen=True)
class Request:
    editor: PhotoEditor
    attributes: Mapping[str, ArrayLike]
    strength: float = 1.0
    eyes: Eyes = None
    model_eyes: Sequence[float] | None = None

    @cached_property
    def changes(self) -> np.ndarray:
        return self.editor.changes(self.attributes, self.strength, 1)

    def locate(self, photo: np.ndarray) -> Placement:
        """Where to edit a photograph. Refuses one on which the edit would be a smear."""
        found = place(photo, self.eyes, self.editor.framing, self.editor.resolution, self.model_eyes).checked()
        if problem := self.problem(photo, found.eyes):
            raise UneditableError(problem)
        return found

    def problem(self, photo: np.ndarray, eyes: Sequence[float] | None) -> str:
        """As `PhotoEditor.problem`, for the face that was located."""
        square = framed(photo, eyes or "none", self.editor.framing, self.editor.resolution, self.model_eyes)
        return self.editor.problem(square, self.changes[0])

    def edit(self, photo: np.ndarray, eyes: Sequence[float] | None, share: float = 1.0) -> np.ndarray:
        """One uint8 [H, W, C] photograph, framed by the eyes that were located, at this share of the strength."""
        height, width = photo.shape[:2]
        length = min(height, width)
        if eyes is not None:
            length = Frame.around(photo, eyes, training_eyes(self.editor.framing, self.model_eyes)).length
        if max(height * width, length**2) > _LARGE:
            needed = _PHOTO_BYTES * height * width + _SQUARE_BYTES * length**2
            limits.check_memory("Editing it", needed, "Scale the photograph down.")
        return self.editor.apply_to(photo, np.float32(share) * self.changes[0], eyes, self.model_eyes)

    def recipe(self, content: bytes) -> str:
        """Names the edit of the file with this content."""
        setting = repr(((self.changes + 0).tolist(), self.eyes, self.model_eyes)).encode()
        digests = (hashlib.sha256(each).hexdigest()[:16] for each in (setting, content))
        return "model {}, setting {}, picture {}".format(self.editor.fingerprint, *digests)


def _strip(request: Request, photo: np.ndarray, eyes: Sequence[float] | None, count: int) -> np.ndarray:
    cells = []
    for share in np.linspace(0, 1, count):
        cells.append(as_picture(request.edit(photo, eyes, share)))
        cells[-1].thumbnail((STRIP_SIDE, STRIP_SIDE))
    return as_image(sheets.grid(np.stack(list(map(as_image, cells))), count))


def _recipe(request: Request, file: SourceFile) -> str:
    with file.open() as stream:
        return request.recipe(stream.read())


def _sources(source: Path, out: Path) -> tuple[list[SourceFile], list[SourceFile]]:
    """The photographs to edit; and the user's own pictures that are passed over, because --out lies within `source`."""
    if out.is_file() or (is_picture(out.name) and not out.exists()):
        raise UserError(f"{out} names a file. Give a folder as --out: each edit is named after its photograph.")
    files = list_pictures(source)
    if source.resolve() not in out.resolve().parents:
        return files, []
    within = {file for file in files if Path(str(file)).resolve().is_relative_to(out.resolve())}
    if len(within) == len(files):
        raise UserError(f"Every picture of {source} lies in {out}. Choose another --out.")
    passed_over = [file for file in files if file in within and not seals.is_sealed(Path(str(file)))]
    return [file for file in files if file not in within], passed_over


def _targets(
    request: Request, files: Sequence[SourceFile], out: Path, endings: Sequence[str]
) -> dict[SourceFile, list[Path]]:
    """The files that each photograph becomes, once it is sure that none would replace something else."""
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
            else:
                check_replaceable(path)
    return targets


def write_edits(
    request: Request,
    source: Path,
    out: Path,
    strip: int = 0,  # Also write <stem>.strip.png, with this many strengths from zero up.
    heat: bool = False,  # Also write <stem>.heat.png.
    skip_broken: bool = False,  # Pass over pictures that cannot be read, or that `--eyes auto` cannot frame.
) -> str:
    """Write <stem>.png for each photograph. Returns a report."""
    if not request.attributes:
        names = request.editor.settable or ["NAME"]
        raise UserError(f"Say what to change, such as --set {names[-1]}=1. You can set: {', '.join(names)}.")
    if strip and not 2 <= strip <= MOST_STRENGTHS:
        raise UserError(f"A strip cannot have {strip} strength(s). Use 2 to {MOST_STRENGTHS}.")
    request.changes  # noqa: B018  Refuses a bad request before any file is read.
    if request.eyes not in (None, "none"):
        training_eyes(request.editor.framing, request.model_eyes)
    files, passed_over = _sources(source, out)
    if request.eyes not in (None, "none", "auto") and len(files) > 1:
        raise UserError(f"{source} holds {len(files)} pictures, and the eyes are those of one. Use --eyes auto.")
    targets = _targets(request, files, out, [".png", *[".strip.png"] * (strip > 0), *[".heat.png"] * heat])
    one_large = threading.Lock()

    def write(file: SourceFile) -> list[str] | None:
        """Returns what the report should say of it, or None if it was left out."""
        try:
            picture = read_picture(file)
            with naming(file), one_large if picture.width * picture.height > _LARGE else nullcontext():
                return _write(request, picture, _recipe(request, file), targets[file], strip, heat)
        except (BrokenPictureError, UneditableError) as error:
            # A folder of photographs often holds some without a face, and the others are still wanted.
            is_expected = isinstance(error, UneditableError) and request.eyes is None and len(files) > 1
            if isinstance(error, UneditableError) and len(files) == 1 and not skip_broken:
                raise
            tqdm.write(f"Skipped: {unless_skipping(error, skip_broken or is_expected)}")
            return None

    # Each thread holds a whole photograph several times over.
    with ThreadPoolExecutor(min(cores(), 4)) as pool:
        outcomes = list(tqdm(pool.map(write, files), total=len(files), unit="picture", disable=None, delay=1))
    written = {file: notes for file, notes in zip(files, outcomes, strict=True) if notes is not None}
    if not written and not skip_broken:
        raise UserError(f"No picture of {source} can be edited. If they are cropped already, give --eyes none.")
    left_out = f" Skipped {len(files) - len(written)}, for the reasons above." * (len(written) < len(files))
    notes = _notes(written | {file: [_IN_OUT] for file in passed_over})
    return "\n".join([f"Wrote {len(written)} picture(s) to {out}.{left_out}", *notes])


def _write(
    request: Request, picture: Image.Image, recipe: str, paths: Sequence[Path], strip: int, heat: bool
) -> list[str]:
    """Write one photograph's files. Returns what the report should say of it."""
    found = request.locate(photo := as_image(picture))
    views = [edited := request.edit(photo, found.eyes)]
    if strip:
        views.append(_strip(request, photo, found.eyes, strip))
    if heat:
        views.append(heat_map(photo, edited))
    for view, path in zip(views, paths, strict=True):
        png.save(view, path, recipe, png.RETOUCHED, colour_profile(picture))
    is_framed = found.faces or request.eyes is not None or has_usual_shape(photo.shape[:2], request.editor.framing)
    is_untouched = request.strength and (edited == photo).all()
    outcomes = {_UNCROPPED: not is_framed, _SEVERAL: found.faces > 1, _UNTOUCHED: is_untouched}
    return [note for note, applies in outcomes.items() if applies]


def _notes(outcomes: Mapping[SourceFile, list[str]]) -> Iterator[str]:
    for note in (_UNCROPPED, _SEVERAL, _UNTOUCHED, _IN_OUT):
        if names := [file.name for file, notes in outcomes.items() if note in notes]:
            yield f"{note}: {', '.join(names[:5])}" + f" and {len(names) - 5} more" * (len(names) > 5)
