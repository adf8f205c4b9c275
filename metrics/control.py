"""The quality, control and identity of some models of faces, as one table, with real pictures' scores below it.

Usage: python metrics/control.py DATA MODEL [MODEL ...] [--metrics NAME ...] [--count N] [--people N] [--rounds N]

The judges, and what the networks make of DATA's real pictures, are computed the first time and kept in the cache.
Inception takes most of the time. For a quick look:
    --metrics face_distance novelty dlib_rank1 control --people 300 --rounds 2
"""

import json
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

import ivi_tf
from ivi_tf.core.files import check_replaceable, output_file

METRICS = ["face_distance", "kid", "pr", "dlib_rank1", "control", "novelty"]
FIRST = ("face distance", "kid", "recall", "dlib rank-1", "yaw R2", "yaw std", "pitch R2", "expression", "glasses")


def print_table(rows: list[dict]) -> None:
    """As Markdown."""
    from ivi_tf.evaluation.report import cell

    columns = list(dict.fromkeys(name for row in rows for name in row))
    for line in (columns, ["---"] * len(columns), *([cell(row.get(name)) for name in columns] for row in rows)):
        print(f"| {' | '.join(line)} |")
    print(flush=True)


def in_order(figures: list[dict]) -> list[dict]:
    places = {name: place for place, name in enumerate(FIRST)}
    return sorted(figures, key=lambda figure: places.get(figure["name"].partition(" (")[0], len(FIRST)))


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--metrics", nargs="+", default=METRICS, help="default: %(default)s. identity adds a judge")
    parser.add_argument("--count", type=int, default=1000, help="fakes; fewer inflate the face distance and recall")
    parser.add_argument("--people", type=int, default=1000, help="for each factor's control")
    parser.add_argument("--rounds", type=int, default=4, help="turns of each of 500 people, for rank-1")
    parser.add_argument("--backbone", default="inception-timm")
    parser.add_argument("--no_references", dest="references", action="store_false", help="score no real pictures")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write all the results here")
    options = vars(parser.parse_args())
    data, paths, file = (options.pop(name) for name in ("data", "models", "json"))
    if file:
        check_replaceable(file)
    models = [ivi_tf.load(path) for path in paths]
    from ivi_tf.data.dataset import Dataset
    from ivi_tf.evaluation.evaluate import evaluate

    dataset, rows, everything = Dataset(data), [], []
    for path, model in zip(paths, models, strict=True):
        everything.append(results := evaluate(model, dataset, **options))
        figures = in_order(results["figures"])
        kimg = int(model.folder.name) // 1000 if model.folder.name.isdecimal() else None
        rows.append({"model": Path(path).name, "kimg": kimg} | {each["name"]: each["value"] for each in figures})
    print_table(rows)
    print_table(
        [{"figure": each["name"], "measured on": each["count"], "reference": each["reference"]} for each in figures]
    )
    if results.get("judge"):
        print_table([{"judge, on held-out pictures": "balanced accuracy, or mean error", **results["judge"]}])
    if file:
        with output_file(file) as partial:
            partial.write_text(json.dumps(everything, indent=2))


if __name__ == "__main__":
    main()
