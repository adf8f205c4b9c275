"""Make a trained model the bundled `demo`.

Usage: python metrics/bundle.py MODEL

docs/results.md has the commands that train it. Its weights are rounded to float16, which halves their size.
"""

import shutil
import sys

import numpy as np

from ivi_tf.core import storage


def main(path: str) -> None:
    stored = storage.read(path, "gan")
    shutil.copytree(stored.folder, storage.DEMO, dirs_exist_ok=True)
    halved = {name: array.astype(np.float16) for name, array in stored.arrays.items() if name != "label_rows"}
    storage.write_arrays(storage.DEMO / storage.WEIGHTS, stored.arrays | halved)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 2 else sys.exit(__doc__)
