"""Whether a real face that `model.edit` has turned is still that person to dlib, and how long an edit takes.

Usage: python metrics/turned_photos.py MODEL DATA

It takes one held-out picture each of 500 people. A turn counts if the judge's yaw changed by 15 to 35 degrees.
"""

import statistics
import sys
import timeit

import numpy as np
from control import print_table

import ivi_tf

PEOPLE = 500


def main(path: str, data: str) -> None:
    model = ivi_tf.load(path, "gan")
    from ivi_tf.data.dataset import Dataset
    from ivi_tf.evaluation import control, judges, pose
    from ivi_tf.models.embedder import Embedder

    dataset = Dataset(data)
    assert dataset.identities is not None
    first = np.unique(dataset.identities[dataset.test_indices], return_index=True)[1]
    photos = dataset.images(dataset.test_indices[first[:PEOPLE]], model.resolution)
    judge = judges.column_judge(dataset, model.resolution, control.judged_columns(model.factors, dataset))
    dlib, found = Embedder("dlib", framing=model.framing), model.encode(photos)
    before, gallery = pose.angles(judge, photos)[:, 0], dlib.embed(photos)
    # The first axis of pose is yaw. Each face is turned across the middle, by 1 to 2.2 deviations.
    place = [name for name, _, _ in model.layout.inputs()[model.layout.latent_size :]].index("pose")
    rho = found.rho.copy()
    rho[:, place] -= np.sign(rho[:, place]) * np.random.default_rng(0).uniform(1, 2.2, len(rho))
    turned = {
        "edit": model.edit(photos, pose=rho[:, place : place + 2]),
        "the generator's copy": model.render(found.latents, rho),
    }
    rows = []
    for name, images in turned.items():
        change = np.abs(pose.angles(judge, images)[:, 0] - before)
        counted = np.flatnonzero((change >= pose.TURNED[0]) & (change <= pose.TURNED[1]))
        matched = (dlib.embed(images[counted]) @ gallery.T).argmax(1) == counted
        rows.append({"pictures": name, "among": len(photos), "turned": len(counted), "rank-1": float(matched.mean())})
    print_table(rows)
    if "yaw" in model.quantities:
        for degrees in (-15, 0, 15):
            moved = pose.angles(judge, model.edit(photos, yaw=degrees))[:, 0] - before
            near = np.abs(degrees - before) < 30
            print(f"yaw={degrees}: {np.polyfit((degrees - before)[near], moved[near], 1)[0]:.0%} of the way there")
    seconds = timeit.repeat(lambda: model.edit(photos[0], pose=[1, 0]), number=1, repeat=30)
    print(f"One edit: {1000 * statistics.median(seconds):.1f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
