"""The ways in which one column of a table can be read: as numbers, yes and no, classes or the partition."""

import re

import numpy as np

from ivi_tf.data.labels.cells import cell_value
from ivi_tf.data.labels.names import fold
from ivi_tf.data.labels.table import Table

_TRAINING = re.compile(r"(train|training|val|valid|validation|dev)([ _-]?set)?")
_TEST = re.compile(r"((public|private)[ _-]?)?(test|testing|eval|evaluation|h[eo]ld[ _-]?out)([ _-]?set)?")
_CELEBA_PARTITION = {"0": False, "1": False, "2": True}


def _means_test(text: str) -> bool | None:
    """None for a word that names no partition."""
    return True if _TEST.fullmatch(text.lower()) else False if _TRAINING.fullmatch(text.lower()) else None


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
        self._is_text = self._each([value is None for value in values])
        self._values = np.array(values, np.float64)[self._which]
        self.is_empty = np.isnan(self._values) & ~self._is_text

    def _each(self, by_text: list) -> np.ndarray:
        """A value for each picture, from one for each distinct cell."""
        return np.array(by_text)[self._which]

    def refuse(self, wrong: np.ndarray, reason: str) -> None:
        """Raise an error for the first line on which `wrong` holds, if there is one."""
        if (pictures := np.flatnonzero(wrong & (self._rows >= 0))).size:
            first = pictures[self._rows[pictures].argmin()]
            text = self._texts[self._which[first]]
            cell = f"'{text}'" if text else "empty"
            raise self._table.error(self._rows[first], f"{self.name or 'a cell'} is {cell}, {reason}")

    def is_mostly_text(self) -> bool:
        return self._is_text.sum() > np.isfinite(self._values).sum()

    def _points_are_decimal(self) -> bool:
        """For a column whose every point stands before three digits, as in 1.200.

        Where points separate thousands, cells are seldom separated by commas, and small numbers have no point.
        A program that writes 950 for 950.000 also writes 1.2 for 1.200.
        """
        if self._table.separator == ";":
            return False
        if all("." in text for text in self._texts if text[-1:].isdigit()):
            return True
        return self._table.separator == "," and not any("." in text and text[-1] == "0" for text in self._texts)

    def numbers(self) -> np.ndarray:
        """float32, NaN where unknown. One decimal mark must fit the whole column."""
        self.refuse(self._is_text, "which is neither yes, no nor a number. Write 1 or 0, yes or no, or a plain number.")
        readings = [[cell_value(text, mark) for text in self._texts] for mark in ".,"]
        fitting = [np.array(reading, np.float64)[self._which] for reading in readings if None not in reading]
        has_comma = self._each(["," in text for text in self._texts])
        if not fitting:
            self.refuse(has_comma, "in a column that has decimal points too. Write every number in the same way.")
        values = fitting[0]
        if has_comma.any() or not self._points_are_decimal():
            self.refuse(
                np.isfinite(values) & (values != fitting[-1]),
                "which is ambiguous: the mark could stand for decimals or thousands. "
                "Write thousands without a separator, or decimals with a fourth digit.",
            )
        self.refuse(np.abs(values) > np.finfo(np.float32).max, "which is too large. Use another unit.")
        return values.astype(np.float32)

    def is_yes_no(self) -> bool:
        known = self._values[np.isfinite(self._values)]
        return bool(known.size and np.isin(known, (-1, 0, 1)).all()) and not self.is_mostly_text()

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
        return self._each([number.get(fold(text), -1) for text in self._texts]), [spellings[text] for text in folded]

    def names_partitions(self) -> bool:
        """Whether its words are those of a partition, whatever its heading. "train" alone may be a vehicle."""
        if not self._is_text.any():
            return False
        meanings = {_means_test(text) for text in self._texts if text}
        return None not in meanings or meanings >= {True, False}

    def is_test(self, numbered_as_celeba: bool = True) -> np.ndarray:
        meanings = [_CELEBA_PARTITION.get(text, _means_test(text)) for text in self._texts]
        self.refuse(
            self._each([meaning is None for meaning in meanings]), "but should be train, val or test. Correct it."
        )
        if not numbered_as_celeba and not {"0", "1", "2"} <= set(self._texts):
            self.refuse(self._values > 0, "which is ambiguous: it may or may not mean test. Write train, val or test.")
        return self._each([bool(meaning) for meaning in meanings])
