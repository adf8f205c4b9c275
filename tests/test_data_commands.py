"""NVIDIA's other commands, rendered faces, `info` and `label`."""

import gzip
import io
import pickle
import struct

import h5py
import numpy as np
import pytest
from data_samples import create, noise, numbered_pictures, numbers_of, save, tool
from PIL import Image

from ivi_tf.core.factors import FACE_FACTORS
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.regression import fit_ridge
from ivi_tf.data.writer import stored_order


def test_mnist(tmp_path):
    digits, images = noise(10, 28, 28), tmp_path / "train-images-idx3-ubyte.gz"
    images.write_bytes(gzip.compress(struct.pack(">4I", 2051, 10, 28, 28) + digits.tobytes()))
    (tmp_path / "train-labels-idx1-ubyte.gz").write_bytes(
        gzip.compress(struct.pack(">2I", 2049, 10) + bytes(range(10)))
    )
    dataset = create("create_mnist", tmp_path / "grey", tmp_path)
    np.testing.assert_array_equal(dataset.images(range(10))[:, 2:30, 2:30, 0], digits[dataset.labels.argmax(1)])
    assert dataset.labels.argmax(1).tolist() == stored_order(10).tolist()
    random = np.random.RandomState(5)
    for image in create("create_mnistrgb", tmp_path / "rgb", tmp_path, "--num_images", 3, "--random_seed", 5).images(
        [0, 1, 2]
    ):
        np.testing.assert_array_equal(image[2:30, 2:30].transpose(2, 0, 1), digits[random.randint(10, size=3)])
    images.write_bytes(images.read_bytes()[:-99])
    with pytest.raises(SystemExit, match="damaged"):
        tool("create_mnist", tmp_path / "cut", tmp_path)


@pytest.mark.parametrize(
    ("command", "names", "pack", "classes"),
    [
        ("cifar10", [f"data_batch_{n}" for n in range(1, 6)], lambda x, y: {"data": x.reshape(2, -1), "labels": y}, 10),
        ("cifar100", ["train"], lambda x, y: {"data": x.reshape(2, -1), "fine_labels": y}, 100),
        ("svhn", [f"train_{n}.pkl" for n in range(1, 4)], lambda x, y: (x, np.uint8(y)), 10),
    ],
)
def test_pickled_sources(tmp_path, command, names, pack, classes):
    planes = noise(2 * len(names), 3, 32, 32)
    for n, name in enumerate(names):
        (tmp_path / name).write_bytes(pickle.dumps(pack(planes[2 * n : 2 * n + 2], [2 * n, 2 * n + 1]), protocol=2))
    dataset = create(f"create_{command}", tmp_path / "set", tmp_path)
    assert dataset.labels.shape == (len(planes), classes)
    np.testing.assert_array_equal(
        dataset.images(range(len(planes))).transpose(0, 3, 1, 2), planes[dataset.labels.argmax(1)]
    )


def test_a_pickle_that_asks_for_code_is_refused(tmp_path):
    (tmp_path / "train").write_bytes(pickle.dumps(print))
    with pytest.raises(SystemExit, match=r"builtins\.print"):
        tool("create_cifar100", tmp_path / "set", tmp_path)


def test_hdf5(tmp_path):
    planes = noise(5, 1, 16, 16)
    with h5py.File(tmp_path / "old.h5", "w") as file:
        file["data16x16"], file["data8x8"], file["data1x1"] = planes, planes[..., :8, :8], planes[..., :1, :1]
    np.save(tmp_path / "old-labels.npy", np.eye(5, dtype=np.float32))
    dataset = create("create_from_hdf5", tmp_path / "set", tmp_path / "old.h5")
    np.testing.assert_array_equal(dataset.images(range(5))[..., 0], planes[dataset.labels.argmax(1), 0])


def test_lsun_keeps_its_order_and_skips_bad_entries(tmp_path):
    lmdb = pytest.importorskip("lmdb")
    with lmdb.open(str(tmp_path / "db")) as database, database.begin(write=True) as transaction:
        for number in range(5):
            stream = io.BytesIO()
            Image.new("RGB", (21, 13), (number, 0, 0)).save(stream, "WEBP", lossless=True)
            transaction.put(b"%d" % number, b"bad" if number == 1 else stream.getvalue())
    dataset = create("create_lsun", tmp_path / "set", tmp_path / "db", "--resolution", 8, "--max_images", 4)
    assert numbers_of(dataset).tolist() == [0, 2, 3]


