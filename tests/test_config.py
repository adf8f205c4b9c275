import json
from argparse import ArgumentTypeError

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ivi_tf.cli import values
from ivi_tf.core.config import Schedule, describe, flatten, look_up, override, to_json
from ivi_tf.core.errors import UserError
from ivi_tf.presets import PRESETS, load_config
from ivi_tf.tasks.settings import Settings
from ivi_tf.training.schedule import Stage, moment_at

seeded = settings(derandomize=True, deadline=None, max_examples=200)


@pytest.mark.parametrize("name", PRESETS)
def test_settings_survive_printing_and_storing(name, tmp_path):
    printed = dict(map(values.assignment, describe(PRESETS[name]).splitlines()))
    assert override(Settings(), printed) == PRESETS[name]
    (tmp_path / "run.json").write_text(json.dumps({"format": 2, "settings": to_json(PRESETS[name])}))
    assert load_config(str(tmp_path / "run.json")) == PRESETS[name]


def test_a_file_changes_its_preset(tmp_path):
    text = 'preset = "ivi_fast"\r\n[schedule]\r\nbatch = {4 = 64, 128 = 16}\r\n[data]\r\nfactors = ["pose"]\r\n'
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8-sig")
    config = load_config(str(tmp_path / "mine.toml"), {"seed": "3"})
    assert (config.name, config.seed, config.data.factors, config.loss) == (
        "mine",
        3,
        ("pose",),
        PRESETS["ivi_fast"].loss,
    )
    assert [look_up(config.schedule.batch, side) for side in (4, 64, 128, 1024)] == [64, 64, 16, 16]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("schedule.total_kimgs", "1", "Did you mean 'schedule.total_kimg'"),
        ("schedule.batch", "0", "above zero"),
        ("schedule.batch", "2.5", "whole number"),
        ("schedule.initial_resolution", "12", "power of two"),
        ("loss.penalty", "r2", "one of two_sided"),
        ("data.mirror", "perhaps", "one of true"),
        ("schedule.smoothing", "1", "below 1"),
    ],
)
def test_bad_settings_name_the_remedy(key, value, message):
    with pytest.raises(UserError, match=message):
        override(Settings(), {key: value})


@seeded
@given(st.sampled_from(sorted(flatten(Settings()))), st.text("0123456789.,:-e{}naif ", max_size=8))
def test_any_text_is_taken_or_refused_clearly(key, text):
    try:
        changed = override(Settings(), {key: text})
    except UserError as error:
        assert key in str(error)
    else:
        assert isinstance(flatten(changed)[key], type(flatten(Settings())[key]))


@seeded
@given(st.lists(st.tuples(st.integers(0, 2**40), st.integers(0, 5)), min_size=1, max_size=4))
def test_seed_ranges(spans):
    text = ", ".join(f"{first}-{first + more}" if more else str(first) for first, more in spans)
    assert values.seeds(text) == [first + step for first, more in spans for step in range(more + 1)]


@pytest.mark.parametrize("text", ["", "7-3", "a", "1,,2", "-1", "0-99999999999"])
def test_bad_seeds(text):
    with pytest.raises(ArgumentTypeError):
        values.seeds(text)


@pytest.mark.parametrize(
    ("kimg", "lod", "stage", "rate"),
    [
        (0, 8, Stage(4, False, 128), 0.001),
        (600, 8, Stage(4, False, 128), 0.001),
        (900, 7.5, Stage(8, True, 128), 0.001),
        (1200, 7, Stage(8, False, 128), 0.001),
        (6000, 3, Stage(128, False, 16), 0.001),
        (9300, 0.5, Stage(1024, True, 4), 0.0015),
        (9600, 0, Stage(1024, False, 4), 0.0015),
    ],
)
def test_nvidias_schedule(kimg, lod, stage, rate):
    moment = moment_at(Schedule(), 1024, kimg)
    assert (moment.lod, moment.stage, moment.learning_rate) == (lod, stage, rate)


@pytest.mark.parametrize("total", [10, 1000])
def test_growth_and_decay_scale_with_the_run(total):
    schedule = Schedule(total_kimg=total, initial_resolution=8, growth_share=0.4, decay_share=0.5)
    moments = [moment_at(schedule, 32, share * total) for share in (0, 0.15, 0.35, 0.75)]
    assert [moment.lod for moment in moments] == pytest.approx([2, 1.5, 0.5, 0])
    assert moments[-1].learning_rate == pytest.approx(0.0005)
