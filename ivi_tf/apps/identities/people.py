"""Drawing distinct people, and pictures of each. Everything follows from the seeds, so any part can be made again."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ivi_tf.apps.identities.screening import Screen, nearest
from ivi_tf.apps.identities.variation import Variation
from ivi_tf.models.gan import Model

CANDIDATES_AT_ONCE = 256
PATIENCE, LEAST_YIELD = 2000, 10  # The model has run out of people when so many candidates in a row yield fewer.
LIKE_REAL, LIKE_EARLIER = "like a real person", "like an earlier one"
ROUNDS = 10  # Of replacement pictures, before a person is given up.


@dataclass(frozen=True)
class Person:
    number: int  # Among the distinct people, in the order found.
    seed: int
    latent: np.ndarray
    neutral: np.ndarray  # Parameters.
    embedding: np.ndarray | None


class Casting:
    """With no screen, everyone and every picture is kept."""

    def __init__(self, model: Model, variation: Variation, screen: Screen | None, truncation: float) -> None:
        self.model, self.variation, self.screen, self.truncation = model, variation, screen, truncation
        self.rejected_people: Counter[str] = Counter()

    def people(self, first_seed: int) -> Iterator[Person]:
        """Distinct people, by rising seed, until the model has no more."""
        recent: deque[bool] = deque(maxlen=PATIENCE)
        number, kept = 0, np.zeros((1024, self.screen.reals.shape[1] if self.screen else 0), np.float32)
        while len(recent) < PATIENCE or sum(recent) >= LEAST_YIELD:
            seeds = range(first_seed, first_seed := first_seed + CANDIDATES_AT_ONCE)
            latents = self.model.latents(seeds, self.truncation)
            neutrals = np.stack([self.variation.neutral(np.random.default_rng([seed, 0])) for seed in seeds])
            if self.screen:
                embeddings, before = self.screen.embed(self.model.render(latents, neutrals)), number
                like_real, to_earlier = (
                    self.screen.is_like_a_real_person(embeddings),
                    nearest(embeddings, kept[:number]),
                )
            for place, seed in enumerate(seeds):
                embedding = None
                if self.screen:
                    embedding = embeddings[place]
                    closest = (kept[before:number] @ embedding).max(initial=to_earlier[place])
                    recent.append(not like_real[place] and closest <= self.screen.too_close)
                    if not recent[-1]:
                        self.rejected_people[LIKE_REAL if like_real[place] else LIKE_EARLIER] += 1
                        continue
                    kept = kept if number < len(kept) else np.concatenate([kept, kept])
                    kept[number] = embedding
                yield Person(number, seed, latents[place], neutrals[place], embedding)
                number += 1

    def pictures(self, person: Person, count: int) -> tuple[np.ndarray, np.ndarray, int]:
        """Pictures, their `Variation.columns`, and how many were rejected. Fewer than `count`: too few were good."""
        rng, images, parameters, rejected, missing = np.random.default_rng([person.seed, 1]), [], [], 0, count
        for _ in range(ROUNDS):
            rows = self.variation.pictures(person.neutral, count, rng)
            drawn = self.model.render(np.tile(person.latent, (count, 1)), rows[:, : len(person.neutral)])
            good = np.ones(count, bool)
            if self.screen:
                embeddings = self.screen.embed(drawn)
                good = embeddings @ person.embedding >= self.screen.same_person
                good &= ~self.screen.is_like_a_real_person(embeddings)
            wanted = np.cumsum(good) - good < missing
            rejected += int((wanted & ~good).sum())
            images.append(drawn[good & wanted])
            parameters.append(rows[good & wanted])
            if not (missing := missing - len(images[-1])):
                break
        return np.concatenate(images), np.concatenate(parameters), rejected
