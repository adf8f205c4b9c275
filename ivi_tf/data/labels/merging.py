"""Putting what a table says into annotations that exist. Only the table's own rows change."""

from collections.abc import Sequence

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.labels.names import fold
from ivi_tf.data.labels.picture_labels import Given


def _stored_numbers(old: Annotations, new: Annotations) -> tuple[np.ndarray, list[str]]:
    """The new identities in the numbering of the old, and the names of all.

    A person is matched by name. One that was stored without a name is matched through the pictures that both list.
    """
    assert old.identities is not None and new.identities is not None
    people = list(old.people) or [""] * (old.identities.max() + 1)
    by_name = {fold(name): number for number, name in enumerate(people) if name}
    shared = (old.identities >= 0) & (new.identities >= 0)
    pairs = np.unique(np.stack([new.identities[shared], old.identities[shared]], 1), axis=0)
    one_to_one = (np.bincount(pairs[:, 0])[pairs[:, 0]] == 1) & (np.bincount(pairs[:, 1])[pairs[:, 1]] == 1)
    by_pictures = {theirs: ours for theirs, ours in pairs[one_to_one].tolist() if not people[ours]}
    numbers = []
    for index, name in enumerate(new.people):
        numbers.append(by_name.get(fold(name), by_pictures.get(index, len(people))))
        people[numbers[-1] : numbers[-1] + 1] = [name]
    return np.array([*numbers, -1])[new.identities], people


def _new_class(old: Annotations, given: Given, name: str) -> np.ndarray:
    """A column that the annotations lack. If it is a further class, pictures of the other classes are not of it."""
    for group in given.annotations.classes:
        if name in group and (earlier := [old.labels[each] for each in group if each in old.labels]):
            return 0 * earlier[0]
    return np.full(len(given.has_row), np.nan, np.float32)


def with_rows(old: Annotations, given: Given, names: Sequence[str], replace: bool | None) -> Annotations:
    """Unless told to `replace`, it only fills in what was unknown. None: the command has no such flag."""
    new, rows, stored = given.annotations, given.has_row, old.columns

    def check(changed: np.ndarray, what: str) -> None:
        if not replace and changed.any():
            remedy = "Remove one of the two" if replace is None else "Use another name or other rows, or pass --replace"
            raise UserError(
                f"{given.source} cannot be added: the data set already has {what} for {changed.sum():,} of its "
                f"pictures, such as '{names[int(changed.argmax())]}'. {remedy}."
            )

    result = Annotations()
    for columns, target in ((new.labels, result.labels), (new.measurements, result.measurements)):
        for name, values in columns.items():
            before = stored[name] if name in stored else _new_class(old, given, name)
            taken = rows if replace else rows & np.isfinite(values)
            check(taken & np.isfinite(before), f"a column '{name}'")
            target[name] = np.where(taken, values, before).astype(np.float32)
            # Which rows were model-labelled is not stored, so this is the most that can be left.
            left = min(old.model_labelled.get(name, 0), int((~taken & np.isfinite(before)).sum()))
            if modelled := left + new.model_labelled.get(name, 0):
                result.model_labelled[name] = modelled
    if new.identities is not None:
        result.identities, result.people = new.identities, new.people
        if old.identities is not None:
            numbers, result.people = _stored_numbers(old, new)
            taken = rows if replace else numbers >= 0
            check(taken & (old.identities >= 0) & (numbers != old.identities), "another person")
            result.identities = np.where(taken, numbers, old.identities)
    if new.is_test is not None:
        if old.is_test is not None:
            check(rows & (new.is_test != old.is_test), "another partition")
        result.is_test = np.where(rows, new.is_test, False if old.is_test is None else old.is_test)
    return old.merged(result)
