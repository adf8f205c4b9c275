"""Label tables in the forms that people save them in."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ivi_tf.core.errors import UserError
from ivi_tf.data.labels import table_files
from ivi_tf.data.labels.names import NameIndex
from ivi_tf.data.labels.picture_labels import labels_from_file

NAMES = ("a.jpg", "sub/café.png", "007.jpg")


def read(folder, text, names=NAMES):
    (folder / "labels.csv").write_bytes(text.encode())
    return labels_from_file(folder / "labels.csv", NameIndex(names)).annotations


@pytest.mark.parametrize(
    "text",
    [
        "9\nHat yaw \n007.jpg  1 3\nz.jpg 1 0\na.jpg  1 -1.5\ncafé.png -1  0.25\n",
        ",Hat,yaw\na.jpg,1,-1.5\ncafé.png,-1,0.25\n007.jpg,1,3\n",
        "\ufeffHats, May;;\r\n;;\r\nFile;Hat;yaw\r\nA.JPG;Yes;-1,5\r\n\r\nsub\\café;NO;0,25\r\n7;yes;3\r\n;;\r\n",
        "Labels, March\nHat\tyaw\tname\nTRUE\t-1.5\t./a\nFALSE\t.25\tcafe\u0301.png\nTRUE\t3\tC:\\photos\\007.jpg",
        ',file,Hat,yaw,\r0,"a.jpg",1.0,"-1,5",\r1, café.png ,0.0,"0,25",\r2,007.jpg,1.0,3,\r',
        "file,Hat,yaw,notes\nabsent,0,1,blurred\na,1,-1.5,x;y\ncafé,0,0.25,y;z\n007,1,3,z;x\n",
    ],
)
def test_forms_of_one_table(tmp_path, text):
    annotations = read(tmp_path, text)
    assert {name: values.tolist() for name, values in annotations.labels.items()} == {"Hat": [1, 0, 1]}
    assert {name: values.tolist() for name, values in annotations.measurements.items()} == {"yaw": [-1.5, 0.25, 3]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,Hat\na,1\ncafé,\n7,1", "line 3: Hat is empty, in a column without a no"),
        ("file Hat Cap\na 1 1\ncafé 1\n7 0 0", "line 3: this row has 2 cells"),
        ("file,Hat\na,1\ncafé,0,5\n7,0", "line 3: this row has 3 cells"),
        ("file,Hat\na,yes\ncafé,no\n7,yse", "line 4: Hat is 'yse'"),
        ("file,Hat\na,1\ncafé,0\n7,-1", "line 3: .*both 0 and -1"),
        ("file,Hat\na,1\ncafé,0\n7,0\nA.jpg,0", "line 5: .*already has a row, on line 2"),
        ("file;size\na;1,250\ncafé;3\n7;4", "line 2: .*decimals or thousands"),
        ("a.jpg,1\ncafé.png,0\n7,0", "line 1: there is no header"),
        ("file,Hat,hat\na,1,1\ncafé,0,1\n7,0,1", "line 1: .*'hat' 2 times"),
        ("", "no row with a picture's name"),
    ],
)
def test_faults_name_the_line(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


def test_names_never_match_in_another_folder(tmp_path):
    names = ["cats/1.jpg", "dogs/1.jpg"]
    with pytest.raises(UserError, match=r"line 2: '1\.jpg' could be cats/1\.jpg or dogs/1\.jpg"):
        read(tmp_path, "file,Hat\n1.jpg,1", names)
    assert NameIndex(names).find("birds/1.jpg") == ()


def test_classes_identities_partition_and_unknown_measurements(tmp_path):
    text = "file,kind,Person,split,age\na,cat,Bo,train,20\nb,Dog,Al,test,\nc,Cat,,val,n/a\nd,Dog,Bo,train,31"
    annotations = read(tmp_path, text, list("abcd"))
    assert {name: values.tolist() for name, values in annotations.labels.items()} == {
        "kind_cat": [1, 0, 1, 0],
        "kind_Dog": [0, 1, 0, 1],
    }
    assert annotations.identities.tolist() == [1, 0, -1, 1]
    assert annotations.is_test.tolist() == [False, True, False, False]
    np.testing.assert_array_equal(annotations.measurements["age"], [20, np.nan, np.nan, 31])


def test_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(table_files, "MAX_TABLE_BYTES", 10)
    with pytest.raises(UserError, match="past the limit"):
        read(tmp_path, "file,Hat\na,1\ncafé,0\n7,0")


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.dictionaries(st.from_regex(r"[a-cé][a-c ,;\"']{0,5}[0-9]", fullmatch=True), st.booleans(), min_size=1),
    st.sampled_from(",;\t|"),
    st.sampled_from([("0", "1"), ("-1", "1"), ("No", "Yes"), ("FALSE", "TRUE")]),
    st.sampled_from(["", ".png"]),
)
def test_whatever_a_csv_writer_writes_is_read(tmp_path_factory, truth, separator, words, ending):
    text = io.StringIO()
    rows = [[name + ending, words[value]] for name, value in truth.items()]
    csv.writer(text, delimiter=separator).writerows([["file", "Hat"], *reversed(rows)])
    annotations = read(tmp_path_factory.mktemp("table"), text.getvalue(), [f"{name}.png" for name in truth])
    assert annotations.labels["Hat"].tolist() == list(truth.values())


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([*',,; \t\n\n\n"01x', "a.jpg", "-1", "Hat", "1e99", "split", "person"]), max_size=16))
def test_any_text_is_read_or_refused_with_a_message(tmp_path_factory, pieces):
    try:
        annotations = read(tmp_path_factory.mktemp("table"), "file,Hat\n" + "".join(pieces), ["a.jpg"])
    except UserError as error:
        assert "labels.csv" in str(error)
    else:
        assert all(values.tolist() in ([0], [1]) for values in annotations.labels.values())
