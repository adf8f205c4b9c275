"""A new architecture or recipe takes one file and one line of registration."""

import pytest
from tiny import newest_checkpoint, tiny_config
from toy_architecture import TOY

import ivi_tf
from ivi_tf.core.config import override
from ivi_tf.networks.architectures import ARCHITECTURES
from ivi_tf.tasks.gan.plan import GanPlan
from ivi_tf.tasks.gan.task import GanTask
from ivi_tf.tasks.registry import PLANS
from ivi_tf.training.run import Run
from ivi_tf.training.train import train

SETTINGS = {"networks.architecture": "toy", "schedule.initial_resolution": 4, "data.factors": "gender"}


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, "toy", TOY)


def test_a_toy_architecture_trains_and_loads(rendered, tmp_path):
    model = ivi_tf.load(train(tiny_config(rendered, changes=SETTINGS), tmp_path))
    assert model.layout.networks.architecture == "toy"
    assert newest_checkpoint(tmp_path)["G/weight/Out/bias"].all()  # They start at zero.
    assert (model.generate([1], gender=0) != model.generate([1], gender=1)).any()


def test_a_recipe_in_two_parts_that_knows_its_minutes(rendered, tmp_path, monkeypatch):
    traced = []

    class WarmUpTask(GanTask):
        def part(self, kimg):
            return "discriminator alone" if kimg < 0.02 else "both"

        def phases(self, stage):
            traced.append(stage.part)
            return super().phases(stage)[: 2 if stage.part == "both" else 1]

    class WarmUpPlan(GanPlan):
        task_class = WarmUpTask

        @classmethod
        def resolve(cls, config, dataset, minutes):
            return override(super().resolve(config, dataset, minutes), {"seed": 7 if minutes is None else 8})

    monkeypatch.setitem(PLANS["gan"], "warm_up", WarmUpPlan)
    changes = {"recipe": "warm_up", "loss.simultaneous": False, "schedule.reset_optimizers": False}
    train(tiny_config(rendered, changes=SETTINGS | changes), tmp_path)
    assert traced == ["discriminator alone", "both"]
    assert [newest_checkpoint(tmp_path)[f"{name}/own/steps"] for name in "DG"] == [10, 7]
    assert Run(tmp_path).settings().seed == 7
