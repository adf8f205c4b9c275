"""Labels from names, thresholds, workbooks and downloads, and changes to a data set's labels."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openpyxl
import pytest
from data_samples import create, noise, numbered_pictures, numbers_of, save, tool
from hypothesis import given, settings
from hypothesis import strategies as st

from ivi_tf import UserError
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.labels.attach import attach_labels
from ivi_tf.data.labels.cells import cell_value
from ivi_tf.data.labels.picture_labels import labels_from_pattern
from ivi_tf.data.labels.thresholds import threshold_labels

quick = settings(max_examples=60, derandomize=True, deadline=None)


def with_table(folder, text, count=4):
    (folder / "labels.csv").write_text(text)
    photos = numbered_pictures(folder / "photos", count)
    return create("create_from_images", folder / "data", photos, "--labels", folder / "labels.csv", "--shuffle", 0)


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [
        ("{age}_{Female}_*", "25_1_2_20170116174525125.jpg.chip.jpg", {"age": 25, "Female": 1}),
        ("yaleB*_P00A{azimuth}E{elevation}", "a/yaleB01_P00A-035E+15.pgm", {"azimuth": -35, "elevation": 15}),
        ("person*{tilt}{pan}", "Person01/person01103-60+15.jpg", {"tilt": -60, "pan": 15}),
    ],
)
def test_public_sets_names_give_their_numbers(pattern, name, expected):
    found = labels_from_pattern(pattern, [name]).annotations.columns
    assert {key: values[0] for key, values in found.items()} == expected


@quick
@given(st.lists(st.tuples(st.integers(-900, 900), st.integers(2, 120)), min_size=1, max_size=5))
def test_numbers_written_into_names_are_read_back(rows):
    names = [f"img{place}_{pan:+}_{age}.jpg" for place, (pan, age) in enumerate(rows)]
    found = labels_from_pattern("img*_{pan}_{age}", names).annotations.columns
    assert found["age"].tolist() == [age for _, age in rows]
    assert found["pan"].tolist() == [pan for pan, _ in rows] or {pan for pan, _ in rows} <= {-1, 0, 1}


@quick
@given(st.text("{}*?:_ab1/", max_size=12), st.text("A=<>|! .-1xand", max_size=14))
def test_any_pattern_or_threshold_is_read_or_refused(pattern, rule):
    known = Annotations(measurements={"x": np.float32([-2, 0, 2])})
    for read in (lambda: labels_from_pattern(pattern, ["a_1.png"]), lambda: threshold_labels([rule], known, 3)):
        try:
            assert read().has_row.any()
        except UserError as error:
            assert str(error)


@quick
@given(st.integers(-(10**7), 10**7), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_with_separators_is_read_by_its_decimal_mark(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert cell_value(text, marks[1]) == cents / 100


def test_a_threshold_is_unknown_only_where_the_known_columns_do_not_decide_it():
    columns = {"yaw": np.float32([0, -20, np.nan, np.nan]), "pitch": np.float32([0, np.nan, 30, 0])}
    found = threshold_labels(["Turned=|yaw|>15 or |pitch|>10"], Annotations(measurements=columns), 4)
    np.testing.assert_array_equal(found.annotations.labels["Turned"], [0, 1, 1, np.nan])


def test_a_workbook_and_a_hugging_face_folder_give_the_same_labels(tmp_path):
    photos, book = numbered_pictures(tmp_path / "photos", 4), openpyxl.Workbook()
    rows = [{"file_name": f"p{index}.png", "smiling": index > 1, "age": 20.5 + index} for index in range(4)]
    for row in (["My labels"], list(rows[0]), *(list(row.values()) for row in rows)):
        book.active.append(row)
    book.save(tmp_path / "labels.xlsx")
    from_book = create("create_from_images", tmp_path / "a", photos, "--labels", tmp_path / "labels.xlsx")
    (photos / "metadata.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for data in (from_book, create("create_from_images", tmp_path / "b", photos)):
        np.testing.assert_array_equal(data.column("smiling"), numbers_of(data) > 1)
        np.testing.assert_array_equal(data.column("age"), numbers_of(data) + 20.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file;price\np0.png;1.200\np1.png;950\np2.png;12.500\np3.png;45", "ambiguous"),
        ("file,Smiling\np0.png,yes\np1.png,\np2.png,yes\np3.png,", "no or unknown"),
        ("file,Smiling\np0.png,yes\np1.png,no\np2.png,yes\nq3.png,no", "no row for 1"),
    ],
)
def test_what_could_mean_two_things_is_refused(tmp_path, text, message):
    with pytest.raises(SystemExit, match=message):
        with_table(tmp_path, text)
    assert not (tmp_path / "data").exists()


def test_peoples_names_never_become_labels_and_any_heading_holds_out(tmp_path):
    data = with_table(tmp_path, "file,name,set\np0.png,Ada,train\np1.png,Ada,train\np2.png,Bob,test\np3.png,Bob,test")
    assert (data.columns, data.identities.tolist(), data.test_indices.tolist()) == ((), [0, 0, 1, 1], [2, 3])


def test_a_test_folder_above_the_classes_is_held_out(tmp_path):
    for index in range(8):
        save(
            tmp_path / "photos" / ("test", "train")[index > 1] / ("cat", "dog")[index % 2] / f"{index}.png", noise(4, 4)
        )
    data = create("create_from_images", tmp_path / "data", tmp_path / "photos", "--folders", "classes")
    assert data.columns == ("cat", "dog")
    assert sorted(data.names[index] for index in data.test_indices) == ["test/cat/0.png", "test/dog/1.png"]


def test_a_partial_table_changes_only_its_own_rows(tmp_path):
    data = with_table(tmp_path, "file,person,split\np0.png,A,train\np1.png,A,train\np2.png,B,test\np3.png,C,test")
    (tmp_path / "ages.csv").write_text("file,age,person,split\np0.png,31,A,train\np2.png,45,B,test")
    tool("attach_labels", data.path, tmp_path / "ages.csv")
    data = Dataset(data.path)
    assert (data.identities.tolist(), data.test_indices.tolist()) == ([0, 0, 1, 2], [2, 3])
    np.testing.assert_array_equal(data.column("age"), [31, np.nan, 45, np.nan])


def test_changes_made_at_once_all_survive(tmp_path):
    data = with_table(tmp_path, "file,age\np0.png,10\np1.png,20\np2.png,30\np3.png,40")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda age: attach_labels(data, thresholds=[f"Over{age}=age>{age}"]), (10, 20, 30)))
    assert [Dataset(data.path).column(f"Over{age}").sum() for age in (10, 20, 30)] == [3, 2, 1]
