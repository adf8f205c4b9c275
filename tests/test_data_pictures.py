"""The pictures that people have, and data sets made from them."""

import json
import shutil
import zipfile

import numpy as np
import pytest
from data_samples import create, noise, numbered_pictures, numbers_of, save, tool
from PIL import Image

from ivi_tf.core.errors import UserError
from ivi_tf.data import listing, pictures
from ivi_tf.data.pictures import list_pictures, read_picture


def test_messy_folder_and_its_zip_give_the_clean_data_set(tmp_path):
    images = noise(10, 16, 16, 3)
    images[:3] = images[:3, ..., :1]
    for index, image in enumerate(images):
        save(tmp_path / f"clean/{index}.png", image)
    messy, turned = tmp_path / "messy", Image.Exif()
    turned[0x0112] = 6
    save(messy / "0.pgm", images[0, ..., 0])
    save(messy / "1.png", images[1, ..., 0].astype(np.uint16) * 257)
    save(messy / "2.pgm", images[2, ..., 0].astype(np.uint16) * 257)
    save(messy / "3 café.PNG", Image.fromarray(images[3]).convert("RGBA"))
    save(messy / "4/deep/x.TIFF", Image.fromarray(images[4]).convert("CMYK"))
    palette = Image.fromarray(np.arange(256, dtype=np.uint8).reshape(16, 16))
    palette.putpalette(images[5].tobytes())
    save(messy / "5.png", palette)
    save(messy / "6.webp", images[6], lossless=True)
    save(messy / "7.bmp", np.pad(images[7], [(0, 0), (5, 5), (0, 0)]))
    save(messy / "8.png", np.rot90(images[8]), exif=turned)
    save(messy / "9.jpg", images[9].repeat(3, 0).repeat(3, 1), format="PNG")
    for stray in (".DS_Store", "._0.jpg", "Thumbs.db", "notes.txt"):
        (messy / stray).write_text("stray")
    save(messy / "__MACOSX/x.png", images[0])
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "messy")
    for number, source in enumerate((tmp_path / "clean", messy, archive)):
        dataset = create("create_from_images", tmp_path / f"set{number}", source, "--shuffle", 0)
        np.testing.assert_array_equal(dataset.images(range(len(dataset))), images)


def test_transparency_becomes_white(tmp_path):
    picture = read_picture(save(tmp_path / "a.png", np.zeros((4, 4, 4), np.uint8)))
    assert (picture.mode, picture.getpixel((0, 0))) == ("RGB", (255, 255, 255))


def test_one_channel_only_if_every_picture_is_grey(tmp_path):
    for index in range(40):
        save(tmp_path / f"in/{index:02}.png", noise(20, 23, 1).repeat(3, 2))
    grey = create("create_from_images", tmp_path / "grey", tmp_path / "in")
    assert (grey.channels, grey.resolution) == (1, 16)
    save(tmp_path / "in/last.png", noise(20, 23, 3))
    assert create("create_from_images", tmp_path / "colour", tmp_path / "in", "--shuffle", 0).channels == 3


def test_broken_pictures_are_named_and_labels_stay_in_line(tmp_path, capsys):
    source = numbered_pictures(tmp_path / "in", 140)
    (source / "p3.png").write_bytes((source / "p3.png").read_bytes()[:45])
    (source / "p77.png").write_bytes(b"")
    table = tmp_path / "labels.csv"
    table.write_text("file,Odd,number\n" + "".join(f"p{i},{i % 2},{i}\n" for i in reversed(range(140))))
    with pytest.raises(SystemExit, match=r"p(3|77).png cannot be read.*--skip_broken"):
        tool("create_from_images", tmp_path / "set", source, "--labels", table)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "labels.csv"]
    dataset = create("create_from_images", tmp_path / "set", source, "--labels", table, "--skip_broken")
    numbers = numbers_of(dataset)
    assert set(range(140)) - set(numbers) == {3, 77}
    assert dataset.column("number").tolist() == numbers.tolist()
    assert dataset.column("Odd").tolist() == (numbers % 2).tolist()
    assert dataset.names == [f"p{number}.png" for number in numbers]
    assert "p77.png" in capsys.readouterr().out


