"""What one cell of a label table says."""

import math
import re

_WORDS = dict.fromkeys(("yes", "y", "true"), 1.0) | dict.fromkeys(("no", "n", "false"), 0.0)
_UNKNOWN = ("", "na", "n/a", "#n/a", "nan", "null", "?", "-")
_GAPS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{THIN SPACE}\N{NARROW NO-BREAK SPACE}"
# By decimal mark. The other mark, a space or an apostrophe may separate thousands.
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?((\d+[{mark}]?\d*|[{mark}]\d+)(e[-+]?\d{{1,3}})?|[1-9]\d{{0,2}}([{other}{_GAPS}]\d{{3}})+([{mark}]\d*)?)"
    )
    for mark, other in (".,", ",.")
}


def cell_value(text: str, decimal_mark: str | None = None) -> float | None:
    """A number, with yes as 1 and no as 0; NaN if the cell says nothing; None if it is other text.

    Without `decimal_mark`, a lone point or comma is taken for one.
    """
    text = text.lower().replace("\N{MINUS SIGN}", "-")
    if text in _UNKNOWN:
        return math.nan
    for mark in decimal_mark or (".," if text.rfind(".") > text.rfind(",") else ",."):
        if _NUMBERS[mark].fullmatch(text):
            return float(re.sub(rf"[^-+\de{mark}]", "", text).replace(",", "."))
    return _WORDS.get(text)


def is_value(text: str) -> bool:
    return cell_value(text) is not None
