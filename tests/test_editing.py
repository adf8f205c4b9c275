"""Using an editor: from Python, from the command line and from a SavedModel."""

import json

import numpy as np
import pytest
import tensorflow as tf
from editors import photograph, pictures
from PIL import Image, ImageCms

import ivi_tf
from ivi_tf.apps.export.export import export
from ivi_tf.cli.main import main
from ivi_tf.core.errors import UserError
from ivi_tf.images import png
from ivi_tf.images.eyes import MainFace
from ivi_tf.models.framing import usual_square

BAR = "_b_Bar_b_"


@pytest.fixture(scope="module")
def editor(editor_folder):
    return ivi_tf.load(editor_folder)


def edit(editor, source, out, *flags):
    """These pictures show no face, so their central square is asked for."""
    main(["edit", str(editor.folder), str(source), "--eyes=none", "--out", str(out), *(flags or [f"--set={BAR}=1"])])


def opened(path):
    with Image.open(path) as picture:
        return np.asarray(picture)


def test_it_draws_what_is_asked_and_leaves_the_rest(editor):
    plain = pictures([[0, 0, 0]] * 4, seed=1)
    change = editor.edit(plain, **{BAR: 1}).astype(int) - plain
    assert change[:, 10:13, 4:12].mean() > 30 and np.abs(change[:, :7]).mean() < 8


def test_what_is_already_so_is_left_exactly_alone(editor, tmp_path):
    photo = photograph(tmp_path / "a.png", (0, 1, 1))
    assert [round(float(each)) for each in editor.read(photo).values()] == [0, 1, 1]
    assert (editor.edit(photo, Blond_Hair=1, Black_Hair=0, **{BAR: 1}) == photo).all()
    assert (editor.edit(photo, strength=0, Black_Hair=1) == photo).all()


def test_asking_also_for_what_is_so_gives_the_generator_the_same_labels(editor):
    read = tf.constant([[0.9, 0.1, 0.1]])
    for changes in ([0.0, 0, 1], [1.0, -1, 1]):
        assert np.concatenate(editor._labels(read, tf.constant([changes]))).tolist() == [[1, 0, 0], [1, 0, 1]]


def test_one_hair_colour_replaces_another(editor):
    black = pictures([[1, 0, 0]] * 2, seed=1)
    blond = editor.edit(black, Blond_Hair=1)
    assert (blond == editor.edit(black, Blond_Hair=1, Black_Hair=0)).all()
    assert (editor.read(blond)["Blond_Hair"] > 0.5).all() and (editor.read(blond)["Black_Hair"] < 0.5).all()


def test_the_change_grows_with_the_strength(editor):
    plain = pictures([[0, 0, 0]], seed=1).repeat(3, 0)
    sizes = np.abs(editor.edit(plain, [0.25, 0.5, 1], **{BAR: 1}).astype(int) - plain).mean((1, 2, 3))
    np.testing.assert_allclose(sizes / sizes[2], [0.25, 0.5, 1], atol=0.08)


def test_a_large_photograph_keeps_its_size_and_its_grain(editor, tmp_path):
    photo = photograph(tmp_path / "a.png")
    edited = editor.edit(photo, **{BAR: 1})
    assert edited.shape == photo.shape and (edited[:, :27] == photo[:, :27]).all()
    assert (edited[60:78, 51:99].mean() - photo[60:78, 51:99].mean()) > 30
    grain = [np.abs(np.diff(each[:36, 27:123].astype(int), axis=1)).mean() for each in (edited, photo)]
    assert grain[0] > 0.95 * grain[1]


@pytest.mark.parametrize("shape", [(1, 1, 3), (5, 9), (40, 7, 1), (0, 8, 8, 3)])
def test_odd_shapes(editor, shape):
    assert editor.edit(np.zeros(shape, np.uint8), Blond_Hair=1).shape[:2] == shape[:2]


def test_eyes_find_the_face_in_a_turned_photograph(editor, tmp_path):
    photo = photograph(tmp_path / "a.png", size=(300, 200))
    upright = editor.edit(photo, eyes=[102 + 36.192, 45.408, 102 + 59.808, 45.408], **{BAR: 1}).astype(int)
    assert (upright - photo)[60:78, 126:174].mean() > 30 and (upright[100:] == photo[100:]).all()
    # A quarter turn clockwise takes x, y to 200 - y, x.
    turned = editor.edit(np.rot90(photo, -1), eyes=[200 - 45.408, 138.192, 200 - 45.408, 161.808], **{BAR: 1})
    assert np.abs(np.rot90(turned) - upright).max() <= 2
    with pytest.raises(UserError, match="not within 300 x 200"):
        editor.edit(photo, eyes=[10, 10, 400, 10], Blond_Hair=1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--set Blond_Hair=1 --set Blond_Hair=0", "both 1 and 0"),
        ("--set Blond_Hair=1 --eyes 0.4,0.45,0.6,0.45", "too close together"),
        ("--set Blond_Hair=1 --out result.png", "names a file"),
        ("--strength 1", "Say what to change"),
    ],
)
def test_slips_on_the_command_line(editor, tmp_path, flags, message):
    photograph(tmp_path / "a.png")
    with pytest.raises(SystemExit, match=message):
        edit(editor, tmp_path / "a.png", tmp_path / "out", *flags.split())


