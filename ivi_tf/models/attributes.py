"""An editor's yes/no attributes, some of which exclude each other, and changes to them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ivi_tf.core.errors import UserError, unknown
from ivi_tf.core.factors import respell


@dataclass(frozen=True)
class Attributes:
    names: tuple[str, ...]
    exclusive: tuple[tuple[str, ...], ...] = ()  # Groups of which a picture has one at most.

    @cached_property
    def rivals(self) -> np.ndarray:
        """[A, A]: 1 where two attributes exclude each other."""
        members = np.array([np.isin(self.names, group) for group in self.exclusive]).reshape(-1, len(self.names))
        return ((members.T @ members > 0) & ~np.eye(len(self.names), dtype=bool)).astype(np.float32)

    def changes(self, values: Mapping[str, ArrayLike], strength: ArrayLike, count: int) -> np.ndarray:
        """[count, A]: the strength where an attribute is to be added, minus it where removed, and else zero."""
        changes = np.zeros((count, len(self.names)), np.float32)
        for given, value in values.items():
            if (name := respell(given, self.names)) not in self.names:
                raise unknown("attribute", name, self.names)
            if not np.isin(wanted := _per_picture(name, value, count), (0, 1)).all():
                raise UserError(f"{name} cannot be {value!r}. Use 1 to add it or 0 to remove it, and a strength.")
            changes[:, self.names.index(name)] = 2 * wanted - 1
        adding = changes > 0
        if (clashing := (adding * (adding @ self.rivals)).any(0)).any():
            raise UserError(f"{' and '.join(np.array(self.names)[clashing])} exclude each other. Add only one of them.")
        return changes * strengths(strength, count)

    def draw_path(self, labels: np.ndarray, counts: np.ndarray, hops: int, rng: np.random.Generator) -> np.ndarray:
        """[N, hops, A]: the labels after each hop, on the way to flipping `counts` [N] random attributes.

        The flips fall at random among the hops. Those that get none come last, and repeat the labels.
        """
        rows, most = np.arange(len(labels)), int(counts.max())
        turns = np.sort(rng.integers(hops, size=(len(labels), most)), 1)
        turns = np.cumsum(np.diff(turns, prepend=turns[:, :1]) > 0, 1)
        path, free = np.repeat(labels[:, None], hops, 1), np.ones(labels.shape, bool)
        for flip in range(most):
            chosen = np.argmax(rng.random(labels.shape) * free, 1)
            touched = np.eye(len(self.names), dtype=bool)[chosen] & (free & (flip < counts)[:, None])
            added = touched & (labels == 0)
            after = (labels * ~touched + added) * (added @ self.rivals == 0)
            from_then_on = np.arange(hops) >= turns[rows, flip, None]
            path += from_then_on[:, :, None] * (after - labels)[:, None]
            free &= ~touched & (touched @ self.rivals == 0) & (after == labels)
        return path.clip(0, 1)


def strengths(strength: ArrayLike, count: int) -> np.ndarray:
    """[count, 1], from one for all the pictures or one for each."""
    each = _per_picture("The strength", strength, count)
    if not ((each >= 0) & (each <= 1)).all():
        raise UserError(f"The strength cannot be {strength!r}. Use a number from 0 to 1.")
    return each[:, None]


def _per_picture(name: str, value: ArrayLike, count: int) -> np.ndarray:
    try:
        return np.broadcast_to(np.asarray(value, np.float32), count)
    except ValueError, TypeError:
        raise UserError(f"{name} takes one number, or one for each of the {count} pictures, not {value!r}.") from None
