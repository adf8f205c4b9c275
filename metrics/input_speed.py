"""Pictures a second from a data set's records to the tensors of a training step, with no step to wait for.

Usage: python metrics/input_speed.py DATA [PRESET [BATCH ...]]

It also prints the rate for each second of CPU time, which is the figure to read on a machine that is busy.
"""

import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import ivi_tf

PICTURES = 20_000


def main(data: str, preset: str = "ivi_paper", *batches: str) -> None:
    ivi_tf.import_tensorflow()
    from ivi_tf.presets import load_config
    from ivi_tf.training.checks import checked_plan
    from ivi_tf.training.schedule import Stage

    narrow = {"networks.fmap_base": 256, "networks.fmap_max": 8, "identity.network": "none"}
    plan, devices = checked_plan(load_config(preset, {"data.path": data, **narrow}), None, None)
    with tempfile.TemporaryDirectory() as folder:
        plan.prepare(Path(folder))
        task = plan.build(Path(folder), "float32")
    for resolution in sorted({min(32, plan.resolution), plan.resolution}):
        for batch in map(int, batches or ("32", "256")):
            stream = task.stream(Stage(resolution, False, batch))
            for _ in range(2):  # The first pass brings the records into the system's cache.
                ready = stream.batches(0, devices.strategy)
                next(ready)
                wall, cpu = time.perf_counter(), time.process_time()
                pictures = batch * sum(1 for _ in islice(ready, PICTURES // batch))
                wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            print(
                f"{resolution} px, batch {batch}: {pictures / wall:,.0f} a second, {pictures / cpu:,.0f} a CPU second"
            )


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
