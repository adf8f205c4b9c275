"""Bringing what an earlier version stored up to date, in memory. The files are left as they are.

Each list has one step for each change of its format, so the present format is its length plus one.

A setting that a stored run or model lacks takes its class's default, and never the value in today's preset. A new
setting's default should therefore be the old behaviour. If it cannot be, a step here must add the old value.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ivi_tf.core.errors import UserError
from ivi_tf.core.files import read_description

Description = dict[str, Any]
Step = Callable[[Description], None]  # Changes a description in place.


def _name_the_architecture(model: Description) -> None:
    if model["kind"] == "gan":
        model["layout"]["networks"]["architecture"] = "progressive"


def _name_the_recipe(run: Description) -> None:
    run["settings"] |= {"recipe": "standard", "tf32": True}
    run["settings"]["networks"]["architecture"] = "progressive"
    run["settings"]["data"]["infer_labels"] = "off"
    run["generator_loss"] = None
    run["whole_groups"] = False  # Format 1 let a device's share of a batch be smaller than a stddev group.


MODEL: Sequence[Step] = (_name_the_architecture,)  # Of model.json.
RUN: Sequence[Step] = (_name_the_recipe,)  # Of run.json.


def present_format(steps: Sequence[Step]) -> int:
    return len(steps) + 1


def read(path: Path, steps: Sequence[Step]) -> Description:
    """The description in a JSON file, in the present format."""
    description = read_description(path, present_format(steps))
    try:
        for step in steps[description["format"] - 1 :]:
            step(description)
    except (KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged or is not ours ({error!r}). Restore it from a copy.") from error
    return description | {"format": present_format(steps)}
