"""Do the sliders do what they are named for, and nothing else?"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ivi_tf.core.factors import Factor, find, mask
from ivi_tf.core.parallel import batch_size, batches
from ivi_tf.data.dataset import Dataset
from ivi_tf.evaluation.judges import ColumnJudge
from ivi_tf.models.gan import Model

Readings = dict[str, np.ndarray]


def judged_columns(factors: Sequence[Factor], dataset: Dataset) -> list[str]:
    """What a judge has to read: the labels of these factors and of the data set's own, and all that is measured."""
    labels = [column for factor in (*factors, *dataset.factors) for column in factor.columns]
    columns = [column for column in labels if column in dataset.columns] + list(dataset.measurements)
    return [name for name in columns if np.isfinite(dataset.column(name)[dataset.training_indices]).any()]


def shading(images: np.ndarray) -> np.ndarray:
    """The difference in brightness between the face's left and right halves, over their mean."""
    size, margin = images.shape[1], round(0.28 * images.shape[1])
    face = images[:, round(0.3 * size) : round(0.77 * size), margin : size - margin]
    left, right = (half.mean((1, 2, 3)) for half in np.split(face, 2, axis=2))
    return 2 * (left - right) / (left + right + 1)


def explained(inputs: np.ndarray, values: np.ndarray) -> float:
    """R2: the share of the variance of `values` that a linear fit on `inputs` explains."""
    design = np.column_stack([inputs, np.ones(len(values))])
    residual = values - design @ np.linalg.lstsq(design, values, rcond=None)[0]
    return round(float(1 - residual.var() / values.var()), 6) + 0.0 if values.var() else 0.0


class People:
    """Generated people, with binary factors such as gender at their frequencies and every other factor zero."""

    def __init__(self, model: Model, count: int, seed: int = 0) -> None:
        self.model, self.rng = model, np.random.default_rng(seed)
        self.latents = model.latents(range(seed * count, (seed + 1) * count))
        binary = [factor.name for factor in model.factors if factor.kind == "binary"]
        self.neutral = model.draw_rho(count, self.rng) * mask(model.factors, binary)

    def images(self, name: str | None = None, parameters: np.ndarray | Sequence[float] = ()) -> np.ndarray:
        """With one factor's parameters set, to one vector for all or to a row each."""
        return self.model.render(self.latents, self._rho(name, parameters))

    def in_batches(
        self, name: str | None = None, parameters: np.ndarray | Sequence[float] = ()
    ) -> Iterator[np.ndarray]:
        """As `images`, a few at a time, so that many large pictures need little memory."""
        rho = self._rho(name, parameters)
        for rows in batches(np.arange(len(rho)), batch_size(self.model.resolution)):
            yield self.model.render(self.latents[rows], rho[rows])

    def _rho(self, name: str | None, parameters: np.ndarray | Sequence[float]) -> np.ndarray:
        rho = self.neutral.copy()
        if name:
            rho[:, self._places(name)] = parameters
        return rho

    def switched_on(self, name: str) -> np.ndarray:
        """A factor's parameters for each person, drawn as in training where its label is yes."""
        factor, count = find(self.model.factors, name), len(self.latents)
        if factor.kind == "given":
            return self.model.draw_rho(count, self.rng)[:, self._places(name)]
        return factor.draw(np.ones((count, 1), np.float32), self.rng)

    def _places(self, name: str) -> np.ndarray:
        return mask(self.model.factors, [name]) > 0


def read(judge: ColumnJudge, parts: Iterable[np.ndarray]) -> Readings:
    readings = [judge.predict(images) | {"shading": shading(images)} for images in parts]
    return {name: np.concatenate([each[name] for each in readings]) for name in readings[0]}


def measure_control(
    model: Model, judge: ColumnJudge, count: int = 1000, model_labelled: Collection[str] = ()
) -> dict[str, Any]:
    """For each factor, switched on alone:

    - accuracy: the mean of the share judged on with it on and the share judged off with it off;
    - r2 and std: of each measured column, and of the shading, against its parameters;
    - effects: for each label, the share of people for whom it changes; for the rest, the mean absolute change.
    """
    people = People(model, count)
    neutral = read(judge, people.in_batches())
    labels = [name for name, spread in judge.columns.items() if spread is None]
    measured = [name for name in neutral if name not in labels]
    results: dict[str, Any] = {}
    for factor in model.factors:
        parameters = people.switched_on(factor.name)
        on, off = read(judge, people.in_batches(factor.name, parameters)), neutral
        varied = on
        if factor.kind == "binary":  # Its parameter varies only between on and off.
            off = read(judge, people.in_batches(factor.name, [0]))
            parameters = np.concatenate([parameters, 0 * parameters])
            varied = {name: np.concatenate([on[name], off[name]]) for name in on}
        results[factor.name] = {
            "people": count,
            "columns": list(factor.columns),
            "model_labelled": any(column in model_labelled for column in factor.columns),
            "other_labels": [name for name in labels if name not in factor.columns],
            "r2": {name: explained(parameters, varied[name]) for name in measured},
            "r2_chance": factor.size / (len(parameters) - 1),
            "std": {name: float(varied[name].std()) for name in measured},
            "effects": {name: float(np.mean((on[name] > 0.5) != (off[name] > 0.5))) for name in labels}
            | {name: float(np.abs(on[name] - off[name]).mean()) for name in measured},
        }
        if factor.columns and set(factor.columns) <= set(labels):
            results[factor.name] |= _accuracy(model, factor, parameters, on, off)
    return results


def _accuracy(model: Model, factor: Factor, parameters: np.ndarray, on: Readings, off: Readings) -> dict[str, float]:
    """With the `chance` of a model that ignores the factor."""
    if factor.kind == "given":
        seen, asked = np.column_stack([on[column] > 0.5 for column in factor.columns]), parameters > 0.5
        shares = [np.mean(seen[asked == value] == value) for value in np.unique(asked)]
        return {"accuracy": float(np.mean(shares)), "chance": 0.5}
    is_on, is_off = (np.mean((each[factor.columns[0]] > 0.5) != factor.negated) for each in (on, off))
    # A binary factor is judged at its own frequency, like the people it is drawn for.
    place = sum(each.label_size for each in model.factors[: model.factors.index(factor)])
    weight = float(np.nanmean(model.label_rows[:, place])) if factor.kind == "binary" else 0.5
    return {"accuracy": float(weight * is_on + (1 - weight) * (1 - is_off)), "chance": weight**2 + (1 - weight) ** 2}


def aims(name: str, result: Mapping[str, Any]) -> list[str]:
    """The measured columns that a factor is meant to set, given its part of `measure_control`'s results."""
    by_name = {"pose": ["yaw", "pitch"], "lighting": ["shading"]}.get(name, [])
    return [column for column in result["columns"] if column in result["r2"]] or [
        column for column in by_name if column in result["r2"]
    ]
