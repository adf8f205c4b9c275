"""The forms that flags' values take."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from ivi_tf.core import limits

if TYPE_CHECKING:
    from ivi_tf.models.gan import Model


def seeds(text: str) -> list[int]:
    """ "0-3,9" -> [0, 1, 2, 3, 9]."""
    numbers: list[int] = []
    for part in text.split(","):
        found = re.fullmatch(r"\s*(\d{1,18})\s*(?:-\s*(\d{1,18})\s*)?", part)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not span:
            raise ArgumentTypeError(f"'{part}' is not a seed or a rising range of them. Write them like 0-7,12")
        if len(numbers) + len(span) > limits.SEEDS:
            raise ArgumentTypeError(f"that is more than {limits.SEEDS:,} seeds. Split them over several commands")
        numbers += span
    return numbers


def assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"'{text}' is not of the form NAME=VALUE")
    return key.strip(), value.strip()


def numbers(text: str) -> tuple[str, list[float]]:
    """ "pose=2,0" -> ("pose", [2.0, 0.0])."""
    name, values = assignment(text)
    try:
        return name, [float(value) for value in values.strip("[]()").split(",")]
    except ValueError:
        raise ArgumentTypeError(f"'{text}' is not a name and numbers, such as pose=2,0") from None


def whole(most: int, least: int = 1) -> Callable[[str], int]:
    """The type of a flag that takes a whole number from `least` to `most`."""

    def number(text: str) -> int:
        if not (re.fullmatch(r"[0-9]{1,30}", text) and least <= int(text) <= most):
            raise ArgumentTypeError(f"'{text}' is not a whole number from {least:,} to {most:,}")
        return int(text)

    return number


def positive(most: float) -> Callable[[str], float]:
    """The type of a flag that takes a number above zero, up to `most`."""

    def number(text: str) -> float:
        if not 0 < float(text) <= most:
            raise ArgumentTypeError(f"'{text}' is not a number above zero and at most {most:,}")
        return float(text)

    return number


count = whole(limits.COUNT)


def points(text: str) -> list[float]:
    try:
        left_x, left_y, right_x, right_y = map(float, re.findall(r"[^\s,;()\[\]]+", text))
    except ValueError:
        raise ArgumentTypeError(f"'{text}' is not x and y of two eyes, such as 310,420,480,425") from None
    return [left_x, left_y, right_x, right_y]


def add_eyes(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--eyes",
        type=lambda text: text if text in ("auto", "none") else points(text),
        metavar="X,Y,X,Y|auto|none",
        help="in pixels from the top left (default: a model of faces frames the face, if it finds one out of place)",
    )
    parser.add_argument(
        "--model_eyes",
        type=points,
        metavar="X,Y,X,Y",
        help="where the training pictures have their eyes, in fractions of the side (CelebA's are known)",
    )


def add_truncation(parser: ArgumentParser) -> None:
    parser.add_argument("--truncation", type=float, default=1.0, help="below 1, more typical people (default: 1)")


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a run's folder, or one of its snapshots")


def add_factor_values(
    parser: ArgumentParser, note: str = "a factor, a slider or a unit; a factor left out is zero"
) -> None:
    parser.add_argument("--set", type=numbers, action="append", default=[], metavar="FACTOR=X,Y", help=note)


def print_accuracy(model: Model, names: Iterable[str]) -> None:
    """Say how far to trust each calibrated quantity among the names that were set."""
    from ivi_tf.core.factors import respell

    for name in dict.fromkeys(respell(name, model.settable) for name in names):
        if name in model.quantities:
            print(f"{name}: {model.quantities[name].description}")
