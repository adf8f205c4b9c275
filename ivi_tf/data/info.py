"""A data set in words: its size, its labels, and what in them would hinder training."""

import numpy as np

from ivi_tf.core.factors import Factor, factor_name
from ivi_tf.data.dataset import Dataset

_CORRELATIONS_SHOWN = 10


def summary(dataset: Dataset) -> str:
    """One line."""
    parts = [
        f"{len(dataset):,} {'grey' if dataset.channels == 1 else 'colour'} images of {dataset.resolution} px",
        f"{len(dataset.columns)} label columns",
    ]
    if gaps := (~dataset.annotations.has_all_labels(len(dataset))).sum():
        parts[-1] += f" (some unknown for {gaps:,} images)"
    if dataset.measurements:
        parts.append(f"{len(dataset.measurements)} measurements")
    if dataset.identities is not None:
        parts.append(f"{dataset.identities.max() + 1:,} identities")
    if len(dataset.test_indices):
        parts.append(f"{len(dataset.test_indices):,} images held out for testing")
    return f"{dataset.path}: {', '.join(parts)}."


def _origin(dataset: Dataset, column: str) -> str:
    modelled = dataset.model_labelled.get(column)
    return f"   model-labelled for {modelled:,} images" if modelled else ""


def _label_lines(dataset: Dataset) -> list[str]:
    lines = []
    for name in dataset.columns:
        values = dataset.column(name)
        known = values[np.isfinite(values)]
        line = f"{name:<24}{np.count_nonzero(known):>10,} yes {np.count_nonzero(known) / max(1, len(known)):>7.1%}"
        if len(known) < len(values):
            line += f"   unknown for {len(values) - len(known):,} images"
        line += _origin(dataset, name)
        if len(np.unique(known)) < 2:
            line += f"   {'always' if known.any() else 'never'} yes: nothing can be learnt from it"
        lines.append(line)
    return lines


def _measurement_lines(dataset: Dataset) -> list[str]:
    return [
        f"{name:<24}{len(known):>10,} known   {known.min():.4g} to {known.max():.4g}, median {np.median(known):.4g}"
        + _origin(dataset, name)
        for name, values in dataset.measurements.items()
        if len(known := values[np.isfinite(values)])
    ]


def _correlation_lines(dataset: Dataset, columns: list[str]) -> list[str]:
    """Among the images for which all these labels are known."""
    known = np.all([np.ones(len(dataset), bool), *(np.isfinite(dataset.column(name)) for name in columns)], axis=0)
    varying = [name for name in columns if known.any() and np.ptp(dataset.column(name)[known])]
    if len(varying) < 2:
        return []
    correlations = np.asarray(np.corrcoef([dataset.column(name)[known] for name in varying], dtype=np.float32))
    first, second = np.triu_indices(len(varying), 1)
    strongest = np.argsort(-np.abs(correlations[first, second]), kind="stable")[:_CORRELATIONS_SHOWN]
    pairs = zip(first[strongest], second[strongest], strict=True)
    return [f"{correlations[i, j]:+.2f}  {varying[i]} and {varying[j]}" for i, j in pairs]


def _factor_lines(dataset: Dataset, factors: list[Factor]) -> list[str]:
    """A factor that is never on alone cannot be told from its companions. Binary ones, like gender, have no "off"."""
    on = {factor: np.abs(dataset.column(factor.columns[0]) - factor.negated) > 0 for factor in factors}
    others = sum(values.astype(np.int32) for factor, values in on.items() if factor.kind != "binary")
    lines = []
    for factor, values in on.items():
        alone = np.count_nonzero(values & (others == (factor.kind != "binary")))
        source = f"{'not ' * factor.negated}{factor.columns[0]}"
        line = f"{factor.name:<24}{factor.kind} {factor.size}, from {source}: alone in {alone:,} images"
        lines.append(line if alone else f"{line}. It never occurs alone, so its sliders may also move other factors")
    return lines


def describe(dataset: Dataset) -> str:
    factors = dataset.factors or tuple(Factor(factor_name(name), columns=(name,)) for name in dataset.columns)
    usable = [factor for factor in factors if factor.columns[0] in dataset.columns]
    sections = {
        "Labels": _label_lines(dataset),
        "Measurements": _measurement_lines(dataset),
        "Factors": _factor_lines(dataset, usable),
        "Strongest correlations between factors": _correlation_lines(dataset, [f.columns[0] for f in usable]),
        "Missing labels": missing_labels(dataset),
    }
    blocks = ["\n  ".join([title, *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join([summary(dataset), *blocks])


def missing_labels(dataset: Dataset) -> list[str]:
    """For each recorded factor that lacks its column, how to get it."""
    remedies = dataset.annotations.missing
    absent = [factor.columns[0] for factor in dataset.factors if factor.columns[0] not in dataset.columns]
    return [f"There is no {name} label. {remedies.get(name, '')}" for name in absent]
