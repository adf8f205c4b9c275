"""`ivi train`, also known as train.py."""

import time
from argparse import Namespace, _SubParsersAction
from pathlib import Path

from ivi_tf.cli import evaluate, values
from ivi_tf.core.quiet import import_tensorflow


def add_commands(commands: _SubParsersAction) -> None:
    parser = commands.add_parser("train", help="train a model")
    parser.epilog = _presets
    parser.add_argument("--config", required=True, metavar="PRESET|FILE", help="a preset, or a TOML or JSON file")
    parser.add_argument("--data", metavar="DIR", help="the data set")
    parser.add_argument("--out", type=Path, metavar="DIR", help="the run's folder; an existing run is resumed")
    parser.add_argument("--minutes", type=float, metavar="M", help="fit the whole run into this much wall time")
    parser.add_argument("--factor", action="append", metavar="COLUMN[:KIND[:SIZE]]", help="a slider to learn")
    parser.add_argument(
        "--set", type=values.assignment, action="append", default=[], metavar="KEY=VALUE", help="change a setting"
    )
    parser.add_argument("--dry_run", action="store_true", help="check and print the settings, and stop")
    evaluate.add_metric_flags(parser, "scores each snapshot (default: none)")
    parser.set_defaults(run=_train)


def _presets() -> str:
    from ivi_tf.presets import PRESETS

    return f"Presets: {', '.join(PRESETS)}."


def _train(flags: Namespace) -> None:
    started = time.monotonic()
    from ivi_tf.presets import load_config

    given = {"data.path": flags.data, "data.factors": flags.factor}
    config = load_config(flags.config, dict(flags.set) | {key: value for key, value in given.items() if value})
    import_tensorflow()
    from ivi_tf.apps.calibration.finish import NameAndCalibrate
    from ivi_tf.training import checks, train

    if flags.dry_run:
        print(checks.dry_run(config, flags.out, flags.minutes))
        return
    scorer = None
    if flags.metrics:
        from ivi_tf.evaluation.evaluate import snapshot_scorer

        scorer, started = snapshot_scorer(config, **evaluate.metric_options(flags)), time.monotonic()
    train.train(config, flags.out, flags.minutes, scorer, started, last_step=NameAndCalibrate())
