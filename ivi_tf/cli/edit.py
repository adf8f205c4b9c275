"""`ivi edit`."""

from argparse import ArgumentTypeError, Namespace, _SubParsersAction
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ivi_tf
from ivi_tf.cli import values
from ivi_tf.data.labels.cells import cell_value


def _attribute(text: str) -> tuple[str, float]:
    name, word = values.assignment(text)
    if (value := cell_value(word)) not in (1, 0, -1):
        raise ArgumentTypeError(f"'{text}' is neither {name}=1, to add it, nor {name}=0. For less, use --strength")
    return name, int(value == 1)


def _asked(texts: list[str], read: Callable[[str], tuple[str, Any]]) -> dict[str, Any]:
    try:
        pairs = list(map(read, texts))
    except ArgumentTypeError as error:
        raise ivi_tf.UserError(f"--set: {error}.") from None
    for name, value in pairs:
        if value != (last := dict(pairs)[name]):
            raise ivi_tf.UserError(f"{name} is set to both {value} and {last}. Give it once.")
    return dict(pairs)


def add_commands(commands: _SubParsersAction) -> None:
    parser = commands.add_parser("edit", help="move the sliders, or change the attributes, of photographs")
    values.add_model(parser)
    parser.add_argument("source", type=Path, metavar="PHOTO|DIR", help="a picture, a folder or a zip")
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="a slider; for an editor, 1 adds and 0 removes"
    )
    parser.add_argument("--strength", type=float, default=1.0, metavar="S", help="from 0 to 1 (default: 1)")
    parser.add_argument("--strip", type=values.count, default=0, metavar="N", help="also write a strip of N strengths")
    parser.add_argument("--heat_map", action="store_true", help="also write a map of what changed")
    values.add_eyes(parser)
    parser.add_argument("--skip_broken", action="store_true", help="pass over pictures that are broken or faceless")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="it gets <stem>.png for each")
    parser.set_defaults(run=_edit)


def _edit(flags: Namespace) -> None:
    model = ivi_tf.load(flags.model)
    from ivi_tf.apps.edit import Request, write_edits

    is_editor = model.description["kind"] == "editor"
    asked = _asked(flags.set, _attribute if is_editor else values.numbers)
    request = Request(model if is_editor else model.editor, asked, flags.strength, flags.eyes, flags.model_eyes)
    print(write_edits(request, flags.source, flags.out, flags.strip, flags.heat_map, flags.skip_broken))
