"""`ivi`: one command, with a verb per task."""

import sys
from collections.abc import Sequence
from typing import Any

from absl.flags import argparse_flags

from ivi_tf import __version__
from ivi_tf.cli import dataset, edit, evaluate, people, train, units, use, videos
from ivi_tf.core.errors import UserError


class _Parser(argparse_flags.ArgumentParser):
    """Without the flags that TensorFlow registers with absl. Each command's parser is of this class too."""

    def __init__(self, **options: Any) -> None:
        super().__init__(inherited_absl_flags=None, **options)

    def format_help(self) -> str:
        """An epilog may be a function, so that what it imports is not loaded for every command."""
        self.epilog = self.epilog() if callable(self.epilog) else self.epilog
        return super().format_help()


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _Parser(prog="ivi", description="Train a GAN with sliders from yes/no labels, and use it.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (dataset, train, use, units, edit, evaluate, people, videos):
        module.add_commands(commands)
    flags = parser.parse_args(arguments)
    try:
        flags.run(flags)
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
