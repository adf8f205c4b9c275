"""`--faces` on real sets: what it keeps, how quickly, and the error of its angles.

Usage: python metrics/faces.py LFW POINTING04 [EVERY]      folders of pictures; a sample of one in EVERY (default: 1)

LFW is sampled ten times more thinly, as it is far larger.
"""

import re
import sys
import time
from collections.abc import Sequence

import numpy as np
from PIL import Image

from ivi_tf.data.pictures import SourceFile, list_pictures, read_picture
from ivi_tf.data.sources.faces import choose_face

ROLLS = {"upright": (0,), "rolled by 20": (20, -20), "sideways or upside down": (90, 180, 270)}


def measure(name: str, files: Sequence[SourceFile], rolls: Sequence[int]) -> np.ndarray:
    """Prints a line, and returns [N, 3] yaw, pitch and the roll that is left, which are NaN where none was kept."""
    angles, seconds, kept = np.full((len(files), 3), np.nan), 0.0, 0
    for number, file in enumerate(files):
        roll = rolls[number % len(rolls)]
        picture = read_picture(file).rotate(roll, Image.Resampling.BICUBIC, expand=roll % 90 == 0)
        started = time.process_time()
        if not isinstance(face := choose_face(picture, 64), str):
            angles[number], kept = (face.yaw, face.pitch, (face.roll + roll + 180) % 360 - 180), kept + 1
        seconds += time.process_time() - started
    median, most = np.nanpercentile(np.abs(angles[:, 2]), [50, 95])
    print(f"{name}: {kept} of {len(files)} kept, {1000 * seconds / len(files):.1f} ms of CPU each")
    print(f"  degrees from the original's upright: {median:.1f} in the median, {most:.1f} at the 95th percentile")
    return angles


def main(lfw: str, pointing: str, every: str = "1") -> None:
    poses = {}
    for file in list_pictures(pointing):
        tilt, pan = map(int, re.findall(r"[+-]\d+", file.stem))
        if abs(pan) <= 60 and abs(tilt) <= 30:
            poses[file] = pan, tilt
    heads = list(poses)[:: int(every)]
    truth = np.array([poses[file] for file in heads])
    for name, rolls in ROLLS.items():
        measure(f"LFW, {name}", list_pictures(lfw)[:: 10 * int(every)], rolls)
        yaw, pitch = np.nanmean(np.abs(measure(f"Pointing'04, {name}", heads, rolls)[:, :2] - truth), 0)
        print(f"  mean error: {yaw:.1f} degrees of yaw, {pitch:.1f} of pitch")


if __name__ == "__main__":
    main(*sys.argv[1:]) if 3 <= len(sys.argv) <= 4 else sys.exit(__doc__)
