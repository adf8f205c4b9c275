"""A GAN learns its data, from labels that are complete or not."""

import numpy as np
import pytest
from tiny import TINY, tiny_config

import ivi_tf
from ivi_tf.training.checks import checked_plan

COUNT = 400


@pytest.fixture(scope="module")
def bars():
    """A grey bar on black, at any height, with a red or a blue tint that the label tells."""
    rng = np.random.default_rng(0)
    is_red, rows = rng.random(COUNT) < 0.5, rng.integers(0, 7, COUNT)
    covered = np.isin(np.arange(8) - rows[:, None], (0, 1))
    colours = np.where(is_red[:, None], [250, 100, 0], [0, 100, 250])
    images = covered[:, :, None, None] * colours[:, None, None] * np.ones((8, 1))
    return images.astype(np.uint8), is_red, rows


def bar_of(images):
    """Each picture's brightest row, and its red less its blue there."""
    lines = images.mean(2)
    rows = lines.sum(2).argmax(1)
    return rows, lines[np.arange(len(rows)), rows] @ [1, 0, -1]


def test_a_gan_learns_pictures_their_variety_and_a_half_known_label(bars, tmp_path):
    images, is_red, _ = bars
    data = ivi_tf.create_dataset(tmp_path / "data", images, {"Red": np.where(np.arange(COUNT) % 2, is_red, np.nan)})
    settings = TINY | {"networks.fmap_base": 64, "networks.fmap_max": 16, "networks.rho_scale": 3}
    settings |= {"networks.conditioning": "projection", "data.factors": "Red:binary"}
    settings |= {"loss.adversarial": "non_saturating", "loss.penalty": "r1", "loss.penalty_weight": 0.1}
    settings |= {"loss.simultaneous": True, "schedule.batch": 16, "schedule.total_kimg": 12}
    settings |= {"schedule.learning_rate": 0.02, "schedule.decay_share": 0.3, "schedule.smoothing": 0.95}
    model = ivi_tf.train("progan", data, tmp_path / "run", settings=settings)
    assert model.description["provenance"]["images"] == len(data.training_indices)

    def distance_to_reals(pictures):
        return np.median(np.abs(pictures[:, None].astype(float) - images[:100]).mean((2, 3, 4)).min(1))

    blue, red = (model.generate(range(100), Red=value) for value in (0, 1))
    assert distance_to_reals(np.concatenate([blue, red])) < distance_to_reals(images.mean(0, keepdims=True)) / 3
    assert np.mean(bar_of(red)[1] > 100) > 0.9 and np.mean(bar_of(blue)[1] < -100) > 0.9
    assert len(set(bar_of(red)[0])) >= 5


@pytest.mark.parametrize(
    ("known", "setting", "share", "note"),
    [
        ({"Red": slice(40), "Low": slice(200, None)}, "auto", 1, "Low is model-labelled"),
        ({"Red": slice(40), "Noise": slice(200)}, "auto", 0.5, "Noise is too hard to infer"),
        ({"Noise": slice(200), "Other": slice(200, None)}, "auto", 1, "Other is model-labelled"),
        ({"Noise": slice(200)}, "on", 1, "Noise is model-labelled"),
        ({"Red": slice(200)}, "off", 0.5, "one of their labels is unknown: 200 pictures"),
    ],
)
def test_unknown_labels_are_inferred_where_that_helps(bars, tmp_path, known, setting, share, note):
    images, is_red, rows = bars
    noise, other = np.random.default_rng(1).random((2, COUNT)) < 0.5
    truth = {"Red": is_red, "Low": rows > 3, "Noise": noise, "Other": other}
    labels = {name: np.full(COUNT, np.nan) for name in known}
    for name, part in known.items():
        labels[name][part] = truth[name][part]
    data = ivi_tf.create_dataset(tmp_path / "data", images, labels, test=np.zeros(COUNT, bool))
    plan, _ = checked_plan(tiny_config(data.path, "ivi_paper", {"data.infer_labels": setting}), None, None)
    assert plan.pictures == share * COUNT
    assert note in "\n".join([plan.summary(), *plan.notes])
    assert plan.dataset.fingerprint == data.fingerprint
    for name, part in known.items():
        assert (plan.dataset.column(name)[part] == truth[name][part]).all()
    if "Red" in known and setting != "off":
        assert np.mean(plan.dataset.column("Red") == is_red) > 0.98
