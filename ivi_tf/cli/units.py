"""`ivi sliders` and `ivi calibrate`."""

from argparse import Namespace, _SubParsersAction
from pathlib import Path

import ivi_tf
from ivi_tf.cli import values
from ivi_tf.core.errors import UserError


def add_commands(commands: _SubParsersAction) -> None:
    parser = commands.add_parser("sliders", help="list a model's sliders and units, or rename one")
    values.add_model(parser)
    parser.add_argument("slider", nargs="?", metavar="SLIDER", help="the one to rename")
    parser.add_argument("--name", help="its new name")
    parser.add_argument("--ends", nargs=2, metavar=("LOW", "HIGH"), help="new words for its ends")
    parser.add_argument("--data", type=Path, metavar="DIR", help="find the names from this data set's labels")
    parser.set_defaults(run=_sliders)

    parser = commands.add_parser("calibrate", help="give a model's sliders real units, such as degrees of yaw")
    values.add_model(parser)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="a data set with measured columns")
    parser.add_argument("--columns", nargs="+", default=[], metavar="NAME", help="default: each one that works")
    parser.set_defaults(run=_calibrate)


def _sliders(flags: Namespace) -> None:
    if (flags.slider is None) != (flags.name is None and flags.ends is None):
        raise UserError("To rename a slider, give it with --name or --ends: ivi sliders MODEL pose_1 --name turn")
    model = ivi_tf.load(flags.model, "gan")
    if flags.data:
        from ivi_tf.apps.calibration.calibrate import look, store_sliders
        from ivi_tf.data.dataset import Dataset

        store_sliders(look(model, Dataset(flags.data)))
    if flags.slider is not None:
        model.rename_slider(flags.slider, flags.name, flags.ends)
    print(model.describe_controls())


def _calibrate(flags: Namespace) -> None:
    model = ivi_tf.load(flags.model, "gan")
    from ivi_tf.apps.calibration.calibrate import calibrate
    from ivi_tf.data.dataset import Dataset

    calibrate(model, Dataset(flags.data), flags.columns)
    print(f"{model.describe_controls()}\nStored in {model.folder}")
