"""`create_from_images` against only decoding the same pictures on every core, and its memory at a tenth of them.

Usage: python metrics/dataset_speed.py FOLDER RESOLUTION
"""

import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from control import print_table
from step_speed import measure

from ivi_tf.core.parallel import batches, parallel_map
from ivi_tf.data.listing import SourceFile
from ivi_tf.data.pictures import list_pictures, read_picture
from ivi_tf.data.sources.from_pictures import create_from_images


def decode(files: Sequence[SourceFile]) -> None:
    for file in files:
        read_picture(file)


def seconds(job: str, folder: str, resolution: str) -> float:
    start = time.monotonic()
    if job == "decode":
        list(parallel_map(decode, batches(list_pictures(folder), 16)))
        return time.monotonic() - start
    with tempfile.TemporaryDirectory() as scratch:
        create_from_images(Path(scratch, "data"), Path(folder), resolution=int(resolution))
        return time.monotonic() - start


def main(folder: str, resolution: str) -> None:
    files = list_pictures(folder)
    with tempfile.TemporaryDirectory() as tenth:
        for number, file in enumerate(files[::10]):
            Path(tenth, f"{number}-{file.base_name}").symlink_to(Path(str(file)).resolve())
        (_, less), (created, memory), (decoded, _) = (
            measure(sys.executable, __file__, *job, resolution)
            for job in (("create", tenth), ("create", folder), ("decode", folder))
        )
    row = {"pictures": len(files), "seconds": created, "decoding": decoded, "ratio": created / decoded}
    print_table([row | {"GB": memory, "GB for a tenth": less}])


if __name__ == "__main__":
    if len(sys.argv) == 4:
        print(seconds(*sys.argv[1:]))
    else:
        sys.exit(__doc__) if len(sys.argv) != 3 else main(*sys.argv[1:])
