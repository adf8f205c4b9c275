"""What the names of a source's subfolders say: which pictures are held out, and their classes or identities."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.data.annotations import Annotations, one_hot
from ivi_tf.data.labels.names import look_like_people
from ivi_tf.data.labels.table import MAX_COLUMNS
from ivi_tf.data.listing import SourceFile

# "Val" may be a person, and "valid" or "test_tube" a class. Those count only beside a twin with "train" in their place.
_HELD_OUT = re.compile(r"val|(?i:(test|testing|validation|h[eo]ld[ _-]?out)([ _-]?(set|data|images))?)")
_HELD_OUT_WORD = re.compile(r"testing|test|validation|valid|evaluation|eval|val|dev")
_TRAINING = re.compile(r"(train|training)([ _-]?(set|data|images))?")

_log = logging.getLogger(__name__)


def _partition_folders(paths: set[tuple[str, ...]]) -> tuple[set[str], set[str]]:
    """The names of the folders that are held out, and of their counterparts for training."""
    everywhere = set.intersection(*map(set, paths))  # Such as a zip's top folder, whose name says nothing.
    names = {name for path in paths for name in path} - everywhere
    spellings = {name.lower(): name for name in names}
    held_out, training = set(), {name for name in names if _TRAINING.fullmatch(name.lower())}
    for name in names:
        twins = {_HELD_OUT_WORD.sub(word, name.lower(), 1) for word in ("train", "training")} - {name.lower()}
        twins &= spellings.keys()
        if twins or _HELD_OUT.fullmatch(name):
            held_out.add(name)
            training |= {spellings[twin] for twin in twins}
    return held_out, training if held_out else set()


def held_out_by_folders(pictures: Sequence[SourceFile]) -> np.ndarray | None:
    """Which pictures lie in a test or validation folder, at any depth. None if none does."""
    paths = [file.folders for file in pictures]
    held_out, _ = _partition_folders(set(paths))
    if not held_out:
        return None
    is_test = np.array([not held_out.isdisjoint(path) for path in paths])
    if is_test.all():
        _log.warning(f"Nothing is held out, since every picture of {pictures[0].root} is in a folder for testing.")
        return None
    _log.info(f"Held out the {is_test.sum():,} pictures in folders named {' or '.join(sorted(held_out)[:4])}.")
    return is_test


def _without_partition(paths: set[tuple[str, ...]]) -> dict[tuple[str, ...], tuple[str, ...]]:
    """Each path without its partition's folder. Just one is taken out, since a class may be called "train"."""
    held_out, training = _partition_folders(paths)
    rest = {}
    for path in paths:
        places = [index for kind in (held_out, training) for index, name in enumerate(path) if name in kind]
        rest[path] = path[: places[0]] + path[places[0] + 1 :] if places else path
    return rest


def has_subfolders(pictures: Sequence[SourceFile]) -> bool:
    """Whether the pictures lie in several folders, apart from those of the partition."""
    return len(set(_without_partition({file.folders for file in pictures}).values())) > 1


def _check_numbers_differ(source: object, paths: set[tuple[str, ...]]) -> None:
    """Names of people mean the same anywhere, but numbers often start again in each folder."""
    places = defaultdict(list)
    for path in sorted(paths):
        places[path[-1:]].append("/".join(path))
    for name, found in places.items():
        if len(found) > 1 and re.search(r"\d", name[0]):
            raise UserError(
                f"{source} is ambiguous: {found[0]} and {found[1]} could be one person or two. Give each person "
                "one folder with a name of its own, or name the person with --pattern '{person}/*'."
            )


def labels_from_folders(pictures: Sequence[SourceFile], meaning: str) -> Annotations:
    """The name of the folder that each picture is in, as one of the `classes` or of the `identities`.

    Pictures that lie directly in a held-out folder have none.
    """
    source, paths = pictures[0].root, [file.folders for file in pictures]
    rest, (held_out, _) = _without_partition(set(paths)), _partition_folders(set(paths))
    # A folder above all the others, such as a zip's top folder, is no class.
    shortest = min(rest.values(), key=len)
    above = (
        shortest if len(set(rest.values())) > 1 and all(p[: len(shortest)] == shortest for p in rest.values()) else ()
    )
    for file, path in zip(pictures, paths, strict=True):
        if rest[path] == above and held_out.isdisjoint(path):
            raise UserError(f"{file} is in no subfolder, so it has none of the {meaning}. Move it into one.")
    names = sorted({path[-1] for path in rest.values() if path != above})
    number = {name: index for index, name in enumerate(names)}
    numbers = np.array([-1 if rest[path] == above else number[rest[path][-1]] for path in paths])
    if meaning == "identities":
        _check_numbers_differ(source, set(rest.values()) - {above})
        return Annotations(identities=numbers, people=names)
    if not 2 <= len(names) <= MAX_COLUMNS:
        raise UserError(
            f"{source} has pictures in {len(names)} folders, and classes need 2 to {MAX_COLUMNS}. "
            "Give the folder above the classes; for a folder per person, use --folders identities."
        )
    if look_like_people(names):
        _log.warning(f"Models will show names such as {names[0]}. If the folders are people, use --folders identities.")
    return Annotations(one_hot(numbers, names))
