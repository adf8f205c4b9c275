"""`ivi dataset`, also known as dataset_tool.py."""

from argparse import _SubParsersAction


def add_commands(commands: _SubParsersAction) -> None:
    commands.add_parser("dataset", help="make and inspect data sets")
