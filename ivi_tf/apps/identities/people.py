"""Drawing distinct people, and pictures of each. Everything follows from the seeds, so any part can be made again.

Attributes are drawn first, and screening replaces only the face, or a picture's style. Were they drawn again too,
whatever the network handles worst, such as glasses or old age, would become rarer than was asked for.
"""

import itertools
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ivi_tf.apps.identities import arcface
from ivi_tf.apps.identities.screening import Screen, nearest
from ivi_tf.apps.identities.variation import Values, Variation
from ivi_tf.core.parallel import batches
from ivi_tf.images import png
from ivi_tf.models.gan import Model

PEOPLE_AT_ONCE, SPARES_AT_ONCE, FEWEST_CANDIDATES = 256, 32, 16
PATIENCE, LEAST_YIELD = 2000, 10  # The model has run out of people when so many candidates in a row yield fewer.
LIKE_REAL, LIKE_EARLIER = "like a real person", "like an earlier one"
ROUNDS, FAITHFUL_ROUNDS = 12, 4  # Of trying a picture: before its person is given up, and at its first strengths.


@dataclass(frozen=True)
class Person:
    number: int  # Among the distinct people.
    seed: int
    latent: np.ndarray
    values: Values
    embedding: np.ndarray | None


class Drawn(NamedTuple):
    """Some pictures of one person, a row each."""

    images: np.ndarray
    rows: np.ndarray  # `Sampler.columns`.
    origins: np.ndarray  # `Sampler.origin_columns`, which are whole numbers.


@dataclass
class Pictures:
    images: dict[int, np.ndarray] = field(default_factory=dict)  # By place. Fewer than asked: too few were good.
    rows: dict[int, np.ndarray] = field(default_factory=dict)  # `Sampler.columns`, and a crop's landmarks.
    origins: dict[int, list[int]] = field(default_factory=dict)
    rejected: int = 0
    weakened: int = 0  # Those that passed only with their strengths drawn again.


class Sampler:
    """With no screen, everyone is kept. `crop`: pictures are cut as ArcFace takes them, which needs a face.
    `scenes`: each picture has a scene of its own."""

    mark = png.SYNTHETIC

    def __init__(
        self,
        model: Model,
        variation: Variation,
        screen: Screen | None,
        truncation: float = 1.0,
        crop: bool = False,
        scenes: bool = False,
    ) -> None:
        self.model, self.variation, self.screen, self.truncation, self.crop = model, variation, screen, truncation, crop
        self.scenes, self.columns, self.origin_columns = scenes, variation.columns, ["seed", "scene"][: 1 + scenes]
        self.rejected_people: Counter[str] = Counter()

    def people(self, first_seed: int, count: int) -> Iterator[Person]:
        """`count` distinct people by number, and then spare ones, until the model has no more."""
        seeds, recent = itertools.count(first_seed), deque[bool](maxlen=PATIENCE)
        found, kept = 0, np.zeros((1024, self.screen.reals.shape[1] if self.screen else 0), np.float32)
        spares = (range(start, start + SPARES_AT_ONCE) for start in itertools.count(count, SPARES_AT_ONCE))
        for numbers in itertools.chain(batches(range(count), PEOPLE_AT_ONCE), spares):
            vacant = {n: self.variation.person(np.random.default_rng([first_seed + n, 0])) for n in numbers}
            rho, block = {n: self.model.rho(values, 1)[0] for n, values in vacant.items() if self.screen}, []
            while vacant and (len(recent) < PATIENCE or sum(recent) >= LEAST_YIELD):
                tried = np.resize(list(vacant), max(len(vacant), FEWEST_CANDIDATES)).tolist()
                candidates = list(itertools.islice(seeds, len(tried)))
                latents = self.model.latents(candidates, self.truncation)
                if self.screen:
                    embeddings = self.screen.embed(self.model.render(latents, np.stack([rho[n] for n in tried])))
                    like_real, before = self.screen.is_like_a_real_person(embeddings), found
                    to_earlier = nearest(embeddings, kept[:found])
                for place, number in enumerate(tried):
                    if number not in vacant:
                        continue
                    embedding = None
                    if self.screen:
                        embedding = embeddings[place]
                        closest = (kept[before:found] @ embedding).max(initial=to_earlier[place])
                        recent.append(not like_real[place] and closest <= self.screen.too_close)
                        if not recent[-1]:
                            self.rejected_people[LIKE_REAL if like_real[place] else LIKE_EARLIER] += 1
                            continue
                        kept = kept if found < len(kept) else np.concatenate([kept, kept])
                        kept[found], found = embedding, found + 1
                    block.append(Person(number, candidates[place], latents[place], vacant.pop(number), embedding))
            yield from sorted(block, key=lambda person: person.number)
            if vacant:
                return

    def pictures(self, person: Person, count: int, seed: int) -> Pictures:
        """`seed` decides each picture's labels and strengths, so that a spare person can be given another's."""
        planned = self.variation.pictures(person.values, count, np.random.default_rng([seed, 1]))
        made, rng, missing = Pictures(), np.random.default_rng([person.seed, 2]), np.arange(count)
        for turn in range(ROUNDS):
            values = {name: rows[missing] for name, rows in planned.items()}
            if turn:
                values = self.variation.redrawn(values, len(missing), rng, turn < FAITHFUL_ROUNDS)
            drawn, rows, origins = self.draw(person, len(missing), values, rng)
            good = np.ones(len(rows), bool)
            if self.screen:
                embeddings = self.screen.embed(drawn)
                good = embeddings @ person.embedding >= self.screen.same_person
                good &= ~self.screen.is_like_a_real_person(embeddings)
            for row, place in zip(np.flatnonzero(good), missing[good].tolist(), strict=True):
                if result := self.finish(drawn[row]):
                    made.images[place], made.rows[place] = result[0], np.concatenate([rows[row], result[1]])
                    made.origins[place] = origins[row].tolist()
                    made.weakened += turn >= FAITHFUL_ROUNDS
            missing = np.setdiff1d(missing, list(made.images))
            made.rejected += len(missing)
            if not len(missing):
                break
        return made

    def draw(self, person: Person, count: int, values: Values, rng: np.random.Generator) -> Drawn:
        """One try at so many pictures of the person."""
        rows = self.variation.table(values, count)
        latents, origins = np.tile(person.latent, (len(rows), 1)), np.full((len(rows), 1), person.seed)
        if self.scenes:
            origins = np.column_stack([origins, rng.integers(2**40, size=len(rows))])
            latents = self.model.in_scenes(latents, origins[:, 1], self.truncation)
        return Drawn(self.model.render(latents, rows[:, : self.model.layout.rho_size]), rows, origins)

    def finish(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The picture as it is written, and any landmarks. None: it has no face to crop."""
        return arcface.crop(image) if self.crop else (image, np.zeros(0, np.float32))

    def originals(self, person: Person) -> list[np.ndarray]:
        """Real pictures that go beside the person's."""
        return []
