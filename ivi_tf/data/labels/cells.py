"""What one cell of a label table says."""

import math
import re

_WORDS = dict.fromkeys(("yes", "y", "true"), 1.0) | dict.fromkeys(("no", "n", "false"), 0.0)
_UNKNOWN = ("", "na", "n/a", "#n/a", "nan", "null", "?", "-")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,2})?")


def cell_value(text: str) -> float | None:
    """A number, with yes as 1 and no as 0; NaN if the cell says nothing; None if it is other text."""
    text = text.lower().replace("\N{MINUS SIGN}", "-")
    if text in _UNKNOWN:
        return math.nan
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else _WORDS.get(text)


def is_value(text: str) -> bool:
    return cell_value(text) is not None
