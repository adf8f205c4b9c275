"""Do our pictures help a recogniser that has seen only near-frontal real faces to verify across pose?

Usage: python metrics/recognition_gain.py MODEL DATA OUT [KIMG]

DATA is the CelebA data set that MODEL was trained on. Every recogniser takes the same number of steps, at 32 px. They
are tested on the people of its test partition, whom neither they nor MODEL saw. Yaw is as the judge reads it.
Whatever is already in OUT is reused.
"""

import sys
from pathlib import Path

import numpy as np
from control import print_table

from ivi_tf.apps.identities.request import Request
from ivi_tf.apps.identities.writing import write_identities
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.pictures import read_picture, stack_pictures
from ivi_tf.data.selection import paired_records
from ivi_tf.data.writer import Batch, write_dataset
from ivi_tf.evaluation import control, judges
from ivi_tf.models.embedder import Embedder
from ivi_tf.models.gan import Model
from ivi_tf.presets import load_config
from ivi_tf.training.train import train

FRONTAL_DEGREES, TURNED_DEGREES, RESOLUTION, SEEDS = 10, 20, 32, 3
PEOPLE, PICTURES, COPIES = 3000, 5, 2
VARY = {"pose": "normal:1.2"}

People = tuple[np.ndarray, np.ndarray]  # Pictures, and who is in each.


def equal_error_rate(similarities: np.ndarray, same: np.ndarray) -> float:
    genuine, impostors = np.sort(similarities[same]), np.sort(similarities[~same])
    rejected = np.arange(len(genuine)) / len(genuine)
    accepted = 1 - np.searchsorted(impostors, genuine) / len(impostors)
    return float(np.maximum(rejected, accepted).min())


def written(model: Model, request: Request, folder: Path) -> People:
    print(write_identities(model, request, folder))
    files = sorted(folder.glob("id*/[0-9]*.png"))
    pictures = [read_picture(file).reduce(model.resolution // RESOLUTION) for file in files]
    images = stack_pictures(pictures, RESOLUTION, model.channels)
    return images, np.array([int(file.parent.name.removeprefix("id")) for file in files])


def stored(folder: Path, framing: str, *parts: People) -> Path:
    images, people = map(np.concatenate, zip(*parts, strict=True))
    if not folder.exists():
        notes = Annotations(identities=people, framing=framing)
        write_dataset(folder, images, Batch, images.shape[1], images.shape[3], notes)
    return folder


def main(path: str, data: str, out: str, kimg: str = "100") -> None:
    model, dataset, folder = Model(path), Dataset(data), Path(out)
    assert dataset.identities is not None
    people, images = dataset.identities, dataset.images(range(len(dataset)), RESOLUTION)
    judge = judges.column_judge(dataset, model.resolution, control.judged_columns(model.factors, dataset))
    yaw, training, test = np.abs(judge.predict(images)["yaw"]), paired_records(dataset), dataset.test_indices
    chosen = training[yaw[training] < FRONTAL_DEGREES]
    known, numbers = np.unique(people[chosen], return_inverse=True)
    frontal = images[chosen], numbers
    originals = stored(folder / "originals", model.framing, (dataset.images(chosen, model.resolution), numbers))
    copies = written(model, Request(0, COPIES, VARY, copies_of=str(originals)), folder / "copies")
    fakes, fake_people = written(model, Request(PEOPLE, PICTURES, VARY, keep_all=True), folder / "people")
    synthetic = fakes, len(known) + fake_people
    replaced, sources = (
        frontal[0].copy(),
        np.loadtxt(folder / "copies/manifest.csv", int, delimiter=",", skiprows=1, usecols=2),
    )
    replaced[sources[::COPIES]] = copies[0][::COPIES]
    # The data of each part of a recogniser's training.
    ways = {
        "frontal": [[frontal]],
        "all real": [[(images[training], people[training])]],
        "frontal and their turned copies": [[frontal, copies]],
        "frontal and synthetic people": [[frontal, synthetic]],
        "synthetic people, then frontal": [[synthetic], [frontal]],
        # A picture and its own copy are too easy a pair.
        "frontal, with some replaced by a copy": [[(replaced, numbers)]],
    }
    gallery, probes = test[yaw[test] < FRONTAL_DEGREES], test[yaw[test] > TURNED_DEGREES]
    same, rows = people[probes, None] == people[gallery], []
    for place, (name, parts) in enumerate(ways.items()):
        errors = []
        for seed in range(SEEDS):
            run = Path()
            for turn, part in enumerate(parts):
                settings = {"data.path": stored(folder / f"data{place}-{turn}", "", *part), "seed": seed}
                settings |= {"schedule.total_kimg": float(kimg) / len(parts), "start_from": str(run) if turn else ""}
                run = train(load_config("recogniser", settings), folder / f"run{place}-{turn}-{seed}")
            embed = Embedder(str(run)).embed
            errors.append(round(equal_error_rate(embed(images[probes]) @ embed(images[gallery]).T, same), 3))
        rows.append({"trained on": name, "equal error rate": np.mean(errors), "by seed": errors})
        print_table(rows[-1:])
    print(f"{len(chosen):,} frontal pictures. {same.sum():,} pairs of one person, and {(~same).sum():,} of two")
    print_table(rows)


if __name__ == "__main__":
    sys.exit(__doc__) if len(sys.argv) < 4 else main(*sys.argv[1:])
