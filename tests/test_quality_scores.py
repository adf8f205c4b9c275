import numpy as np
import pytest
from scipy.linalg import sqrtm
from scipy.spatial.distance import cdist

from ivi_tf.evaluation import distances, swd
from ivi_tf.evaluation.msssim import msssim


def reference_images(seed, side):
    """The images from which NVIDIA's implementation computed the values below."""
    random = np.random.RandomState(seed)
    coarse = random.randint(0, 256, (4, 3, side // 8, side // 8)).repeat(8, axis=2).repeat(8, axis=3)
    return (coarse // 2 + random.randint(0, 128, (4, 3, side, side))).transpose(0, 2, 3, 1).astype(np.uint8)


@pytest.mark.parametrize(("side", "expected"), [(32, 0.670690), (256, 0.654933)])
def test_msssim_agrees_with_nvidias(side, expected):
    a = reference_images(0, side)
    assert msssim(a, a // 2 + reference_images(1, side) // 2).mean() == pytest.approx(expected, abs=2e-6)


def test_msssim_is_one_for_equal_images_and_zero_for_opposite_ones():
    a = reference_images(0, 16)
    np.testing.assert_allclose([msssim(a, a), msssim(a, 255 - a)], [[1] * 4, [0] * 4])


def test_pyramid_agrees_with_nvidias():
    levels = swd.laplacian_pyramid(reference_images(0, 64))
    assert [np.abs(level).mean() for level in levels] == pytest.approx([31.46497, 12.61872, 125.34113], abs=5e-5)
    assert [level.flat[0] for level in levels] == pytest.approx([-0.051025, -1.919739, 152.72052], abs=5e-5)


def test_swd_of_quantiles_is_that_of_all_patches():
    random = np.random.default_rng(0)
    sets = random.normal([[90], [120], [150]], 40, (2, 20000, 3, 49)).astype(np.float32)
    sets[1] += random.normal(0, 10, (20000, 3, 1))

    def projected(patches):
        standard = (patches - patches.mean(axis=(0, 2), keepdims=True)) / patches.std(axis=(0, 2), keepdims=True)
        return np.sort(swd.directions(147) @ standard.reshape(-1, 147).T)

    exact = 1000 * np.abs(projected(sets[0]) - projected(sets[1])).mean()
    found = swd.sliced_wasserstein(*(swd.projected_quantiles(np.int16(patches * 64)) for patches in sets))
    assert found == pytest.approx(exact, rel=2e-3)


def test_swd_of_a_flat_set_is_finite():
    np.testing.assert_allclose(swd.projected_quantiles(np.full((256, 3, 49), 32640, np.int16)), 0, atol=0.1)


@pytest.fixture
def sets():
    random = np.random.default_rng(0)
    return random.normal(size=(700, 6)), random.normal(size=(600, 6)) @ random.normal(0, 0.5, (6, 6)) + 0.3


def test_fid_by_hand():
    assert distances.frechet_distance(np.array([[-1.0], [0], [1]]), np.array([[0.0], [3], [6]])) == 3**2 + (3 - 1) ** 2


def test_fid_agrees_with_the_matrix_root(sets):
    a, b = (np.cov(features.T) for features in sets)
    expected = np.square(sets[0].mean(0) - sets[1].mean(0)).sum() + np.trace(a + b - 2 * sqrtm(a @ b)).real
    assert distances.frechet_distance(*sets) == pytest.approx(expected)


def test_fid_with_fewer_images_than_features():
    features = np.random.default_rng(0).normal(size=(10, 64))
    assert distances.frechet_distance(features, features + 1) == pytest.approx(64, abs=1e-3)


def test_kid_by_hand():
    within, across = 1 + 27, (1 + 1 + 8 + 27) / 4
    assert distances.kernel_distance(np.array([[0.0], [1]]), np.array([[1.0], [2]])) == within - 2 * across


def test_kid_of_subsets_estimates_that_of_all(sets, monkeypatch):
    whole = distances.kernel_distance(*sets)
    monkeypatch.setattr(distances, "KID_SUBSET_SIZE", 200)
    assert distances.kernel_distance(*sets) == pytest.approx(whole, rel=0.05)


def test_precision_and_recall_in_blocks_equal_the_definition(sets):
    def covered(points, by):
        return (cdist(points, by) <= np.sort(cdist(by, by))[:, 3]).any(axis=1).mean()

    assert distances.precision_and_recall(*sets) == (covered(sets[1], sets[0]), covered(*sets))


def test_inception_score_counts_confident_classes():
    assert distances.inception_score(np.tile(np.eye(4), (10, 1)), 1000 * np.eye(4)) == pytest.approx((4, 0))
    assert distances.inception_score(np.ones((40, 4)), np.eye(4)) == pytest.approx((1, 0))