def test_extract_compare_and_display(tmp_path, capsys):
    dataset = create("create_from_images", tmp_path / "a", numbered_pictures(tmp_path / "in", 5))
    tool("extract", dataset.path, tmp_path / "out")
    save(tmp_path / "out/img00000003.png", noise(8, 8, 3))
    tool("create_from_images", tmp_path / "b", tmp_path / "out", "--shuffle", 0)
    tool("compare", dataset.path, tmp_path / "b", "--ignore_labels", 1)
    assert capsys.readouterr().out.endswith("Identical images: 4 / 5\n")
    tool("display", dataset.path, "--out", tmp_path / "sheet.png")
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert sheet.getpixel((130, 5)) == (numbers_of(dataset)[1], 200, 50)


def test_rendered_holds_out_whole_people(tmp_path):
    dataset = create("create_rendered", tmp_path / "set", "--resolution", 8, "--count", 50)
    assert dataset.factors == FACE_FACTORS
    assert dataset.test_indices.tolist() == np.flatnonzero(dataset.identities == dataset.identities.max()).tolist()
    assert np.abs(dataset.column("yaw")[dataset.column("Non_Frontal") == 0]).max() < 5


def test_attached_labels_and_info(tmp_path, capsys):
    create("create_from_images", tmp_path / "set", numbered_pictures(tmp_path / "in", 4))
    (tmp_path / "t.csv").write_text("file,Hat,Cap,Wig\np0,1,1,0\np1,1,0,0\np2,0,0,0\np3,0,0,0\n")
    tool("attach_labels", tmp_path / "set", tmp_path / "t.csv")
    dataset = Dataset(tmp_path / "set")
    assert dataset.column("Hat").tolist() == (numbers_of(dataset) < 2).tolist()
    with pytest.raises(SystemExit, match="already has a column 'Hat'"):
        tool("attach_labels", tmp_path / "set", tmp_path / "t.csv")
    tool("info", tmp_path / "set")
    text = " ".join(capsys.readouterr().out.split())
    for part in ("Hat 2 yes 50.0%", "+0.58 Hat and Cap", "Cap: alone in 0 images. It never occurs alone", "never yes"):
        assert part in text


@pytest.mark.parametrize("given", ["table", "copies", "other pictures"])
def test_label_learns_side_light(tmp_path, capsys, given):
    def picture(number):
        slope = number % 2 * (1 if number % 4 == 1 else -1)
        return (noise(16, 16, seed=number) // 4 + 100 + slope * np.linspace(-80, 80, 16)).astype(np.uint8)

    for number in range(60):
        save(tmp_path / f"in/{number}.png", picture(number))
    tool("create_from_images", tmp_path / "set", tmp_path / "in")
    (tmp_path / "t.csv").write_text("file,Lit\n" + "".join(f"{n},{n % 2 if n < 20 else ''}\n" for n in range(30)))
    for number in range(20) if given == "copies" else range(100, 120):
        save(tmp_path / f"{'yes' if number % 2 else 'no'}/{number}.png", picture(number))
    flags = (
        ["--examples", tmp_path / "t.csv"] if given == "table" else ["--yes", tmp_path / "yes", "--no", tmp_path / "no"]
    )
    tool("label", tmp_path / "set", "Lit", *flags)
    dataset = Dataset(tmp_path / "set")
    assert dataset.column("Lit").tolist() == [int(name[:-4]) % 2 for name in dataset.names]
    assert dataset.model_labelled == {"Lit": 60 if given == "other pictures" else 40}
    assert "Held-out accuracy: 100%" in capsys.readouterr().out
    assert (dataset.path / "least-certain.png").exists()


@pytest.mark.parametrize("width", [5, 300])
def test_held_out_predictions_equal_refitting_without_the_sample(width):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(40, width))
    targets = 3 + inputs[:, :1] + random.normal(size=(40, 1))
    model, held_out = fit_ridge(inputs, targets)
    # At the optimum the gradient of the squared error is the penalty times the weights.
    penalty = np.median((inputs - inputs.mean(0)).T @ (targets - model.predict(inputs)) / model.weights)
    centre, mean = inputs[1:].mean(0), targets[1:].mean()
    others = inputs[1:] - centre
    weights = np.linalg.solve(others.T @ others + penalty * np.eye(width), others.T @ (targets[1:] - mean))
    np.testing.assert_allclose(held_out[0], (inputs[0] - centre) @ weights + mean, rtol=1e-3)
