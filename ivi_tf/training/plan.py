"""Fitting a preset to a data set and to the hardware, and refusing what cannot work before any long work starts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ivi_tf.core import storage
from ivi_tf.core.config import Config, Identity, describe, look_up, override
from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import find, summarise
from ivi_tf.data.dataset import Dataset
from ivi_tf.data.selection import choose_factors, choose_records, paired_records
from ivi_tf.models.editor_design import attribute_name
from ivi_tf.networks.layout import Layout
from ivi_tf.presets import DEMO_DATA, PRESETS
from ivi_tf.tasks.editor.plan import editor_settings
from ivi_tf.training.devices import Devices
from ivi_tf.training.memory import shortfall
from ivi_tf.training.run import Run

SMALL_DATA = 20_000  # Below this many training pictures, "auto" turns augmentation on.
# What a model's weights mean depends on these, so a run that starts from one takes them over.
_INHERITED = (
    *("fmap_base", "fmap_max", "fmap_decay", "latent_size", "normalize_latents", "use_pixelnorm", "use_leakyrelu"),
    *("use_wscale", "fused_scale", "mbstd_group_size", "uniform_latents", "spectral_norm"),
)


def resolve(config: Config, dataset: Dataset, out: str | Path | None = None) -> Config:
    """The settings with everything decided that depends on the data, or on a run that is already in `out`."""
    if out:
        config = Run(Path(out)).as_begun(config)
    resolution = min(config.networks.resolution, dataset.resolution)
    changes: dict[str, Any] = {"networks.resolution": resolution}
    changes["networks.fmap_base"] = config.networks.fmap_base or max(256, 8 * resolution)
    changes["networks.fmap_max"] = config.networks.fmap_max or min(max(64, resolution), 512)
    first_side = config.schedule.initial_resolution if config.task == "gan" else resolution
    stored = config.start_from and storage.read(config.start_from, config.task)
    if stored and config.task == "gan":
        layout = Layout.from_json(stored.description["layout"])
        changes |= {f"networks.{name}": getattr(layout.networks, name) for name in _INHERITED}
        first_side = layout.active(stored.description["lod"])[0]
    changes["schedule.initial_resolution"] = min(first_side, resolution)
    if config.task == "editor":
        config = override(config, editor_settings(config, dataset, resolution))
    factors = choose_factors(config.data.factors, dataset)
    count = len(set(choose_records(config, dataset, factors)))
    if config.data.augment == "auto":
        changes["data.augment"] = "on" if count < SMALL_DATA else "off"
    if config.networks.additive:
        find(factors, config.networks.additive)
    unshared = [factor for factor in factors if factor.name not in config.identity.shared]
    has_people = len(paired_records(dataset)) > 0
    if config.identity.network == "auto":
        changes["identity.network"] = "train" if has_people and unshared else "none"
    if not has_people and (
        config.identity.network == "train" or (config.task == "recogniser" and not config.recogniser.columns)
    ):
        raise UserError(
            f"{dataset.path} has no person with two pictures, to train an identity network on. Make it again with "
            "identities (for CelebA, identity_CelebA.txt), or set identity.network to dlib, a path or none."
        )
    config = _with_rates(override(config, changes))
    for side in sides(config):
        if count < (batch := look_up(config.schedule.batch, side)):
            raise UserError(
                f"{dataset.path} has {count} pictures to train on, fewer than one batch of {batch:g}. "
                f"Add pictures, or use --set schedule.batch={max(1, count // 4 * 4 or count)}."
            )
    return config


def _with_rates(config: Config) -> Config:
    """`ivi_fast`'s rule for a rate of 0. Deeper and wider networks need lower rates, from their first side on."""
    if config.task != "gan" and 0 in config.schedule.learning_rate.values():
        raise UserError(f"schedule.learning_rate=0 chooses a rate only for a GAN. Give {config.name} one above zero.")
    size = max(32, config.networks.resolution, Layout(config.networks).width(4) // 2)
    fitted = round(0.01 * (32 / size) ** 0.5, 4)
    rates = {side: rate or fitted for side, rate in config.schedule.learning_rate.items()}
    return override(config, {"schedule.learning_rate": rates})


def recogniser_for(dataset: Dataset, resolution: int, kimg: float, changes: Mapping[str, Any]) -> Config:
    """The recogniser preset, cut down for a small data set: 40 epochs at most, of eight batches at least."""
    preset, count = PRESETS["recogniser"], len(dataset.training_indices)
    fitted = {
        "data.path": dataset.path,
        "networks.resolution": min(resolution, preset.networks.resolution),
        "schedule.total_kimg": min(kimg, 40 * count / 1000),
        "schedule.batch": min(preset.schedule.batch[4], 2 ** max(0, count.bit_length() - 4)),
    }
    return override(preset, fitted | dict(changes))


def sides(config: Config) -> list[int]:
    """The sides that the run goes through."""
    return [side for side in Layout(config.networks).sides if side >= config.schedule.initial_resolution]


def check_batches(config: Config, replicas: int) -> None:
    """Each device's share of a batch, and each part of that, must be whole stddev groups."""
    parts = replicas * config.schedule.accumulate
    group = max(1, config.networks.mbstd_group_size) if config.task != "recogniser" else 1
    for side in sides(config):
        batch = int(look_up(config.schedule.batch, side))
        share, rest = divmod(batch, parts)
        if rest or share % min(group, share):
            raise UserError(
                f"The batch of {batch} at {side} px does not divide among {replicas} device(s) x "
                f"{config.schedule.accumulate} accumulated part(s) x stddev groups of {group}. "
                f"Use --set schedule.batch={-(-batch // (parts * group)) * parts * group}, or another multiple of "
                f"{parts * group}."
            )


def check_shared(config: Config, dataset: Dataset) -> None:
    """The default may name a factor that this data lacks. What a user names may not."""
    for name in set(config.identity.shared) - set(Identity().shared):
        find(choose_factors(config.data.factors, dataset), name)


def open_data(config: Config) -> Dataset:
    if not config.data.path:
        raise UserError(f"The preset {config.name} needs a data set: give --data DIR. `ivi dataset --help` makes one.")
    if config.data.path == DEMO_DATA and not Path(DEMO_DATA).exists():
        from ivi_tf.data.sources.rendered import create_rendered

        create_rendered(Path(DEMO_DATA), config.networks.resolution)
    return Dataset(config.data.path)


def what_it_learns(config: Config, dataset: Dataset) -> str:
    factors = choose_factors(config.data.factors, dataset)
    if config.task == "editor":
        return f"Attributes: {', '.join(attribute_name(factor.name) for factor in factors)}"
    return f"Sliders: {summarise(factors)}"


def dry_run(config: Config, out: Path | None = None, minutes: float | None = None) -> str:
    """The settings as they would be used. Nothing is written, and a preset's own data set need not exist yet."""
    is_presets_own = config.data.path in {preset.data.path for preset in PRESETS.values()}
    if is_presets_own and not (config.data.path and Path(config.data.path).exists()):
        return f"{describe(config)}\nThere is no data set yet, so these settings are not fitted to one."
    dataset = Dataset(config.data.path)
    config, devices = resolve(config, dataset, out), Devices(config.precision)
    if out:
        Run(out).check(config, dataset.fingerprint, minutes)
    check_batches(config, devices.replicas)
    check_shared(config, dataset)
    lines = describe(config), what_it_learns(config, dataset), f"Devices: {devices}", shortfall(config, devices)
    return "\n".join(filter(None, lines))
