"""What each factor does to a model's pictures, and which measured columns that lets it set."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ivi_tf.apps.calibration import readers
from ivi_tf.apps.calibration.readers import BATCH, known_records, read, ridge_readers, shrunk
from ivi_tf.core.factors import Factor, mask
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.regression import features
from ivi_tf.evaluation.control import People, shading
from ivi_tf.models.gan import Model

LEAST_CORRELATION = 0.5  # Of a reader with the truth, for it to tell directions apart.
LEAST_EFFECT = 0.25  # Standard deviations of a column, for one of the parameters.
LEAST_APART = 0.75  # Of a column's effect, across earlier columns'. Holding it still narrows their range as much.
LEAST_WIDENING = 2.5  # Of a column's mean square in the real pictures, from a label's no to its yes.
LEAST_SHARE = 0.15  # Of that mean square, on the lesser side of a column that goes both ways.
FEWEST_OF_A_KIND = 10  # Real pictures with a label, and without it.
PEOPLE = 100  # For each factor.
STRONG = 1.5  # Standard deviations of the parameters, at which a label should show plainly.


def standard(model: Model, factor: Factor) -> tuple[np.ndarray, np.ndarray]:
    """The origin and the unit of a factor's parameters. Those of a "given" one are the data's own."""
    if factor.kind != "given":
        return np.zeros(factor.size), np.ones(factor.size)
    drawn = model.draw_rho(1000, np.random.default_rng(0))[:, mask(model.factors, [factor.name]) > 0]
    return drawn.mean(0), drawn.std(0) + 1e-9


def brightness(images: np.ndarray) -> np.ndarray:
    """[N, 3], each about 1 when strong: how much brighter the right is than the left, the top than the bottom, and
    the whole than mid-grey. They need no learning, so they mean the same in every run."""
    return 3 * np.column_stack([-shading(images), shading(images.swapaxes(1, 2)), images.mean((1, 2, 3)) / 128 - 1])


def sides(values: np.ndarray, on: np.ndarray) -> int | None:
    """In how many directions real pictures with a label stray from those without: 0, 1 (a smile) or 2 (a turn).

    `on` is 1, 0 or NaN for each picture. None: there are too few of a kind to tell.
    """
    without, having = (values[np.isfinite(values) & (on == label)].astype(float) for label in (0, 1))
    if min(len(without), len(having)) < FEWEST_OF_A_KIND:
        return None
    squares = (having - without.mean()) ** 2
    if squares.mean() <= LEAST_WIDENING * without.var():
        return 0
    return 1 + (LEAST_SHARE <= squares[having > without.mean()].sum() / squares.sum() <= 1 - LEAST_SHARE)


def separable(slopes: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For the columns that can be moved each on its own, a unit vector that raises it and leaves the others.

    Earlier ones go first.
    """
    left, chosen = dict(slopes), []
    for name in slopes:
        slope = left.pop(name)
        if np.linalg.norm(slope) >= max(LEAST_EFFECT, LEAST_APART * np.linalg.norm(slopes[name])):
            chosen.append(name)
            left = {each: other - slope * (other @ slope) / (slope @ slope) for each, other in left.items()}
    if not chosen:
        return {}
    directions = np.linalg.pinv(np.column_stack([slopes[name] for name in chosen]))
    return {name: each / np.linalg.norm(each) for name, each in zip(chosen, directions, strict=True)}


@dataclass(frozen=True)
class Slopes:
    """Along each of a factor's parameters, for a standard deviation of it."""

    columns: dict[str, np.ndarray]  # [size] each, in the column's standard deviations.
    brightness: np.ndarray  # [size, 3]
    features: np.ndarray  # [size, F]


@dataclass(frozen=True)
class Axis:
    """How a factor sets a column."""

    direction: np.ndarray  # Of unit length.
    one_sided: bool  # Only positive multiples of the direction are of use.
    falling: bool = False  # The column falls along it, which only a one-sided one can.


