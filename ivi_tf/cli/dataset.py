"""`ivi dataset`, also known as dataset_tool.py. Each flag has the name of the argument that it fills."""

import logging
from argparse import ArgumentParser, Namespace, _SubParsersAction
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from ivi_tf.core.errors import UserError

# Where the function of each command's name lives. Only that module is imported, and only once the command runs.
_CREATOR_MODULES = {
    **dict.fromkeys(("create_from_images", "create_from_domains", "create_from_pairs"), "from_pictures"),
    **dict.fromkeys(("create_mnist", "create_mnistrgb", "create_cifar10", "create_cifar100", "create_svhn"), "classic"),
    "create_rendered": "rendered",
    "create_celeba": "celeba",
    "create_from_hdf5": "hdf5",
    "create_lsun": "lsun",
}
_SHARED_FLAGS: dict[str, dict[str, Any]] = {
    "shuffle": {"type": int, "choices": (0, 1), "default": 1, "help": "store in NVIDIA's shuffled order (default: 1)"},
    "skip_broken": {"action": "store_true", "help": "name the pictures that cannot be read, and carry on without them"},
    "replace": {"action": "store_true", "help": "replace values that the data set has already"},
    "pattern": {"help": "read labels from the pictures' names, such as '{age}_{gender}_*'"},
    "threshold": {
        "action": "append",
        "default": [],
        "dest": "thresholds",
        "metavar": "RULE",
        "help": "make a label from numbers, such as 'Old=age>50' or 'Turned=|pan|>15'; may be repeated",
    },
}


def _open(path: Path) -> Any:
    from ivi_tf.data.dataset import Dataset

    return Dataset(path)


def _report(path: Path) -> None:
    from ivi_tf.data.info import missing_labels, summary

    dataset = _open(path)
    print(summary(dataset), *missing_labels(dataset), sep="\n")


def _create(module: str, function: str, flags: Namespace) -> None:
    arguments = {name: value for name, value in vars(flags).items() if name not in ("run", "unused")}
    getattr(import_module(f"ivi_tf.data.sources.{module}"), function)(**arguments)
    _report(flags.out)


def _info(flags: Namespace) -> None:
    from ivi_tf.data.info import describe

    print(describe(_open(flags.dataset)))


def _display(flags: Namespace) -> None:
    from ivi_tf.data.viewing import display

    display(_open(flags.dataset), flags.out)


def _extract(flags: Namespace) -> None:
    from ivi_tf.data.viewing import extract

    dataset = _open(flags.dataset)
    extract(dataset, flags.out)
    print(f"Extracted {len(dataset):,} images to {flags.out}.")


def _compare(flags: Namespace) -> None:
    from ivi_tf.data.viewing import compare

    print(compare(_open(flags.dataset), _open(flags.other), flags.ignore_labels))


def _attach_labels(flags: Namespace) -> None:
    from ivi_tf.data.labels.attach import attach_labels

    attach_labels(_open(flags.dataset), flags.table, flags.replace, flags.pattern, flags.thresholds)
    _report(flags.dataset)


def _attach_celeba(flags: Namespace) -> None:
    from ivi_tf.data.labels.attach import attach_celeba

    attach_celeba(_open(flags.dataset), flags.source)
    _report(flags.dataset)


def _label(flags: Namespace) -> None:
    if not (bool(flags.yes) == bool(flags.no) != bool(flags.examples)):
        raise UserError("Give the examples either as --yes FOLDER --no FOLDER, or as --examples TABLE.")
    from ivi_tf.data.labels.labelling import examples_from_folders, examples_from_table, label

    dataset = _open(flags.dataset)
    if flags.examples:
        examples = examples_from_table(dataset, flags.column, flags.examples)
    else:
        examples = examples_from_folders(dataset, flags.yes, flags.no)
    print(label(dataset, flags.column, examples, flags.sheet or flags.dataset / "least-certain.png", flags.replace))


def _run(handler: Callable[[Namespace], None], flags: Namespace) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ivi_tf.data").setLevel(logging.INFO)
    handler(flags)


def _command(
    tools: _SubParsersAction, name: str, handler: Callable, purpose: str, *shared: str, **paths: str
) -> ArgumentParser:
    """A command with some of the shared flags. `paths` are its positional arguments, with their help."""
    parser = tools.add_parser(name, help=purpose, description=purpose)
    for argument, meaning in paths.items():
        parser.add_argument(argument, type=Path, metavar=argument.upper(), help=meaning)
    for flag in shared:
        parser.add_argument(f"--{flag}", **_SHARED_FLAGS[flag])
    parser.set_defaults(run=partial(_run, handler))
    return parser


def _add_resolution(parser: ArgumentParser, default: int | None = None) -> None:
    meaning = f"width of the images, a power of two (default: {default or 'that of the source'})"
    parser.add_argument("--resolution", type=int, default=default, metavar="N", help=meaning)


