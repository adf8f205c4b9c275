"""What a run takes from its data set: which factors, and which pictures."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ivi_tf.core.config import Data
from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import Factor, factor_name, join, respell
from ivi_tf.data.dataset import Dataset

# Measured columns whose sign changes in a mirror.
HANDED = ("yaw", "roll", "pan", "azimuth", "light_azimuth")


def choose_factors(specifications: Sequence[str], dataset: Dataset) -> tuple[Factor, ...]:
    """Factors from COLUMN[:KIND[:SIZE]] texts. COLUMN may name a factor that the data set records, "all" gives every
    one, and "label" is the whole label table as NVIDIA's conditional networks take it."""
    factors: list[Factor] = []
    for text in specifications:
        if text != "all":
            factors.append(_parse(text, dataset))
        else:
            factors += dataset.factors or [Factor(factor_name(name), columns=(name,)) for name in useful(dataset)]
    names = [factor.name for factor in factors]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise UserError(f"The factor '{repeated.pop()}' is asked for twice. Give each --factor once.")
    return tuple(_checked(factor, dataset) for factor in factors)


def useful(dataset: Dataset) -> list[str]:
    """The label columns that vary among the training pictures. If none does, all of them, for the error to name."""
    known = {name: dataset.column(name)[dataset.training_indices] for name in dataset.columns}
    varying = [name for name, values in known.items() if len(np.unique(values[~np.isnan(values)])) > 1]
    return varying or list(dataset.columns)


def left_out(specifications: Sequence[str], factors: Sequence[Factor], dataset: Dataset) -> str:
    """Lines that tell the user of any columns and pictures that a run cannot use. Each starts with a line break."""
    lines = []
    if "all" in specifications and not dataset.factors and (constant := set(dataset.columns) - set(useful(dataset))):
        lines.append(f"Left out, as the same for every picture: {', '.join(sorted(constant))}")
    if count := np.isnan(label_table(factors, dataset)[dataset.training_indices]).any(1).sum():
        lines.append(f"Left out, as one of their labels is unknown: {count:,} pictures")
    return "".join(f"\n{line}" for line in lines)


def _parse(text: str, dataset: Dataset) -> Factor:
    column, kind, size, *extra = [*text.split(":"), "", ""]
    if any(extra) or not (size or "0").isdecimal():
        raise UserError(f"The factor '{text}' is not of the form COLUMN[:KIND[:SIZE]], such as Smiling:gaussian:2.")
    column = respell(column, dataset.columns)
    if column == "label" and column not in dataset.columns:
        if not dataset.columns:
            raise UserError(f"{dataset.path} has no labels to condition on. Make it again with --labels.")
        return Factor("label", "given", len(dataset.columns), dataset.columns)
    if kind == "given":
        columns = tuple(column.split("+"))
        return Factor(factor_name(column), kind, len(columns), columns)
    recorded = {factor.name: factor for factor in dataset.factors}
    base = recorded.get(column) or Factor(factor_name(column), columns=(column,))
    usual_size = base.size if kind in ("", base.kind) else 1 if kind in ("binary", "positive") else 2
    return dataclasses.replace(base, kind=kind or base.kind, size=int(size or usual_size))


def _checked(factor: Factor, dataset: Dataset) -> Factor:
    """The factor, once its labels are known to be usable, with the unit and range of a measured one."""
    values = label_table([factor], dataset)[dataset.training_indices]
    values = values[~np.isnan(values).any(1)]
    where = f"The column '{'+'.join(factor.columns)}' of {dataset.path}"
    if len(values) == 0 or (values == values[0]).all():
        raise UserError(
            f"{where} is the same for every training picture, so there is nothing to learn from it. "
            "Add pictures of the other kind, or name the factors you want with --factor."
        )
    if np.isin(values, (0, 1)).all():
        return factor
    if factor.kind != "given":
        raise UserError(f"{where} holds numbers, not yes/no labels. Use --factor {factor.columns[0]}:given.")
    numbers = np.sqrt(np.mean(values**2)), *np.percentile(values, [1, 99])
    unit, low, high = (float(f"{number:.4g}") for number in numbers)
    return dataclasses.replace(factor, unit=unit, low=low, high=high)


def label_table(factors: Sequence[Factor], dataset: Dataset) -> np.ndarray:
    """[images, L]: 1 where a factor is on, or a given factor's own values."""
    columns = [(dataset.column(name)[:, None], factor.negated) for factor in factors for name in factor.columns]
    return join([1 - values if negated else values for values, negated in columns], len(dataset))


def as_seen(labels: np.ndarray, columns: Sequence[str], mirrored: np.ndarray) -> np.ndarray:
    """Rows of labels as they are after some of their pictures have been mirrored."""
    handed = np.array([column.lower() in HANDED for column in columns], bool)
    return np.where(mirrored[:, None] & handed, -labels, labels)


def choose_records(data: Data, seed: int, dataset: Dataset, factors: Sequence[Factor]) -> np.ndarray:
    """The records of one epoch: the training pictures whose labels are known, as the data settings reshape them."""
    rng = np.random.default_rng([seed, 2])
    records = dataset.training_indices
    records = records[~np.isnan(label_table(factors, dataset)[records]).any(1)]
    for column in filter(None, (data.having, data.strongest)):
        records = records[np.isfinite(dataset.column(column)[records])]
    if data.strongest:
        ranked = records[np.argsort(dataset.column(data.strongest)[records], kind="stable")]
        records = np.concatenate([ranked[: len(ranked) // 4], ranked[len(ranked) - len(ranked) // 4 :]])
    if data.balance:
        labels = label_table(choose_factors([data.balance], dataset), dataset)[records, 0]
        halves = [rng.permutation(records[labels == value]) for value in (0, 1)]
        records = np.concatenate([half[: min(map(len, halves))] for half in halves])
    switches = label_table([factor for factor in factors if factor.kind != "given"], dataset)[records]
    # A picture with several rare factors is repeated for the rarest, and none more than eight times.
    shortfall = data.boost_rare / (switches.sum(0) / max(1, len(records))).clip(1e-9)
    return np.repeat(records, (switches * shortfall).max(1, initial=1).round().clip(1, 8).astype(int))


def paired_records(dataset: Dataset) -> np.ndarray:
    """The training pictures of people who have two or more, in order of person."""
    people = np.full(len(dataset), -1) if dataset.identities is None else dataset.identities
    records = dataset.training_indices[people[dataset.training_indices] >= 0]
    records = records[np.bincount(people[records])[people[records]] > 1]
    return records[np.argsort(people[records], kind="stable")]


def counterparts(dataset: Dataset) -> np.ndarray | None:
    """For each record of a data set of side-by-side pairs, its other half. None: the data set is of another kind."""
    if dataset.identities is None or len(dataset.columns) != 1 or not dataset.names[0].startswith(("left/", "right/")):
        return None
    order, others = np.argsort(dataset.identities, kind="stable"), np.arange(len(dataset))
    first = np.flatnonzero(np.diff(dataset.identities[order]) == 0)
    others[order[first]], others[order[first + 1]] = order[first + 1], order[first]
    return others
