"""Labels that are written in the pictures' names, such as the age in UTKFace's 25_0_2_20170116.jpg."""

import re
from collections.abc import Iterator, Sequence

from ivi_tf.core.errors import UserError
from ivi_tf.data.labels.table import Entry, Table, check_headings
from ivi_tf.data.listing import without_ending

_PIECE = re.compile(r"\{(?P<name>[^{}:]+)(:(?P<width>\*|[1-9]\d?))?\}|\*+|.", re.DOTALL)
_MOST_OPEN_ENDED = 4  # Pieces of any length. The time to match grows as a name's length to this power.
_NOT_WITHIN_A_NUMBER = r"(?<![\d+-](?=\d))"
_EXAMPLE = "such as '{age}_{gender}_*' for 25_0_a.jpg"


def _compile(pattern: str, shortest: bool) -> re.Pattern[str]:
    """With each * as short as it can be, or as long."""
    any_text, parts = "[^/]*?" if shortest else "[^/]*", [""]
    for piece in _PIECE.finditer(pattern):
        if piece["width"]:
            parts.append(f"([^/]{any_text})" if piece["width"] == "*" else f"([^/]{{{piece['width']}}})")
        elif piece["name"]:
            start = _NOT_WITHIN_A_NUMBER if parts[-1] == any_text else ""
            parts.append(start + r"([-+]?\d++(?:\.\d++)?|[^\W\d_][^\W_]*(?<!\d(?=\d)))")
        else:
            parts.append(any_text if piece[0][0] == "*" else "[^/]" if piece[0] == "?" else re.escape(piece[0]))
    return re.compile("".join(parts))


def _fields(pattern: str) -> list[str]:
    pieces = list(_PIECE.finditer(pattern))
    fields = [piece["name"].strip() for piece in pieces if piece["name"]]
    if not fields or not all(fields) or any(piece[0] in "{}" for piece in pieces):
        raise UserError(f"The pattern '{pattern}' should name each label in braces, {_EXAMPLE}.")
    if sum(piece["width"] == "*" or piece[0][0] == "*" for piece in pieces) > _MOST_OPEN_ENDED:
        raise UserError(f"The pattern '{pattern}' has more than {_MOST_OPEN_ENDED} stars. Write out more of the name.")
    check_headings(f"The pattern '{pattern}'", fields)
    return fields


def pattern_table(pattern: str, names: Sequence[str]) -> Table:
    """A row for each name that fits, whose `lines` are the names' indices.

    `{age}` is a number or a word, `{id:2}` two characters and `{person:*}` any text. `*` and `?` pass over any text and
    one character. The pattern may begin with folders, and may leave out the ending.
    """
    fields, readings = _fields(pattern), [_compile(pattern, shortest) for shortest in (True, False)]

    def entries() -> Iterator[Entry]:
        for index, name in enumerate(names):
            tail = "/".join(name.split("/")[-1 - pattern.count("/") :])
            first, second = (each.fullmatch(without_ending(tail)) or each.fullmatch(tail) for each in readings)
            if first and second:
                if first.groups() != second.groups():
                    raise UserError(
                        f"The pattern '{pattern}' is ambiguous for {name}: it gives {', '.join(first.groups())} or "
                        f"{', '.join(second.groups())}. Write out more of the name in place of a *."
                    )
                yield name, index, name, list(first.groups())

    table = Table.build(f"The pattern '{pattern}'", fields, entries(), unit="")
    if not table.names:
        raise UserError(
            f"The pattern '{pattern}' fits no name, such as {names[0]}. It must cover a whole name, {_EXAMPLE}."
        )
    return table
