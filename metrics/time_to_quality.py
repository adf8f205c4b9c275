"""The paper's recipe against `ivi_fast` in a tenth of its time, at one width and with no identity network.

Usage: python metrics/time_to_quality.py DATA OUT [MINUTES]

The paper's recipe gets MINUTES, 60 unless given. OUT/time_to_quality.png plots both against wall time. Run nothing else
meanwhile.
"""

import subprocess
import sys
from pathlib import Path

from control import print_table
from matplotlib.figure import Figure

from ivi_tf import storage
from ivi_tf.evaluation.evaluate import evaluate
from ivi_tf.training.run import Run


def trained(data: str, folder: Path, preset: str, minutes: float, settings: dict[str, object]) -> Path:
    """In a process of its own, so that starting up counts."""
    changes = [f"--set={key}={value}" for key, value in {"identity.network": "none", **settings}.items()]
    flags = [f"--config={preset}", f"--data={data}", f"--out={folder}", f"--minutes={minutes}", *changes]
    subprocess.run([sys.executable, "-m", "ivi_tf", "train", *flags], check=True)
    return folder


def main(data: str, out: str, minutes: str = "60") -> None:
    budget = float(minutes)
    runs = {"ivi_fast": trained(data, Path(out, "fast"), "ivi_fast", budget / 10, {"schedule.checkpoint_kimg": budget})}
    fast = Run(runs["ivi_fast"]).settings()
    # The paper's average forgets over 1,000 steps, which would hide what a short run has learnt.
    same = {f"networks.{name}": getattr(fast.networks, name) for name in ("fmap_base", "fmap_max")}
    same |= {
        "schedule.batch": 32,
        "schedule.smoothing": fast.schedule.smoothing,
        "schedule.checkpoint_kimg": 6 * budget,
    }
    runs["ivi_paper"] = trained(data, Path(out, "paper"), "ivi_paper", budget, same)
    figure, ends = Figure((12, 6), layout="constrained"), []
    plots = figure.subplots(2, 4).ravel()
    for name, run in runs.items():
        snapshots = storage.snapshots(run)
        scores = [
            evaluate(each, data, ["kid", "swd", "control"], count=5000, backbone="resnet18") for each in snapshots
        ]
        # Wall time, from when each snapshot was written.
        times = [
            ((each / storage.WEIGHTS).stat().st_mtime - (snapshots[-1] / storage.WEIGHTS).stat().st_mtime) / 60
            for each in snapshots
        ]
        total = budget / 10 if name == "ivi_fast" else budget
        measures = [measure for measure in scores[-1]["summary"] if measure not in ("yaw std", "age")]
        for plot, measure in zip(plots, measures, strict=False):
            plot.plot([total + time for time in times], [each["summary"][measure] for each in scores], "o-", label=name)
            plot.set(title=measure, xlabel="minutes", xscale="log")
        ends.append(
            {"preset": name, "minutes": total, "kimg": int(snapshots[-1].name) // 1000, **scores[-1]["summary"]}
        )
    plots[0].legend()
    figure.savefig(Path(out, "time_to_quality.png"))
    print_table(ends)


if __name__ == "__main__":
    sys.exit(__doc__) if len(sys.argv) < 3 else main(*sys.argv[1:])
