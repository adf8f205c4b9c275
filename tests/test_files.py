"""The one rule for writing, on ordinary disks and on mounts that lack something."""

import errno
import fcntl
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from ivi_tf import UserError
from ivi_tf.core import files, limits, seals
from ivi_tf.images import png

PIXELS = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)


def failing(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


def write(path):
    with files.output_file(path) as partial:
        Image.fromarray(PIXELS).save(partial)


def fill(folder):
    with files.atomic_folder(folder) as partial:
        (partial / "a").write_text("a")
        files.write_json(partial / "b.json", {})


@pytest.mark.parametrize("name", ["a.png", "a.JPG", "a.gif"])
def test_only_our_own_unchanged_file_is_replaced(tmp_path, name):
    Image.fromarray(PIXELS).save(theirs := tmp_path / f"my-{name}")
    before = theirs.read_bytes()
    with pytest.raises(UserError, match="already exists"):
        write(theirs)
    assert theirs.read_bytes() == before

    write(ours := tmp_path / name)
    write(ours)
    with Image.open(ours) as sealed, Image.open(theirs) as plain:
        np.testing.assert_array_equal(sealed, plain)
    content = ours.read_bytes()
    for place in np.random.default_rng(0).integers(len(content), size=50):
        ours.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        assert not seals.is_sealed(ours)


def test_a_picture_of_ours_that_was_painted_on_is_kept_though_its_metadata_stayed(tmp_path):
    png.save(PIXELS, path := tmp_path / "a.png", "recipe")
    with Image.open(path) as image:
        notes = PngInfo()
        for key, text in image.text.items():
            notes.add_text(key, text)
        image.putpixel((0, 0), (1, 2, 3))
        image.save(path, pnginfo=notes)
    with pytest.raises(UserError, match="already exists"):
        png.save(PIXELS, path, "recipe")


def test_a_picture_written_by_an_earlier_version_may_be_replaced():
    assert seals.is_sealed(Path(__file__).parent / "stored/format1/seed0003_pose=1,-1.png")


def test_links_folders_pipes_and_files_that_appear_meanwhile_are_kept(tmp_path):
    (tmp_path / "link.png").symlink_to(tmp_path / "nowhere")
    (tmp_path / "folder.png").mkdir()
    os.mkfifo(tmp_path / "pipe.png")
    for name in ("link.png", "folder.png", "pipe.png", "pipe.png/below.png"):
        with pytest.raises(UserError, match=name.split("/")[0]):
            write(tmp_path / name)
    with pytest.raises(UserError, match="already exists"), files.output_file(tmp_path / "late.txt") as partial:
        partial.write_text("ours")
        (tmp_path / "late.txt").write_text("theirs")
    assert (tmp_path / "late.txt").read_text() == "theirs"


def test_a_folder_is_added_to_only_if_it_is_ours_or_looks_empty(tmp_path):
    (tmp_path / ".hidden").touch()
    files.check_own_folder(tmp_path, "a run", lambda _: False)
    (tmp_path / "notes").touch()
    files.check_own_folder(tmp_path, "a run", lambda _: True)
    with pytest.raises(UserError, match="other than a run"):
        files.check_own_folder(tmp_path, "a run", lambda _: False)


@pytest.mark.parametrize("kind", ["windows", "mount point", "current", "no locks", "no flock", "no fsync"])
def test_an_empty_folder_is_filled(tmp_path, monkeypatch, kind):
    (out := tmp_path / "out").mkdir()
    replace = os.replace
    if kind == "windows":
        monkeypatch.setattr(os, "replace", lambda a, b: failing(errno.EACCES)() if Path(b).is_dir() else replace(a, b))
    elif kind == "mount point":
        monkeypatch.setattr(Path, "rmdir", failing(errno.EBUSY))
    elif kind == "current":
        monkeypatch.chdir(out)
    elif kind == "no fsync":
        monkeypatch.setattr(os, "fsync", failing(errno.EINVAL))
    else:
        monkeypatch.setattr(fcntl, "flock", failing(errno.ENOLCK if kind == "no locks" else errno.ENOSYS))
    fill(out)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a", "b.json", "out"]
    assert kind != "current" or Path("a").exists()


@pytest.mark.parametrize("locks", [True, False])
def test_a_second_writer_is_refused_and_disturbs_nothing(tmp_path, monkeypatch, locks):
    if not locks:
        monkeypatch.setattr(fcntl, "flock", failing(errno.ENOLCK))
    with files.atomic_folder(tmp_path / "out") as partial:
        (partial / "first").touch()
        with pytest.raises(UserError, match=r"Another process is writing to .*out"):
            fill(tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["first"]


def test_a_mount_that_cannot_rename_is_refused_before_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "replace", failing(errno.ENOSYS))
    with pytest.raises(UserError, match=r"bucket.*local disk"), files.atomic_folder(tmp_path / "bucket"):
        pytest.fail("The work began.")
    assert not list(tmp_path.iterdir())


def test_space_is_checked_unless_the_mount_reports_none(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="GB free"):
        files.check_space(tmp_path / "a" / "b", 1e20)
    monkeypatch.setattr(os, "statvfs", lambda _: os.statvfs_result((4096, 4096, 0, 0, 0, 0, 0, 0, 0, 255)))
    files.check_space(tmp_path, 1e20)


def test_limits():
    limits.check("--count", 10, 10)
    for value in (0, 11, float("nan"), 10**400):
        with pytest.raises(UserError, match=r"--count is .* from 1 to 10\. Ask for less"):
            limits.check("--count", value, 10, "Ask for less.")
    limits.check_memory("A sheet", 1e6, "")
    with pytest.raises(UserError, match="GB of memory"):
        limits.check_memory("A sheet", 1e18, "")
