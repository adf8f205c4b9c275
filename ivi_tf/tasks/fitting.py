"""Parts of a plan that the tasks with a `Layout` share."""

from collections.abc import Mapping
from typing import Any

from ivi_tf.core.config import Data, look_up
from ivi_tf.core.errors import UserError
from ivi_tf.data.dataset import Dataset
from ivi_tf.networks.layout import Layout
from ivi_tf.networks.settings import Networks
from ivi_tf.training.plan import Cost

SMALL_DATA = 20_000  # Below this many training pictures, "auto" turns augmentation on.


def fit_networks(networks: Networks, dataset: Dataset) -> dict[str, Any]:
    """The resolution, and the widths that follow from it. The networks do not grow unless a task says so."""
    resolution = min(networks.resolution, dataset.resolution)
    return {
        "networks.resolution": resolution,
        "networks.fmap_base": networks.fmap_base or max(256, 8 * resolution),
        "networks.fmap_max": networks.fmap_max or min(max(64, resolution), 512),
        "schedule.initial_resolution": resolution,
    }


def fit_augmentation(data: Data, pictures: int) -> dict[str, Any]:
    return {"data.augment": "on" if pictures < SMALL_DATA else "off"} if data.augment == "auto" else {}


def require_rates(rates: Mapping[int, float], preset: str) -> None:
    if 0 in rates.values():
        raise UserError(f"schedule.learning_rate=0 chooses a rate only for a GAN. Give {preset} one above zero.")


def layout_cost(layout: Layout, resolution: int) -> Cost:
    """Of two networks with two convolutions at each resolution up to this one."""
    blocks = [(size, layout.width(size), layout.width(size // 2)) for size in layout.resolutions if size <= resolution]
    return Cost(
        weights=sum(18 * width * (width + coarser) for _, width, coarser in blocks),
        activations=sum(size**2 * width for size, width, _ in blocks),
    )


def is_narrow(layout: Layout, batches: Mapping[int, int]) -> bool:
    """Whether every convolution of a batch takes under a billion multiply-adds."""
    return all(9 * size**2 * layout.width(size) ** 2 * look_up(batches, size) < 1e9 for size in layout.resolutions)
