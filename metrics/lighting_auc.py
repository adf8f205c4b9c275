"""How well the score behind Non_Ambient tells frontal from side light, on the cropped Extended Yale B faces.

    python metrics/lighting_auc.py CroppedYale

The faces are by Georghiades, Belhumeur and Kriegman (2001) and Lee, Ho and Kriegman (2005).
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

from ivi_tf.data.labels.face_labels import lighting_strength
from ivi_tf.data.listing import SourceFile
from ivi_tf.data.pictures import list_pictures, read_picture

NEAR_DEGREES, FAR_DEGREES = 12, 35


def lit_pictures(folder: Path) -> Iterator[tuple[SourceFile, int, float]]:
    """Each picture, with its light's azimuth and its light's angle from the camera, in degrees."""
    for file in list_pictures(folder):
        if light := re.search(r"A([-+]\d+)E([-+]\d+)$", file.stem):
            azimuth, elevation = np.radians([int(angle) for angle in light.groups()])
            yield file, int(light[1]), np.degrees(np.arccos(np.cos(azimuth) * np.cos(elevation))).round(3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds pictures named like yaleB01_P00A+035E-20.pgm")
    folder = parser.parse_args().folder
    near, far = [], []
    for file, _, from_camera in lit_pictures(folder):
        score = lighting_strength(np.asarray(read_picture(file).convert("L"))[None])[0]
        if from_camera <= NEAR_DEGREES:
            near.append(score)
        elif from_camera > FAR_DEGREES:
            far.append(score)
    if not near or not far:
        parser.error(f"{folder} does not hold Yale B's pictures")
    auc = mannwhitneyu(far, near).statistic / (len(far) * len(near))
    print(f"AUC {auc:.3f}: {len(near)} lit within {NEAR_DEGREES} degrees, {len(far)} from beyond {FAR_DEGREES}")


if __name__ == "__main__":
    main()
