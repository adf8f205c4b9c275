"""`ivi identities` and `ivi project`."""

import re
from argparse import ArgumentTypeError, Namespace, _SubParsersAction
from dataclasses import fields, replace
from pathlib import Path

import ivi_tf
from ivi_tf.cli import values


def _shard(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d+)/(\d+)", text)) or not 1 <= int(found[1]) <= int(found[2]):
        raise ArgumentTypeError(f"'{text}' is not a shard such as 1/4")
    return int(found[1]), int(found[2])


def add_commands(commands: _SubParsersAction) -> None:
    parser = commands.add_parser("identities", help="write a data set of synthetic people")
    values.add_model(parser)
    parser.add_argument("--count", type=values.count, default=0, metavar="N", help="people")
    parser.add_argument("--per_identity", type=values.count, required=True, metavar="K", help="pictures of each")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="an unfinished one is resumed")
    parser.add_argument(
        "--vary",
        type=values.assignment,
        action="append",
        default=[],
        metavar="FACTOR=HOW",
        help="data (the default), person, on, off, normal:SD, uniform:LOW:HIGH or numbers; person:HOW draws it once",
    )
    parser.add_argument("--first_seed", type=lambda text: values.seeds(text)[0], default=0, metavar="SEED")
    values.add_truncation(parser)
    parser.add_argument("--shard", type=_shard, default="1/1", metavar="I/N", help="write only this part")
    parser.add_argument("--keep_all", action="store_true", help="reject no person and no picture")
    parser.add_argument("--network", default="", help="the identity network (default: the model's own, or dlib)")
    parser.add_argument("--data", default="", metavar="DIR", help="real people to avoid (default: the training set)")
    parser.add_argument("--too_close", type=float, metavar="COSINE", help="default: read off the real pictures")
    parser.add_argument("--arcface", action="store_true", help="write ArcFace's 112 px crop, and five landmarks")
    parser.add_argument("--pairs", type=values.count, default=0, metavar="N", help="list verification pairs too")
    parser.add_argument("--same_scene", action="store_true", help="keep each person's hair style and background")
    parser.add_argument("--copies_of", default="", metavar="DATA", help="turn and relight this data set's own people")
    parser.set_defaults(run=_identities)

    parser = commands.add_parser("project", help="find the latent and parameters of a photograph")
    values.add_model(parser)
    parser.add_argument("photo", type=Path, metavar="PHOTO", help="framed like the training pictures, or use --eyes")
    values.add_eyes(parser)
    values.add_factor_values(parser, "also write edited.png, with this changed")
    parser.add_argument("--steps", type=values.count, default=300, help="default: %(default)s")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.set_defaults(run=_project)


def _identities(flags: Namespace) -> None:
    model = ivi_tf.load(flags.model, "gan")
    from ivi_tf.apps.identities.request import Request
    from ivi_tf.apps.identities.writing import write_identities

    shard, shards = flags.shard
    given = {field.name: getattr(flags, field.name) for field in fields(Request) if field.name in flags}
    request = replace(Request(**given), vary=dict(flags.vary), shards=shards)
    print(write_identities(model, request, flags.out, shard))


def _project(flags: Namespace) -> None:
    model = ivi_tf.load(flags.model, "gan")
    from ivi_tf.apps.projection import write_projection

    psnr = write_projection(model, flags.photo, flags.out, dict(flags.set), flags.steps, flags.eyes, flags.model_eyes)
    print(f"Wrote {flags.out}. The projection is at {psnr:.1f} dB from the photograph.")
