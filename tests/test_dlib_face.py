import bz2

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from ivi_tf.core.errors import UserError
from ivi_tf.networks.dlib_face import CELEBA_BOX, dlib_chips, load_dlib
from ivi_tf.networks.dlib_file import read_dlib_weights

# dlib's layout at a sixteenth of its width: each residual block's channels and stride.
BLOCKS = [(2, 1)] * 3 + [(4, 2)] + [(4, 1)] * 3 + [(8, 2)] + [(8, 1)] * 2 + [(16, 2)] + [(16, 1)] * 2 + [(16, 2)]


def integers(*values):
    return b"".join(b"\x01" + bytes([v]) if v < 256 else b"\x02" + v.to_bytes(2, "little") for v in values)


def name(text):
    return integers(len(text)) + text.encode()


def tensor(*parts):
    values = np.concatenate([part.ravel() for part in parts]).astype("<f4")
    return integers(2, len(values), 1, 1, 1) + values.tobytes()


def narrow_network():
    random = np.random.default_rng(0)
    layers, inputs, content = [], 3, name("loss_metric_2") + name("input_rgb_image_sized")
    for outputs, size, stride in [(2, 7, 2)] + [(width, 3, s) for width, first in BLOCKS for s in (first, 1)]:
        kernel = random.normal(size=(outputs, inputs, size, size)) / np.sqrt(inputs * size * size)
        bias, scale, shift = random.normal([[0], [1], [0.1]], 0.1, (3, outputs))
        layers.append((kernel, bias, scale, shift, stride))
        content += name("con_4") + tensor(kernel, bias) + integers(outputs, size, size, stride, stride)
        content += name("affine_") + tensor(scale, shift) + name("relu_")
        inputs = outputs
    projection = random.normal(size=(inputs, 128))
    return layers, projection, content + name("fc_2") + integers(128, inputs) + tensor(projection)


LAYERS, PROJECTION, CONTENT = narrow_network()


def expected_embedding(pixels):
    """dlib's arithmetic on one [C, H, W] image of bytes."""

    def windows(x, size, stride):
        return sliding_window_view(x, (size, size), axis=(1, 2))[:, ::stride, ::stride]

    def convolve(x, kernel, bias, scale, shift, stride):
        x = np.pad(x, [(0, 0), (1, 1), (1, 1)]) if stride == 1 else x
        return (
            (np.einsum("cyxij,ocij->yxo", windows(x, kernel.shape[2], stride), kernel) + bias) * scale + shift
        ).transpose(2, 0, 1)

    x = (pixels - np.reshape([122.782, 117.001, 104.298], (3, 1, 1))) / 256
    x = windows(convolve(x, *LAYERS[0]).clip(0), 3, 2).max(axis=(3, 4))
    for first, second in zip(LAYERS[1::2], LAYERS[2::2], strict=True):
        parts = convolve(convolve(x, *first).clip(0), *second), windows(x, first[4], first[4]).mean(axis=(3, 4))
        x = np.zeros(np.maximum(parts[0].shape, parts[1].shape))
        for part in parts:
            x[tuple(map(slice, part.shape))] += part
        x = x.clip(0)
    return x.mean(axis=(1, 2)) @ PROJECTION


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("dlib")


@pytest.fixture(scope="module")
def network(folder):
    (folder / "narrow.dat.bz2").write_bytes(bz2.compress(CONTENT))
    return load_dlib(folder / "narrow.dat.bz2")


def test_embeddings_follow_dlibs_arithmetic(network):
    pixels = np.random.default_rng(1).integers(0, 256, (2, 150, 150, 3))
    expected = [expected_embedding(image.transpose(2, 0, 1)) for image in pixels]
    np.testing.assert_allclose(network(np.float32(pixels / 127.5 - 1)), expected, rtol=1e-4, atol=1e-4)


def test_gradients_reach_the_face_under_xla_and_the_weights_are_frozen(network):
    @tf.function(jit_compile=True)
    def gradient(images):
        return tf.gradients(network(dlib_chips(images)), images)[0]

    found = gradient(tf.random.stateless_uniform((1, 32, 32, 1), [0, 0], -1, 1)).numpy()[0, :, :, 0]
    assert np.all(found[10:24, 10:24] != 0)
    assert np.all(found[:4] == 0)  # above the chip
    assert not network.trainable_weights


@pytest.mark.parametrize(("side", "mode"), [(32, "L"), (128, "RGB"), (512, "RGB")])
def test_chips_are_a_crop_and_resize(side, mode):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)).convert(mode)
    left, top, length = np.multiply(CELEBA_BOX, side)
    expected = image.resize((150, 150), Image.Resampling.BILINEAR, (left, top, left + length, top + length))
    chips = dlib_chips(np.reshape(image, (1, side, side, -1)) / 127.5 - 1)
    np.testing.assert_allclose((chips[0] + 1) * 127.5, expected.convert("RGB"), atol=1.01)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(0, len(CONTENT) - 1))
def test_a_file_cut_anywhere_is_refused(folder, length):
    (folder / "cut.dat").write_bytes(CONTENT[:length])
    with pytest.raises(UserError, match=r"cut\.dat"):
        read_dlib_weights(folder / "cut.dat")


def test_a_missing_file_is_named(folder):
    with pytest.raises(UserError, match=r"absent\.dat"):
        load_dlib(folder / "absent.dat")
