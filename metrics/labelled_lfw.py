"""A second data set with CelebA's six factors: LFW at 64 px, model-labelled by a judge that learnt from CelebA.

Usage: python metrics/labelled_lfw.py LFW_DIR CELEBA OUT

LFW_DIR holds the funnelled images of Huang, Ramesh, Berg and Learned-Miller (2007). CELEBA is a data set with angles.
"""

import sys
from pathlib import Path

import numpy as np

from ivi_tf.data.annotations import Annotations
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.labels.face_labels import CROPPED_HEAD, head_view, measure_heads, non_frontal
from ivi_tf.data.pictures import list_pictures, read_picture
from ivi_tf.data.writer import Batch, write_dataset
from ivi_tf.images.pixels import as_picture, fit_square, stack_pictures

SIDE = 64
CROP = (0.227, 0.222, 0.783, 0.778)  # Puts the eyes of a funnelled picture where CelebA's crop has them.


def main(lfw: str, celeba: str, out: str) -> None:
    from ivi_tf.evaluation import control, judges

    squares, source = [], Dataset(celeba)
    for picture in map(read_picture, list_pictures(lfw)):
        left, top, right, bottom = (round(edge * picture.width) for edge in CROP)
        squares.append(fit_square(picture, SIDE, (left, top, right, bottom)))
    images = stack_pictures(squares, SIDE, 3)
    judged = judges.column_judge(source, source.resolution, control.judged_columns((), source)).predict(images)
    heads = np.stack([head_view(as_picture(image), CROPPED_HEAD) for image in images])
    strength = measure_heads(heads, None)["lighting_strength"]
    labels = {factor.columns[0]: judged[factor.columns[0]] > 0.5 for factor in source.factors}
    labels["Non_Frontal"] = non_frontal(np.stack([judged["yaw"], judged["pitch"]], 1))
    labels["Non_Ambient"] = strength > np.median(strength)
    annotations = Annotations(
        labels,
        {name: judged[name] for name in ("yaw", "pitch")},
        factors=source.factors,
        model_labelled=dict.fromkeys(labels, len(images)),
    )
    write_dataset(Path(out), images, Batch, SIDE, 3, annotations)


if __name__ == "__main__":
    sys.exit(__doc__) if len(sys.argv) != 4 else main(*sys.argv[1:])
