"""Mean distances in dlib's embedding, between pictures of one person and of two, for real and synthetic people.

Usage: python metrics/people_distances.py MODEL DATA

The real people are DATA's held-out ones. Synthetic ones are not screened, or dlib would judge its own choice.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from control import print_table

from ivi_tf.apps.identities.request import Request
from ivi_tf.apps.identities.writing import write_identities
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.pictures import list_pictures, read_picture, stack_pictures
from ivi_tf.models.embedder import Embedder
from ivi_tf.models.gan import Model

PEOPLE, PICTURES = 150, 5


def distances(embeddings: np.ndarray, people: np.ndarray) -> dict[str, float]:
    apart, same = np.sqrt((2 - 2 * embeddings @ embeddings.T).clip(0)), people[:, None] == people
    return {"within": apart[np.triu(same, 1)].mean(), "between": apart[~same].mean()}


def main(path: str, data: str) -> None:
    model, dataset = Model(path), Dataset(data)
    assert dataset.identities is not None
    embed, held_out = Embedder("dlib", framing=model.framing).embed, dataset.identities[dataset.test_indices]
    records = dataset.test_indices[np.isin(held_out, np.unique(held_out)[:PEOPLE])]
    rows = [
        {"people": "real"} | distances(embed(dataset.images(records, model.resolution)), dataset.identities[records])
    ]
    for name, same_scene in (("synthetic", False), ("synthetic, --same_scene", True)):
        with tempfile.TemporaryDirectory() as folder:
            write_identities(model, Request(PEOPLE, PICTURES, keep_all=True, same_scene=same_scene), Path(folder))
            images = stack_pictures(list(map(read_picture, list_pictures(folder))), model.resolution, model.channels)
        rows.append({"people": name} | distances(embed(images), np.arange(PEOPLE).repeat(PICTURES)))
    print_table(rows)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
