import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from ivi_tf.images import png


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1, 130), st.integers(1, 130), st.sampled_from([1, 3]))
def test_pillow_reads_back_the_pixels_and_the_marks(height, width, channels):
    pixels = np.random.default_rng(0).integers(256, size=(height, width, channels), dtype=np.uint8)
    encoded = png.encode(pixels, "model 1")
    Image.open(io.BytesIO(encoded)).verify()
    picture = Image.open(io.BytesIO(encoded))
    np.testing.assert_array_equal(np.atleast_3d(picture), pixels)
    assert (picture.info["DigitalSourceType"], picture.info["Recipe"]) == (png.SYNTHETIC, "model 1")
