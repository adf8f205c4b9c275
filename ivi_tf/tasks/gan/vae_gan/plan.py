"""Fitting the recipe to a data set and to the time allowed."""

from dataclasses import replace
from pathlib import Path

from ivi_tf.core.config import override
from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset
from ivi_tf.networks.layout import Layout
from ivi_tf.tasks.backbone import backbone_weights
from ivi_tf.tasks.fitting import SMALL_DATA
from ivi_tf.tasks.gan.plan import GanPlan
from ivi_tf.tasks.gan.settings import GanConfig
from ivi_tf.tasks.gan.vae_gan import pseudo_labels
from ivi_tf.tasks.gan.vae_gan.task import VaeGanTask
from ivi_tf.training.plan import Cost

COORDINATES = "coordinates.npz"  # In the run's folder.
SHORT_MINUTES = 90  # Up to so long, narrow networks are ahead on a CPU, since they see more pictures.


class VaeGanPlan(GanPlan):
    task_class, trains_encoder = VaeGanTask, True

    @property
    def uses_pseudo_labels(self) -> bool:
        """Not those of the standard recipe."""
        return False

    @classmethod
    def resolve(cls, config: GanConfig, dataset: Dataset, minutes: float | None) -> GanConfig:
        networks, is_short = config.networks, minutes is not None and minutes <= SHORT_MINUTES
        base = max(512 if is_short else 768, 4 * min(networks.resolution, dataset.resolution))
        changes: dict[str, float] = {
            "networks.fmap_base": networks.fmap_base or base,
            "networks.fmap_max": networks.fmap_max or (192 if is_short else 256),
        }
        if "vae_gan.kl_weight" in config.unasked():
            # A few pictures leave gaps among their latents, which only more noise fills.
            scarcity = max(1.0, SMALL_DATA / max(1, cls(config, dataset).pictures))
            changes["vae_gan.kl_weight"] = max(config.vae_gan.kl_weight, min(0.0005, round(0.00005 * scarcity, 5)))
        if config.start_from:  # That model is sharp already, and the first part would blur it.
            gentle = {"vae_gan.reconstruction_share": 0.02, "vae_gan.reconstruction_speed": 0.5}
            changes |= {key: value for key, value in gentle.items() if key in config.unasked()}
        return super().resolve(override(config, changes), dataset, minutes)

    def check(self) -> None:
        super().check()
        if min(self.config.schedule.batch.values()) < self.stddev_group():
            raise UserError("A batch is half copies and half new pictures. Use --set schedule.batch=2 or more.")

    def stddev_group(self) -> int:
        """There is no such layer, but each device's share of a batch is split in two."""
        return 2

    def cost(self) -> Cost:
        """The generator stops at half the resolution, and has one convolution at each."""
        full = super().cost()
        return Cost(full.weights // 4, full.activations // 4)

    def prepare(self, folder: Path) -> None:
        if self.config.networks.pretrained:
            backbone_weights()
        super().prepare(folder)
        pseudo_labels.write(folder / COORDINATES, self.dataset, self.factors, self.records, self.config)

    def final_layout(self, folder: Path) -> Layout:
        found = self._coordinates(folder)
        return replace(self.layout, auxiliary_size=found.size, axes=found.axes)

    def build(self, folder: Path, policy: str) -> VaeGanTask:
        task = super().build(folder, policy)
        assert isinstance(task, VaeGanTask)
        task.real_coordinates = self._coordinates(folder)
        return task

    def _coordinates(self, folder: Path) -> pseudo_labels.RealCoordinates:
        return pseudo_labels.RealCoordinates(folder / COORDINATES, self.factors, len(self.dataset))
