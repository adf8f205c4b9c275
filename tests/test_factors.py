import numpy as np
import pytest

from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import FACE_FACTORS, Factor, assemble_rho, draw_rho, respell, split


def test_each_kind_is_drawn_as_the_paper_says():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, (20000, 6)).astype(np.float32)
    parts = split(draw_rho(FACE_FACTORS, labels, rng), [factor.size for factor in FACE_FACTORS])
    for part, label in zip(parts, labels.T, strict=True):
        assert not part[label == 0].any()
    gender, pose, lighting, _, age, glasses = (part[label == 1] for part, label in zip(parts, labels.T, strict=True))
    assert (gender == 1).all()
    np.testing.assert_allclose(pose.mean(0), 0, atol=0.04)
    np.testing.assert_allclose(np.cov(lighting.T), np.eye(4), atol=0.05)
    assert age.min() >= 0
    assert age.mean() == pytest.approx(np.sqrt(2 / np.pi), abs=0.02)
    np.testing.assert_allclose(np.linalg.norm(glasses, axis=1), 1, atol=1e-6)


def test_values_are_shared_or_given_per_picture():
    rho = assemble_rho(FACE_FACTORS, {"pose": [2, 0], "gender": [0, 1, 1], "age": 1.5}, 3)
    assert rho.tolist() == [[gender, 2, 0, 0, 0, 0, 0, 0, 0, 1.5, 0, 0] for gender in (0, 1, 1)]


@pytest.mark.parametrize("value", [1, [1, 2, 3], [np.nan, 0], "left", [[1, 0]] * 2])
def test_a_value_of_the_wrong_form_is_refused(value):
    with pytest.raises(UserError, match="'pose' takes 2"):
        assemble_rho(FACE_FACTORS, {"pose": value}, 3)


def test_misspellings_get_a_suggestion():
    with pytest.raises(UserError, match="Did you mean 'pose'"):
        assemble_rho(FACE_FACTORS, {"psoe": [1, 0]}, 1)
    with pytest.raises(UserError, match="Did you mean 'gaussian'"):
        Factor("pose", "gausian")


@pytest.mark.parametrize(
    ("typed", "known"), [("Is Bag", "Is_Bag"), ("Is_Bag", "Is Bag"), ("Colore\u0301", "Color\xe9")]
)
def test_a_column_and_its_factor_have_one_name(typed, known):
    assert respell(typed, ["pose", known]) == known
