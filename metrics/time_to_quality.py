"""Picture quality against training time, for `ivi_fast` and for the progressive recipe that it is measured against.

Usage: python metrics/time_to_quality.py DATA OUT MINUTES [MINUTES ...]

Each point is a whole run, since the learning rate falls to zero at a run's end. OUT/time_to_quality.png has the plot.
Finished runs in OUT are reused.
"""

import subprocess
import sys
from pathlib import Path

from control import print_table
from matplotlib.figure import Figure

import ivi_tf

PRESETS, MEASURES = ("ivi_fast", "ivi_progressive"), ("face distance", "kid")


def scored(data: str, out: str, preset: str, minutes: float) -> dict[str, object]:
    folder = Path(out, f"{preset}-{minutes:g}")
    flags = [f"--config={preset}", f"--data={data}", f"--out={folder}", f"--minutes={minutes}"]
    subprocess.run([sys.executable, "-m", "ivi_tf", "train", *flags], check=True)  # So that starting up counts.
    scores = ivi_tf.evaluate(folder, data, ["face_distance", "kid"], count=1000, backbone="inception-timm")["summary"]
    return {"preset": preset, "minutes": minutes} | {name.partition(" (")[0]: value for name, value in scores.items()}


def main(data: str, out: str, *budgets: str) -> None:
    rows = {preset: [scored(data, out, preset, float(minutes)) for minutes in budgets] for preset in PRESETS}
    figure = Figure((10, 4), layout="constrained")
    for plot, measure in zip(figure.subplots(1, len(MEASURES)), MEASURES, strict=True):
        for preset, runs in rows.items():
            plot.loglog([run["minutes"] for run in runs], [run[measure] for run in runs], "o-", label=preset)
        plot.set(title=measure, xlabel="minutes")
        plot.legend()
    figure.savefig(Path(out, "time_to_quality.png"))
    print_table([run for runs in rows.values() for run in runs])


if __name__ == "__main__":
    sys.exit(__doc__) if len(sys.argv) < 4 else main(*sys.argv[1:])
