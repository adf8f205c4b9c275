"""A model with a calibration that can be worked out by hand."""

import shutil

import ivi_tf
from ivi_tf.core import storage
from ivi_tf.models.scales import Quantity, Scale, write_scales

# With u = yaw / 40 and v = pitch / 10, pose is (2u + u^3, 2v).
POSE_SCALE = Scale(
    "pose",
    (Quantity("yaw", -40, 40, 0, error=3, unit="degrees"), Quantity("pitch", -10, 10, 0)),
    [[1, 0], [3, 0], [0, 1]],
    [[2, 0], [1, 0], [0, 2]],
)


def calibrated_copy(run, folder, renamed={}):  # noqa: B006
    """The run's model, with that scale and with some factors under other names."""
    shutil.copytree(storage.read(run).folder, folder)
    description = (folder / storage.DESCRIPTION).read_text(encoding="utf-8")
    for old, new in renamed.items():
        description = description.replace(f'"name": "{old}"', f'"name": "{new}"')
    (folder / storage.DESCRIPTION).write_text(description, encoding="utf-8")
    write_scales(folder, [POSE_SCALE])
    return ivi_tf.load(folder)
