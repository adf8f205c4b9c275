"""Fitting an editor's settings to a data set, and checking them."""

from functools import cached_property
from pathlib import Path

import numpy as np

from ivi_tf.core import storage
from ivi_tf.core.config import override
from ivi_tf.core.errors import UserError, unknown
from ivi_tf.core.factors import factor_name, respell
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import counterparts, label_table, left_out, useful
from ivi_tf.models.editor_design import Design
from ivi_tf.networks.init import SMALLEST_RESOLUTION
from ivi_tf.networks.layout import Layout
from ivi_tf.tasks import fitting
from ivi_tf.tasks.backbone import backbone_weights
from ivi_tf.tasks.editor.settings import EditorConfig
from ivi_tf.tasks.editor.task import EditorTask
from ivi_tf.training.plan import Cost, Plan

# The supplement's networks take ten attributes, and it does not say which.
CELEBA_ATTRIBUTES = (
    *("Male", "Smiling", "Eyeglasses", "Young", "Black_Hair", "Blond_Hair", "Brown_Hair", "No_Beard", "Pale_Skin"),
    "Bangs",
)
HAIR_COLOURS = ("black_hair", "blond_hair", "brown_hair", "gray_hair")


class EditorPlan(Plan[EditorConfig]):
    quicker_preset = "init_fast"

    @classmethod
    def resolve(cls, config: EditorConfig, dataset: Dataset, minutes: float | None) -> EditorConfig:
        changes = fitting.fit_networks(config.networks, dataset)
        if config.start_from:  # Its discriminator has that backbone or not, and what it learnt from it stays.
            design = Design.from_json(storage.read(config.start_from, "editor").description["design"])
            changes |= {"networks.pretrained": design.layout.networks.pretrained}
        config = override(config, changes | {"data.factors": _attributes(config.data.factors, dataset)})
        plan, editing = cls(config, dataset), config.editing
        fitting.require_rates(config.schedule.learning_rate, config.name)
        if editing.networks == "supplement" and plan.resolution < SMALLEST_RESOLUTION:
            raise UserError(
                f"{config.name} needs pictures of {SMALLEST_RESOLUTION} px or more, not {plan.resolution}. "
                "Use init_fast."
            )
        if config.loss.penalty not in ("r1", "none") or config.loss.adversarial != "non_saturating":
            raise UserError("An editor needs loss.adversarial=non_saturating, and a loss.penalty of r1 or none.")
        if any(factor.kind != "binary" for factor in plan.factors):
            raise UserError("An editor takes each column as an attribute of its own. Leave out --factor label.")
        changes = {
            "editing.exclusive": ["+".join(group) for group in plan._exclusive_groups() if len(group) > 1],
            "editing.stages": min(editing.stages, editing.most_changes, len(plan.factors)),
            "editing.pair_weight": 0 if counterparts(dataset) is None else editing.pair_weight,
        }
        return override(config, changes | fitting.fit_augmentation(config.data, plan.pictures))

    def _exclusive_groups(self) -> list[list[str]]:
        names = [factor.name for factor in self.factors]
        if self.config.editing.exclusive == ("auto",):
            totals = label_table(self.factors, self.dataset).sum(1)
            are_classes = (totals[~np.isnan(totals)] == 1).all()
            return [[name for name in names if are_classes or name.lower() in HAIR_COLOURS]]
        groups = [[respell(name, names) for name in group.split("+")] for group in self.config.editing.exclusive]
        for name in (name for group in groups for name in group if name not in names):
            raise unknown("attribute in editing.exclusive", name, names)
        return groups

    @cached_property
    def design(self) -> Design:
        layout, editing = Layout(self.config.networks, self.dataset.channels, self.factors), self.config.editing
        return Design(layout, editing.networks, editing.width, self.config.recogniser.width, editing.exclusive)

    @property
    def resolution(self) -> int:
        return self.config.networks.resolution

    def stddev_group(self) -> int:
        return max(1, self.config.networks.mbstd_group_size)

    def cost(self) -> Cost:
        editing = self.config.editing
        hop = fitting.layout_cost(self.design.layout, self.resolution)
        if editing.networks == "supplement":
            hop = Cost(2400 * editing.width**2, 3 * editing.width * self.resolution**2)
        elif self.design.is_projected:  # It has no layer at the full resolution.
            hop = Cost(hop.weights, hop.activations // 4)
        return Cost(hop.weights, hop.activations * editing.stages)

    def is_narrow(self) -> bool:
        is_quick = self.config.editing.networks != "supplement"
        return is_quick and fitting.is_narrow(self.design.layout, self.config.schedule.batch)

    def summary(self) -> str:
        return f"Attributes: {', '.join(self.design.attributes.names)}{left_out(['all'], self.factors, self.dataset)}"

    def prepare(self, folder: Path) -> None:
        if self.design.is_projected and self.config.networks.pretrained:
            backbone_weights()

    def build(self, folder: Path, policy: str) -> EditorTask:
        return EditorTask(self.config, self.dataset, self.records, self.design, policy)


def _attributes(specifications: tuple[str, ...], dataset: Dataset) -> list[str]:
    """Each as a binary factor."""
    usual = CELEBA_ATTRIBUTES if set(CELEBA_ATTRIBUTES) <= set(dataset.columns) else useful(dataset)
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
