"""What each column of a table becomes: a yes/no label, a measurement, classes, the identities or the partition."""

import logging
import re
from collections.abc import Sequence

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.data.annotations import Annotations, one_hot
from ivi_tf.data.labels.columns import Column
from ivi_tf.data.labels.names import fold, look_like_people
from ivi_tf.data.labels.table import MAX_COLUMNS, Table

# These match headings in lower case, with "_" between words.
_IDENTITY = re.compile(r"(identity|person|subject|individual|participant|patient|celebrity|actor|who)(_?(id|name))?")
_NAME = re.compile(r"(full_?)?name")  # The identities too, unless another column gives them.
_PERSONAL = re.compile(r".*(name|names|author|artist|photographer|owner|user|annotator|rater|email|_by)")
_CLASS = re.compile(r"(.*_)?(class|label|category|kind|type|breed|species|style|colou?r)(_?(name|id))?")
_NUMBERED_CLASS = re.compile(r"(class|label|category)(_?id)?")
_PARTITION = re.compile(r"partition|(.*_)?split")
_MAYBE_PARTITION = re.compile(r"set|subset")
_IS_TEST = re.compile(r"(is_?|in_)?(test|testing|h[eo]ld_?out)(_(set|image))?")
_IS_TRAINING = re.compile(r"(is_?|in_)train(ing)?(_(set|image))?|training")
_ROW_NUMBER = re.compile(r"|no|nr|index|idx|row|id|unnamed_0")

_log = logging.getLogger(__name__)


def _heading(column: Column) -> str:
    return re.sub(r"[\W_]+", "_", column.name.lower()).strip("_")


def _partition(column: Column) -> np.ndarray | None:
    """Which pictures the column holds out, if it is of that kind."""
    heading = _heading(column)
    if column.is_yes_no():
        if heading == "train":
            column.refuse(~column.is_empty, "which is ambiguous. Head it is_train for the partition, or has_train.")
        if _IS_TEST.fullmatch(heading) or _IS_TRAINING.fullmatch(heading):
            column.refuse(column.is_empty, "so the picture may or may not be held out. Fill it in.")
            return column.yes_no() == bool(_IS_TEST.fullmatch(heading))
    numbered = _MAYBE_PARTITION.fullmatch(heading) and set(column.classes()[1]) in ({"0", "2"}, {"0", "1", "2"})
    if numbered or column.names_partitions() or (_PARTITION.fullmatch(heading) and not column.is_empty.all()):
        return column.is_test(numbered_as_celeba=heading == "partition")
    return None


def _counts_rows(column: Column, rows: np.ndarray) -> bool:
    if column.is_mostly_text() or not _ROW_NUMBER.fullmatch(_heading(column)) or (rows >= 0).sum() < 2:
        return False
    return bool(np.ptp((column.numbers() - rows)[rows >= 0]) == 0)


def _stored_classes(column: Column, stored: Annotations) -> list[str]:
    """The classes that an earlier column of this name gave a data set: of these, each picture has just one."""
    prefix = f"{column.name}_"
    group = {name: values for name, values in stored.labels.items() if name.startswith(prefix)}
    total = np.sum(list(group.values()), axis=0)
    if len(group) < 2 or not (total[np.isfinite(total)] == 1).all():
        return []
    return [name.removeprefix(prefix) for name in group]


def _class_labels(column: Column, stored: Sequence[str]) -> dict[str, np.ndarray]:
    classes, names = column.classes()
    spellings = {fold(name): name for name in stored}
    names = [spellings.get(fold(name), name) for name in names]
    names += [name for name in stored if name not in names]
    return one_hot(classes, [f"{column.name}_{name}" for name in names])


def _why_not_classes(column: Column, row_count: int) -> str:
    """Empty if each of its words should become a label. Labels' names go into models, which are published."""
    (classes, names), heading = column.classes(), _heading(column)
    known, is_class = (classes >= 0).sum(), _CLASS.fullmatch(heading)
    if not is_class and (_PERSONAL.fullmatch(heading) or look_like_people(names)):
        return f"which may hold people's names. Head it 'person' for identities, or '{column.name}_class' for labels"
    if not 2 <= len(names) <= min(MAX_COLUMNS, known if is_class else known / 2) or (
        2 * known <= row_count and not is_class
    ):
        return "which holds no labels, numbers or classes"
    return ""


def _has_numbered_classes(column: Column) -> bool:
    if not _NUMBERED_CLASS.fullmatch(_heading(column)) or column.is_yes_no():
        return False
    return all(name.isdecimal() for name in column.classes()[1])


def _identity_column(columns: Sequence[Column]) -> Column | None:
    fitting = [each for pattern in (_IDENTITY, _NAME) for each in columns if pattern.fullmatch(_heading(each))]
    # A person's number may be 0 or 1, but then there are just two people, which is the likelier as a label.
    return next((each for each in fitting if not each.is_yes_no() and not each.is_empty.all()), None)


def table_annotations(table: Table, rows: np.ndarray, stored: Annotations | None = None) -> Annotations:
    """Read every column for what it is. What a picture's row does not say is NaN, or -1 for an identity.

    `stored`: a data set's annotations, if the table adds to some of its rows. Its columns then keep their kinds.
    """
    annotations, stored = Annotations(), stored or Annotations()
    columns = [Column(table, index, rows) for index in range(len(table.columns))]
    if people := _identity_column(columns):
        annotations.identities, annotations.people = people.classes()
        _log.info(f"{table.source}: the column '{people.name}' gives the identities.")
    for column in columns:
        name, labels, left_out = column.name, {}, ""
        if column is people or (not name and column.is_empty.all()):
            continue
        if (is_test := _partition(column)) is not None:
            if annotations.is_test is not None:
                column.refuse(is_test != annotations.is_test, "and an earlier column says otherwise. Remove one.")
            annotations.is_test = is_test
            _log.info(f"{table.source}: the column '{name}' holds out {is_test[rows >= 0].sum():,} pictures.")
        elif name in stored.measurements:
            annotations.measurements[name] = column.numbers()
        elif name in stored.labels:
            labels = {name: column.yes_no()}
        elif classes := _stored_classes(column, stored):
            labels = _class_labels(column, classes)
        elif _counts_rows(column, rows):
            left_out = "which numbers the rows"
        elif not name:
            if column.is_yes_no():
                raise UserError(f"{table.source} has a yes/no column without a heading. Name it, or remove it.")
            left_out = "which has no heading"
        elif column.is_mostly_text() or column.is_empty.all() or _has_numbered_classes(column):
            left_out = _why_not_classes(column, int((rows >= 0).sum()))
            labels = {} if left_out else _class_labels(column, ())
        elif column.is_yes_no():
            labels = {name: column.yes_no()}
            if not (labels[name] == 0).any():
                column.refuse(
                    column.is_empty, "in a column without a no, so it could mean no or unknown. Write the noes."
                )
        else:
            annotations.measurements[name] = column.numbers()
        if left_out:
            _log.warning(f"{table.source}: left out the column '{name}', {left_out}.")
        if clash := labels.keys() & {*annotations.labels, *table.columns} - {name}:
            raise UserError(
                f"{table.source} gives the column '{clash.pop()}' twice, once through '{name}'. Rename one."
            )
        annotations.labels |= labels
        annotations.classes += [list(labels)] if len(labels) > 1 else []
    return annotations
