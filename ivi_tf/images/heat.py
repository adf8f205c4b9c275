"""A picture of what an edit changed."""

import numpy as np
from matplotlib import colormaps

HOTTEST = 96  # The change, in levels, that a heat map shows as its brightest. It is fixed, so that maps compare.


def heat_map(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """uint8 [H, W, 3]: how far each pixel moved, from black through red to yellow."""
    palette = colormaps["inferno"](np.arange(256) / HOTTEST, bytes=True)[:, :3]
    return palette[(np.maximum(before, after) - np.minimum(before, after)).max(-1)]
