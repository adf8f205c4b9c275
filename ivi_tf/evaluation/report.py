"""The results of an evaluation as JSON, and as one HTML page that explains them and needs no other file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ivi_tf.core import files
from ivi_tf.data.dataset import Dataset
from ivi_tf.evaluation import grades, plots
from ivi_tf.evaluation.figures import CIRCULAR
from ivi_tf.evaluation.options import check_report_folder
from ivi_tf.evaluation.pose import TABLE_PEOPLE
from ivi_tf.images import png
from ivi_tf.models import sheets
from ivi_tf.models.editor import Editor
from ivi_tf.models.flips import attribute_sheet
from ivi_tf.models.gan import Model

MOST_SHEETS = 12  # Factors shown in the sheet of sliders.

_STYLE = """
body {font: 15px/1.45 system-ui, sans-serif; max-width: 68em; margin: 2em auto; padding: 0 1em; color: #1c1c1c}
p {max-width: 52em; overflow-wrap: anywhere} img {max-width: 100%} h2 {margin-top: 1.8em}
.scroll {overflow-x: auto} table {border-collapse: collapse}
td, th {padding: .35em .8em .35em 0; border-bottom: 1px solid #ddd; text-align: left; vertical-align: top}
small {color: #555; font-size: .88em} td small {display: block; min-width: 12em; max-width: 34em}
strong {white-space: nowrap} .grade {padding: .1em .5em; border-radius: .3em; background: #e6e6e6}
.good {background: #cdeccf} .middling {background: #fbe9b7} .bad {background: #f8cfcb}
"""
_GRADE_STYLES = {grades.WORKS: "good", grades.PARTLY: "middling", grades.FAILS: "bad"}

Results = Mapping[str, Any]


class _Markup(str):
    """Text that is already HTML. Any other text is escaped."""


def cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "-" if value is None else str(value)


def _html(value: Any) -> str:
    return value if isinstance(value, _Markup) else escape(cell(value))


def _tag(name: str, *content: Any, style: str = "") -> _Markup:
    opening = f'{name} class="{style}"' if style else name
    return _Markup(f"<{opening}>{''.join(map(_html, content))}</{name}>")


def _table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> _Markup:
    lines = [_tag("tr", *(_tag("th", heading) for heading in headings))]
    lines += [_tag("tr", *(_tag("td", value) for value in row)) for row in rows]
    return _tag("div", _tag("table", *lines), style="scroll")


def _rows(headings: Mapping[str, str], rows: Iterable[Results]) -> _Markup:
    """A table of the keys in `headings`, under the headings that it gives them."""
    return _table(list(headings.values()), ([row.get(key) for key in headings] for row in rows))


def _part(level: int, heading: str, *explanation: str) -> _Markup:
    return _Markup(_tag(f"h{level}", heading) + _tag("p", " ".join(filter(None, explanation))))


def _picture(address: str, description: str) -> _Markup:
    return _Markup(f'<p><img alt="{escape(description)}" src="{address}"></p>')


def _sheet(sheet: Image.Image, description: str, source: str = png.SYNTHETIC) -> _Markup:
    return _picture(png.data_address(np.atleast_3d(np.asarray(sheet)), source=source), description)


def _sections(results: Results, model: Model | Editor) -> Iterator[_Markup]:
    yield _part(1, "Evaluation", f"The model {results['model']}, against the real pictures in {results['data']}.")
    if model.factors:
        yield from _grades(results, "edit" if isinstance(model, Editor) else "control")
    yield from _figures(results)
    yield from _editor(results, model) if isinstance(model, Editor) else _generator(results, model)
    if "judge_details" in results:
        yield from _judge(results)


def _grades(results: Results, metric: str) -> Iterator[_Markup]:
    yield _tag("h2", "Do the sliders work?")
    if not results["sliders"]:
        yield _tag("p", f"This was not measured: {results['left_out'].get(metric, f'add {metric} to --metrics.')}")
        return
    rows = []
    for each in results["sliders"]:
        badge = _tag("strong", each["grade"], style=f"grade {_GRADE_STYLES.get(each['grade'], '')}")
        rows.append((each["slider"], badge, each["reason"]))
    yield _table(("Slider", "Answer", "Why"), rows)
    note = (
        "The answers come from a judge: a small network that learnt from the real pictures and took no part in the "
        "model's training. A slider can work while the pictures are poor, so look at those too."
    )
    yield _tag("p", _tag("small", note))


def _figures(results: Results) -> Iterator[_Markup]:
    yield _part(2, "Main figures", "A share runs from 0 to 1. Compare two models only at the same size and counts.")
    rows = []
    for each in results["figures"]:
        measure = _tag("span", each["title"], _tag("small", each["meaning"]))
        value = _tag("span", _tag("strong", each["value"]), f" {each['unit']}")
        rows.append((measure, value, each["better"], each["reference"], each["count"]))
    yield _table(("Measure", "Value", "Better", "Reference", "Measured on"), rows)
    for reason in dict.fromkeys(results["left_out"].values()):
        names = ", ".join(name for name, its in results["left_out"].items() if its == reason)
        yield _tag("p", _tag("small", f"Left out {names}: {reason}"))


def _judge(results: Results) -> Iterator[_Markup]:
    details = results["judge_details"]
    yield _part(
        2,
        "How good the judge is",
        "It is tested on real pictures that it did not learn from. Its errors are in every figure that it gives."
        if details
        else "The data set holds no pictures out, so the judge could not be tested.",
    )
    rows = [
        score | {"name": name + (" (model-labelled)" if name in results["model_labelled"] else "")}
        for name, score in details.items()
    ]
    if labels := [row for row in rows if "accuracy" in row]:
        yield _part(3, "Labels", "The mean of the share of yes and of no that it reads rightly. Chance gives 0.5.")
        yield _rows({"name": "Label", "accuracy": "Accuracy (higher is better)", "count": "Pictures"}, labels)
    if measured := [row for row in rows if "error" in row]:
        yield _part(
            3, "Measured columns", "Mean errors, in each column's own unit. Yaw, pitch and roll are in degrees."
        )
        headings = {"error": "Error (lower is better)", "guess": "Error of guessing the mean", "count": "Pictures"}
        yield _rows({"name": "Column"} | headings, measured)


def _editor(results: Results, editor: Editor) -> Iterator[_Markup]:
    yield _part(2, "Each attribute, flipped", "The first column holds real pictures, and the model altered the others.")
    yield _sheet(attribute_sheet(editor, Dataset(results["data"])), "Pictures and their edits", png.RETOUCHED)
    if edit := results.get("edit"):
        yield _tag(
            "p",
            f"On {edit['count']:,} pictures of the {edit['partition']} partition, at full strength. Accuracy is "
            "the share in which the judge sees the change, and damage the share of other attributes that change too.",
        )
        headings = {"name": "Attribute", "accuracy": "Accuracy (higher is better)", "real": "Real pictures"}
        headings |= {
            "unedited": "No edit",
            "damage": "Damage (lower is better)",
            "PSNR": "PSNR, dB (higher is gentler)",
        }
        yield _rows(headings, (row | {"name": name} for name, row in edit["attributes"].items()))


def _generator(results: Results, model: Model) -> Iterator[_Markup]:
    yield _part(2, "Samples", "Synthetic pictures, not picked, with the sliders drawn as in training.")
    yield _sheet(sheets.samples(model), "Generated pictures")
    if "control" in results:
        yield from _control(results["control"], model)
    if "pose" in results:
        yield from _pose(results["pose"])
    if "identity" in results:
        yield from _identity(results["identity"])


def _control(control: Results, model: Model) -> Iterator[_Markup]:
    people = f"{next(iter(control.values()))['people']:,} people"
    yield _part(2, "Each slider, from end to end", "Synthetic pictures. A row is one person, who should stay the same.")
    yield _sheet(sheets.slider_sheet(model, list(control)[:MOST_SHEETS], model.latents(range(3))), "Each slider, moved")
    yield _part(
        2,
        "What each slider changes",
        f"Each row switches one factor on, for {people}. Under a label is the share of people for whom the judge's",
        "answer changes. Under a measured column is its mean change, in its own unit. A row should be dark only under",
        "its own columns, and near zero elsewhere.",
    )
    yield _picture(plots.effects(control), "How much each factor changes each column")
    yield _part(
        3,
        "How much of each measured column a factor explains (R2)",
        f"From 0, for none of its variation over {people}, to 1, for all. It should be high under a factor's own",
        "columns and low elsewhere. Shading is the difference in brightness between the face's halves.",
        CIRCULAR if control.get("lighting", {}).get("model_labelled") else "",
    )
    columns = list(next(iter(control.values()))["r2"])
    yield _table(
        ("Factor", *columns), ((name, *(f"{r:.2f}" for r in each["r2"].values())) for name, each in control.items())
    )


def _pose(pose: Results) -> Iterator[_Markup]:
    yield _part(
        2, "Pose", "Yaw turns the head from side to side, and pitch up and down. Angles are the judge's, in degrees."
    )
    yield _part(
        3,
        "Does one setting give one pose?",
        f"The mean over {TABLE_PEOPLE} people, as in the paper's Table 2. The spread is their root mean square",
        "distance from it, and includes the judge's own error.",
    )
    headings = {"rho": "Parameters", "yaw": "Yaw", "pitch": "Pitch", "spread": "Spread (lower is better)"}
    yield _rows(headings, pose["consistency"])
    yield _part(3, "Are the poses as varied as real ones?", "The paper's Table 4. The two rows should be alike.")
    headings = {"pictures": "Pictures", "yaw mean": "Mean yaw", "yaw std": "Its deviation", "pitch mean": "Mean pitch"}
    yield _rows(headings | {"pitch std": "Its deviation", "count": "Count"}, pose["statistics"])
    yield _part(
        3, "Which poses can be reached?", "The paper's Figures 7 to 9. Long, straight, evenly spaced lines are best."
    )
    yield _picture(plots.coverage(pose["coverage"]), "Yaw and pitch for many settings")


def _identity(identity: Results) -> Iterator[_Markup]:
    found = identity["identification"]
    yield _part(2, "Does a turned face stay the same person?", f"The recogniser is {identity['judge']}.")
    yield _part(
        3,
        "Likeness to the frontal face",
        f"The cosine between the two faces' embeddings, over {TABLE_PEOPLE} people, as in the paper's Table 3.",
        "The same picture gives 1.",
    )
    headings = {
        "rho": "Parameters",
        "mean": "Mean (higher is better)",
        "std": "Deviation",
        "strangers": "With other people",
    }
    yield _rows(headings, identity["matching"])
    yield _part(
        3,
        "Identification",
        f"The share of turned faces whose nearest among {found['people']:,} frontal faces is their own.",
        "Higher is better. Real photographs also differ in light, hair and age, so a generator can score above them.",
    )
    yield _picture(plots.identification(found, identity.get("real")), "Identification against yaw")


def write_report(results: Results, model: Model | Editor, folder: Path) -> Path:
    """Write results.json and report.html, and return the page's path. An earlier evaluation is never replaced."""
    check_report_folder(folder)
    files.write_json(folder / "results.json", results)
    head = (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>Evaluation</title><style>{_STYLE}</style>"
    )
    with files.output_file(folder / "report.html") as partial:
        partial.write_text("\n".join([head, *_sections(results, model)]), encoding="utf-8")
    return folder / "report.html"
