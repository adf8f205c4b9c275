import numpy as np
import pytest

from ivi_tf.tasks.gan.axes import find_axes


@pytest.fixture(scope="module")
def pictures():
    """Six hidden causes, and features that mix them."""
    rng = np.random.default_rng(0)
    causes = rng.standard_normal((4000, 6))
    return causes, (causes @ np.linalg.qr(rng.standard_normal((20, 6)))[0].T)[:, None].astype(np.float32)


def test_a_label_for_far_from_the_middle_gives_its_two_causes_strongest_first(pictures):
    causes, components = pictures
    labels = (causes[:, 3] / 0.5) ** 2 + causes[:, 1] ** 2 > 1
    places = find_axes(components, labels, most=4)[:, 0]
    assert places.shape[1] == 2
    assert abs(np.corrcoef(places[:, 0], causes[:, 3])[0, 1]) > 0.98
    assert abs(np.corrcoef(places[:, 1], causes[:, 1])[0, 1]) > 0.98
    assert places[labels].std(0) == pytest.approx([1, 1], abs=0.02)


def test_labels_for_more_of_something_or_for_nothing_have_no_axes(pictures):
    causes, components = pictures
    assert find_axes(components, causes[:, 0] > 0.3, most=2).shape == (4000, 1, 0)
    assert find_axes(components, np.random.default_rng(1).random(4000) < 0.5, most=2).shape == (4000, 1, 0)
