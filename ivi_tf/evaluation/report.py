"""The results of an evaluation as JSON, and as one HTML page that needs no other file."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from ivi_tf.core.files import atomic_file, write_json
from ivi_tf.data.dataset import Dataset
from ivi_tf.models import sheets
from ivi_tf.models.editor import Editor
from ivi_tf.models.flips import attribute_sheet
from ivi_tf.models.gan import Model

_STYLE = """body {font: 15px system-ui; max-width: 62em; margin: 2em auto; padding: 0 1em} img {max-width: 100%}
table {border-collapse: collapse} td, th {padding: .2em .8em; border-bottom: 1px solid #ddd; text-align: left}"""


def cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    return f"{value:.3g}" if isinstance(value, float) else "-" if value is None else str(value)


def _table(rows: Sequence[Mapping[str, Any]]) -> str:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines = [[f"<th>{escape(name)}" for name in columns]]
    lines += [[f"<td>{escape(cell(row.get(name)))}" for name in columns] for row in rows]
    return f"<table>{''.join('<tr>' + ''.join(line) for line in lines)}</table>"


def _picture(picture: Figure | Image.Image) -> str:
    content = io.BytesIO()
    picture.savefig(content, format="png") if isinstance(picture, Figure) else picture.save(content, "png")
    return f'<p><img alt="" src="data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}">'


def _plot(width: float = 5.5, **labels: Any) -> tuple[Figure, Axes]:
    figure = Figure((width, 4), layout="constrained")
    return figure, figure.add_subplot(**labels)


def _effects(control: Mapping[str, Any]) -> Figure:
    columns = list(next(iter(control.values()))["effects"])
    matrix = np.array([[result["effects"][column] for column in columns] for result in control.values()])
    figure, axes = _plot(3 + 0.55 * len(columns), ylabel="factor switched on")
    # Columns have different units, so each is shaded against its own largest entry.
    axes.imshow(matrix / matrix.max(0).clip(1e-9), cmap="Blues", vmin=0, vmax=1.8, aspect="auto")
    axes.set_xticks(range(len(columns)), columns, rotation=35, ha="right", parse_math=False)
    axes.set_yticks(range(len(control)), list(control), parse_math=False)
    for (row, column), value in np.ndenumerate(matrix):
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", size=8)
    return figure


def _coverage(coverage: Mapping[str, Any]) -> Figure:
    figure, axes = _plot(xlabel="yaw, degrees", ylabel="pitch, degrees", aspect="equal")
    axes.plot(*np.transpose(coverage["cloud"]), "o", color="silver", mfc="none", ms=4)
    for name, colour in (("axes", "tab:red"), ("diagonals", "tab:blue")):
        for line in coverage[name]:
            axes.plot(*np.transpose(line), "o-", color=colour, ms=4)
    return figure


def _identification(bands: Sequence[Mapping[str, Any]]) -> Figure:
    figure, axes = _plot(xlabel="yaw, degrees", ylabel="rank-1", ylim=(0, 1.02))
    axes.plot([(band["from"] + band["to"]) / 2 for band in bands], [band["rank1"] for band in bands], "o-")
    return figure


def _sections(results: Mapping[str, Any], model: Model | Editor) -> Iterator[str]:
    yield f"<h1>{escape(results['model'])}</h1><p>Against {escape(results['data'])}."
    yield _table([{"measure": name, "value": value} for name, value in results["summary"].items()])
    yield from (f"<p>Left out: {name}, as {escape(reason)}" for name, reason in results["left_out"].items())
    yield from _editor_sections(results, model) if isinstance(model, Editor) else _generator_sections(results, model)
    if results.get("judge"):
        yield "<h2>The judge on held-out real pictures</h2><p>Balanced accuracy, or the mean absolute error."
        yield _table([{"column": name, "score": score} for name, score in results["judge"].items()])


def _editor_sections(results: Mapping[str, Any], editor: Editor) -> Iterator[str]:
    yield "<h2>Each attribute, flipped</h2>" + _picture(attribute_sheet(editor, Dataset(results["data"])))
    if edit := results.get("edit"):
        yield f"<p>On {edit['count']} pictures of the {edit['partition']} partition, at full strength."
        yield _table([{"attribute": name, **row} for name, row in edit["attributes"].items()])


def _generator_sections(results: Mapping[str, Any], model: Model) -> Iterator[str]:
    yield "<h2>Samples</h2>" + _picture(sheets.samples(model))
    if "control" in results:
        yield "<h2>What each factor moves</h2><p>For a label, the share of people for whom it changes. "
        yield "For a measured column, the mean absolute change. The judge's own errors, given at the foot, add to both."
        yield _picture(_effects(results["control"]))
        yield "<h3>Variance explained by each factor's parameters (R2)</h3>"
        yield "<p>Shading is the difference in brightness between the face's halves, and gives the lighting R2 above."
        yield _table([{"factor": name, **result["r2"]} for name, result in results["control"].items()])
        yield _picture(sheets.slider_sheet(model, list(results["control"])[:12], model.latents(range(3))))
    if pose := results.get("pose"):
        yield "<h2>Pose</h2><h3>Mean and spread over 100 people (the paper's Table 2)</h3>" + _table(
            pose["consistency"]
        )
        yield "<h3>Real and generated poses (Table 4)</h3>" + _table(pose["statistics"])
        yield "<h3>Reach (Figures 7 to 9)</h3><p>Red: one parameter. Blue: both. Grey: uniform parameters."
        yield _picture(_coverage(pose["coverage"]))
    if identity := results.get("identity"):
        yield f"<h2>Identity</h2><p>Judge: {escape(identity['judge'])}.<h3>Cosine with the frontal face (Table 3)</h3>"
        yield _table(identity["matching"]) + "<h3>Identification among 500 frontal faces</h3>"
        yield _picture(_identification(identity["identification"]["bands"]))


def write_report(results: Mapping[str, Any], model: Model | Editor, folder: Path) -> Path:
    """Write results.json and report.html, and return the page's path."""
    write_json(folder / "results.json", results)
    head = f'<!doctype html><meta charset="utf-8"><title>Evaluation</title><style>{_STYLE}</style>'
    with atomic_file(folder / "report.html") as partial:
        partial.write_text("\n".join([head, *_sections(results, model)]), encoding="utf-8")
    return folder / "report.html"
