import csv
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import ivi_tf
from ivi_tf.apps.identities import people, writing
from ivi_tf.apps.identities.screening import Screen
from ivi_tf.apps.identities.variation import Variation
from ivi_tf.apps.identities.writing import Request, write_identities
from ivi_tf.cli.main import main
from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset


@pytest.fixture(scope="module")
def model(run_folder):
    return ivi_tf.load(run_folder)


def embed(images):
    """Stands in for an identity network: fine detail, which tells the pictures of a barely trained model apart."""
    detail = np.diff(images.astype(np.float32), 2, axis=1).reshape(len(images), -1)
    return detail / np.linalg.norm(detail, axis=1, keepdims=True)


@pytest.fixture
def screened(monkeypatch):
    monkeypatch.setattr(writing, "Embedder", lambda *_, **__: SimpleNamespace(embed=embed))
    return Request(6, 3, network="detail", too_close=0.75)


def rows(folder):
    found = [row for path in folder.glob("manifest*.csv") for row in csv.DictReader(path.read_text().splitlines())]
    return sorted(found, key=lambda row: row["file"])


def test_the_manifest_reproduces_each_picture(model, run_folder, tmp_path, capsys):
    options = (
        "--count 3 --per_identity 4 --vary glasses=on --vary pose=uniform:1:2 --vary age=person --vary lighting=off"
    )
    main(f"identities {run_folder} {options} --out {tmp_path}".split())
    assert "No one was checked" in capsys.readouterr().out
    table = rows(tmp_path)
    assert [row["file"] for row in table] == sorted(str(p.relative_to(tmp_path)) for p in tmp_path.glob("*/*.png"))
    assert (len(table), len({(row["identity"], row["seed"], row["gender_0"], row["age_0"]) for row in table})) == (
        12,
        3,
    )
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
    screen = Screen(SimpleNamespace(embed=embed), Dataset(rendered), 16, too_close=limit)
    casting = people.Casting(model, Variation(model, {}), screen, 1.0)
    screen.reals[0] = next(casting.people(0)).embedding
    kept = list(islice(casting.people(0), 40))
    embeddings = np.stack([person.embedding for person in kept])
    assert kept[0].seed > 0
    assert max((embeddings @ screen.reals.T).max(), np.triu(embeddings @ embeddings.T, 1).max()) <= limit + 1e-6
    assert casting.rejected_people["like an earlier one"] > 0
    assert casting.rejected_people.total() == kept[-1].seed + 1 - 40

    everything = embed(people.Casting(model, casting.variation, None, 1.0).pictures(kept[0], 20)[0]) @ embeddings[0]
    screen.same_person = np.median(everything)
    images, _, rejected = casting.pictures(kept[0], 20)
    assert (len(images), rejected >= 10) == (20, True)
    assert (embed(images) @ embeddings[0]).min() >= screen.same_person


def test_shards_and_a_resumed_call_give_the_same_set(model, screened, tmp_path, monkeypatch):
    screened = replace(screened, vary=dict.fromkeys(("pose", "lighting", "glasses"), "off"))
    write_identities(model, screened, tmp_path / "whole")
    for shard in (2, 1):
        write_identities(model, replace(screened, shards=2), tmp_path / "shards", shard)
    assert rows(tmp_path / "shards") == rows(tmp_path / "whole")

    def stop_at_the_fourth(person, *rest, write=writing._write_person):
        if person.number == 3:
            raise KeyboardInterrupt
        return write(person, *rest)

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
    rows = variation.pictures(np.zeros(12), 4000, np.random.default_rng(0))
    assert rows[:, variation.columns.index("pose_1")].std() == pytest.approx(3, rel=0.05)
