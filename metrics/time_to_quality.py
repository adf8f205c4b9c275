"""The paper's recipe against `ivi_fast` in a tenth of its time, at one width and with no identity network.

Usage: python metrics/time_to_quality.py DATA OUT [MINUTES]

The paper's recipe gets MINUTES, 60 unless given. OUT/time_to_quality.png plots both against wall time. Run nothing else
meanwhile. Finished runs in OUT are reused.
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from control import print_table
from matplotlib.figure import Figure

from ivi_tf.core import storage
from ivi_tf.data.dataset import Dataset
from ivi_tf.evaluation.evaluate import evaluate
from ivi_tf.presets import load_config


def trained(data: str, folder: Path, preset: str, minutes: float, settings: dict[str, object]) -> Path:
    """In a process of its own, so that starting up counts."""
    changes = [f"--set={key}={value}" for key, value in {"identity.network": "none", **settings}.items()]
    flags = [f"--config={preset}", f"--data={data}", f"--out={folder}", f"--minutes={minutes}", *changes]
    subprocess.run([sys.executable, "-m", "ivi_tf", "train", *flags], check=True)
    return folder


def minutes_at(run: Path, snapshots: list[Path]) -> np.ndarray:
    """When each was stored, by the run's log."""
    lines = re.findall(r"% (?:(\d+):)?(\d+):(\d+) ([\d.]+) kimg", (run / "log.txt").read_text(encoding="utf-8"))
    table = np.array([[float(part or 0) for part in line] for line in lines])
    return np.interp([int(each.name) / 1000 for each in snapshots], table[:, 3], table[:, :3] @ [60, 1, 1 / 60])


def main(data: str, out: str, minutes: str = "60") -> None:
    budget, dataset = float(minutes), Dataset(data)
    kimg = budget * (32 / dataset.resolution) ** 2  # Between snapshots, for a handful of points in the plot.
    runs = {"ivi_fast": trained(data, Path(out, "fast"), "ivi_fast", budget / 10, {"schedule.checkpoint_kimg": kimg})}
    fast = load_config(str(runs["ivi_fast"] / "run.json"))
    # The paper's average forgets over 1,000 steps, which would hide what a short run has learnt.
    same = {f"networks.{name}": getattr(fast.networks, name) for name in ("fmap_base", "fmap_max")}
    same |= {
        "schedule.batch": 32,
        "schedule.smoothing": fast.schedule.smoothing,
        "schedule.checkpoint_kimg": 6 * kimg,
    }
    runs["ivi_paper"] = trained(data, Path(out, "paper"), "ivi_paper", budget, same)
    metrics = ["kid", "swd", *["control"] * bool(dataset.columns)]
    figure, ends = Figure((12, 6), layout="constrained"), []
    for name, run in runs.items():
        # The early snapshots are of smaller sides.
        snapshots = [each for each in storage.snapshots(run) if storage.read(each).description["lod"] == 0]
        snapshots = snapshots[:: -(len(snapshots) // 5 + 1)][::-1]
        scores = [evaluate(each, data, metrics, count=5000, backbone="resnet18")["summary"] for each in snapshots]
        times, measures = minutes_at(run, snapshots), [each for each in scores[-1] if each not in ("yaw std", "age")]
        plots = figure.axes or figure.subplots(2, (len(measures) + 1) // 2).ravel()
        for plot, measure in zip(plots, measures, strict=False):
            plot.plot(times, [each[measure] for each in scores], "o-", label=name)
            plot.set(title=measure, xlabel="minutes")
        ends.append({"preset": name, "minutes": times[-1], "kimg": int(snapshots[-1].name) // 1000, **scores[-1]})
    plots[0].legend()
    figure.savefig(Path(out, "time_to_quality.png"))
    print_table(ends)


if __name__ == "__main__":
    sys.exit(__doc__) if len(sys.argv) < 3 else main(*sys.argv[1:])
