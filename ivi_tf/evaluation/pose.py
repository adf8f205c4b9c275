"""The paper's Tables 2 to 4 and Figures 7 to 9: which poses the parameters give, and who is in the picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ivi_tf.core.factors import Factor
from ivi_tf.data.dataset import Dataset
from ivi_tf.evaluation.control import People
from ivi_tf.models.embedder import Embedder
from ivi_tf.models.gan import Model
from ivi_tf.models.recogniser import Recogniser

ANGLES = ("yaw", "pitch")
TABLE_PEOPLE = 100


def pose_factor(factors: Sequence[Factor], dataset: Dataset) -> Factor | None:
    """The factor that turns the head, if the data set has angles for a judge to learn from."""
    if not set(ANGLES) <= set(dataset.measurements):
        return None
    return next((f for f in factors if f.size == 2 and (f.name == "pose" or f.columns == ANGLES)), None)


def angles(judge: Recogniser, images: np.ndarray) -> np.ndarray:
    """[N, 2]: yaw and pitch in degrees."""
    judged = judge.predict(images)
    return np.column_stack([judged[name] for name in ANGLES])


def axis_settings(factor: Factor) -> np.ndarray:
    """The rows of Tables 2 and 3: zero, then 1, 2 and 3 along each axis. For a C-GAN the step is 10 degrees."""
    return np.array([(0, 0), (1, 0), (2, 0), (3, 0), (0, 1), (0, 2), (0, 3)]) * (
        10.0 if factor.kind == "given" else 1.0
    )


def consistency(model: Model, factor: Factor, judge: Recogniser, settings: np.ndarray) -> list[dict[str, Any]]:
    """Table 2: over 100 people, the mean pose for each setting, and the root mean square distance from it."""
    people, rows = People(model, TABLE_PEOPLE), []
    for setting in settings:
        poses = angles(judge, people.images(factor.name, setting))
        spread = float(np.sqrt(poses.var(0).sum()))
        rows.append(
            {"rho": setting.tolist(), **dict(zip(ANGLES, poses.mean(0).tolist(), strict=True)), "spread": spread}
        )
    return rows


def matching(model: Model, factor: Factor, embedder: Embedder, settings: np.ndarray) -> list[dict[str, Any]]:
    """Table 3: over 100 people, the cosine between the face at each setting and the frontal one."""
    people = People(model, TABLE_PEOPLE)
    frontal = embedder.embed(people.images())
    scores = [(embedder.embed(people.images(factor.name, setting)) * frontal).sum(1) for setting in settings]
    return [
        {"rho": setting.tolist(), "mean": float(each.mean()), "std": float(each.std())}
        for setting, each in zip(settings, scores, strict=True)
    ]


def statistics(model: Model, judge: Recogniser, dataset: Dataset, count: int = 500) -> list[dict[str, Any]]:
    """Table 4: the poses of real pictures, and of fakes whose parameters are drawn as in training."""
    fakes = model.render(model.latents(range(count)), model.draw_rho(count, np.random.default_rng(0)))
    reals = dataset.images(dataset.training_indices[:5000], model.resolution)
    rows = []
    for name, images in (("real", reals), ("generated", fakes)):
        poses = angles(judge, images)
        summary = {f"{a} {s.__name__}": float(s(poses[:, i])) for s in (np.mean, np.std) for i, a in enumerate(ANGLES)}
        rows.append({"pictures": name, **summary})
    return rows


def coverage(model: Model, factor: Factor, judge: Recogniser) -> dict[str, list]:
    """Figures 7 to 9: mean poses along the axes and the diagonals, and single poses for uniform parameters."""
    steps = np.arange(-4, 5)[:, None] * axis_settings(factor)[1, 0]

    def line(direction: Sequence[int]) -> list[list[float]]:
        return [[row[name] for name in ANGLES] for row in consistency(model, factor, judge, steps * direction)]

    people = People(model, 500)
    uniform = people.rng.uniform(-1.5, 1.5, (500, 2)) * steps.max()
    cloud = angles(judge, people.images(factor.name, uniform)).tolist()
    return {"axes": [line((1, 0)), line((0, 1))], "diagonals": [line((1, 1)), line((1, -1))], "cloud": cloud}


def identification(
    model: Model, factor: Factor, judge: Recogniser, embedder: Embedder, count: int = 500, rounds: int = 4
) -> dict[str, Any]:
    """The share of turned faces whose nearest among `count` frontal faces is their own: for those turned 15 to 35
    degrees, and in bands of 10. Each person is turned `rounds` times, as in training."""
    people = People(model, count)
    gallery, hits, yaws = embedder.embed(people.images()), [], []
    for _ in range(rounds):
        turned = people.images(factor.name, people.switched_on(factor.name))
        hits.append((embedder.embed(turned) @ gallery.T).argmax(1) == np.arange(count))
        yaws.append(np.abs(angles(judge, turned)[:, 0]))
    hit, yaw = np.concatenate(hits), np.concatenate(yaws)

    def band(low: int, high: int) -> dict[str, Any]:
        inside = hit[(low <= yaw) & (yaw < high)]
        return {"from": low, "to": high, "faces": len(inside), "rank1": float(inside.mean()) if len(inside) else None}

    return {**band(15, 35), "bands": [band(low, low + 10) for low in range(0, 50, 10)]}
