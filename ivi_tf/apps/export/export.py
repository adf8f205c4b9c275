"""Writing a model's next version in one of the formats."""

import logging
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ivi_tf.apps.export import card, editor, generator, portable, saved_model
from ivi_tf.apps.export.signatures import Signature
from ivi_tf.core import files
from ivi_tf.core.errors import UserError, unknown
from ivi_tf.models.editor import Editor
from ivi_tf.models.gan import Model

_log = logging.getLogger(__name__)


class _Format(NamedTuple):
    write: Callable[[Mapping[str, Signature], Path], None]
    main_file: str
    packages: tuple[str, ...] = ()  # Those of the extra that is named after it.
    card: str = "card.json"
    is_portable: bool = True


FORMATS = {
    "saved_model": _Format(saved_model.write, "saved_model.pb", card="assets.extra/card.json", is_portable=False),
    "tflite": _Format(portable.write_tflite, portable.TFLITE, ("ai_edge_litert",)),
    "onnx": _Format(portable.write_onnx, portable.ONNX, ("tf2onnx", "onnxruntime")),
}


def _next_version(out: Path, format: str) -> Path:
    """Servers load the highest number in a folder, so it may hold nothing but versions of one format."""
    present = [path for path in out.glob("[!.]*") if path.name != "lost+found"]

    def is_version(path: Path) -> bool:
        return path.name.isdecimal() and (files.is_vacant(path) or (path / FORMATS[format].main_file).exists())

    files.check_own_folder(out, f"numbered {format} versions", lambda _: all(map(is_version, present)))
    return out / str(max((int(path.name) for path in present), default=0) + 1)


def export(
    model: Model | Editor, out: Path, terms: str = "", format: str = "saved_model", keep_names: bool = False
) -> Path:
    """Write the next version under `out`, as TensorFlow Serving lays them out, and return its folder.

    `keep_names`: publish the labels that seem to name people, too.
    """
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    chosen, folder = FORMATS[format], _next_version(out, format)
    if not all(map(find_spec, chosen.packages)):
        raise UserError(f"This format needs the {format} extra: pip install {' '.join(chosen.packages)}")
    hidden = {} if keep_names else card.hidden_names(model.factors)
    if hidden:
        changes = ", ".join(f"{old} as {new}" for new, old in {new: old for old, new in hidden.items()}.items())
        _log.warning(f"These labels seem to name people, so the export has {changes}. If not, pass --keep_names.")
    if isinstance(model, Editor):
        signatures = editor.signatures(model, chosen.is_portable)
    else:
        signatures = generator.signatures(model, hidden, chosen.is_portable)
    with files.atomic_folder(folder) as partial:
        chosen.write(signatures, partial)
        files.write_json(partial / chosen.card, card.describe(model, hidden, terms))
    return folder
