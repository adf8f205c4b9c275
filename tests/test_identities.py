import csv
import shutil
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from finder import portraits, yunet  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from served import POSE_SCALE, calibrated_copy

import ivi_tf
from ivi_tf.apps.identities import arcface, people, request, writing
from ivi_tf.apps.identities.pairs import draw_pairs
from ivi_tf.apps.identities.request import Request
from ivi_tf.apps.identities.screening import Screen
from ivi_tf.apps.identities.variation import Variation
from ivi_tf.apps.identities.writing import write_identities
from ivi_tf.cli.main import main
from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset
from ivi_tf.models.scales import write_scales


@pytest.fixture(scope="module")
def model(run_folder):
    return ivi_tf.load(run_folder)


def embed(images):
    """Stands in for an identity network: fine detail, which tells the pictures of a barely trained model apart."""
    detail = np.diff(images.astype(np.float32), 2, axis=1).reshape(len(images), -1)
    return detail / np.linalg.norm(detail, axis=1, keepdims=True)


DETAIL = SimpleNamespace(embed=embed, fingerprint="detail")


@pytest.fixture
def screened(monkeypatch):
    monkeypatch.setattr(request, "Embedder", lambda *_, **__: DETAIL)
    return Request(6, 3, network="detail", too_close=0.75)


def rows(folder):
    found = [row for path in folder.glob("manifest*.csv") for row in csv.DictReader(path.read_text().splitlines())]
    return sorted(found, key=lambda row: row["file"])


def test_the_manifest_reproduces_each_picture(model, run_folder, tmp_path, capsys):
    options = (
        "--count 3 --per_identity 4 --vary glasses=on --vary pose=uniform:1:2 --vary age=person --vary lighting=off"
    )
    main(f"identities {run_folder} {options} --keep_all --pairs 4 --out {tmp_path}".split())
    assert "No one was checked" in capsys.readouterr().out
    table = rows(tmp_path)
    assert [row["file"] for row in table] == sorted(str(p.relative_to(tmp_path)) for p in tmp_path.glob("*/*.png"))
    assert (len(table), len({(row["identity"], row["seed"], row["gender_0"], row["age_0"]) for row in table})) == (
        12,
        3,
    )
    pairs = [line.split() for line in (tmp_path / "pairs.txt").read_text().splitlines()]
    assert [same for _, _, same in pairs] == ["1", "0", "1", "0"]
    assert all((tmp_path / name).exists() for pair in pairs for name in pair[:2])
    for row in table:
        values = {f.name: [float(row[f"{f.name}_{place}"]) for place in range(f.size)] for f in model.factors}
        assert (np.linalg.norm(values["glasses"]), any(values["lighting"])) == (pytest.approx(1), False)
        assert all(1 <= value <= 2 for value in values["pose"])
        with Image.open(tmp_path / row["file"]) as picture:
            assert "trainedAlgorithmicMedia" in str(picture.info)
            assert np.abs(model.generate([int(row["seed"])], **values)[0] - np.asarray(picture, int)).max() <= 1


def test_kept_people_are_distinct_and_no_real_person(model, rendered):
    sample = embed(model.generate(range(100)))
    limit = np.quantile((sample @ sample.T)[np.triu_indices(100, 1)], 0.98)  # One pair in fifty is too close.
    screen = Screen(DETAIL, Dataset(rendered), 16, too_close=limit)
    sampler = people.Sampler(model, Variation(model, {}), screen, 1.0)
    screen.reals[0] = next(sampler.people(0, 40)).embedding
    kept = list(islice(sampler.people(0, 40), 40))
    embeddings = np.stack([person.embedding for person in kept])
    assert 0 not in [person.seed for person in kept]
    assert max((embeddings @ screen.reals.T).max(), np.triu(embeddings @ embeddings.T, 1).max()) <= limit + 1e-6
    assert sampler.rejected_people["like an earlier one"] > 0

    unscreened = people.Sampler(model, sampler.variation, None)
    assert [str(each.values) for each in islice(unscreened.people(0, 40), 40)] == [str(each.values) for each in kept]
    planned = unscreened.pictures(kept[0], 20, seed=0)
    screen.same_person = np.median(embed(np.stack(list(planned.images.values()))) @ embeddings[0])
    made = sampler.pictures(kept[0], 20, seed=0)
    assert made.rejected >= 10 and len(made.images) > 10
    assert (embed(np.stack(list(made.images.values()))) @ embeddings[0]).min() >= screen.same_person
    # A picture that was drawn again has the labels that were planned for it.
    assert all(((row != 0) == (planned.rows[place] != 0)).all() for place, row in made.rows.items())


def test_age_and_gender_stay_the_same_within_a_person(model):
    variation, rng = Variation(model, {}), np.random.default_rng(0)
    folders = [variation.pictures(variation.person(rng), 8, rng) for _ in range(30)]
    assert not any(np.ptp(each[name]) for each in folders for name in ("age", "gender"))
    assert np.ptp([each["age"][0] for each in folders]) and all(np.ptp(each["pose"]) for each in folders[:3])


