"""What a table's columns mean: yes/no labels, measurements, classes, identities or the partition."""

import logging
import re

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.data.annotations import Annotations, one_hot
from ivi_tf.data.labels.cells import cell_value
from ivi_tf.data.labels.names import fold
from ivi_tf.data.labels.tables import MAX_COLUMNS, Table

_IDENTITY, _PARTITION = ("identity", "person", "subject"), ("partition", "split")
_IS_TEST = dict.fromkeys(("0", "1", "train", "training", "val", "valid", "validation"), False) | {
    "2": True,
    "test": True,
}
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

_log = logging.getLogger(__name__)


class Column:
    """One column of a table, in the order of the pictures. `rows` is the result of `Table.join`."""

    def __init__(self, table: Table, index: int, rows: np.ndarray) -> None:
        self.name, self._table, self._rows = table.columns[index], table, rows
        self._texts, which = table.distinct(index, rows[rows >= 0])
        # A picture without a row reads as an empty cell.
        self._texts.append("")
        self._which = np.full(len(rows), len(self._texts) - 1)
        self._which[rows >= 0] = which
        values = list(map(cell_value, self._texts))
        self._is_text = np.array([value is None for value in values])[self._which]
        self._values = np.array(values, np.float64)[self._which]
        self.is_empty = np.isnan(self._values) & ~self._is_text

    def refuse(self, wrong: np.ndarray, reason: str) -> None:
        """Raise an error for the first line on which `wrong` holds, if there is one."""
        if (pictures := np.flatnonzero(wrong & (self._rows >= 0))).size:
            first = pictures[self._rows[pictures].argmin()]
            text = self._texts[self._which[first]]
            cell = f"'{text}'" if text else "empty"
            raise self._table.error(self._rows[first], f"{self.name} is {cell}, {reason}")

    def is_mostly_text(self) -> bool:
        return self._is_text.sum() > np.isfinite(self._values).sum()

    def numbers(self) -> np.ndarray:
        """float32, NaN where unknown."""
        self.refuse(self._is_text, "which is neither yes, no nor a number. Write 1 or 0, yes or no, or a plain number.")
        commas = [text for text in self._texts if "," in text]
        if commas and (any("." in text for text in self._texts) or all(map(_MAYBE_THOUSANDS.fullmatch, commas))):
            self.refuse(
                np.array(["," in text for text in self._texts])[self._which],
                "where the comma could mark decimals or thousands. Write this column with decimal points only.",
            )
        self.refuse(np.abs(self._values) > np.finfo(np.float32).max, "which is too large. Use another unit.")
        return self._values.astype(np.float32)

    def is_yes_no(self) -> bool:
        known = self._values[np.isfinite(self._values)]
        return bool(known.size and np.isin(known, (-1, 0, 1)).all())

    def yes_no(self) -> np.ndarray:
        """float32 0 or 1, NaN where unknown."""
        values = self.numbers()
        self.refuse(np.isfinite(values) & ~np.isin(values, (-1, 0, 1)), "but should be yes or no. Write 1 or 0.")
        rarer = min(values == 0, values == -1, key=np.sum)
        self.refuse(rarer, "in a column with both 0 and -1, so one may mean unknown. Write every no in the same way.")
        return np.maximum(values, 0)

    def classes(self) -> tuple[np.ndarray, list[str]]:
        """Each picture's class, or -1, and the classes' names. Letter case does not tell classes apart."""
        spellings = {fold(text): text for text in sorted(self._texts)}
        folded = sorted({fold(self._texts[index]) for index in np.unique(self._which[~self.is_empty])})
        number = {text: index for index, text in enumerate(folded)}
        classes = np.array([number.get(fold(text), -1) for text in self._texts])
        return classes[self._which], [spellings[text] for text in folded]

    def is_test(self) -> np.ndarray:
        meanings = [_IS_TEST.get(text.lower()) for text in self._texts]
        unclear = np.array([meaning is None for meaning in meanings])[self._which]
        self.refuse(unclear, "but should be train, val or test (or 0, 1 or 2). Correct it.")
        return np.array(meanings, bool)[self._which]


def table_annotations(table: Table, rows: np.ndarray, allow_gaps: bool = False) -> Annotations:
    """Read every column for what it is. With `allow_gaps`, an empty label cell gives NaN instead of an error."""
    annotations = Annotations()
    for index, name in enumerate(table.columns):
        column = Column(table, index, rows)
        labels = {}
        if not name:
            if column.is_yes_no():
                raise UserError(f"{table.file} has a yes/no column without a heading. Name it, or remove it.")
        elif name.lower() in _IDENTITY and not column.is_yes_no():
            annotations.identities = column.classes()[0]
        elif name.lower() in _PARTITION:
            annotations.is_test = column.is_test()
        elif column.is_mostly_text() or column.is_empty.all():
            classes, names = column.classes()
            if (
                2 <= len(names) <= min(MAX_COLUMNS, (classes >= 0).sum() / 2)
                and (classes >= 0).sum() > (rows >= 0).sum() / 2
            ):
                labels = one_hot(classes, [f"{name}_{text}" for text in names])
            else:
                _log.warning(f"{table.file}: left out the column '{name}', which holds no labels, numbers or classes.")
        elif column.is_yes_no():
            labels = {name: column.yes_no()}
        else:
            annotations.measurements[name] = column.numbers()
        if labels and not allow_gaps:
            column.refuse(column.is_empty, "which is not read as no. Fill it in, or pass --skip_unlabelled.")
        for label, values in labels.items():
            annotations.labels[label] = np.where(column.is_empty, np.float32("nan"), values)
    return annotations