def test_the_command_writes_what_python_returns(editor, tmp_path, capsys):
    photo = photograph(tmp_path / "in" / "sub" / "é.1.PNG")
    photograph(tmp_path / "in" / "done.bmp", (0, 0, 1))
    (tmp_path / "in" / "._x.jpg").write_text("stray")
    for _ in range(2):
        edit(
            editor,
            tmp_path / "in",
            tmp_path / "in/out",
            f"--set={BAR}=yes",
            "--strength=0.5",
            "--strip=3",
            "--heat_map",
        )
    assert "Wrote 2 picture(s)" in (said := capsys.readouterr().out) and "already: done.bmp" in said
    edited, strip, heat = (opened(tmp_path / f"in/out/sub/é.1{ending}.png") for ending in ("", ".strip", ".heat"))
    assert (edited == editor.edit(photo, 0.5, **{BAR: 1})).all()
    assert (strip[:, :150] == photo).all() and (strip[:, 300:] == edited).all()
    for path in (tmp_path / "in/out/sub").iterdir():
        assert png.RETOUCHED.encode() in path.read_bytes()
    assert heat[60:78, 51:99].mean() > 10 * heat[:, :20].mean()


def test_colours_are_kept_and_the_place_is_not(editor, tmp_path):
    profile, exif = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "at home"
    Image.new("RGBA", (40, 20)).save(tmp_path / "a.webp", icc_profile=profile, exif=exif)
    edit(editor, tmp_path / "a.webp", tmp_path)
    with Image.open(tmp_path / "a.png") as result:
        assert result.size == (20, 40) and result.info["icc_profile"] == profile and not result.getexif()
        assert result.info["DigitalSourceType"] == png.RETOUCHED


def test_nothing_is_written_over(editor, tmp_path):
    photo = photograph(tmp_path / "in/a.png")
    with pytest.raises(SystemExit, match="would replace it"):
        edit(editor, tmp_path / "in", tmp_path / "in")
    assert (opened(tmp_path / "in/a.png") == photo).all()
    edit(editor, tmp_path / "in", tmp_path / "out")
    with pytest.raises(SystemExit, match="Choose another --out"):
        edit(editor, tmp_path / "in", tmp_path / "out", "--set", "Blond_Hair=1")
    photograph(tmp_path / "in/A.jpg")
    with pytest.raises(SystemExit, match="would both become"):
        edit(editor, tmp_path / "in", tmp_path / "other")


def test_a_broken_picture_is_named_and_can_be_passed_over(editor, tmp_path, caplog):
    photograph(tmp_path / "in/good.png")
    (tmp_path / "in/camera.NEF").write_bytes(b"raw")
    (tmp_path / "in/bad.png").write_bytes(b"\x89PNG")
    with pytest.raises(SystemExit, match=r"bad\.png.*--skip_broken"):
        edit(editor, tmp_path / "in", tmp_path / "out")
    edit(
        editor,
        tmp_path / "in",
        tmp_path / "out",
        "--set",
        "Blond_Hair=1",
        "--skip_broken",
        "--out",
        str(tmp_path / "o"),
    )
    assert [path.name for path in (tmp_path / "o").iterdir()] == ["good.png"] and "camera.NEF" in caplog.text


def test_a_photograph_without_a_face_is_refused_and_in_a_folder_skipped(editor, tmp_path, capsys, monkeypatch):
    def main_face(photo):
        return {150: MainFace([20, 30, 40, 30], faces=2), 160: MainFace([20, 30, 40, 30], yaw=-60)}.get(photo.shape[1])

    monkeypatch.setattr("ivi_tf.models.framing.main_face", main_face)
    for name, width in (("group", 150), ("profile", 160), ("wall", 170)):
        photograph(tmp_path / f"in/{name}.png", size=(width, 96))
    command = ["edit", str(editor.folder), f"--set={BAR}=1", "--out", str(tmp_path / "out")]
    with pytest.raises(SystemExit, match=r"wall\.png: No face.*--eyes none"):
        main([*command, str(tmp_path / "in/wall.png")])
    with pytest.raises(SystemExit, match=r"profile\.png: .* 60 degrees.*--eyes 20,30,40,30"):
        main([*command, str(tmp_path / "in/profile.png")])
    assert not (tmp_path / "out").exists()
    main([*command, str(tmp_path / "in")])
    said = capsys.readouterr().out
    assert all(part in said for part in ("Skipped 2", "wall.png: No face", "main one was edited: group.png"))
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["group.png"]
    expected = editor.edit(opened(tmp_path / "in/group.png"), eyes=[20, 30, 40, 30], **{BAR: 1})
    assert (opened(tmp_path / "out/group.png") == expected).all()
    with pytest.raises(SystemExit, match="--skip_broken"):
        main([*command, str(tmp_path / "in"), "--eyes=auto", "--out", str(tmp_path / "other")])
    (tmp_path / "in/group.png").unlink()
    with pytest.raises(SystemExit, match="No picture of"):
        main([*command, str(tmp_path / "in")])


