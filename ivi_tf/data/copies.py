"""Downloads such as FFHQ hold each picture several times, at different sizes. A data set takes it once."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations

import numpy as np

from ivi_tf.data.listing import SourceFile
from ivi_tf.data.pictures import BrokenPictureError, read_picture
from ivi_tf.images.pixels import fit_square

_UNCROPPED = re.compile("in-the-wild-images")  # The photographs that FFHQ's faces were cut from.
_THUMBNAILS = re.compile(r"(thumbs|thumbnails?|previews)[ _-]?(\d+(x\d+)?)?", re.IGNORECASE)
_MOST_FOLDERS, _SAMPLES = 8, 5  # More folders side by side are classes or people, not sizes.
_SAME_PICTURE = 4  # Mean difference of grey levels at 16 px.


def _copies_in(folder: re.Pattern[str], pictures: Sequence[SourceFile]) -> set[SourceFile]:
    """Those in a folder of this name, whose own names are also found outside it."""
    inside = {file for file in pictures if any(map(folder.fullmatch, file.folders))}
    outside = {file.stem for file in pictures if file not in inside} if inside else set()
    return {file for file in inside if file.stem in outside}


def _is_smaller_copy(copy: SourceFile, original: SourceFile) -> bool:
    try:
        small, large = read_picture(copy), read_picture(original)
    except BrokenPictureError:
        return False  # It is reported when its turn comes to be stored.
    first, second = (np.asarray(fit_square(each, 16).convert("L"), float) for each in (small, large))
    return small.width < large.width and np.abs(first - second).mean() < _SAME_PICTURE < second.std()


def _smaller_copies(pictures: Sequence[SourceFile]) -> set[SourceFile]:
    """Those of a folder that repeats its neighbour's pictures, under the same names and at a smaller size."""
    first, last = pictures[0].folders, pictures[-1].folders
    depth = next((depth for depth, pair in enumerate(zip(first, last, strict=False)) if pair[0] != pair[1]), None)
    if depth is None:
        return set()
    folders: dict[tuple[str, ...], dict[tuple[str, ...], SourceFile]] = defaultdict(dict)
    for file in pictures:
        parts = file.folders
        folders[parts[: depth + 1]][*parts[depth + 1 :], file.stem] = file
    copies: set[SourceFile] = set()
    for small, large in permutations(folders.values(), 2) if len(folders) <= _MOST_FOLDERS else ():
        shared = [name for name in small if name in large]
        if shared and all(
            _is_smaller_copy(small[name], large[name]) for name in shared[:: len(shared) // _SAMPLES + 1]
        ):
            copies.update(small[name] for name in shared)
    return copies


def find_copies(pictures: Sequence[SourceFile], sizes_may_be_labels: bool) -> set[SourceFile]:
    """Among sorted pictures. If `sizes_may_be_labels`, only a folder's name marks its pictures as copies."""
    copies = _copies_in(_UNCROPPED, pictures)
    copies |= _copies_in(_THUMBNAILS, [file for file in pictures if file not in copies])
    if not sizes_may_be_labels:
        copies |= _smaller_copies([file for file in pictures if file not in copies])
    return copies
