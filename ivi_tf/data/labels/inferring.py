"""Pseudo-labels for the training pictures whose yes/no labels are unknown. They last for one run, in memory."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ivi_tf.core.factors import Factor
from ivi_tf.core.parallel import batches
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.labels.classifier import RESOLUTION, Classifier, choose_examples, fit_classifier

LEAST_ACCURACY = 0.8  # Balanced, and on examples left out of the fit.


def infer_labels(dataset: Dataset, factors: Sequence[Factor], always: bool) -> tuple[Dataset, list[str]]:
    """A copy in which the factors' labels are filled in, and a line for the user about each.

    Unless `always`, a label that cannot be read well stays unknown, and training leaves those pictures out. It is
    filled in all the same if most of the pictures that have it would then be left out for lack of another label.
    """
    training, resolution = dataset.training_indices, min(dataset.resolution, RESOLUTION)
    known = {f.columns[0]: ~np.isnan(dataset.column(f.columns[0])[training]) for f in factors if f.kind != "given"}
    fits = {name: _fit(dataset, name, training[rows], resolution) for name, rows in known.items() if not rows.all()}
    if not fits:
        return dataset, []
    doubtful = {name: known[name] for name, (_, accuracy) in fits.items() if accuracy < LEAST_ACCURACY}
    kept = np.all(list(doubtful.values()), 0).sum()
    always = always or any(kept < rows.sum() / 2 for rows in doubtful.values())
    labels, lines = dict(dataset.annotations.labels), []
    for name, (classifier, accuracy) in fits.items():
        unknown, evidence = training[~known[name]], f"held-out accuracy {accuracy:.0%}"
        if name in doubtful and not always:
            lines.append(f"{name} is too hard to infer where it is unknown ({evidence})")
            continue
        margins = [classifier.margins(dataset.images(part, resolution)) for part in batches(unknown, 512)]
        labels[name] = dataset.column(name).copy()
        labels[name][unknown] = np.concatenate(margins) > 0
        lines.append(f"{name} is model-labelled for the {len(unknown):,} pictures where it is unknown ({evidence})")
    filled = copy.copy(dataset)
    filled.annotations, filled.fingerprint = replace(dataset.annotations, labels=labels), dataset.fingerprint
    return filled, lines


def _fit(dataset: Dataset, column: str, records: np.ndarray, resolution: int) -> tuple[Classifier, float]:
    records = np.random.default_rng(0).permutation(records)
    records = records[choose_examples(dataset.column(column)[records] > 0)]
    answers = dataset.column(column)[records] > 0
    classifier, right = fit_classifier(dataset.images(records, resolution), answers)
    return classifier, float(right[answers].mean() + right[~answers].mean()) / 2
