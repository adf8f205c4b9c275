"""Finding, aligning and framing faces. Rendered ones stand in for photographs."""

import logging

import numpy as np
import pytest
from finder import portraits, yunet  # noqa: F401
from PIL import Image, ImageFilter, ImageOps

from ivi_tf.core.errors import UserError
from ivi_tf.images import eyes, faces
from ivi_tf.images.alignment import EYES, Frame
from ivi_tf.images.eyes import MainFace
from ivi_tf.images.faces import BLURRED, Face, align, blur, find_faces
from ivi_tf.images.pixels import as_image
from ivi_tf.models.framing import UneditableError, framed, locate, place

with_yunet = pytest.mark.usefixtures("yunet")


def scene(size, *placed):
    """A grey photograph with the first portrait at each (left, top, side)."""
    photo = Image.new("RGB", size, "grey")
    for left, top, side in placed:
        photo.paste(portraits()[0][0].resize((side, side)), (left, top))
    return photo


def difference(one, other):
    return np.abs(np.asarray(one, int) - np.asarray(other)).mean()


@with_yunet
def test_yaw_follows_the_renderers_and_a_mirror_reverses_it():
    pictures, truth = portraits()
    found = np.array([find_faces(picture)[0].yaw for picture in pictures])
    assert np.abs(found - truth).mean() < np.abs(truth).mean() / 2
    assert find_faces(ImageOps.mirror(pictures[2]))[0].yaw == pytest.approx(-found[2], abs=5)


@with_yunet
@pytest.mark.parametrize("roll", [20, -20, 90, 180, 270])
def test_a_rolled_face_is_aligned_like_an_upright_one(roll):
    upright = scene((200, 160), (50, 30, 96))
    rolled = upright.rotate(-roll, Image.Resampling.BICUBIC, expand=True, fillcolor="grey")
    (before,), (after,) = find_faces(upright), find_faces(rolled)
    assert abs((after.roll - before.roll - roll + 180) % 360 - 180) < 6
    assert difference(align(upright, before, 32), align(rolled, after, 32)) < 15


@with_yunet
@pytest.mark.parametrize("side", [150, 1500])
def test_positions_are_those_of_a_large_photograph(side):
    (small,), (face,) = find_faces(portraits()[0][0]), find_faces(scene((3000, 2000), (700, 300, side)))
    np.testing.assert_allclose((face.landmarks - (700, 300)) * 96 / side, small.landmarks, atol=3)


@with_yunet
def test_the_main_face_comes_first():
    found = find_faces(scene((400, 300), (0, 0, 110), (150, 100, 100), (300, 200, 60)).convert("L"))
    assert [round(face.centre.real, -2) for face in found] == [200, 100, 300]


@with_yunet
@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (5, 900), (64, 64)])
def test_noise_of_any_shape_has_no_face(size):
    assert find_faces(Image.fromarray(np.random.default_rng(0).integers(0, 256, size, np.uint8))) == []


def test_neither_a_turn_nor_a_nod_changes_the_scale_and_the_angles_have_their_signs():
    head = np.array([[-0.5, 0, 0], [0.5, 0, 0], [0, 0.55 * 1.07, 0.5], [-0.4, 1.07, 0], [0.4, 1.07, 0]])

    def seen(yaw=0, pitch=0):
        (x, y, z), (yaw, pitch) = 100 * head.T, np.radians([yaw, pitch])
        points = np.stack([x * np.cos(yaw) - z * np.sin(yaw), y * np.cos(pitch) - z * np.sin(pitch)], 1)
        return Face((0, 0, 1, 1), points, 1)

    assert seen(yaw=60).frame().length == seen(pitch=30).frame().length == seen().frame().length
    assert seen(yaw=40).yaw == pytest.approx(40) and seen(pitch=-10).pitch < -5 and seen().pitch == pytest.approx(0)


