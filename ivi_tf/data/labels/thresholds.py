"""Yes/no labels from numbers, by rules such as Old=age>50."""

import logging
import operator
import re
from collections.abc import Sequence

import numpy as np

from ivi_tf.core.errors import UserError, unknown
from ivi_tf.core.factors import respell
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.labels.picture_labels import Given

_COMPARE = {">=": operator.ge, "<=": operator.le, "!=": operator.ne, "==": operator.eq}
_COMPARE |= {">": operator.gt, "<": operator.lt, "=": operator.eq}
_CONDITION = re.compile(rf"(\|?)([^<>=!|]+)\1\s*({'|'.join(_COMPARE)})\s*([-+]?(?:\d{{1,30}}\.?\d*|\.\d+))")

_log = logging.getLogger(__name__)


def _malformed(rule: str) -> UserError:
    return UserError(
        f"The threshold '{rule}' is not of the form 'Old=age>50' or 'Turned=|yaw|>15 or |pitch|>10'. "
        "Put it in quotes, or the shell takes > and | for itself."
    )


def _condition(rule: str, text: str, columns: dict[str, np.ndarray], used: set[str]) -> np.ndarray:
    """1 for yes, 0 for no and 0.5 for unknown, so that `and` is the minimum and `or` the maximum."""
    if not (match := _CONDITION.fullmatch(text.strip())):
        raise _malformed(rule)
    absolute, name, comparison, number = match.groups()
    if (name := respell(name.strip(), columns)) not in columns:
        raise unknown(f"column in the threshold '{rule}':", name, columns)
    used.add(name)
    values = np.asarray(columns[name], np.float32)
    holds = _COMPARE[comparison](np.abs(values) if absolute else values, np.float32(number))
    return np.where(np.isnan(values), 0.5, holds)


def threshold_labels(rules: Sequence[str], known: Annotations, count: int) -> Given:
    """A label for each rule. It is unknown where the columns that are known do not decide it."""
    new, columns = Annotations(), known.columns
    for rule in rules:
        name, _, conditions = map(str.strip, rule.partition("="))
        if not name or re.search("[<>|]", name):
            raise _malformed(rule)
        if name in new.labels:
            raise UserError(f"Two thresholds make '{name}'. Join their conditions with `and` or `or`.")
        used: set[str] = set()
        alternatives = [part.split(" and ") for part in conditions.split(" or ")]
        truth = np.max(
            [np.min([_condition(rule, text, columns, used) for text in each], 0) for each in alternatives], 0
        )
        yes, no = (truth == 1).sum(), (truth == 0).sum()
        if not yes or not no:
            raise UserError(
                f"The threshold '{rule}' is yes for {yes:,} pictures and no for {no:,}, so nothing can be learnt from "
                "it. Choose a value within the column's range."
            )
        _log.info(f"{name} is yes for {yes:,} pictures and no for {no:,}.")
        new.labels[name] = np.where(truth == 0.5, np.nan, truth).astype(np.float32)
        if modelled := max(known.model_labelled.get(column, 0) for column in used):
            new.model_labelled[name] = modelled
    return Given("--threshold", new, np.ones(count, bool))
