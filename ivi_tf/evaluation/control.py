"""Do the sliders do what they are named for, and nothing else?"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ivi_tf.core.factors import Factor, find, mask
from ivi_tf.data.dataset import Dataset
from ivi_tf.models.gan import Model
from ivi_tf.models.recogniser import Recogniser

Readings = dict[str, np.ndarray]


def judged_columns(factors: Sequence[Factor], dataset: Dataset) -> list[str]:
    """What a judge has to read: the labels of these factors and of the data set's own, and all that is measured."""
    labels = [column for factor in (*factors, *dataset.factors) for column in factor.columns]
    return [column for column in labels if column in dataset.columns] + list(dataset.measurements)


def shading(images: np.ndarray) -> np.ndarray:
    """The difference in brightness between the face's left and right halves, over their mean."""
    side = images.shape[1]
    face = images[:, round(0.3 * side) : round(0.77 * side), round(0.28 * side) : side - round(0.28 * side)]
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
        rho = self.neutral.copy()
        if name:
            rho[:, self._places(name)] = parameters
        return self.model.render(self.latents, rho)

    def switched_on(self, name: str) -> np.ndarray:
        """A factor's parameters for each person, drawn as in training where its label is yes."""
        factor, count = find(self.model.factors, name), len(self.latents)
        if factor.kind == "given":
            return self.model.draw_rho(count, self.rng)[:, self._places(name)]
        return factor.draw(np.ones((count, 1), np.float32), self.rng)

    def _places(self, name: str) -> np.ndarray:
        return mask(self.model.factors, [name]) > 0


def read(judge: Recogniser, images: np.ndarray) -> Readings:
    return judge.predict(images) | {"shading": shading(images)}


def measure_control(model: Model, judge: Recogniser, count: int = 1000) -> dict[str, Any]:
    """For each factor, switched on alone:

    - accuracy: the mean of the share judged on with it on and the share judged off with it off;
    - r2 and std: of each measured column, and of the shading, against its parameters;
    - effects: for each label, the share of people for whom it changes; for the rest, the mean absolute change.
    """
    people = People(model, count)
    neutral = read(judge, people.images())
    labels = [name for name, spread in judge.columns.items() if spread is None]
    measured = [name for name in neutral if name not in labels]
    results: dict[str, Any] = {}
    for factor in model.factors:
        parameters = people.switched_on(factor.name)
        on = read(judge, people.images(factor.name, parameters))
        off = read(judge, people.images(factor.name, [0])) if factor.kind == "binary" else neutral
        result: dict[str, Any] = {
            "r2": {name: explained(parameters, on[name]) for name in measured},
            "std": {name: float(on[name].std()) for name in measured},
            "effects": {name: float(np.mean((on[name] > 0.5) != (off[name] > 0.5))) for name in labels}
            | {name: float(np.abs(on[name] - off[name]).mean()) for name in measured},
        }
        if factor.kind != "given" and (column := factor.columns[0]) in labels:
            is_on, is_off = (np.mean((each[column] > 0.5) != factor.negated) for each in (on, off))
            # A binary factor is judged at its own frequency, like the people it is drawn for.
            weight = float(model.label_rows[:, _label_place(model, factor)].mean()) if factor.kind == "binary" else 0.5
            result["accuracy"] = float(weight * is_on + (1 - weight) * (1 - is_off))
        results[factor.name] = result
    return results


def _label_place(model: Model, factor: Factor) -> int:
    return sum(each.label_size for each in model.factors[: model.factors.index(factor)])


def headline(control: dict[str, Any]) -> dict[str, float]:
    """The few figures that sum up `measure_control`."""
    wanted = {"pose": ("yaw", "pitch"), "lighting": ("shading",)}
    figures: dict[str, float] = {}
    for name, result in control.items():
        columns = [column for column in wanted.get(name, ()) if column in result["r2"]]
        figures |= {f"{name if column == 'shading' else column} R2": result["r2"][column] for column in columns}
        if "yaw" in columns:
            figures["yaw std"] = result["std"]["yaw"]
        if not columns and "accuracy" in result:
            figures[name] = result["accuracy"]
    return figures
