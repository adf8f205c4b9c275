"""Files as cameras, phones and downloads leave them, and photographs of faces."""

import os

import numpy as np
import pytest
from data_samples import create, noise, numbered_pictures, save
from finder import portraits, yunet  # noqa: F401
from PIL import Image, ImageFilter, PngImagePlugin
from scipy.io import savemat

from ivi_tf import UserError
from ivi_tf.data.pictures import list_pictures, read_picture


def test_heic_mpo_and_a_png_with_a_long_history_are_read(tmp_path):
    red, history = Image.new("RGB", (64, 64), (200, 30, 30)), PngImagePlugin.PngInfo()
    history.add_itxt("XML:com.adobe.xmp", "x" * 2**21, zip=True)
    save(tmp_path / "photos" / "a.heic", red)
    save(tmp_path / "photos" / "b.mpo", red, save_all=True, append_images=[Image.new("RGB", (64, 64))])
    save(tmp_path / "photos" / "c.png", red, pnginfo=history)
    data = create("create_from_images", tmp_path / "data", tmp_path / "photos")
    np.testing.assert_allclose(data.images(range(3)).mean((1, 2)), [(200, 30, 30)] * 3, atol=4)


def test_sixteen_bits_that_may_be_twelve_are_refused(tmp_path):
    save(tmp_path / "full.png", np.full((4, 4), 65535, np.uint16))
    assert np.asarray(read_picture(tmp_path / "full.png")).min() == 255
    with pytest.raises(UserError, match=r"dim\.png.*4095"):
        read_picture(save(tmp_path / "dim.png", np.full((4, 4), 4095, np.uint16)))


def test_thumbnails_are_not_taken_as_further_pictures(tmp_path):
    for index in range(3):
        picture = Image.fromarray(noise(4, 4, 3, seed=index))
        save(tmp_path / "ffhq" / "images1024x1024" / f"{index}.png", picture.resize((32, 32)))
        save(tmp_path / "ffhq" / "thumbnails128x128" / f"{index}.png", picture.resize((8, 8)))
    data = create("create_from_images", tmp_path / "data", tmp_path / "ffhq")
    assert (len(data), data.resolution) == (3, 32)


def test_a_folder_that_cannot_be_listed_is_named(tmp_path, monkeypatch):
    for name in ("cats", "dogs"):
        numbered_pictures(tmp_path / name, 1)
    scan = os.scandir

    def failing(path):
        if str(path).endswith("dogs"):
            raise OSError(5, "Input/output error", str(path))
        return scan(path)

    monkeypatch.setattr(os, "scandir", failing)
    with pytest.raises(UserError, match="dogs"):
        list_pictures(tmp_path)


def test_svhns_own_file_calls_zero_ten(tmp_path):
    images = noise(1, 32, 32, 3).repeat(3, 0)
    savemat(tmp_path / "train_32x32.mat", {"X": images.transpose(1, 2, 3, 0), "y": np.uint8([[10], [10], [3]])})
    data = create("create_svhn", tmp_path / "data", tmp_path / "train_32x32.mat")
    np.testing.assert_array_equal(data.images(range(3)), images)
    assert [data.column(name).sum() for name in data.columns[:4]] == [2, 0, 0, 1]


@pytest.mark.usefixtures("yunet")
def test_faces_are_found_labelled_and_accounted_for(tmp_path, capsys, caplog):
    faces, yaws = portraits()
    for index, face in enumerate(faces):
        photo = Image.new("RGB", (200, 160), "grey")
        photo.paste(face, (20 + 8 * index, 30))
        save(tmp_path / "photos" / f"face{index}.png", photo.rotate(90 * (index == 0), expand=True))
    save(tmp_path / "photos" / "wall.png", Image.fromarray(noise(90, 90, 3)).filter(ImageFilter.BoxBlur(5)))
    data = create("create_from_images", tmp_path / "data", tmp_path / "photos", "--faces", "--resolution", 32)
    assert "wall.png: no face" in "".join(capsys.readouterr()) + caplog.text
    assert len(data) >= 7 and "face0.png" in data.names and (data.path / "contact-sheet.png").exists()
    assert [factor.name for factor in data.factors] == ["pose", "lighting"]
    assert data.annotations.framing == "celeba" and {"yaw", "Non_Frontal"} <= data.model_labelled.keys()
    assert np.corrcoef(data.column("yaw"), [yaws[int(name[4])] for name in data.names])[0, 1] > 0.8
