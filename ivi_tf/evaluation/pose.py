"""The paper's Tables 2 to 4 and Figures 7 to 9: which poses the parameters give, and who is in the picture."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from ivi_tf.core.factors import Factor
from ivi_tf.core.parallel import batch_size, batches
from ivi_tf.data.dataset import Dataset
from ivi_tf.evaluation.control import People
from ivi_tf.evaluation.judges import ColumnJudge
from ivi_tf.models.gan import Model

ANGLES = ("yaw", "pitch")
TABLE_PEOPLE = 100
GALLERY = 500  # People among whom a turned face must be identified.
TURNED = (15, 35)  # Degrees of yaw, for rank-1 across pose.
FRONTAL = 10  # The most yaw of a real photograph in the gallery.
FEWEST_PEOPLE = 10
MOST_REALS = 20_000  # Held-out pictures that are searched for frontal and turned ones.


class Embeds(Protocol):
    def embed(self, images: np.ndarray) -> np.ndarray:
        """uint8 images -> [N, features] of unit length."""


def pose_factor(factors: Sequence[Factor], dataset: Dataset) -> Factor | None:
    """The factor that turns the head, if the data set has angles for a judge to learn from."""
    if not set(ANGLES) <= set(dataset.measurements):
        return None
    return next((f for f in factors if f.size == 2 and (f.name == "pose" or f.columns == ANGLES)), None)


def angles(judge: ColumnJudge, images: np.ndarray) -> np.ndarray:
    """[N, 2]: yaw and pitch in degrees."""
    judged = judge.predict(images)
    return np.column_stack([judged[name] for name in ANGLES])


def axis_settings(factor: Factor) -> np.ndarray:
    """The rows of Tables 2 and 3: zero, then 1, 2 and 3 along each axis. For a C-GAN the step is 10 degrees."""
    return np.array([(0, 0), (1, 0), (2, 0), (3, 0), (0, 1), (0, 2), (0, 3)]) * (
        10.0 if factor.kind == "given" else 1.0
    )


def consistency(model: Model, factor: Factor, judge: ColumnJudge, settings: np.ndarray) -> list[dict[str, Any]]:
    """Table 2: over 100 people, the mean pose for each setting, and the root mean square distance from it."""
    people, rows = People(model, TABLE_PEOPLE), []
    for setting in settings:
        poses = angles(judge, people.images(factor.name, setting))
        spread = float(np.sqrt(poses.var(0).sum()))
        rows.append(
            {"rho": setting.tolist(), **dict(zip(ANGLES, poses.mean(0).tolist(), strict=True)), "spread": spread}
        )
    return rows


def matching(model: Model, factor: Factor, embedder: Embeds, settings: np.ndarray) -> list[dict[str, Any]]:
    """Table 3: over 100 people, the cosine between the face at each setting and the frontal one."""
    people = People(model, TABLE_PEOPLE)
    frontal = embedder.embed(people.images())
    rows, own = [], np.eye(TABLE_PEOPLE, dtype=bool)
    for setting in settings:
        cosines = embedder.embed(people.images(factor.name, setting)) @ frontal.T
        figures = {"mean": cosines[own].mean(), "std": cosines[own].std(), "strangers": cosines[~own].mean()}
        rows.append({"rho": setting.tolist()} | {name: float(value) for name, value in figures.items()})
    return rows


def statistics(model: Model, judge: ColumnJudge, dataset: Dataset, count: int = 500) -> list[dict[str, Any]]:
    """Table 4: the poses of real pictures, and of fakes whose parameters are drawn as in training."""
    fakes = model.render(model.latents(range(count)), model.draw_rho(count, np.random.default_rng(0)))
    reals = dataset.images(np.random.default_rng(0).permutation(dataset.training_indices)[:5000], judge.resolution)
    rows = []
    for name, images in (("real", reals), ("generated", fakes)):
        poses = angles(judge, images)
        summary = {f"{a} {s.__name__}": float(s(poses[:, i])) for s in (np.mean, np.std) for i, a in enumerate(ANGLES)}
        rows.append({"pictures": name, **summary, "count": len(poses)})
    return rows


def coverage(model: Model, factor: Factor, judge: ColumnJudge) -> dict[str, list]:
    """Figures 7 to 9: mean poses along the axes and the diagonals, and single poses for uniform parameters."""
    steps = np.arange(-4, 5)[:, None] * axis_settings(factor)[1, 0]

    def line(direction: Sequence[int]) -> list[list[float]]:
        return [[row[name] for name in ANGLES] for row in consistency(model, factor, judge, steps * direction)]

    people = People(model, 500)
    uniform = people.rng.uniform(-1.5, 1.5, (500, 2)) * steps.max()
    cloud = angles(judge, people.images(factor.name, uniform)).tolist()
    return {"axes": [line((1, 0)), line((0, 1))], "diagonals": [line((1, 1)), line((1, -1))], "cloud": cloud}


def identification(
    model: Model,
    factor: Factor,
    judge: ColumnJudge,
    embedder: Embeds,
    count: int = GALLERY,
    rounds: int = 4,
    bands: bool = True,
) -> dict[str, Any]:
    """The share of turned faces whose nearest among `count` frontal faces is their own: for those turned 15 to 35
    degrees and, with `bands`, for each 10 degrees. Each person is turned `rounds` times, as in training."""
    people, hits, yaws = People(model, count), [np.zeros(0, bool)], [np.zeros(0)]
    gallery = np.concatenate([embedder.embed(images) for images in people.in_batches()])
    for _ in range(rounds):
        start = 0
        for turned in people.in_batches(factor.name, people.switched_on(factor.name)):
            turn = np.abs(angles(judge, turned)[:, 0])
            if len(rows := np.flatnonzero(bands | _is_turned(turn))):
                hits.append((embedder.embed(turned[rows]) @ gallery.T).argmax(1) == start + rows)
                yaws.append(turn[rows])
            start += len(turned)
    hit, yaw = np.concatenate(hits), np.concatenate(yaws)

    def band(low: int, high: int) -> dict[str, Any]:
        inside = hit[(low <= yaw) & (yaw < high)]
        return {"from": low, "to": high, "faces": len(inside), "rank1": float(inside.mean()) if len(inside) else None}

    return {**band(*TURNED), "people": count, "bands": [band(low, low + 10) for low in range(0, 50, 10) if bands]}


def _is_turned(yaw: np.ndarray) -> np.ndarray:
    return (TURNED[0] <= yaw) & (yaw < TURNED[1])


def real_identification(
    dataset: Dataset, judge: ColumnJudge, embed: Callable[[np.ndarray], np.ndarray]
) -> dict[str, Any] | None:
    """`identification` for held-out real people, from a frontal photograph and other, turned ones of each.

    `embed` takes records. None: too few held-out people have both.
    """
    if dataset.identities is None:
        return None
    records = dataset.test_indices[dataset.identities[dataset.test_indices] >= 0][:MOST_REALS]
    if len(records) == 0:
        return None
    parts = (dataset.images(part, judge.resolution) for part in batches(records, batch_size(judge.resolution)))
    yaw, people = np.concatenate([np.abs(angles(judge, part)[:, 0]) for part in parts]), dataset.identities[records]
    frontal = np.random.default_rng(0).permutation(np.flatnonzero(yaw < FRONTAL))
    gallery = frontal[np.unique(people[frontal], return_index=True)[1]]
    # People who also have a turned photograph come first, and the others fill the gallery.
    gallery = gallery[np.argsort(~np.isin(people[gallery], people[_is_turned(yaw)]), kind="stable")][:GALLERY]
    probes = np.flatnonzero(_is_turned(yaw) & np.isin(people, people[gallery]))[: 4 * GALLERY]
    if len(np.unique(people[probes])) < FEWEST_PEOPLE:
        return None
    found = people[gallery][(embed(records[probes]) @ embed(records[gallery]).T).argmax(1)]
    return {"rank1": float(np.mean(found == people[probes])), "faces": len(probes), "people": len(gallery)}
