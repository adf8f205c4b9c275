"""The settings of an editor's run."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from ivi_tf.core.config import Config, Names, Weight, Whole, Width
from ivi_tf.networks.settings import Networks
from ivi_tf.tasks.loss_settings import Loss
from ivi_tf.tasks.recogniser.settings import Recogniser

Changes = Annotated[Whole, Field(gt=0, le=1000)]


@dataclass(frozen=True)
class Editing:
    # INIT's own, or a U-Net as wide as networks.* say: against a progressive discriminator, or against ivi_fast's.
    networks: Literal["supplement", "quick", "projected"] = "supplement"
    width: Width = 64  # Channels of the first layer of the supplement's networks.
    exclusive: Names = ("auto",)  # Groups such as A+B+C. auto: hair colours, or labels that are classes.
    most_changes: Changes = 3  # A training edit flips from one to this many attributes.
    stages: Changes = 1  # It makes those changes in up to this many hops.
    weighting: Literal["off", "on", "inverse"] = "off"  # on: edits that pass for real count more. inverse: less.
    attribute_weight: Weight = 0.3  # Of the classification loss on the edited picture.
    change_weight: Weight = 2.5  # Of the edited picture's distance from the input.
    pair_weight: Weight = 100.0  # In place of that, with side-by-side pairs: of its distance from the other half.
    self_weight: Weight = 10.0  # Of the supplement's generator redrawing a picture under its own labels.
    cycle_weight: Weight = 0.0  # Of an edit and its reverse giving the picture back.


@dataclass(frozen=True)
class EditorConfig(Config):
    networks: Networks = Networks()
    loss: Loss = Loss()
    recogniser: Recogniser = Recogniser()  # Its width is that of the editor's attribute classifier.
    editing: Editing = Editing()
