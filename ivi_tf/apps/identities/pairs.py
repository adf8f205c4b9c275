"""A list of pairs of pictures, for measuring a recogniser by verification."""

import math
import random
from collections.abc import Iterator

from ivi_tf.core import limits

MOST_PAIRS = 10_000_000

Picture = tuple[int, int]  # Its person's number, and its place among their pictures.


def check_pairs(pairs: int, people: int, each: int) -> None:
    same, different = people * math.comb(each, 2), math.comb(people, 2) * each**2
    most = min(MOST_PAIRS, 2 * same, 2 * different)
    limits.check("--pairs", pairs, most, "Ask for fewer, or for more people and more pictures of each.", least=0)


def _two(index: int) -> tuple[int, int]:
    """Counts through the pairs of whole numbers: (0, 1), (0, 2), (1, 2), (0, 3)..."""
    larger = (1 + math.isqrt(1 + 8 * index)) // 2
    return index - math.comb(larger, 2), larger


def draw_pairs(pairs: int, people: int, each: int, seed: int) -> Iterator[tuple[Picture, Picture]]:
    """One person and two people in turn, with no pair twice."""
    rng = random.Random(seed)
    same = rng.sample(range(people * math.comb(each, 2)), (pairs + 1) // 2)
    different = rng.sample(range(math.comb(people, 2) * each**2), pairs // 2)
    for place, index in enumerate(same):
        one, other = _two(index // people)
        yield (index % people, one), (index % people, other)
        if place < len(different):
            two, places = divmod(different[place], each**2)
            one, other = _two(two)
            yield (one, places // each), (other, places % each)
