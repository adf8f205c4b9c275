"""Fitting an editor's settings to a data set."""

from typing import Any

from ivi_tf.core.config import Config
from ivi_tf.core.errors import UserError, unknown
from ivi_tf.core.factors import factor_name, respell
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import choose_factors, counterparts, label_table
from ivi_tf.networks.init import SMALLEST_SIDE

# The supplement's networks take ten attributes, and it does not say which.
CELEBA_ATTRIBUTES = (
    *("Male", "Smiling", "Eyeglasses", "Young", "Black_Hair", "Blond_Hair", "Brown_Hair", "No_Beard", "Pale_Skin"),
    "Bangs",
)
HAIR_COLOURS = ("black_hair", "blond_hair", "brown_hair", "gray_hair")


def editor_settings(config: Config, dataset: Dataset, resolution: int) -> dict[str, Any]:
    """The changes to the settings that the data decides."""
    if config.editing.networks == "supplement" and resolution < SMALLEST_SIDE:
        raise UserError(f"{config.name} needs pictures of {SMALLEST_SIDE} px or more, not {resolution}. Use init_fast.")
    if config.loss.penalty not in ("r1", "none") or config.loss.adversarial != "non_saturating":
        raise UserError("An editor needs loss.adversarial=non_saturating, and a loss.penalty of r1 or none.")
    specifications = _attributes(config.data.factors, dataset)
    factors = choose_factors(specifications, dataset)
    if any(factor.kind != "binary" for factor in factors):
        raise UserError("An editor takes each column as an attribute of its own. Leave out --factor label.")
    names, labels = [factor.name for factor in factors], label_table(factors, dataset)
    if config.editing.exclusive != ("auto",):
        groups = [[respell(name, names) for name in group.split("+")] for group in config.editing.exclusive]
    elif (labels.sum(1) == 1).all():
        groups = [names]
    else:
        groups = [[name for name in names if name.lower() in HAIR_COLOURS]]
    for name in (name for group in groups for name in group if name not in names):
        raise unknown("attribute in editing.exclusive", name, names)
    return {
        "data.factors": specifications,
        "editing.exclusive": ["+".join(group) for group in groups if len(group) > 1],
        "editing.stages": min(config.editing.stages, config.editing.most_changes, len(names)),
        "editing.pair_weight": 0 if counterparts(dataset) is None else config.editing.pair_weight,
    }


def _attributes(specifications: tuple[str, ...], dataset: Dataset) -> list[str]:
    """Each as a binary factor."""
    usual = CELEBA_ATTRIBUTES if set(CELEBA_ATTRIBUTES) <= set(dataset.columns) else dataset.columns
    texts = [each for text in specifications for each in (map(factor_name, usual) if text == "all" else [text])]
    if not texts:
        raise UserError(
            f"An editor needs yes/no labels, and {dataset.path} has none. Make it again with --labels, or with "
            "`ivi dataset create_from_domains` or `create_from_pairs`."
        )
    for text in texts:
        if text.partition(":")[2] not in ("", "binary", "binary:1"):
            raise UserError(f"An editor's attributes are yes or no, so '{text}' cannot be one. Give only the column.")
    return [f"{text.partition(':')[0]}:binary" for text in texts]
