"""The command that a page proposes, which writes what the page shows."""

import hashlib
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from numpy.typing import ArrayLike

from ivi_tf.apps.generate import as_assignment
from ivi_tf.core import storage
from ivi_tf.core.factors import factor_name

_FOLDERS = {"generate": "pictures", "edit": "edited"}


def propose(verb: str, model: Path, words: Sequence[str], values: Mapping[str, ArrayLike], recipe: str) -> str:
    """Its --out is named after everything that decides the files, so that it never holds another command's."""
    words = ["ivi", verb, storage.lasting_name(model), *words]
    for name, value in values.items():
        words += ["--set", as_assignment(factor_name(name) if "=" in name or name.startswith("-") else name, value)]
    digest = hashlib.sha256(repr((words, recipe)).encode()).hexdigest()[:8]
    return shlex.join([*words, "--out", f"{_FOLDERS[verb]}-{digest}"])
