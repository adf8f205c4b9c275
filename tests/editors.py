"""Pictures whose attributes a tiny editor learns in seconds: a patch that is red, blue or absent, and a bright bar."""

import numpy as np
from PIL import Image

from ivi_tf.data.annotations import Annotations
from ivi_tf.data.writer import Batch, write_dataset

NAMES = ("Black_Hair", "Blond_Hair", "<b>Bar</b>")
SETTINGS = {"schedule.total_kimg": 8, "schedule.batch": 16, "schedule.smoothing": 0.9, "schedule.learning_rate": 0.015}
SETTINGS |= {"networks.fmap_base": 64, "networks.fmap_max": 16, "recogniser.width": 8}


def pictures(labels, side=16, seed=0):
    images = np.random.default_rng(seed).uniform(100, 130, (len(labels), 1, 1, 3)) * np.ones((16, 16, 1))
    images[:, 2:6, 4:12] += 100 * np.array(labels)[:, None, None, :2] @ [[-1, -1, 1], [1, 1, -1]]
    images[:, 10:13, 4:12] += 100 * np.array(labels)[:, 2, None, None, None]
    return images.repeat(side // 16, 1).repeat(side // 16, 2).astype(np.uint8)


def create_patches(out, side=16, count=240):
    rng = np.random.default_rng(0)
    labels = np.column_stack([np.eye(3, 2)[rng.integers(3, size=count)], rng.integers(2, size=count)])
    annotations = Annotations(
        dict(zip(NAMES, labels.T, strict=True)), is_test=np.arange(count) < 40, framing="celeba_hq"
    )
    write_dataset(out, pictures(labels, side), Batch, side, 3, annotations)
    return out


def photograph(path, labels=(0, 0, 0), size=(150, 96)):
    """Such a picture in the middle of a larger one, with grain far finer than an editor sees."""
    photo = np.full((size[1], size[0], 3), 115, np.uint8)
    photo[:, (size[0] - 96) // 2 :][:96, :96] = pictures([labels], 96)[0]
    photo = (photo + 8 * (-1) ** np.indices(photo.shape[:2]).sum(0)[..., None]).astype(np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(photo).save(path)
    return photo
