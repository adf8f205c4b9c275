"""Finding the picture that a table's row means, however its name was typed."""

import unicodedata
from collections.abc import Sequence

from ivi_tf.data.listing import without_ending


def fold(name: str) -> str:
    """Without the differences that people do not see: letter case, forms of accents and spaces, kinds of slash."""
    return unicodedata.normalize("NFKC", name).casefold().replace("\\", "/")


def _bare(folded: str) -> str:
    """Without the ending, and without the leading zeros that a spreadsheet drops from a number."""
    name = without_ending(folded)
    return name.lstrip("0") or "0" if name.isdecimal() else name


class NameIndex:
    """Looks names up from the strictest reading to the loosest, and stops at the first that fits."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._exact = {name: index for index, name in enumerate(names)}
        self._whole: dict[str, tuple[int, ...]] = {}
        self._tails: dict[str, tuple[int, ...]] = {}
        for index, name in enumerate(names):
            tail, aliases = fold(name), self._whole
            while tail:
                for alias in {tail, _bare(tail)}:
                    aliases[alias] = (*aliases.get(alias, ())[:1], index)
                tail, aliases = tail.partition("/")[2], self._tails

    def find(self, name: str) -> tuple[int, ...]:
        """The index of the picture; none if there is no such picture, and two if the name is ambiguous."""
        if name in self._exact:
            return (self._exact[name],)
        tail = fold(name).removeprefix("./")
        # The row may give more folders than the picture's name has, or fewer, but never other ones.
        tables = [self._whole, self._tails]
        while tail:
            for alias in (tail, _bare(tail)):
                for aliases in tables:
                    if alias in aliases:
                        return aliases[alias]
            tail, tables = tail.partition("/")[2], [self._whole]
        return ()


def look_like_people(names: Sequence[str]) -> bool:
    """Whether nearly all are written as "Ada Lovelace", "Ada_Lovelace" or "Lovelace, Ada" are."""
    words = [name.replace("_", " ").split() for name in names]
    alike = sum(2 <= len(each) <= 5 and all(w[0].isupper() for w in (each[0], each[-1])) for each in words)
    return alike >= max(2, 0.8 * len(names))
