"""The CelebA commands, on drawn pictures in CelebA's layouts."""

import shutil

import numpy as np
import pytest
from data_samples import create, noise, save, tool

from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import FACE_FACTORS
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.labels.face_labels import lighting_strength, non_frontal, pose_from_landmarks
from ivi_tf.data.writer import Batch, stored_order, write_dataset


def write_lines(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")


def numbers_of(dataset):
    return np.array([int(name[:-4]) for name in dataset.names])


def test_celeba_with_poses_for_only_some_images(tmp_path):
    source, numbers = tmp_path / "celeba", range(1, 91)
    poses = np.random.default_rng(0).uniform(-1, 1, (91, 2)) * (14, 9)
    y, x = np.mgrid[:218, :178]
    for number in numbers:
        spot = np.exp(-((x - 89 + poses[number, 0]) ** 2 + (y - 128 + poses[number, 1]) ** 2) / 300)
        save(source / f"Img/img_align_celeba/{number:06}.jpg", (60 + 150 * spot).astype(np.uint8))
    write_lines(source / "Anno/list_attr_celeba.txt", "7", "Male ", *(f"{n:06}.jpg {n % 2 * 2 - 1}" for n in range(99)))
    write_lines(source / "identity_CelebA.txt", *(f"{n:06}.jpg {n // 10 + 500}" for n in numbers))
    write_lines(source / "list_eval_partition.csv", "image_id,partition", *(f"{n:06}.jpg,{n % 3}" for n in numbers))
    write_lines(
        source / "image_list.txt", "idx orig_idx orig_file", *(f"{i} {69 - i} {70 - i:06}.jpg" for i in range(70))
    )
    rows = (f"{i}.jpg {poses[70 - i, 0]} {poses[70 - i, 1]} 0" for i in range(70))
    write_lines(source / "CelebAMask-HQ-pose-anno.txt", "30000", "Yaw Pitch Raw", *rows)

    dataset = create("create_celeba", tmp_path / "set", source, "--resolution", 8)
    stored = numbers_of(dataset)
    assert stored.tolist() == (stored_order(90) + 1).tolist()
    assert (dataset.columns, dataset.factors) == (("Male", "Non_Frontal", "Non_Ambient"), FACE_FACTORS)
    assert dataset.column("Male").tolist() == (stored % 2).tolist()
    assert dataset.identities.tolist() == (stored // 10).tolist()
    assert dataset.test_indices.tolist() == np.flatnonzero(stored % 3 == 2).tolist()
    np.testing.assert_allclose(dataset.column("yaw"), np.where(stored <= 70, poses[stored, 0], np.nan), rtol=1e-6)
    assert (dataset.column("Non_Frontal") == non_frontal(poses[stored]))[stored > 70].mean() >= 0.9
    assert dataset.model_labelled == {"Non_Frontal": 20, "Non_Ambient": 90}
    with pytest.raises(UserError, match=r"Add list_attr_celeba\.txt"):
        dataset.column("Smiling")


def test_celeba_crop_and_landmarks_from_a_zip(tmp_path):
    images = noise(3, 218, 178, 3)
    for index, image in enumerate(images):
        save(tmp_path / f"img_align_celeba/00000{index + 1}.png", image)
    shutil.make_archive(tmp_path / "celeba/Img/img_align_celeba", "zip", tmp_path, "img_align_celeba")
    rows = (f"00000{n}.jpg 69 111 108 111 {nose} 135 72 152 105 152" for n, nose in ((1, 88), (2, 89), (3, 99)))
    write_lines(tmp_path / "celeba/list_landmarks_align_celeba.txt", "3", " ".join("abcdefghij"), *rows)
    dataset = create("create_celeba", tmp_path / "set", tmp_path / "celeba")
    np.testing.assert_array_equal(dataset.images(range(3)), images[numbers_of(dataset) - 1, 57:185, 25:153])
    assert dataset.column("Non_Frontal").tolist() == (numbers_of(dataset) == 3).tolist()
    assert "yaw" not in dataset.measurements


def test_celeba_hq_joins_by_number_not_by_text_order(tmp_path):
    source = tmp_path / "hq"
    for number in (2, 10, 100):
        save(source / f"CelebA-HQ-img/{number}.jpg", noise(32, 32, 3))
    save(source / "CelebAMask-HQ-mask-anno/0/00002_hair.png", noise(16, 16))
    rows = [f"{n}.jpg  {1 if n == 10 else -1}" for n in range(101)]
    write_lines(source / "CelebAMask-HQ-attribute-anno.txt", "30000", "Smiling", *rows)
    dataset = create("create_celeba_hq", tmp_path / "set", source)
    assert (len(dataset), dataset.resolution) == (3, 32)
    assert dataset.column("Smiling").tolist() == (numbers_of(dataset) == 10).tolist()
    with pytest.raises(UserError, match=r"CelebAMask-HQ-pose-anno\.txt"):
        dataset.column("Non_Frontal")
    write_lines(source / "CelebAMask-HQ-attribute-anno.txt", "30000", "Smiling", *rows[:50])
    with pytest.raises(SystemExit, match=r"no row for 1 of the images, such as 100\.jpg"):
        tool("create_celeba_hq", tmp_path / "short", source)


def test_stargan_layout(tmp_path):
    for name in ("train/female/000004", "train/male/000001", "val/male/000003"):
        save(tmp_path / f"hq/{name}.jpg", noise(16, 16, 3))
    bare = create("create_celebahq", tmp_path / "bare", tmp_path / "hq", "--num_threads", 4)
    assert bare.column("Male").tolist() == (numbers_of(bare) != 4).tolist()
    write_lines(tmp_path / "hq/list_attr_celeba.csv", ",Young", *(f"00000{n}.jpg,{int(n == 3)}" for n in range(1, 6)))
    full = create("create_celeba_hq", tmp_path / "full", tmp_path / "hq")
    assert full.column("Young").tolist() == (numbers_of(full) == 3).tolist()


def test_delta_users_are_told_what_to_download(tmp_path):
    with pytest.raises(SystemExit, match="Download CelebAMask-HQ"):
        tool("create_celebahq", tmp_path / "set", tmp_path / "celeba", tmp_path / "deltas")


def test_labels_attach_to_nvidias_records(tmp_path):
    order = stored_order(30000)
    write_dataset(tmp_path / "set", np.zeros((30000, 4, 4, 3), np.uint8), Batch, 4, 3, Annotations())
    for name in ("description.json", "annotations.npz"):
        (tmp_path / "set" / name).unlink()
    rows = (f"{n}.jpg {1 if n % 7 else -1}" for n in range(30000))
    write_lines(tmp_path / "hq/CelebAMask-HQ-attribute-anno.txt", "30000", "Male", *rows)
    tool("attach_celeba", tmp_path / "set", tmp_path / "hq")
    dataset = Dataset(tmp_path / "set")
    np.testing.assert_array_equal(dataset.column("Male"), order % 7 > 0)
    assert (dataset.names[0], dataset.factors) == ("25665.jpg", FACE_FACTORS)


def test_frontal_is_an_ellipse_around_the_median():
    poses = np.array([[0, 0]] * 5 + [[7.9, 0], [-8.1, 0], [0, -4.9], [0, 5.1], [6, 4]]) + np.array([2, -7])
    assert non_frontal(poses)[5:].tolist() == [False, True, False, True, True]


def test_landmark_pose_ignores_roll_and_scale():
    points = np.array([[[0, 0], [40, 0], [0, 24], [5, 40], [35, 40]]], float)
    np.testing.assert_allclose(pose_from_landmarks(points), [[45, 0]], atol=1e-6)
    np.testing.assert_allclose(pose_from_landmarks(points @ [[3, 1], [-1, 3]] + 9), [[45, 0]], atol=1e-6)


def test_lighting_is_the_difference_between_halves_over_their_mean():
    faces = np.array([[[150, 50]], [[50, 150]], [[90, 90]]], np.uint8)
    np.testing.assert_allclose(lighting_strength(faces), [1, 1, 0], atol=0.01)
