"""Picture quality against training time, for `ivi_fast` and two outside GANs.

Usage: python metrics/time_to_quality.py DATA OUT MINUTES [MINUTES ...] [--torch PYTHON] [--peers NAME ...]

Each of our points is a whole run, since the learning rate falls to zero at a run's end. Each peer trains once, for 40
minutes, under a PYTHON that has what peers/torch_gans.py needs. Hold it all to one core, as with `taskset -c 0`.
OUT/time_to_quality.png has the plot. Finished runs in OUT are reused.
"""

import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from control import print_table
from matplotlib.figure import Figure

import ivi_tf
from ivi_tf.data.dataset import Dataset
from ivi_tf.evaluation import faces
from ivi_tf.evaluation.quality import measure_quality
from ivi_tf.models.embedder import Embedder

PEER_MINUTES, KID_PICTURES, MEASURES = (8, 20, 40), 400, ("face distance", "KID")


def ours(dataset: Dataset, out: Path, minutes: float) -> np.ndarray:
    if not (folder := out / f"ivi_fast-{minutes:g}").exists():
        flags = ["--config=ivi_fast", f"--data={dataset.path}", f"--out={folder}", f"--minutes={minutes}"]
        subprocess.run([sys.executable, "-m", "ivi_tf", "train", *flags], check=True)  # So that starting up counts.
    model = ivi_tf.load(folder, "gan")
    return model.render(model.latents(range(faces.FAKES)), model.draw_rho(faces.FAKES, np.random.default_rng(0)))


def theirs(dataset: Dataset, out: Path, peer: str, python: str) -> dict[float, np.ndarray]:
    if not (out / peer).exists():
        np.save(pictures := out / "pictures.npy", dataset.images(dataset.training_indices))
        script = Path(__file__).parent / "peers" / "torch_gans.py"
        subprocess.run([python, script, peer, pictures, out / peer, str(PEER_MINUTES[-1])], check=True)
    return {minutes: np.load(next((out / peer).glob(f"{minutes}_*.npy"))) for minutes in PEER_MINUTES}


def scored(images: np.ndarray, reals: faces.Reals) -> dict[str, float]:
    quality = measure_quality(
        images.__getitem__, reals.dataset, reals.resolution, ["kid"], KID_PICTURES, "inception-timm", False
    )
    distance = faces.face_distance(reals.embedder.embed(images), reals)
    return dict(zip(MEASURES, (distance["value"], quality["kid"]["value"]), strict=True))


def main() -> None:
    parser = ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Dataset)
    parser.add_argument("out", type=Path)
    parser.add_argument("minutes", type=float, nargs="+")
    parser.add_argument("--torch", default=sys.executable)
    parser.add_argument("--peers", nargs="*", default=["dcgan", "stylegan2"])
    flags = parser.parse_args()
    flags.out.mkdir(parents=True, exist_ok=True)
    samples = {"ivi_fast": {minutes: ours(flags.data, flags.out, minutes) for minutes in flags.minutes}}
    samples |= {peer: theirs(flags.data, flags.out, peer, flags.torch) for peer in flags.peers}
    reals = faces.Reals(Embedder("dlib", framing=flags.data.annotations.framing), flags.data, flags.data.resolution)
    scores = {name: {minutes: scored(each, reals) for minutes, each in runs.items()} for name, runs in samples.items()}
    figure = Figure((10, 4), layout="constrained")
    for plot, measure in zip(figure.subplots(1, len(MEASURES)), MEASURES, strict=True):
        for name, runs in scores.items():
            plot.loglog(list(runs), [run[measure] for run in runs.values()], "o-", label=name)
        plot.set(title=measure, xlabel="minutes")
        plot.legend()
    figure.savefig(flags.out / "time_to_quality.png")
    print_table([{"GAN": name, "minutes": at} | run for name, runs in scores.items() for at, run in runs.items()])


if __name__ == "__main__":
    main()