def test_a_copied_model_is_screened_or_refused(run_folder, rendered, screened, tmp_path):
    copy = calibrated_copy(run_folder, tmp_path / "a" / "b" / "model")
    with pytest.raises(UserError, match=r"--data DIR.*--keep_all"):
        write_identities(copy, Request(2, 1), tmp_path / "people")
    assert not (tmp_path / "people").exists()
    asked = Request(2, 1, dict.fromkeys(("pose", "lighting", "glasses"), "off"), data=str(rendered), too_close=0.9)
    assert "Screened against 180 pictures" in write_identities(copy, asked, tmp_path / "people")


def test_without_a_network_screening_refuses(model, tmp_path):
    with pytest.raises(UserError, match=r"(?s)needs an identity network.*--keep_all"):
        write_identities(model, Request(2, 1, network=str(tmp_path / "absent")), tmp_path / "people")


@pytest.mark.parametrize("change", ["calibration", "manifest.csv", "id0000001"])
def test_only_the_same_work_is_resumed(run_folder, tmp_path, change):
    model, out = calibrated_copy(run_folder, tmp_path / "model"), tmp_path / "people"
    asked = Request(2, 2, {"yaw": "uniform:-15:15"}, keep_all=True)
    write_identities(model, asked, out)
    if change == "calibration":
        write_scales(model.folder, [replace(POSE_SCALE, coefficients=[[1, 0], [1, 0], [0, 2]])])
        model = ivi_tf.load(model.folder)
    else:
        shutil.move(out / change, tmp_path)
    with pytest.raises(UserError, match=change):
        write_identities(model, asked, out)


@pytest.mark.usefixtures("yunet")
def test_the_arcface_crop_has_its_landmarks_on_the_template():
    pictures, yaws = portraits()
    image, landmarks = arcface.crop(np.asarray(pictures[np.abs(yaws).argmin()].rotate(10)))
    assert image.shape == (112, 112, 3)
    template = np.array(list(arcface.TEMPLATE.values())).view(float)
    assert np.abs(landmarks - template).max() < 7
    assert np.abs(arcface.crop(image)[1] - landmarks).max() < 4
    assert arcface.crop(np.zeros((64, 64, 3), np.uint8)) is None


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(2, 6), st.integers(2, 5), st.integers(0, 99), st.data())
def test_pairs_alternate_and_never_repeat(count, each, seed, data):
    wanted = data.draw(st.integers(1, min(count * each * (each - 1), count * (count - 1) * each**2)))
    pairs = list(draw_pairs(wanted, count, each, seed))
    assert len({frozenset(pair) for pair in pairs if pair[0] != pair[1]}) == len(pairs) == wanted
    assert [one[0] == other[0] for one, other in pairs] == [place % 2 == 0 for place in range(wanted)]
    assert all(person < count and place < each for pair in pairs for person, place in pair)


def test_shards_make_one_set_and_a_resumed_call_the_same_one(model, screened, tmp_path, monkeypatch):
    screened = replace(screened, vary=dict.fromkeys(("pose", "lighting", "glasses"), "off"))
    write_identities(model, screened, tmp_path / "whole")
    for shard in (2, 1):
        write_identities(model, replace(screened, shards=2), tmp_path / "shards", shard)
    # Each shard has spare people of its own, so only those who needed no replacement are the same.
    whole, shards = rows(tmp_path / "whole"), rows(tmp_path / "shards")
    assert [row["file"] for row in shards] == [row["file"] for row in whole]
    assert len({row["seed"] for row in shards}) == 6 and any(row in whole for row in shards)

    def stop_at_the_fourth(sampler, asked, person, *rest, write=writing._write_person):
        if person.number == 3:
            raise KeyboardInterrupt
        return write(sampler, asked, person, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writing, "_write_person", stop_at_the_fourth)
        write_identities(model, screened, tmp_path / "resumed")
    for _ in range(2):
        write_identities(model, screened, tmp_path / "resumed")
        assert rows(tmp_path / "resumed") == rows(tmp_path / "whole")
    with pytest.raises(UserError, match="other options"):
        write_identities(model, replace(screened, count=7), tmp_path / "resumed")


def test_running_out_of_people_is_said(model, screened, tmp_path):
    with pytest.raises(UserError, match="cannot supply 6 distinct people"):
        write_identities(model, replace(screened, truncation=0), tmp_path)


@pytest.mark.parametrize(
    ("choices", "message"), [({"psoe": "on"}, "Did you mean"), ({"pose": "uniform:1"}, "LOW:HIGH")]
)
def test_bad_choices(model, choices, message):
    with pytest.raises(UserError, match=message):
        Variation(model, choices)


def test_a_normal_has_the_deviation_asked_for(model):
    variation = Variation(model, {"pose": "normal:3"})
    rng = np.random.default_rng(0)
    assert variation.pictures(variation.person(rng), 4000, rng)["pose"][:, 1].std() == pytest.approx(3, rel=0.05)
