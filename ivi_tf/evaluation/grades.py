"""A plain answer, for each slider, to the question whether it works."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ivi_tf.evaluation.control import aims
from ivi_tf.evaluation.figures import CIRCULAR

WORKS, PARTLY, FAILS, UNCLEAR, UNCONFIRMED = "Works", "Partly works", "Does not work", "Cannot tell", "Unconfirmed"
ACCURACY_BARS = (0.9, 0.7)  # For WORKS, and for PARTLY.
R2_BARS = (0.8, 0.5)
RANGE_BARS = (0.5, 0.25)  # The judged quantity's standard deviation, over that of real pictures.
EDIT_BARS = (0.8, 0.5)
WEAK_JUDGE = {"accuracy": 0.7, "r2": 0.5}  # Below these on held-out real pictures, a judge's word counts for nothing.
SIDE_EFFECT = 0.2  # The share of people for whom another label must change, to be mentioned.

Results = Mapping[str, Any]


@dataclass(frozen=True)
class Grade:
    slider: str
    grade: str
    reason: str


def grades(results: Results) -> list[Grade]:
    judged = results.get("judge_details", {})
    found = [_factor(name, result, judged, results) for name, result in results.get("control", {}).items()]
    edit = results.get("edit", {"attributes": {}})
    for name, row in edit["attributes"].items():
        reason = f"The judge sees the change in {row['accuracy']:.0%} of pictures (real ones: {row['real']:.0%})."
        if "damage" in row:
            reason += f" Of the other attributes, {row['damage']:.0%} change too."
        found.append(_trusting(Grade(name, _graded(row["accuracy"], EDIT_BARS), reason), judged, edit["columns"][name]))
    return found


def _graded(value: float, bars: tuple[float, float]) -> str:
    return WORKS if value >= bars[0] else PARTLY if value >= bars[1] else FAILS


def _trusting(grade: Grade, judged: Results, column: str) -> Grade:
    """The grade, unless the judge cannot read its column off real pictures."""
    if column not in judged:
        return Grade(grade.slider, grade.grade, f"{grade.reason} No held-out pictures could test the judge.")
    if any(judged[column].get(score, 1) < bar for score, bar in WEAK_JUDGE.items()):
        return Grade(grade.slider, UNCLEAR, f"The judge reads {column} poorly even on real pictures, so look at it.")
    return grade


def _factor(name: str, result: Results, judged: Results, results: Results) -> Grade:
    columns = aims(name, result)
    # Shading says nothing about a lighting label that was not made from it, so that label is judged like any other.
    if columns == ["shading"] and not result["model_labelled"] and "accuracy" in result:
        columns = []
    effects = [
        f"{label} for {result['effects'][label]:.0%}"
        for label in result["other_labels"]
        if result["effects"][label] >= SIDE_EFFECT
    ]
    also = f" It also changes {', '.join(effects)} of people." if effects else ""
    if columns == ["shading"]:
        grade = _graded(result["r2"]["shading"], R2_BARS)
        reason = f"It explains {result['r2']['shading']:.0%} of the difference in brightness between the face's halves."
        return Grade(name, UNCONFIRMED if grade == WORKS else grade, f"{reason} {CIRCULAR}{also}")
    if columns:
        main, shares = columns[0], " and ".join(f"{result['r2'][each]:.0%} of the {each}" for each in columns)
        spread, real = result["std"][main], results["real_std"][main]
        grade = max(
            (_graded(result["r2"][main], R2_BARS), _graded(spread / real, RANGE_BARS)), key=(WORKS, PARTLY, FAILS).index
        )
        reason = f"It explains {shares}. The {main} has a deviation of {spread:.3g} (real pictures: {real:.3g}).{also}"
        return _trusting(Grade(name, grade, reason), judged, main)
    if "accuracy" not in result:
        return Grade(name, UNCLEAR, "The data set has no column from which a judge could learn to see it.")
    # Pictures that are as clear as real ones work, however hard the label is to read.
    real = judged.get(result["columns"][0], {}).get("accuracy")
    grade = _graded(result["accuracy"], (min(ACCURACY_BARS[0], real or 1), ACCURACY_BARS[1]))
    beside = ("" if real is None else f"real pictures: {real:.0%}; ") + f"chance: {result['chance']:.0%}"
    reason = f"{result['accuracy']:.0%} of people look as asked ({beside}).{also}"
    return _trusting(Grade(name, grade, reason), judged, result["columns"][0])
