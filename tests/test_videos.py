import numpy as np
import pytest
from PIL import Image, ImageSequence
from served import calibrated_copy

import ivi_tf
from ivi_tf import UserError
from ivi_tf.apps.generate import write_pictures
from ivi_tf.apps.timelapse import training_frames
from ivi_tf.apps.videos import Grid
from ivi_tf.cli.main import main
from ivi_tf.core import storage
from ivi_tf.images import png, video
from ivi_tf.models.sheets import sweep


@pytest.fixture(scope="module")
def model(run_folder, tmp_path_factory):
    return calibrated_copy(run_folder, tmp_path_factory.mktemp("videos") / "model")


def test_other_settings_get_other_names_and_a_repeat_is_fine(model, tmp_path):
    for truncation, factors in [(1, {}), (1, {"pose": [2, 0]}), (0.5, {}), (1, {"pose": [2, 0]})]:
        write_pictures(model, [4], tmp_path, truncation, factors)
    names = {"seed0004.png", "seed0004_pose=2,0.png", "seed0004_truncation=0.5.png"}
    assert {path.name for path in tmp_path.iterdir()} == names


def test_another_models_picture_is_kept(model, tmp_path):
    write_pictures(model, [1], tmp_path)
    other, before = ivi_tf.load(model.folder), (tmp_path / "seed0001.png").read_bytes()
    other.generator.named_variables()["4x4/Conv/bias"].assign_add(np.ones(8, np.float32))
    with pytest.raises(UserError, match="another model"):
        write_pictures(other, [0, 1], tmp_path)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_grid_holds_the_seeds_pictures(model, tmp_path):
    main(["grid", str(model.folder), "--seeds=0-5", "--columns=3", "--set=yaw=9", f"--out={tmp_path / 'grid.png'}"])
    sheet = np.asarray(Image.open(tmp_path / "grid.png"))
    assert sheet.shape == (32, 48, 3)
    np.testing.assert_array_equal(sheet[16:, 16:32], model.generate(range(6), yaw=9)[4])


def test_varying_leaves_the_set_factors_alone(model):
    rho = Grid(model, range(30), factors={"yaw": 20, "age": 1}, vary=True)._rho(1)[0]
    assert (rho[:, 1:3] == [1.125, 0]).all() and (rho[:, 9] == 1).all() and rho[:, 3].std() > 0.2


def test_the_interpolation_is_smooth_and_loops(model):
    frames = np.array(list(Grid(model, [0, 1], vary=True, shrink=2, zoom=4).frames(60, 6)), float)
    assert frames.shape == (60, 32, 64, 3)
    steps = np.abs(frames - np.roll(frames, 1, 0)).mean((1, 2, 3))
    assert steps[0] < 1.2 * steps[1:].max() and steps.mean() < np.abs(frames - np.roll(frames, 30, 0)).mean() / 3


def test_an_mp4_has_every_frame(model, tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    main(["interpolate", str(model.folder), "--seconds=1", "--fps=10", f"--out={tmp_path / 'a.mp4'}"])
    assert ffmpeg.count_frames_and_secs(str(tmp_path / "a.mp4"))[0] == 10


def test_the_timelapse_follows_the_images_seen(tmp_path):
    (tmp_path / "samples").mkdir()
    for shade, images in enumerate([1000, 2000, 5000]):
        Image.new("L", (2000, 40), shade).save(tmp_path / "samples" / f"{images:010d}.png")
    frames = list(training_frames(tmp_path, 12, 2))
    assert frames[0].width == 1000
    assert [frame.getpixel((0, 30))[0] for frame in frames] == [0] * 5 + [1] * 5 + [2] * 2


def test_a_calibrated_quantity_can_be_swept(model, tmp_path):
    sweep(model, "yaw", tmp_path / "yaw.png", [0], 3, {})
    last = np.asarray(Image.open(tmp_path / "yaw.png"))[20::4, 128::4]
    np.testing.assert_array_equal(last, model.generate([0], pose=[3, 0])[0])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["grid", "--out=a.jpg"], "must end in .png"),
        (["grid", "--shrink=3", "--out=a.png"], "power of two"),
        (["grid", "--truncation=nan", "--out=a.png"], "truncation"),
        (["interpolate", "--out=a.avi"], ".gif or .mp4"),
        (["grid", "--seeds=0-999999", "--out=a.png"], "65,536 at most"),
        (["grid", "--zoom=1024", "--out=a.png"], "too large"),
        (["sweep", "pose", "--seeds=0-999999", "--out=a.png"], "too large"),
        (["sweep", "all", "--seeds=0-9", "--steps=10000", "--out=a.gif"], "too large"),
        (["sweep", "yaw", "--out=a.png"], "ivi calibrate"),
        (["interpolate", "--seconds=80000", "--out=a.gif"], "number of frames"),
        (["interpolate", "--seconds=30000", "--seeds=0-60000", "--out=a.gif"], "GB of memory"),
        (["interpolate", "--seconds=1", "--seeds=0-1099", "--columns=1100", "--out=a.gif"], "longer side"),
        (["timelapse", "--seconds=80000", "--out=a.gif"], "number of frames"),
        (["timelapse", "--out=a.gif"], "no pictures in samples"),
    ],
)
def test_bad_requests_write_nothing(run_folder, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=message):
        main([words[0], str(storage.read(run_folder).folder), *words[1:]])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("flag", ["--seconds=1e8", "--seconds=nan", "--fps=1001", "--smoothing=inf", "--zoom=0"])
def test_flags_have_limits(flag, capsys):
    with pytest.raises(SystemExit):
        main(["interpolate", "demo", flag, "--out=a.gif"])
    assert "is not a" in capsys.readouterr().err


@pytest.mark.parametrize(
    "line",
    [
        "grid a.png",
        "sweep all a.png",
        "sweep pose --steps=3 a.gif",
        "sweep glasses --steps=3 a.mp4",
        "interpolate --seconds=0.1 --smoothing=86400 a.gif",
        "interpolate --seconds=0.1 --smoothing=1e-30 --vary a:b.mp4",
        "timelapse --seconds=0.1 a.gif",
    ],
)
def test_every_output_is_marked_can_be_repeated_and_spares_a_users_file(run_folder, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    command, *words, name = line.split()
    words = [command, str(run_folder), *words, f"--out={name}"]
    main(words)
    main(words)
    ours = (tmp_path / name).read_bytes()
    assert png.SYNTHETIC.encode() in ours
    (tmp_path / name).write_bytes(theirs := ours[:200] + b"changed" + ours[200:])
    with pytest.raises(SystemExit, match="already exists"):
        main(words)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [theirs]


@pytest.mark.parametrize("rate", [7, 30, 60, 240])
def test_a_gif_lasts_as_long_as_was_asked(tmp_path, rate):
    video.save((Image.new("L", (4, 4), shade) for shade in range(rate)), rate, tmp_path / "a.gif", rate)
    with Image.open(tmp_path / "a.gif") as gif:
        durations = [frame.info["duration"] for frame in ImageSequence.Iterator(gif)]
    assert sum(durations) == 1000 and min(durations) >= 20


def test_commands_say_how_far_to_trust_a_unit(model, tmp_path, capsys):
    for command, *words in (["generate", "--set=yaw=9"], ["grid", "--set=yaw=9"], ["sweep", "pose"]):
        main([command, str(model.folder), *words, "--seeds=0", f"--out={tmp_path / command}.png"])
        assert "yaw: -40 to 40 degrees; typically off by 3 degrees" in capsys.readouterr().out
