"""The stored format, and data sets that are damaged."""

import shutil
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest
from data_samples import create, noise, numbered_pictures, tool
from hypothesis import given, settings
from hypothesis import strategies as st

from ivi_tf.core.errors import UserError
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.records import RecordFile, bytes_per_image, encode_pyramid
from ivi_tf.data.writer import Batch, stored_order, write_dataset

REFERENCE = Path(__file__).parent / "reference"


def write(out, count=6, side=16, seed=0):
    annotations = Annotations(
        {"Odd": np.arange(count) % 2},
        {"size": np.arange(count) / 2},
        identities=np.resize([70, -1, 5], count),
        is_test=np.arange(count) >= count - 2,
    )
    write_dataset(out, noise(count, side, side, 3, seed=seed), Batch, side, 3, annotations)
    return out


def test_our_records_are_nvidias_at_every_level(tmp_path):
    ours, theirs = create("create_from_images", tmp_path / "set", REFERENCE / "images"), Dataset(REFERENCE / "records")
    for level, side in ((2, 4), (3, 8), (4, 16)):
        np.testing.assert_array_equal(ours.images(range(10), side), theirs.images(range(10), side))
        written = (ours.path / f"set-r0{level}.tfrecords").read_bytes()
        expected = (theirs.path / f"records-r0{level}.tfrecords").read_bytes()
        # The original writes the two features in either order. Where it chose ours, the bytes are the same.
        records = [np.frombuffer(content, np.uint8).reshape(10, -1) for content in (written, expected)]
        same_order = [row.tobytes().index(b"shape") < row.tobytes().index(b"data") for row in records[1]]
        assert (records[0] == records[1]).all(1).tolist() == same_order
    assert ours.names == [f"0{index}.png" for index in (4, 0, 7, 5, 8, 3, 1, 6, 9, 2)]


def test_published_order_and_sizes():
    assert stored_order(30000)[:3].tolist() == [25665, 16464, 22386]
    assert bytes_per_image(3, 1024) == 98 + 247 + 823 + 3127 + 12343 + 49214 + 196670 + 786494 + 3145795


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.sampled_from([4, 8, 32, 128]), st.sampled_from([1, 3]), st.lists(st.integers(0, 2), max_size=5))
def test_any_records_read_back(tmp_path_factory, side, channels, indices):
    images, path = noise(3, side, side, channels), tmp_path_factory.mktemp("records") / "file"
    path.write_bytes(encode_pyramid(images)[side])
    np.testing.assert_array_equal(RecordFile(path).read(indices), images[indices])


def test_annotations_read_back(tmp_path):
    dataset = Dataset(write(tmp_path / "set"))
    assert dataset.labels.tolist() == [[0], [1]] * 3
    assert dataset.column("size").tolist() == [0, 0.5, 1, 1.5, 2, 2.5]
    assert dataset.identities.tolist() == [1, -1, 0] * 2
    assert (dataset.training_indices.tolist(), dataset.test_indices.tolist()) == ([0, 1, 2, 3], [4, 5])
    with pytest.raises(UserError, match="Did you mean 'Odd'"):
        dataset.column("od")


def test_nvidias_labels_get_numbered_columns(tmp_path):
    folder = shutil.copytree(REFERENCE / "records", tmp_path / "set")
    with (folder / "x-rxx.labels").open("wb") as file:
        np.save(file, np.eye(10, 2, dtype=np.float32))
    dataset = Dataset(folder)
    assert dataset.columns == ("label0", "label1")
    assert dataset.column("label1").nonzero()[0].tolist() == [1]
    assert (dataset.identities, dataset.factors, len(dataset.training_indices)) == (None, (), 10)


def test_fingerprint_follows_content_not_path(tmp_path):
    first, same, other = (Dataset(write(tmp_path / name, seed=name == "c")) for name in "abc")
    assert first.fingerprint == same.fingerprint != other.fingerprint
    with (same.path / "b-rxx.labels").open("wb") as file:
        np.save(file, 1 - same.labels)
    assert Dataset(same.path).fingerprint != first.fingerprint


@pytest.mark.parametrize(
    ("name", "keep", "message"),
    [
        ("set-r04.tfrecords", 1000, "truncated"),
        ("set-r04.tfrecords", 823 * 2, "holds 2 images"),
        ("set-r02.tfrecords", 0, "empty, damaged"),
        ("set-r03.tfrecords", None, "lacks its 8 px file"),
        ("set-rxx.labels", 135, "truncated"),
        ("set-rxx.labels", None, "should have a .*labels file"),
        ("annotations.npz", 100, "damaged"),
        ("annotations.npz", None, "missing"),
        ("description.json", 20, "damaged"),
    ],
)
def test_cut_and_missing_files_are_refused(tmp_path, name, keep, message):
    path = write(tmp_path / "set") / name
    path.unlink() if keep is None else path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(UserError, match=message):
        Dataset(path.parent)


@pytest.mark.parametrize("name", ["set-r05.tfrecords", "set-rxx.labels", "annotations.npz"])
def test_files_left_from_a_larger_set_are_refused(tmp_path, name):
    shutil.copy(write(tmp_path / "large/set", 9, 32) / name, write(tmp_path / "set"))
    with pytest.raises(UserError, match=name):
        Dataset(tmp_path / "set")


def test_a_changed_byte_is_caught_on_reading(tmp_path):
    path = write(tmp_path / "set") / "set-r04.tfrecords"
    content = bytearray(path.read_bytes())
    content[823 * 2 + 400] ^= 1
    path.write_bytes(content)
    with pytest.raises(UserError, match="damaged at image 2"):
        Dataset(path.parent).images([1, 2])


def test_an_occupied_output_is_left_alone(tmp_path):
    source = numbered_pictures(tmp_path / "pictures", 2)
    with pytest.raises(SystemExit, match="not an empty folder"):
        tool("create_from_images", source, source)
    assert len(list(source.iterdir())) == 2


def test_too_little_disk_is_refused_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "total free")(1000, 100))
    with pytest.raises(UserError, match="Free some space"):
        write(tmp_path / "set")
    assert not list(tmp_path.iterdir())


def test_worker_processes_keep_the_order(tmp_path):
    dataset = Dataset(write(tmp_path / "set", 1500, 4))
    np.testing.assert_array_equal(dataset.images(range(1500)), noise(1500, 4, 4, 3))
