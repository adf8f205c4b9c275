"""`ivi_fast` on 2,000 of a data set's pictures, with and without adaptive augmentation, scored against all of them.

Usage: python metrics/small_data.py DATA OUT [KIMG]
"""

import sys
from pathlib import Path

from control import print_table
from scaled_paper import trained

from ivi_tf.data.dataset import Dataset
from ivi_tf.data.writer import Batch, write_dataset
from ivi_tf.evaluation.evaluate import evaluate

PICTURES = 2000


def main(data: str, out: str, kimg: str = "200") -> None:
    whole, small, rows = Dataset(data), Path(out, "data"), []
    if not small.exists():
        records = whole.training_indices[:PICTURES]
        images = whole.images(records)
        write_dataset(small, images, Batch, whole.resolution, whole.channels, whole.annotations.take(records))
    for augment in ("off", "on"):
        settings = {"data.augment": augment}
        model = trained("ivi_fast", str(small), Path(out, augment), float(kimg), settings)
        scores = evaluate(model, data, ["kid", "swd", "control"], count=1000, backbone="inception-timm")
        rows.append({"augmentation": augment, **scores["summary"]})
    print_table(rows)


if __name__ == "__main__":
    sys.exit(__doc__) if len(sys.argv) < 3 else main(*sys.argv[1:])