class Effects:
    """Looks at a model's pictures with the first reader. `columns` are the measured ones to look for."""

    def __init__(self, model: Model, dataset: Dataset, columns: Sequence[str]) -> None:
        self.model, self.dataset = model, dataset
        self.resolution = min(readers.RESOLUTION, model.resolution, dataset.resolution)
        labels = [f.columns[0] for f in model.factors if f.kind == "gaussian" and self.label(f) is not None]
        fitted = ridge_readers(dataset, list(dict.fromkeys([*columns, *labels])), self.resolution)
        self.readers = {name: each for name, each in fitted.items() if each.correlation >= LEAST_CORRELATION}
        self.columns = [name for name in columns if name in self.readers]
        self.refused = {name: self._unreadable(name) for name in columns if name not in self.readers}
        self.strongest = cache(self._strongest)
        # The other kinds were trained only at separate points, or on a sphere.
        self.slopes = {f: self._slopes(f) for f in model.factors if f.kind in ("gaussian", "positive", "given")}
        self.axes = {factor: self._axes(factor, names) for factor, names in self._movers().items()}

    def _unreadable(self, column: str) -> str:
        if (count := len(known_records(self.dataset, column))) < readers.FEWEST_PICTURES:
            return f"{count} training pictures have a value, and it takes {readers.FEWEST_PICTURES}"
        return f"it cannot be read off the real pictures at {self.resolution} px"

    def label(self, factor: Factor) -> np.ndarray | None:
        """For each real picture: 1 where the factor is on, 0 where off, and else NaN. None: there is no such label."""
        if factor.kind == "given" or not factor.columns or factor.columns[0] not in self.dataset.columns:
            return None
        labels = self.dataset.column(factor.columns[0])
        return 1 - labels if factor.negated else labels

    def sides(self, factor: Factor, column: str) -> int | None:
        """As `sides`. With 0, the factor moves the column only as a side effect."""
        labels, records = self.label(factor), self.dataset.training_indices
        return None if labels is None else sides(self.dataset.column(column)[records], labels[records])

    def pictures(self, people: People, factor: Factor, parameters: np.ndarray) -> np.ndarray:
        """At the readers' resolution."""
        return shrunk(people.images(factor.name, parameters), self.resolution)

    @cached_property
    def real_sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Some real pictures' records, and their `features`."""
        records = np.random.default_rng(3).permutation(self.dataset.training_indices)[:600]
        return records, features(self.dataset.images(records, self.resolution))

    def _slopes(self, factor: Factor) -> Slopes:
        people, readers = People(self.model, PEOPLE, 1), {name: self.readers[name] for name in self.columns}
        # Two settings for each person, so that what people differ in cancels.
        first, second = people.switched_on(factor.name), people.switched_on(factor.name)
        one, other = (self.pictures(people, factor, each) for each in (first, second))
        inverse = np.linalg.pinv((first - second) / standard(self.model, factor)[1])
        inputs = features(one), features(other)
        columns = (inverse @ (read(readers, inputs[0]) - read(readers, inputs[1]))).T
        return Slopes(
            {name: slope / readers[name].deviation for name, slope in zip(readers, columns, strict=True)},
            inverse @ (brightness(one) - brightness(other)),
            inverse @ (inputs[0] - inputs[1]),
        )

    def _strongest(self, factor: Factor, column: str) -> tuple[Axis, float]:
        """The direction in which a one-sided column or label shows most, and by how many standard deviations."""
        angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        if factor.size == 2:
            directions = np.column_stack([np.cos(angles), np.sin(angles)])
        else:
            main = np.linalg.svd(self.slopes[factor].features, full_matrices=False)[0].T[:6]
            directions = np.concatenate([main, -main])
        people, reader = People(self.model, BATCH // 4, 2), self.readers[column]
        off, *on = (
            reader.read(features(self.pictures(people, factor, STRONG * each))).mean()
            for each in (np.zeros(factor.size), *directions)
        )
        values, labels = self.dataset.column(column), self.label(factor)
        falling = bool(np.nanmean(values[labels == 1]) < np.nanmean(values[labels == 0]))
        rises = (np.array(on) - off) * (-1 if falling else 1) / reader.deviation
        return Axis(directions[rises.argmax()], True, falling), float(rises.max())

    def _is_one_sided(self, factor: Factor, column: str) -> bool:
        return factor.kind == "gaussian" and self.sides(factor, column) == 1

    def _movers(self) -> dict[Factor, list[str]]:
        """Each column goes to the factor that moves it most, among those whose label bears on it."""
        moved = defaultdict(list)
        for name in self.columns:
            strengths = {
                f: self.strongest(f, name)[1] / STRONG
                if self._is_one_sided(f, name)
                else np.linalg.norm(each.columns[name])
                for f, each in self.slopes.items()
                if self.sides(f, name) != 0
            }
            if not strengths:
                self.refused[name] = "no factor's label bears on it in the real pictures"
            elif max(strengths.values()) < LEAST_EFFECT:
                self.refused[name] = "no factor moves it steadily one way, so the model may be undertrained"
            else:
                moved[max(strengths, key=strengths.__getitem__)].append(name)
        return moved

    def goes_both_ways(self, factor: Factor, direction: np.ndarray) -> bool:
        """Whether the real pictures with the label differ from the rest as this direction does, and as its opposite."""
        records, inputs = self.real_sample
        labels = self.label(factor)
        return labels is not None and sides(inputs @ (direction @ self.slopes[factor].features), labels[records]) == 2

    def _axes(self, factor: Factor, columns: list[str]) -> dict[str, Axis]:
        slopes = self.slopes[factor]
        one_sided = [name for name in columns if self._is_one_sided(factor, name)]
        directions = separable({name: slopes.columns[name] for name in columns if name not in one_sided})
        axes = {name: Axis(direction, False) for name, direction in directions.items()}
        if factor.kind == "positive":  # It has no second direction: holding a column still takes negative parameters.
            slope = slopes.columns[columns[0]]
            direction = (slope if slope.sum() > 0 else -slope).clip(0)
            axes = {columns[0]: Axis(direction / np.linalg.norm(direction), True, bool(slope.sum() <= 0))}
        elif one_sided and not axes:
            if self.goes_both_ways(factor, np.linalg.svd(slopes.features, full_matrices=False)[0][:, 0]):
                self.refused |= dict.fromkeys(one_sided, f"it grows on both sides of zero of '{factor.name}'")
                return {}
            axes = {one_sided[0]: self.strongest(factor, one_sided[0])[0]}
        reason = f"'{factor.name}' moves it, but not apart from {' and '.join(axes)}"
        self.refused |= {name: reason for name in columns if name not in axes}
        return axes