def test_blur_tells_blurred_from_sharp_at_any_contrast():
    sharp = portraits()[0][0].crop((16, 16, 80, 80))
    assert blur(sharp) < BLURRED < blur(sharp.filter(ImageFilter.GaussianBlur(2)))
    assert blur(sharp.point(lambda level: level // 2)) == pytest.approx(blur(sharp), abs=0.02)
    assert blur(Image.new("L", (4, 4))) == 1


def test_a_view_is_the_cut_square_at_any_scale_and_angle():
    rng = np.random.default_rng(0)
    picture = Image.fromarray(rng.integers(0, 256, (6, 8, 3), np.uint8)).resize((800, 600), Image.Resampling.BICUBIC)
    for _ in range(12):
        left = complex(*rng.uniform(0, 600, 2))
        frame = Frame.between(left, left + rng.uniform(4, 150) * np.exp(1j * rng.uniform(0, 7)), EYES["celeba"])
        slowly = Image.fromarray(frame.cut(as_image(picture))).resize((16, 16), Image.Resampling.LANCZOS)
        assert difference(frame.view(picture, 16), slowly) < 2


def see(monkeypatch, face):
    monkeypatch.setattr("ivi_tf.models.framing.main_face", lambda _: face)


@pytest.mark.parametrize(
    ("found", "stays"),
    [
        ([70, 86, 131, 85], True),
        ([81, 85, 119, 85], False),  # The right place, at LFW's smaller scale.
        ([75, 88, 125, 88], False),  # CelebA-HQ's scale.
        ([71, 77, 129, 93], False),  # Rolled by 15 degrees.
        ([70, 100, 130, 100], False),
    ],
)
def test_a_face_is_left_unframed_only_at_the_models_position_scale_and_roll(monkeypatch, found, stays):
    see(monkeypatch, MainFace(found))
    assert place(np.zeros((200, 200, 3), np.uint8), None, "celeba", 64).eyes == (None if stays else found)


@pytest.mark.parametrize(
    ("shape", "resolution", "is_searched"),
    [((218, 178), 64, False), ((64, 64), 64, False), ((1090, 890), 64, True), ((256, 256), 256, True)],
)
def test_only_a_training_pictures_own_size_is_taken_on_trust(monkeypatch, shape, resolution, is_searched):
    see(monkeypatch, MainFace([10, 10, 30, 10]))
    assert bool(place(np.zeros((*shape, 3), np.uint8), None, "celeba", resolution).eyes) == is_searched


@pytest.mark.parametrize(
    ("face", "problem"),
    [(None, "No face"), (MainFace([10, 10, 30, 10], 60), "turned too far"), (MainFace([-5, 10, 15, 10]), "cut off")],
)
def test_what_cannot_be_edited_says_why(monkeypatch, caplog, face, problem):
    see(monkeypatch, face)
    photo = np.zeros((90, 90, 3), np.uint8)
    assert problem in place(photo, None, "celeba", 64).problem
    assert not place(photo, None, "", 64).problem and not place(photo, [1, 1, 9, 1], "celeba", 64).problem
    with pytest.raises(UneditableError, match=problem):
        locate(photo, "auto", "celeba", 64, None)
    with caplog.at_level(logging.WARNING):
        locate(photo, None, "celeba", 64, None)
    assert problem in caplog.text


@with_yunet
@pytest.mark.parametrize("framing", EYES)
def test_a_photograph_is_framed_as_a_data_set_would_hold_it(framing, monkeypatch):
    monkeypatch.setattr(eyes, "has_yunet", lambda: True)
    photo = scene((300, 200), (30, 40, 150))
    expected = align(photo, find_faces(photo)[0], 32, framing)
    assert difference(framed(as_image(photo), None, framing, 32), expected) == 0
    with pytest.raises(UneditableError, match="No face"):
        framed(as_image(scene((300, 200))), None, framing, 32)


def test_without_yunet_the_cascades_stand_in_and_without_both_it_is_an_error(monkeypatch, caplog):
    def unavailable():
        raise faces.FinderUnavailableError("Could not get the file.")

    monkeypatch.setattr(eyes, "check_finder", unavailable)
    monkeypatch.setattr(eyes, "has_yunet", eyes.has_yunet.__wrapped__)
    photo = as_image(scene((400, 300), (150, 60, 192)))
    left_x, left_y, right_x, _ = place(photo, None, "celeba", 64).eyes
    assert 200 < left_x < 246 < right_x < 290 and 110 < left_y < 180 and "Could not get" in caplog.text
    monkeypatch.setattr(eyes, "_cascade", lambda _: None)
    with pytest.raises(UserError, match=r"Could not get.*--eyes none"):
        place(photo, None, "celeba", 64)
