"""Fitting a GAN's settings to a data set, and checking them."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from ivi_tf.core import storage
from ivi_tf.core.config import override
from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import find, summarise
from ivi_tf.core.files import read_description, write_json
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.labels.inferring import infer_labels
from ivi_tf.data.selection import left_out, paired_records
from ivi_tf.models.embedder import Embedder
from ivi_tf.networks.architectures import architecture
from ivi_tf.networks.layout import Layout
from ivi_tf.tasks import fitting
from ivi_tf.tasks.gan import pseudo_labels
from ivi_tf.tasks.gan.base import BaseGanTask
from ivi_tf.tasks.gan.settings import GanConfig, Identity
from ivi_tf.tasks.gan.task import GanTask
from ivi_tf.tasks.recogniser.plan import require_people
from ivi_tf.tasks.recogniser.settings import fitted_preset
from ivi_tf.training.custom_loss import CustomLoss
from ivi_tf.training.plan import Cost, Plan, Prerequisite

IDENTITY, PSEUDO_LABELS, ORIGIN = "identity", "axes.npz", "origin.json"  # In the run's folder.
# What a model's weights mean depends on these, so a run that starts from one takes them over.
_INHERITED = (
    *("architecture", "fmap_base", "fmap_max", "fmap_decay", "latent_size", "normalize_latents", "use_pixelnorm"),
    *("pixelnorm_epsilon", "use_leakyrelu", "use_wscale", "fused_scale", "mbstd_group_size", "uniform_latents"),
    "spectral_norm",
)


class GanPlan(Plan[GanConfig]):
    task_class: type[BaseGanTask] = GanTask
    custom_loss: CustomLoss | None = None
    quicker_preset, trains_encoder = "ivi_fast", False

    @classmethod
    def complete(cls, config: GanConfig, dataset: Dataset) -> tuple[Dataset, list[str]]:
        if config.data.infer_labels == "off":
            return dataset, []
        return infer_labels(dataset, cls(config, dataset).factors, always=config.data.infer_labels == "on")

    @classmethod
    def resolve(cls, config: GanConfig, dataset: Dataset, minutes: float | None) -> GanConfig:
        asked, changes = cls(config, dataset), fitting.fit_networks(config.networks, dataset)
        changes |= {"schedule.initial_resolution": config.schedule.initial_resolution} | asked._inherited()
        changes |= fitting.fit_augmentation(config.data, asked.pictures)
        if config.identity.network == "auto":
            varies = any(factor.name not in config.identity.shared for factor in asked.factors)
            changes["identity.network"] = "train" if varies and len(paired_records(dataset)) else "none"
        config = override(config, changes)
        first = resolution = config.networks.resolution
        if architecture(config.networks.architecture).grows:
            first = min(config.schedule.initial_resolution, resolution)
        # The rule for a rate of 0. Deeper and wider networks need lower rates, from their first resolution on.
        size = max(32, resolution, Layout(config.networks).width(4) // 2)
        rates = {
            key: rate or round(0.01 * (32 / size) ** 0.5, 4) for key, rate in config.schedule.learning_rate.items()
        }
        return override(config, {"schedule.initial_resolution": first, "schedule.learning_rate": rates})

    def _inherited(self) -> dict[str, Any]:
        """The settings that come with the model of `start_from`."""
        if not self.config.start_from:
            return {}
        stored = storage.read(self.config.start_from, "gan")
        old = Layout.from_json(stored.description["layout"])
        if old.channels != self.dataset.channels:
            raise UserError(
                f"{self.config.start_from} makes pictures of {old.channels} channel(s), and the data set's have "
                f"{self.dataset.channels}."
            )
        changes = {f"networks.{name}": getattr(old.networks, name) for name in _INHERITED}
        # Its sliders keep their meaning, unless the user asks for something else.
        kept = {factor.name for factor in old.factors} & {factor.name for factor in self.factors}
        sliders: dict[str, Any] = {"networks.rho_scale": old.networks.rho_scale} if kept else {}
        if kept & {old.networks.additive, self.config.networks.additive}:
            sliders["networks.additive"] = old.networks.additive if old.networks.additive in kept else ""
        changes |= {key: value for key, value in sliders.items() if key in self.config.unasked()}
        return changes | {"schedule.initial_resolution": old.active(stored.description["lod"])[0]}

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.config.networks, self.dataset.channels, self.factors)

    @property
    def resolution(self) -> int:
        return self.config.networks.resolution

    @property
    def uses_pseudo_labels(self) -> bool:
        return self.config.loss.readout_weight > 0

    def final_layout(self, folder: Path) -> Layout:
        """With whatever `prepare` has found out."""
        return self.layout

    def check(self) -> None:
        name = self.config.networks.architecture
        if ("E" in architecture(name).builders) != self.trains_encoder:
            source = f"of {self.config.start_from}" if self.config.start_from else "in networks.architecture"
            preset = "ivi_progressive" if self.trains_encoder else "ivi_fast"
            raise UserError(f"This recipe cannot train the {name} networks {source}. Use --config {preset}.")
        identity = self.config.identity
        # The default of `shared` may name a factor that this data lacks.
        for name in filter(None, {self.config.networks.additive, *set(identity.shared) - set(Identity().shared)}):
            find(self.factors, name)
        if identity.network == "train":
            require_people(self.dataset)
        elif identity.network not in ("none", "dlib"):  # dlib's is downloaded, which a dry run must not do.
            Embedder(identity.network, for_loss=True)

    def add_generator_loss(self, function: Callable[..., Any]) -> None:
        self.custom_loss = CustomLoss(function, self.layout)
        self.custom_loss.check()

    def stddev_group(self) -> int:
        return max(1, self.config.networks.mbstd_group_size)

    def cost(self) -> Cost:
        return fitting.layout_cost(self.layout, self.resolution)

    def is_narrow(self) -> bool:
        return fitting.is_narrow(self.layout, self.config.schedule.batch)

    def summary(self) -> str:
        return f"Sliders: {summarise(self.factors)}{left_out(self.config.data.factors, self.factors, self.dataset)}"

    def prerequisite(self) -> Prerequisite | None:
        config, identity = self.config, self.config.identity
        if identity.network != "train":
            return None
        # A recogniser sees pictures about five times as fast as the GAN does.
        kimg = 5 * identity.training_share * config.schedule.total_kimg
        fitted = fitted_preset(type(config)(), self.dataset, min(self.resolution, identity.from_resolution), kimg)
        shared = {"seed": config.seed, "precision": config.precision, "xla": config.xla}
        return Prerequisite(IDENTITY, override(fitted, shared), identity.training_share)

    def prepare(self, folder: Path) -> None:
        if self.config.start_from:  # That model may be gone by the time that this run is resumed.
            parent = storage.read(self.config.start_from).description["provenance"]
            names = parent.get("loss_networks", ["dlib"] if parent.get("identity_network") == "dlib" else [])
            write_json(folder / ORIGIN, {"format": 1, "loss_networks": names})
        if self.uses_pseudo_labels:
            seed, mirror = self.config.seed, self.config.data.mirror
            pseudo_labels.write(folder / PSEUDO_LABELS, self.dataset, self.factors, self.records, seed, mirror)

    def build(self, folder: Path, policy: str) -> BaseGanTask:
        network, embedder, targets = self.config.identity.network, None, None
        if network != "none":
            source = str(folder / IDENTITY) if network == "train" else network
            embedder = Embedder(source, policy, self.dataset.annotations.framing, for_loss=True)
        if self.uses_pseudo_labels:
            targets = pseudo_labels.PseudoLabels(folder / PSEUDO_LABELS, self.factors, len(self.dataset))
        task = self.task_class(
            self.config, self.dataset, self.records, self.final_layout(folder), policy, embedder, targets
        )
        task.custom_loss = self.custom_loss
        if self.config.start_from and (folder / ORIGIN).exists():
            task.loss_networks.update(read_description(folder / ORIGIN, 1)["loss_networks"])
        return task
