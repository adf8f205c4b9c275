"""The report's plots, each as an address that holds its PNG."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ivi_tf.evaluation.pose import TURNED

_WIDEST_INCHES = 60


def _plot(width: float = 6.5, **labels: Any) -> tuple[Figure, Axes]:
    figure = Figure((min(width, _WIDEST_INCHES), 4), layout="constrained")
    return figure, figure.add_subplot(**labels)


def _address(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="png")
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"


def effects(control: Mapping[str, Any]) -> str:
    first = next(iter(control.values()))
    columns = list(first["effects"])
    matrix = np.array([[result["effects"][column] for column in columns] for result in control.values()])
    is_measured = np.isin(columns, list(first["r2"]))
    figure, axes = _plot(3 + 0.55 * len(columns), ylabel="factor switched on")
    # Measured columns have different units, so each is shaded against its own largest entry.
    shades = matrix / np.where(is_measured, matrix.max(0).clip(1e-9), 1)
    axes.imshow(shades, cmap="Blues", vmin=0, vmax=1.8, aspect="auto")
    axes.set_xticks(range(len(columns)), columns, rotation=35, ha="right", parse_math=False)
    axes.set_yticks(range(len(control)), list(control), parse_math=False)
    for (row, column), value in np.ndenumerate(matrix):
        axes.text(
            column, row, f"{value:.2f}" if is_measured[column] else f"{value:.0%}", ha="center", va="center", size=8
        )
    return _address(figure)


def coverage(poses: Mapping[str, Any]) -> str:
    figure, axes = _plot(xlabel="yaw, degrees", ylabel="pitch, degrees", aspect="equal")
    axes.plot(*np.transpose(poses["cloud"]), "o", color="silver", mfc="none", ms=4, label="a person, set at random")
    for name, colour, label in (("axes", "tab:red", "one parameter"), ("diagonals", "tab:blue", "both together")):
        for place, line in enumerate(poses[name]):
            axes.plot(*np.transpose(line), "o-", color=colour, ms=4, label=None if place else label)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return _address(figure)


def identification(found: Mapping[str, Any], real: Mapping[str, Any] | None) -> str:
    figure, axes = _plot(xlabel="yaw, degrees", ylabel="share identified (rank-1)", xlim=(0, 50), ylim=(-0.02, 1.1))
    bands = [band for band in found["bands"] if band["faces"]]
    points = [((band["from"] + band["to"]) / 2, band["rank1"]) for band in bands]
    axes.plot([x for x, _ in points], [y for _, y in points], "o-", label="generated")
    for band, point in zip(bands, points, strict=True):
        axes.annotate(f"{band['faces']:,} faces", point, (0, 6), textcoords="offset points", ha="center", size=8)
    if real:
        axes.plot(TURNED, [real["rank1"]] * 2, color="tab:green", label="real photographs")
    axes.axhline(1 / found["people"], color="grey", ls=":", label="chance")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return _address(figure)
