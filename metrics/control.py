"""The measures of control and identity of some models, as one table.

Usage: python metrics/control.py DATA MODEL [MODEL ...]

The judges are trained on DATA's real pictures the first time, and kept in the cache.
"""

import sys
from pathlib import Path

import ivi_tf


def print_table(rows: list[dict]) -> None:
    """As Markdown."""
    from ivi_tf.evaluation.report import cell

    columns = list(dict.fromkeys(name for row in rows for name in row))
    for line in (columns, ["---"] * len(columns), *([cell(row.get(name)) for name in columns] for row in rows)):
        print(f"| {' | '.join(line)} |")
    print(flush=True)


def main(data: str, *paths: str) -> None:
    models = [ivi_tf.load(path) for path in paths]
    from ivi_tf.evaluation.evaluate import evaluate

    rows = []
    for path, model in zip(paths, models, strict=True):
        results = evaluate(model, data, ["control", "identity", "kid", "swd"], count=5000, backbone="resnet18")
        rows.append({"model": Path(path).name, "kimg": int(model.folder.name) // 1000, **results["summary"]})
    print_table(rows)
    print_table([{"judge, on held-out pictures": "balanced accuracy, or mean error", **results["judge"]}])


if __name__ == "__main__":
    sys.exit(__doc__) if len(sys.argv) < 3 else main(*sys.argv[1:])