def test_unlabelled_pictures_are_left_out_only_on_request(tmp_path):
    source, table = numbered_pictures(tmp_path / "in", 4), tmp_path / "labels.csv"
    table.write_text("file,Odd\np0,no\np1,\np3,yes\n")
    kept = create("create_from_images", tmp_path / "all", source, "--labels", table, "--shuffle", 0)
    np.testing.assert_array_equal(kept.column("Odd"), [0, np.nan, np.nan, 1])
    dataset = create("create_from_images", tmp_path / "set", source, "--labels", table, "--skip_unlabelled")
    assert dict(zip(numbers_of(dataset), dataset.column("Odd"), strict=True)) == {0: 0, 3: 1}


@pytest.mark.parametrize(
    ("size", "factor"),
    [((640, 512), 8), ((640, 480), 2), ((480, 264), 4), ((322, 250), 2), ((320, 240), 1), ((99, 80), 1)],
)
def test_a_large_jpeg_is_decoded_smaller_to_nearly_the_same_image(tmp_path, size, factor):
    turned = Image.Exif()
    turned[0x0112] = 6
    photo = Image.fromarray(noise(24, 24)).resize(size, Image.Resampling.BICUBIC)  # A shift or another filter shows.
    file = save(tmp_path / "in/a.jpg", photo, exif=turned, quality=95)
    save(tmp_path / "in/b.png", read_picture(file))
    assert read_picture(file, for_resolution=16).size == (size[1] // factor, size[0] // factor)
    dataset = create("create_from_images", tmp_path / "set", tmp_path / "in", "--resolution", 16)
    assert np.abs(np.diff(dataset.images([0, 1]).astype(int), axis=0)).mean() < 1


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PIXELS", 99)
    with pytest.raises(UserError, match="10x10 is past the limit"):
        read_picture(save(tmp_path / "large.png", noise(10, 10)))
    monkeypatch.setattr(listing, "MAX_MEMBER_BYTES", 10**5)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.png", bytes(10**6))
    with pytest.raises(UserError, match="unpacks to"):
        list_pictures(tmp_path / "a.zip")


def test_folders_as_classes_identities_and_domains(tmp_path):
    cats, dogs = numbered_pictures(tmp_path / "in/cats", 2), numbered_pictures(tmp_path / "in/dogs", 3)
    classes = create("create_from_images", tmp_path / "a", tmp_path / "in", "--folders", "classes", "--shuffle", 0)
    assert (classes.columns, classes.labels.tolist()) == (("cats", "dogs"), [[1, 0]] * 2 + [[0, 1]] * 3)
    people = create("create_from_images", tmp_path / "b", tmp_path / "in", "--folders", "identities", "--shuffle", 0)
    assert (people.columns, people.identities.tolist()) == ((), [0, 0, 1, 1, 1])
    domains = create("create_from_domains", tmp_path / "c", cats, dogs)
    assert domains.columns == ("dogs",)
    assert domains.column("dogs").tolist() == [name.startswith("dogs/") for name in domains.names]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([["00000/p1.png", 2], ["00000/p0.png", 0]], [[1, 0], [0, 1]]),
        ([["00000/p1.png", [1.0, 1.0]], ["00000/p0.png", [0.0, 1.0]]], [[0, 1], [1, 1]]),
        (None, [[], []]),
    ],
)
def test_dataset_json(tmp_path, labels, expected):
    source = numbered_pictures(tmp_path / "in/00000", 2).parent
    (source / "dataset.json").write_text(json.dumps({"labels": labels}))
    archive = shutil.make_archive(tmp_path / "packed", "zip", source)
    assert create("create_from_images", tmp_path / "set", archive, "--shuffle", 0).labels.tolist() == expected


def test_pairs_share_an_identity(tmp_path):
    pairs = noise(3, 8, 16, 3)
    for pair, name in zip(pairs, ("train/0", "train/1", "val/0"), strict=True):
        save(tmp_path / f"in/{name}.png", pair)
    dataset = create("create_from_pairs", tmp_path / "set", tmp_path / "in", "--column", "edges")
    for image, pair, right in zip(dataset.images(range(6)), dataset.identities, dataset.column("edges"), strict=True):
        np.testing.assert_array_equal(image, pairs[pair, :, 8:] if right else pairs[pair, :, :8])
    assert dataset.identities[dataset.test_indices].tolist() == [2, 2]
