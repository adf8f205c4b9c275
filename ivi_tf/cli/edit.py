"""`ivi edit`."""

from argparse import ArgumentTypeError, Namespace, _SubParsersAction
from pathlib import Path

import ivi_tf
from ivi_tf.cli import values
from ivi_tf.data.labels.cells import cell_value


def _attribute(text: str) -> tuple[str, float]:
    name, word = values.assignment(text)
    if (value := cell_value(word)) not in (1, 0, -1):
        raise ArgumentTypeError(f"'{text}' is neither {name}=1, to add it, nor {name}=0. For less, use --strength")
    return name, float(value == 1)


def add_commands(commands: _SubParsersAction) -> None:
    parser = commands.add_parser("edit", help="change the attributes of photographs")
    values.add_model(parser)
    parser.add_argument("source", type=Path, metavar="PHOTO|DIR", help="a picture, a folder or a zip")
    parser.add_argument(
        "--set", type=_attribute, action="append", default=[], metavar="ATTRIBUTE=1|0", help="1 adds, 0 removes"
    )
    parser.add_argument("--strength", type=float, default=1.0, metavar="S", help="from 0 to 1 (default: 1)")
    parser.add_argument("--strip", type=values.count, default=0, metavar="N", help="also write a strip of N strengths")
    parser.add_argument("--heat_map", action="store_true", help="also write a map of what changed")
    values.add_eyes(parser)
    parser.add_argument("--skip_broken", action="store_true", help="pass over pictures that are broken or faceless")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="it gets <stem>.png for each")
    parser.set_defaults(run=_edit)


def _edit(flags: Namespace) -> None:
    for name, value in flags.set:
        if (name, 1 - value) in flags.set:
            raise ivi_tf.UserError(f"{name} is set to both 1 and 0. Give it once.")
    editor = ivi_tf.load(flags.model, "editor")
    from ivi_tf.apps.edit import Request, write_edits

    request = Request(editor, dict(flags.set), flags.strength, flags.eyes, flags.model_eyes)
    print(write_edits(request, flags.source, flags.out, flags.strip, flags.heat_map, flags.skip_broken))