def _add_creators(tools: _SubParsersAction) -> None:
    def creator(name: str, origin: str, *shared: str, **paths: str) -> ArgumentParser:
        handler = partial(_create, _CREATOR_MODULES[name], name)
        return _command(tools, name, handler, f"make a data set from {origin}", *shared, out="new folder", **paths)

    shared = ("pattern", "threshold", "shuffle", "skip_broken")
    parser = creator("create_from_images", "your own pictures", *shared, source="folder or zip")
    parser.add_argument("--faces", action="store_true", help="find and align the faces, and label pose and lighting")
    parser.add_argument("--labels", type=Path, metavar="FILE", help="table or workbook of picture names and labels")
    parser.add_argument("--folders", choices=("classes", "identities"), help="what the subfolders' names stand for")
    parser.add_argument("--skip_unlabelled", action="store_true", help="leave out the pictures that lack a label")
    _add_resolution(parser)

    parser = creator("create_from_domains", "two collections", "skip_broken", no="folder or zip", yes="the other")
    parser.add_argument("--column", help="name of the label (default: that of YES)")
    _add_resolution(parser)

    parser = creator("create_from_pairs", "side-by-side pairs", "skip_broken", source="folder or zip")
    parser.add_argument("--column", default="right", help="name of the right halves' label (default: right)")
    _add_resolution(parser)

    parser = creator("create_rendered", "faces that it renders")
    parser.add_argument("--count", type=int, default=10000, metavar="N", help="number of images (default: 10000)")
    _add_resolution(parser, 64)

    parser = creator("create_celeba", "aligned CelebA", "skip_broken", source="folder or zip of the download")
    parser.add_argument("--cx", type=int, default=89, help="centre of the 128 px crop, from the left (default: 89)")
    parser.add_argument("--cy", type=int, default=121, help="and from the top (default: 121)")
    _add_resolution(parser, 128)

    for name in ("create_celeba_hq", "create_celebahq"):
        parser = _command(
            tools, name, partial(_create, "celeba", "create_celeba_hq"), "make a data set from CelebA-HQ", "skip_broken"
        )
        for argument, default in (("out", "datasets/celeba_hq"), ("source", "CelebAMask-HQ")):
            meaning = f"default: {default}"
            parser.add_argument(argument, type=Path, nargs="?", default=default, metavar=argument.upper(), help=meaning)
        _add_resolution(parser)
    parser.add_argument("deltas", type=Path, nargs="?", metavar="DELTAS", help="NVIDIA's; says what to get instead")
    for flag in ("--num_threads", "--num_tasks"):
        parser.add_argument(
            flag, type=int, dest="unused", metavar="N", help="NVIDIA's; has no effect, since every core is used"
        )

    creator("create_from_hdf5", "NVIDIA's older HDF5 format", "shuffle", source="the .h5 file")
    creator("create_mnist", "MNIST", source="folder with the train-*-ubyte.gz files")
    parser = creator("create_mnistrgb", "three MNIST digits an image", source="folder with train-images-idx3-ubyte.gz")
    parser.add_argument("--num_images", type=int, default=1_000_000, metavar="N", help="default: 1000000")
    parser.add_argument("--random_seed", type=int, default=123, metavar="N", help="default: 123")
    creator("create_cifar10", "CIFAR-10", source="folder with data_batch_1 to data_batch_5")
    creator("create_cifar100", "CIFAR-100", source="folder with the file train")
    creator("create_svhn", "SVHN", source="train_32x32.mat or its folder; or NVIDIA's train_1.pkl to train_3.pkl")
    parser = creator("create_lsun", "an LSUN category", source="folder with data.mdb")
    parser.add_argument("--max_images", type=int, metavar="N", help="read only the first N entries")
    _add_resolution(parser, 256)


def add_commands(commands: _SubParsersAction) -> None:
    parent = commands.add_parser("dataset", help="make, label and inspect data sets")
    tools = parent.add_subparsers(required=True, metavar="COMMAND")
    _add_creators(tools)

    def tool(name: str, handler: Callable, purpose: str, *shared: str, **paths: str) -> ArgumentParser:
        return _command(tools, name, handler, purpose, *shared, dataset="folder of the data set", **paths)

    tool("info", _info, "show label counts, correlations and factors that never occur alone")
    parser = tool("display", _display, "show the images and their labels")
    parser.add_argument("--out", type=Path, metavar="FILE", help="save a sheet instead of opening a window")
    tool("extract", _extract, "save every image as a PNG", out="new folder")
    parser = tool("compare", _compare, "count the identical images and labels", other="a second data set")
    parser.add_argument("--ignore_labels", type=int, choices=(0, 1), default=0, help="default: 0")

    parser = tool("label", _label, "learn a yes/no column from a few dozen examples", "replace")
    parser.add_argument("column", metavar="COLUMN", help="name of the new label")
    parser.add_argument("--yes", type=Path, metavar="FOLDER", help="pictures that have it")
    parser.add_argument("--no", type=Path, metavar="FOLDER", help="pictures that do not")
    parser.add_argument("--examples", type=Path, metavar="TABLE", help="instead: a table with COLUMN for some images")
    parser.add_argument("--sheet", type=Path, metavar="FILE", help="default: DATASET/least-certain.png")
    parser = tool("attach_labels", _attach_labels, "add labels to a data set", "pattern", "threshold", "replace")
    parser.add_argument("table", type=Path, nargs="?", metavar="TABLE", help="label table, for some images or all")
    tool("attach_celeba", _attach_celeba, "label NVIDIA's CelebA or CelebA-HQ records", source="folder of label files")
