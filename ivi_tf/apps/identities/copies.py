"""Turned and relit copies of a data set's own people."""

from collections.abc import Iterator

import numpy as np

from ivi_tf.apps.identities.people import Drawn, Person, Sampler
from ivi_tf.apps.identities.variation import Values, Variation
from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset
from ivi_tf.images import png
from ivi_tf.models.gan import Model

CANDIDATES = 16  # Of a person's pictures, for each try.
MOST_OWN_TURN = 1.5  # In standard deviations of pose. A face that is turned further smears whichever way it goes.


def moving_factors(model: Model) -> list[str]:
    """Those with axes, such as pose and lighting."""
    return [factor.name for factor, axes in zip(model.factors, model.layout.axes, strict=False) if axes]


def training_people(dataset: Dataset) -> list[np.ndarray]:
    """The records of each person. Held-out pictures are never copied."""
    people = np.full(len(dataset), -1) if dataset.identities is None else dataset.identities
    records = dataset.training_indices[people[dataset.training_indices] >= 0]
    if not len(records):
        raise UserError(
            f"{dataset.path} does not say who is in its pictures. Make it again with identities, as by "
            "--folders identities."
        )
    records = records[np.argsort(people[records], kind="stable")]
    return np.split(records, 1 + np.flatnonzero(np.diff(people[records])))


class Copier(Sampler):
    """Only the factors that the variation was given change. Nothing is screened."""

    mark = png.RETOUCHED

    def __init__(self, model: Model, variation: Variation, data: Dataset, crop: bool) -> None:
        super().__init__(model, variation, None, crop=crop)
        self.editor, self.dataset, self.records = model.editor, data, training_people(data)
        # A slider's own value would be untrue where a turn was cut short.
        self.origin_columns, self.columns = ["record"], variation.columns[: model.layout.rho_size]
        if model.framing != data.annotations.framing:
            raise UserError(
                f"{data.path} is framed as {data.annotations.framing or 'unknown'}, and the model's pictures as "
                f"{model.framing or 'unknown'}. Make both data sets in the same way, such as with --faces."
            )
        self.varied = variation.moved
        if not self.varied:
            raise UserError(f"{model.folder} has no factor like pose, so nothing would change. Name one with --vary.")

    def people(self, first_seed: int, count: int) -> Iterator[Person]:
        for number in range(count):
            values = self.variation.person(np.random.default_rng([first_seed + number, 0]))
            yield Person(number, first_seed + number, np.zeros(0), values, None)

    def originals(self, person: Person) -> list[np.ndarray]:
        finished = map(self.finish, self.dataset.images(self.records[person.number]))
        return [each[0] for each in finished if each]

    def draw(self, person: Person, count: int, values: Values, rng: np.random.Generator) -> Drawn:
        own = rng.permutation(self.records[person.number])[: max(CANDIDATES, count)]
        turns = self.editor.turns(self.editor.encode(self.dataset.images(own)).rho)
        records = np.resize(own[turns <= max(MOST_OWN_TURN, turns.min())], count)
        photos = self.dataset.images(records)
        changed = {name: rows for name, rows in values.items() if self.model.factor_of(name) in self.varied}
        changes, rho = self.editor.within_reach(photos, self.editor.changes(changed, 1.0, len(photos)))
        return Drawn(self.editor.apply(photos, changes), rho, records[:, None])
