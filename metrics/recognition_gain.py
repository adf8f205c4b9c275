"""Do our synthetic people help a recogniser that has seen only near-frontal real faces to verify across pose?

Usage: python metrics/recognition_gain.py MODEL DATA OUT [KIMG]

DATA is the CelebA data set that MODEL was trained on. Both recognisers take the same number of steps. They are tested
on the people of its test partition, whom neither they nor MODEL saw. Yaw is as the judge reads it.
"""

import sys
from pathlib import Path

import numpy as np
from control import print_table

from ivi_tf.apps.identities.request import Request
from ivi_tf.apps.identities.writing import write_identities
from ivi_tf.data.annotations import Annotations
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.pictures import list_pictures, read_picture, stack_pictures
from ivi_tf.data.writer import Batch, write_dataset
from ivi_tf.evaluation import control, judges
from ivi_tf.models.embedder import Embedder
from ivi_tf.models.gan import Model
from ivi_tf.presets import load_config
from ivi_tf.training.train import train

FRONTAL_DEGREES, TURNED_DEGREES = 10, 20
PEOPLE, PICTURES = 3000, 6


def equal_error_rate(similarities: np.ndarray, same: np.ndarray) -> float:
    genuine, impostors = np.sort(similarities[same]), np.sort(similarities[~same])
    rejected, accepted = (
        np.arange(len(genuine)) / len(genuine),
        1 - np.searchsorted(impostors, genuine) / len(impostors),
    )
    return float(np.maximum(rejected, accepted).min())


def main(path: str, data: str, out: str, kimg: str = "100") -> None:
    model, dataset = Model(path), Dataset(data)
    assert dataset.identities is not None
    side, people = model.resolution, dataset.identities
    images = dataset.images(range(len(dataset)), side)
    judge = judges.column_judge(dataset, side, control.judged_columns(model.factors, dataset))
    yaw = np.abs(judge.predict(images)["yaw"])
    frontal = dataset.training_indices[yaw[dataset.training_indices] < FRONTAL_DEGREES]
    request = Request(PEOPLE, PICTURES, {"pose": "normal:1.3", "age": "person"}, data=data)
    print(write_identities(model, request, Path(out, "people")))
    fakes = stack_pictures([read_picture(file) for file in list_pictures(Path(out, "people"))], side, model.channels)
    fake_people = people.max() + 1 + np.arange(PEOPLE).repeat(PICTURES)
    sets = {
        "real": (images[frontal], people[frontal]),
        "real and synthetic": (
            np.concatenate([images[frontal], fakes]),
            np.concatenate([people[frontal], fake_people]),
        ),
    }
    test = dataset.test_indices
    gallery, probes = test[yaw[test] < FRONTAL_DEGREES], test[yaw[test] > TURNED_DEGREES]
    same, rows = people[probes, None] == people[gallery], []
    for place, (name, (pictures, identities)) in enumerate(sets.items()):
        if not (folder := Path(out, f"data{place}")).exists():
            write_dataset(folder, pictures, Batch, side, model.channels, Annotations(identities=identities))
        errors = []
        for seed in range(3):
            config = load_config("recogniser", {"data.path": folder, "seed": seed, "schedule.total_kimg": kimg})
            embed = Embedder(str(train(config, Path(out, f"run{place}-{seed}")))).embed
            errors.append(equal_error_rate(embed(images[probes]) @ embed(images[gallery]).T, same))
        rows.append(
            {"trained on": name, "pictures": len(pictures), "equal error rate": np.mean(errors), "by seed": errors}
        )
    print(f"{same.sum():,} pairs of one person, and {(~same).sum():,} of two")
    print_table(rows)


if __name__ == "__main__":
    sys.exit(__doc__) if len(sys.argv) < 4 else main(*sys.argv[1:])
