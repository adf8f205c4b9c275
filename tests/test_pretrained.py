"""The real weights of the pretrained networks, where `python tests/pretrained.py` has fetched them."""

import numpy as np
import pytest
from finder import portraits

from ivi_tf.networks import timm_networks


@pytest.mark.usefixtures("resnet18")
def test_resnet18_knows_a_face_in_the_mirror():
    images, weights = np.float32(portraits()[0]) / 255, timm_networks.load_weights(timm_networks.RESNET18)
    plain, mirrored = (timm_networks.resnet18(each, weights).numpy() for each in (images, images[:, :, ::-1]))
    assert np.linalg.norm(plain[:, None] - mirrored, axis=2).argmin(1).tolist() == list(range(8))
