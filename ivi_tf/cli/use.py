"""`ivi generate`, `sweep`, `export` and `import`."""

from argparse import Namespace, _SubParsersAction
from pathlib import Path

import ivi_tf
from ivi_tf.cli import values
from ivi_tf.quiet import import_tensorflow


def add_commands(commands: _SubParsersAction) -> None:
    parser = commands.add_parser("generate", help="write one PNG per seed")
    values.add_model(parser)
    parser.add_argument("--seeds", type=values.seeds, default="0-7", help="such as 0-7,12 (default: 0-7)")
    values.add_factor_values(parser)
    parser.add_argument("--truncation", type=float, default=1.0, help="below 1, more typical people (default: 1)")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.set_defaults(run=_generate)

    parser = commands.add_parser("sweep", help="show a factor's sliders as a sheet or an animation")
    values.add_model(parser)
    parser.add_argument("factor", metavar="FACTOR", help="its name, or all")
    parser.add_argument("--seeds", type=values.seeds, default="0-3", help="the people (default: 0-3)")
    parser.add_argument("--steps", type=values.count, help="positions on a slider (default: 7, or 21 animated)")
    values.add_factor_values(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=".png, .gif or .mp4")
    parser.set_defaults(run=_sweep)

    parser = commands.add_parser("export", help="write a SavedModel")
    values.add_model(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="it becomes DIR/1, the next DIR/2")
    parser.set_defaults(run=_export)

    parser = commands.add_parser("import", help="make a model of a pickle from NVIDIA's progressive GAN")
    parser.add_argument("pickle", type=Path, metavar="NVIDIA.pkl")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.set_defaults(run=_import)


def _generate(flags: Namespace) -> None:
    model = ivi_tf.load(flags.model)
    from ivi_tf.generate import write_pictures

    write_pictures(model, flags.seeds, flags.out, flags.truncation, dict(flags.set))
    print(f"Wrote {len(set(flags.seeds))} picture(s) to {flags.out}")


def _sweep(flags: Namespace) -> None:
    model = ivi_tf.load(flags.model)
    from ivi_tf.sheets import sweep

    sweep(model, flags.factor, flags.out, flags.seeds, flags.steps, dict(flags.set))
    print(f"Wrote {flags.out}")


def _export(flags: Namespace) -> None:
    model = ivi_tf.load(flags.model)
    from ivi_tf.export import export

    print(f"Wrote {export(model, flags.out)}")


def _import(flags: Namespace) -> None:
    import_tensorflow()
    from ivi_tf.nvidia import import_pickle

    import_pickle(flags.pickle, flags.out)
    print(f"Wrote {flags.out}")
