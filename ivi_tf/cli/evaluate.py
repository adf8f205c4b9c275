"""`ivi evaluate`, and the flags that it shares with `ivi train`."""

from argparse import ArgumentParser, Namespace, _SubParsersAction
from pathlib import Path
from typing import Any

import ivi_tf
from ivi_tf.cli import values
from ivi_tf.evaluation.options import MOST_FAKES, Options, check_report_folder


def add_commands(commands: _SubParsersAction) -> None:
    parser = commands.add_parser("evaluate", help="measure quality, control and identity, or an editor's edits")
    values.add_model(parser)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the real pictures")
    add_metric_flags(parser, "default: all that apply")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a new folder under MODEL/evaluations")
    parser.set_defaults(run=_evaluate)


def add_metric_flags(parser: ArgumentParser, note: str) -> None:
    group = parser.add_argument_group("measuring")
    group.add_argument(
        "--metrics",
        nargs="+",
        default=[],
        metavar="NAME",
        help=f"fid kid pr is swd msssim control pose identity face_distance novelty dlib_rank1 edit; {note}",
    )
    group.add_argument(
        "--count", type=values.whole(MOST_FAKES), default=Options.count, help="fakes for quality (default: %(default)s)"
    )
    group.add_argument("--backbone", default="inception", help="inception (default), inception-timm or resnet18")
    group.add_argument("--identity_judge", default="", metavar="NETWORK", help="default: one trained on the data")


def metric_options(flags: Namespace) -> dict[str, Any]:
    metrics = [name.lower() for group in flags.metrics for name in group.split(",") if name]
    return {
        "metrics": metrics,
        "count": flags.count,
        "backbone": flags.backbone,
        "identity_judge": flags.identity_judge,
    }


def _evaluate(flags: Namespace) -> None:
    evaluations = Path(flags.model) / "evaluations"
    check_report_folder(flags.out or evaluations)
    model = ivi_tf.load(flags.model)
    from ivi_tf.evaluation.evaluate import evaluate
    from ivi_tf.evaluation.report import write_report
    from ivi_tf.training.run import next_folder

    results = evaluate(model, flags.data, **metric_options(flags))
    for each in results["sliders"]:
        print(f"{each['slider']}: {each['grade']}. {each['reason']}")
    for each in results["figures"]:
        print(f"{each['name']:32}{each['value']:<10.4g} (better: {each['better']}; {each['reference']})")
    for name, reason in results["left_out"].items():
        print(f"Left out {name}: {reason}")
    folder = flags.out or next_folder(model.folder.name, evaluations)
    print(f"Wrote {write_report(results, model, folder)}, and results.json beside it")
