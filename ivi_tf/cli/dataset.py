"""`ivi dataset`, also known as dataset_tool.py."""

from argparse import Namespace, _SubParsersAction
from pathlib import Path


def _create_celeba(flags: Namespace) -> None:
    import logging

    from ivi_tf.data.celeba import create_celeba

    logging.getLogger("ivi_tf").addHandler(logging.StreamHandler())
    logging.getLogger("ivi_tf").setLevel(logging.INFO)
    create_celeba(flags.out, flags.source, flags.resolution)


def add_commands(commands: _SubParsersAction) -> None:
    tools = commands.add_parser("dataset", help="make and inspect data sets").add_subparsers(required=True)
    parser = tools.add_parser("create_celeba")
    parser.add_argument("out", type=Path)
    parser.add_argument("source", type=Path)
    parser.add_argument("--resolution", type=int, default=128)
    parser.set_defaults(run=_create_celeba)
