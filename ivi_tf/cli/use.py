"""`ivi generate`, `sweep`, `explore`, `export` and `import`."""

from argparse import Namespace, _SubParsersAction
from importlib.util import find_spec
from pathlib import Path

import ivi_tf
from ivi_tf.cli import values
from ivi_tf.core.errors import UserError
from ivi_tf.core.quiet import import_tensorflow

MOST_STEPS = 10_000


def add_commands(commands: _SubParsersAction) -> None:
    parser = commands.add_parser("generate", help="write one PNG per seed")
    values.add_model(parser)
    parser.add_argument("--seeds", type=values.seeds, default="0-7", help="such as 0-7,12 (default: 0-7)")
    values.add_factor_values(parser)
    values.add_truncation(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.set_defaults(run=_generate)

    parser = commands.add_parser("sweep", help="show a factor's sliders as a sheet or an animation")
    values.add_model(parser)
    parser.add_argument("factor", metavar="FACTOR", help="its name, a slider, a calibrated quantity, or all")
    parser.add_argument("--seeds", type=values.seeds, default="0-3", help="the people (default: 0-3)")
    parser.add_argument(
        "--steps", type=values.whole(MOST_STEPS), help="positions on a slider (default: 7, or 21 animated)"
    )
    values.add_factor_values(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=".png, .gif or .mp4")
    parser.set_defaults(run=_sweep)

    parser = commands.add_parser("explore", help="move the sliders, or edit photographs, on a local page")
    values.add_model(parser)
    parser.add_argument("--port", type=values.whole(65535, 0), help="default: the first free one from 8470; 0: any")
    parser.set_defaults(run=_explore)

    parser = commands.add_parser("export", help="write a SavedModel, or a TFLite or ONNX file")
    values.add_model(parser)
    parser.add_argument("--format", choices=["saved_model", "tflite", "onnx"], default="saved_model")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="it becomes DIR/1, the next DIR/2")
    parser.add_argument("--terms", default="", metavar="TEXT", help="the training data's terms of use, for the card")
    parser.add_argument("--keep_names", action="store_true", help="publish labels that seem to name people, too")
    parser.set_defaults(run=_export)

    parser = commands.add_parser("import", help="make a model of a pickle from NVIDIA's progressive GAN")
    parser.add_argument("pickle", type=Path, metavar="NVIDIA.pkl")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.set_defaults(run=_import)


def _generate(flags: Namespace) -> None:
    model = ivi_tf.load(flags.model, "gan")
    from ivi_tf.apps.generate import write_pictures

    write_pictures(model, flags.seeds, flags.out, flags.truncation, dict(flags.set))
    values.print_accuracy(model, dict(flags.set))
    print(f"Wrote {len(set(flags.seeds))} picture(s) to {flags.out}")


def _sweep(flags: Namespace) -> None:
    model = ivi_tf.load(flags.model, "gan")
    from ivi_tf.models.sheets import sweep

    swept = sweep(model, flags.factor, flags.out, flags.seeds, flags.steps, dict(flags.set))
    values.print_accuracy(model, [*swept, *dict(flags.set)])
    print(f"Wrote {flags.out}")


def _explore(flags: Namespace) -> None:
    if not find_spec("flask"):
        raise UserError("The page needs the explore extra: pip install flask")
    model = ivi_tf.load(flags.model)
    from ivi_tf.apps.explore.server import listen

    server = listen(model, flags.port)
    print(f"Open http://{server.host}:{server.port}/ in a browser. Ctrl-C stops it.", flush=True)
    server.serve_forever()


def _export(flags: Namespace) -> None:
    model = ivi_tf.load(flags.model)
    from ivi_tf.apps.export.export import export
    from ivi_tf.models.editor import Editor

    print(f"Wrote {export(model, flags.out, flags.terms, flags.format, flags.keep_names)}")
    if not isinstance(model, Editor):
        values.print_accuracy(model, model.quantities)


def _import(flags: Namespace) -> None:
    from ivi_tf.core.files import check_vacant

    check_vacant(flags.out)
    import_tensorflow()
    from ivi_tf.models.nvidia import import_pickle

    import_pickle(flags.pickle, flags.out)
    print(f"Wrote {flags.out}")
