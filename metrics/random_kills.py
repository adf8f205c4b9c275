"""Kill one training run at random moments, and compare its end with that of a run left alone.

Usage: python metrics/random_kills.py [KILLS]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from ivi_tf.core import storage
from ivi_tf.data.sources.rendered import create_rendered

# A checkpoint and a snapshot every eight steps, so that many of the kills land in one.
SETTINGS = ["networks.fmap_max=16", "schedule.batch=16", "schedule.checkpoint_kimg=0.128", "networks.pretrained=false"]


def start(data: Path, out: Path, kills: int) -> subprocess.Popen:
    settings = [f"--set={each}" for each in (*SETTINGS, f"schedule.total_kimg={kills * 0.6}")]
    command = [
        sys.executable,
        "-m",
        "ivi_tf",
        "train",
        "--config=ivi_fast",
        f"--data={data}",
        f"--out={out}",
        *settings,
    ]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def main(kills: int = 20) -> None:
    rng, landed = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as temporary:
        data, plain, killed = (Path(temporary, name) for name in ("data", "plain", "killed"))
        create_rendered(data, 16, 500)
        for _ in range(kills):
            with start(data, killed, kills) as process:
                assert process.stdout
                next((line for line in process.stdout if "%" in line), None)  # It has taken a step.
                time.sleep(rng.uniform(0, 1.5))
                if process.poll() is None:
                    process.kill()
                    process.wait()
                    landed.append(any(killed.glob("*/.partial-*")))
        for out in (killed, plain):
            start(data, out, kills).communicate()
        ours, theirs = (storage.read(out).arrays for out in (killed, plain))
        same = all(np.array_equal(ours[name], theirs[name]) for name in theirs)
    print(f"{len(landed)} kills, {sum(landed)} in the middle of a write. The final weights are equal: {same}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
