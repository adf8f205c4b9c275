"""The main figures of an evaluation, each with what a reader needs to make sense of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ivi_tf.evaluation.control import aims
from ivi_tf.evaluation.faces import CLOSE_SHARE
from ivi_tf.evaluation.pose import TURNED

Results = Mapping[str, Any]

CIRCULAR = "The lighting label was made by this same formula, so this is not independent evidence."

# Title, unit, which way is better, and meaning.
_QUALITY = {
    "fid": (
        *("Fréchet distance (FID)", "", "lower"),
        "How far generated pictures are from real ones, to a pretrained network. Small counts inflate it.",
    ),
    "kid": (
        *("Kernel distance (KID)", "", "lower"),
        "How far generated pictures are from real ones, to a pretrained network. It is fair at small counts.",
    ),
    "precision": ("Precision", "share", "higher", "Realism: the generated pictures that lie among real ones."),
    "recall": ("Recall", "share", "higher", "Variety: the real pictures that lie among generated ones."),
    "is": (
        *("Inception score", "", "higher"),
        "How surely and variously a classifier of objects names the pictures. It says little about faces.",
    ),
    "swd": (
        *("Sliced Wasserstein distance", "× 1,000", "lower"),  # noqa: RUF001
        "How far small patches of generated pictures are from real ones: texture and sharpness.",
    ),
    "msssim": (
        *("Similarity of pairs (MS-SSIM)", "0 to 1", "as real pictures"),
        "How alike two generated pictures are. Above the reference, they lack variety.",
    ),
}
_EDITING = {
    "edit accuracy": ("share", "higher", "Edits of one attribute after which the judge sees what was asked for."),
    "edit damage": ("share", "lower", "Other attributes that the judge reads differently after an edit."),
    "edit PSNR": ("dB", "higher", "How much of the picture an edit leaves as it was. Read it beside the accuracy."),
    "edit accuracy, 3 at once": ("share", "higher", "The accuracy when three attributes are changed together."),
    "no-change PSNR": ("dB", "higher", "How well a picture survives being asked for what it already has."),
    "no-change SSIM": ("0 to 1", "higher", "The same, by structural similarity."),
}


@dataclass(frozen=True)
class Figure:
    name: str  # Its key in the summary.
    title: str
    value: float
    unit: str
    better: str
    meaning: str
    count: str
    reference: str  # What real pictures score, and what chance does.


def figures(results: Results) -> list[Figure]:
    return [*_editing(results), *_quality(results), *_faces(results), *_control(results), *_identity(results)]


def _of_reals(score: Results, key: str = "value") -> str:
    if not (reference := score.get("reference")):
        return "no spare real pictures were scored"
    fewer = f" (only {reference['fakes']:,} of them)" if reference["fakes"] < score["fakes"] else ""
    return f"real pictures: {reference[key]:.3g}{fewer}"


def _counts(score: Results) -> str:
    return f"{score['fakes']:,} generated" + (f", {score['reals']:,} real" if "reals" in score else "")


def _quality(results: Results) -> Iterator[Figure]:
    for metric, score in results.get("quality", {}).items():
        backbone = f" ({score['backbone']})" if "backbone" in score else ""
        for name, key in (("precision", "precision"), ("recall", "recall")) if metric == "pr" else ((metric, "value"),):
            title, unit, better, meaning = _QUALITY[name]
            meaning += f" The network is {score['backbone']}." if backbone else ""
            reference = f"real pictures: {score['of_reals']:.3g}" if metric == "msssim" else _of_reals(score, key)
            yield Figure(name + backbone, title, score[key], unit, better, meaning, _counts(score), reference)


def _faces(results: Results) -> Iterator[Figure]:
    if score := results.get("face_distance"):
        meaning = "How far generated faces are from real ones, to dlib's face recogniser. Small counts inflate it."
        yield Figure(
            "face distance", "Face distance", score["value"], "", "lower", meaning, _counts(score), _of_reals(score)
        )
    if score := results.get("novelty"):
        count = f"{score['fakes']:,} generated, {score['reals']:,} of {score['training_pictures']:,} training pictures"
        meaning = (
            "The median distance from a generated face to its nearest training picture, to dlib, over the same for "
            "held-out real faces. Copies lower it, and so do bland faces."
        )
        reference = f"{score['held_out']:,} held-out faces: 1"
        yield Figure("novelty", "Novelty", score["value"], "ratio", "1 or more", meaning, count, reference)
        meaning = f"Generated faces nearer to a training picture than {1 - CLOSE_SHARE:.0%} of held-out faces are."
        reference = f"held-out faces: {CLOSE_SHARE:g}"
        yield Figure("very close", "Very close faces", score["very_close"], "share", "lower", meaning, count, reference)


def _control(results: Results) -> Iterator[Figure]:
    judged = results.get("judge_details", {})
    for name, result in results.get("control", {}).items():
        count = f"{result['people']:,} people"
        for column in (columns := aims(name, result)):
            title = f"{name if column == 'shading' else column} R2"
            what = (
                "the difference in brightness between the face's halves"
                if column == "shading"
                else f"the judged {column}"
            )
            meaning = f"How much of the variation in {what} a straight-line fit on the {name} sliders explains."
            meaning += f" {CIRCULAR}" if column == "shading" and result["model_labelled"] else ""
            own = f"the judge on real pictures: {judged[column]['r2']:.2f}; " if "r2" in judged.get(column, {}) else ""
            reference = f"{own}chance: {result['r2_chance']:.2g}"
            yield Figure(title, title, result["r2"][column], "share", "higher", meaning, count, reference)
        if "yaw" in columns:
            meaning = "The standard deviation of the judged yaw: how far the slider turns the head."
            real = results.get("real_std", {}).get("yaw")
            reference = f"real pictures, frontal ones included: {real:.3g}" if real else ""
            yield Figure("yaw std", "yaw range", result["std"]["yaw"], "degrees", "higher", meaning, count, reference)
        if not columns and "accuracy" in result:
            meaning = f"People whom the judge reads as asked, with {name} switched on and with it off."
            real = judged.get(result["columns"][0], {}).get("accuracy")
            reference = (f"real pictures: {real:.2f}; " if real is not None else "") + f"chance: {result['chance']:.2f}"
            yield Figure(name, f"{name} as asked", result["accuracy"], "share", "higher", meaning, count, reference)


def _identity(results: Results) -> Iterator[Figure]:
    for key, name in (("identity", "rank-1 across pose"), ("dlib_rank1", "dlib rank-1")):
        if key not in results or (found := results[key]["identification"])["rank1"] is None:
            continue
        meaning = (
            f"Faces turned {TURNED[0]} to {TURNED[1]} degrees whose nearest frontal face is their own. "
            f"The recogniser is {results[key]['judge']}."
        )
        if results[key].get("twin"):
            meaning += " It has the design of the network in the loss, so this is not independent evidence."
        reference = f"chance: {1 / found['people']:.2g}"
        if real := results[key].get("real"):
            reference = f"real photographs: {real['rank1']:.2f}, among {real['people']:,} people; {reference}"
        count = f"{found['faces']:,} turned faces, {found['people']:,} people"
        yield Figure(name, name, found["rank1"], "share", "higher", meaning, count, reference)


def _editing(results: Results) -> Iterator[Figure]:
    if not (edit := results.get("edit")):
        return
    accuracy = f"real pictures: {edit['references']['real']:.2f}; no edit: {edit['references']['unedited']:.2f}"
    untouched = {"edit damage": 0, "edit PSNR": 100, "no-change PSNR": 100, "no-change SSIM": 1}
    for name, value in edit["means"].items():
        reference = f"no edit: {untouched[name]}" if name in untouched else accuracy
        count = f"{edit['count']:,} {edit['partition']} pictures"
        yield Figure(name, name, value, *_EDITING[name], count, reference)