def test_an_edit_with_a_very_long_profile_can_be_repeated(editor, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + bytes(2**21)
    Image.new("RGB", (40, 20)).save(tmp_path / "a.jpg", icc_profile=profile)
    edit(editor, tmp_path / "a.jpg", tmp_path / "out")
    first = (tmp_path / "out/a.png").read_bytes()
    edit(editor, tmp_path / "a.jpg", tmp_path / "out")
    assert (tmp_path / "out/a.png").read_bytes() == first and b"iCCP" in first


def test_pictures_that_lie_in_out_are_named(editor, tmp_path, capsys):
    for name in ("a.png", "more/b.png"):
        photograph(tmp_path / name)
    for _ in range(2):
        edit(editor, tmp_path, tmp_path / "more")
        assert capsys.readouterr().out.endswith("lie in --out: more/b.png\n")


def test_a_photograph_too_large_for_memory_is_refused(editor, tmp_path, monkeypatch):
    Image.new("L", (4100, 4100)).save(tmp_path / "large.jpg")
    monkeypatch.setattr("ivi_tf.core.limits.memory", lambda: 10**9)
    with pytest.raises(SystemExit, match=r"large\.jpg: .* GB of memory"):
        edit(editor, tmp_path / "large.jpg", tmp_path / "out")


def test_each_kind_of_model_refuses_the_others_commands(editor, run_folder, tmp_path):
    with pytest.raises(SystemExit, match=r"holds an editor.*needs a generator"):
        main(["generate", str(editor.folder), "--out", str(tmp_path)])
    with pytest.raises(SystemExit, match=r"has no encoder"):
        main(["edit", str(run_folder), str(tmp_path), "--out", str(tmp_path)])


def test_the_saved_model_makes_the_same_edits(editor, tmp_path):
    folder, photo = export(editor, tmp_path / "served"), photograph(tmp_path / "a.png", (1, 0, 0))
    card, saved = json.loads((folder / "assets.extra/card.json").read_text()), tf.saved_model.load(str(folder))
    assert card["attributes"] == ["Black_Hair", "Blond_Hair", BAR]
    expected, changes = editor.edit(photo, 0.5, Blond_Hair=1, **{BAR: 1}), tf.constant([[0, 0.5, 0.5]])
    served = saved.signatures["serving_default"]
    assert (served(images=photo[None], changes=changes)["images"].numpy() == expected).all()
    files = saved.signatures["png"](image_bytes=tf.constant([(tmp_path / "a.png").read_bytes()]), changes=changes)
    assert (tf.io.decode_png(files["png_bytes"][0]).numpy() == expected).all()
    for bad, rule in (([[1.0, 1, 0]], "exclude each other"), ([[0.0, 2, 0]], "from -1 to 1")):
        with pytest.raises(tf.errors.InvalidArgumentError, match=rule):
            served(images=photo[None], changes=tf.constant(bad))


def test_evaluating_an_editor(editor, patches, tmp_path):
    main(["evaluate", str(editor.folder), "--data", str(patches), "--metrics", "edit", "swd", "--out", str(tmp_path)])
    results = json.loads((tmp_path / "results.json").read_text())
    assert (results["edit"]["partition"], results["edit"]["count"]) == ("test", 40)
    summary = results["summary"]
    assert summary["edit accuracy"] > 0.8 and summary["edit damage"] < 0.2 and 12 < summary["edit PSNR"] < 35
    assert (summary["no-change PSNR"], summary["no-change SSIM"]) == (100, 1) and summary["swd"] > 0
    assert "Each attribute, flipped" in (page := (tmp_path / "report.html").read_text()) and "<b>" not in page


def test_a_celeba_model_takes_the_usual_crop_of_an_aligned_picture():
    assert usual_square((218, 178), "celeba").numpy().tolist() == [57, 25, 128]
    assert usual_square((436, 356), "celeba").numpy().tolist() == [114, 50, 256]
    assert usual_square((218, 178), "").numpy().tolist() == [20, 0, 178]
