"""Settings. The defaults are NVIDIA's progressive GAN on one GPU; presets.py holds the departures from it."""

import dataclasses
import json
import math
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ivi_tf.core.errors import UserError, unknown

# A value for each image side. An entry holds from its side up to the next entry's.
Table = dict[int, float]


def look_up(table: Table, side: int) -> float:
    return table[max((key for key in table if key <= side), default=min(table))]


@dataclass(frozen=True)
class Networks:
    resolution: int = 1024  # The side trained, unless the data set's is smaller.
    latent_size: int = 0  # 0: as wide as the widest layer.
    fmap_base: int = 8192  # The block of side S has 2 * fmap_base / S channels (0: 16 at the largest side)...
    fmap_max: int = 512  # ...but no more than this (0: the largest side, within 64 to 512).
    fmap_decay: float = 1.0  # How fast channels fall with the side: 1 halves them at each doubling.
    normalize_latents: bool = True  # Pixel norm on the generator's input.
    use_pixelnorm: bool = True  # Pixel norm after each of the generator's layers.
    pixelnorm_epsilon: float = 1e-8
    use_leakyrelu: bool = True  # False: plain ReLU in the generator.
    use_wscale: bool = True  # The equalised learning rate.
    fused_scale: bool = True  # Change the side inside the convolutions.
    mbstd_group_size: int = 4  # 0: no minibatch stddev.
    uniform_latents: bool = False  # The generator maps its normal latents to uniform ones.
    orthogonal_init: bool = False  # Start the generator's layers orthogonal.
    spectral_norm: bool = False  # In the discriminator.
    conditioning: Literal["channels", "projection", "classifier"] = "classifier"  # How labels reach the discriminator.
    rho_scale: float = 1.0  # The weight of the parameters beside the latent, at the generator's input.
    additive: str = ""  # The factor that is added to the picture like light (Eq. 8). Empty: none.


@dataclass(frozen=True)
class Loss:
    adversarial: Literal["wasserstein", "non_saturating"] = "wasserstein"
    penalty: Literal["two_sided", "one_sided", "r1", "none"] = "two_sided"
    penalty_weight: float = 10.0
    penalty_target: float = 1.0  # The gradient norm that the one- and two-sided penalties aim at.
    penalty_interval: int = 8  # R1 is taken once in this many steps.
    adaptive_penalty: bool = False  # Eq. 9 and 10.
    drift_weight: float = 0.001  # On the square of the reals' scores.
    classifier_weight: float = 1.0  # With networks.conditioning=classifier.
    orthogonal_weight: float = 0.0  # Orthogonal regularisation of the generator.
    readout_weight: float = 0.0  # Of the generator's pictures reading as they were asked to. 0: no readout.
    simultaneous: bool = False  # One batch of fakes updates both networks at once.


@dataclass(frozen=True)
class Schedule:
    total_kimg: float = 12000.0  # Thousands of real images to train on.
    initial_resolution: int = 4
    hold_kimg: float = 600.0  # Each side is trained for this long...
    fade_kimg: float = 600.0  # ...and then the next fades in.
    growth_share: float = 0.0  # The share of the run that growth takes. 0: hold_kimg and fade_kimg as they are.
    batch: Table = field(default_factory=lambda: {4: 128, 32: 64, 64: 32, 128: 16, 256: 8, 512: 4})  # In all.
    accumulate: int = 1  # Each device takes its share of the batch in this many parts, to save memory.
    learning_rate: Table = field(default_factory=lambda: {4: 0.001, 1024: 0.0015})  # 0: by the networks' size.
    decay_share: float = 0.0  # The share of the run, at its end, over which the learning rate falls to zero.
    repeats: int = 4  # Steps between readings of the schedule.
    reset_optimizers: bool = True  # At the start and the end of each fade.
    smoothing: float = 0.999  # Per step, of the averaged generator.
    checkpoint_kimg: float = 100.0  # Between checkpoints, snapshots and sample pictures.
    keep_snapshots: int = 10  # Spread over the run; the newest is always among them.


@dataclass(frozen=True)
class Data:
    path: str = ""  # The data set, unless --data is given.
    factors: tuple[str, ...] = ()  # As for --factor. "all": the data set's own, or else one per label column.
    mirror: bool = False  # Flip half of the pictures left to right.
    augment: Literal["off", "on", "auto"] = "off"  # Adaptive augmentation. auto: on below 20,000 images.
    boost_rare: float = 0.0  # Repeat the pictures of a rare factor until it is on in about this share.
    having: str = ""  # Train only on pictures that have a value in this measured column. Empty: on all.
    balance: str = ""  # Train on as many pictures with this label as without. Empty: on all.
    strongest: str = ""  # Train on the two quarters at the ends of this measured column. Empty: on all.


@dataclass(frozen=True)
class Identity:
    network: str = "none"  # none, train, dlib, a path, or auto: train where the data set has identities.
    loss: Literal["distance", "contrastive"] = "distance"  # distance is the paper's Eq. 6.
    weight: float = 2.0  # With dlib at 128 px, this pulls on each picture a quarter as hard as a WGAN critic does.
    ramp_kimg: float = 30.0  # The weight rises from zero over this long.
    from_resolution: int = 1024  # The loss starts when this side, or the last one, has faded in.
    shared: tuple[str, ...] = ("gender",)  # Factors that may change the person, and so are equal in both pictures.
    training_share: float = 0.1  # With network=train: the share of --minutes that it gets.


@dataclass(frozen=True)
class Recogniser:
    width: int = 24  # Channels of the first layer.
    embedding_size: int = 128
    columns: tuple[str, ...] = ()  # Labels and measured columns to predict. Empty: learn the identities.


@dataclass(frozen=True)
class Editing:
    networks: Literal["supplement", "quick"] = "supplement"  # INIT's own, or a U-Net as wide as networks.* say.
    width: int = 64  # Channels of the first layer of the supplement's networks.
    exclusive: tuple[str, ...] = ("auto",)  # Groups such as A+B+C. auto: hair colours, or labels that are classes.
    most_changes: int = 3  # A training edit flips from one to this many attributes...
    stages: int = 1  # ...in up to this many hops.
    weighting: Literal["off", "on", "inverse"] = "off"  # on: edits that pass for real count more. inverse: less.
    attribute_weight: float = 0.3  # Of the edited picture reading as asked.
    change_weight: float = 2.5  # Of the edited picture's distance from the input.
    pair_weight: float = 100.0  # In place of that, with side-by-side pairs: of its distance from the other half.
    self_weight: float = 10.0  # Of the supplement's generator redrawing a picture under its own labels.
    cycle_weight: float = 0.0  # Of an edit and its reverse giving the picture back.


@dataclass(frozen=True)
class Config:
    name: str = "progan"
    task: Literal["gan", "recogniser", "editor"] = "gan"
    seed: int = 1000
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    start_from: str = ""  # A model whose weights training starts from. Empty: random ones.
    networks: Networks = Networks()
    loss: Loss = Loss()
    schedule: Schedule = Schedule()
    data: Data = Data()
    identity: Identity = Identity()
    recogniser: Recogniser = Recogniser()
    editing: Editing = Editing()


# Numbers are never negative. These cannot be zero either, or are bounded above, or are image sides.
_POSITIVE = {
    *("penalty_target", "penalty_interval", "total_kimg", "batch", "accumulate", "most_changes", "stages"),
    *("repeats", "checkpoint_kimg", "keep_snapshots", "width", "embedding_size", "training_share"),
}
_SHARES = {"growth_share", "smoothing", "boost_rare", "training_share"}
_SIDES = {"resolution", "initial_resolution", "from_resolution"}


def flatten(settings: Any, prefix: str = "") -> dict[str, Any]:
    """Settings by dotted key, from a dataclass, or from the nested mapping that a TOML or JSON file holds."""
    items = settings if isinstance(settings, Mapping) else vars(settings)
    flat: dict[str, Any] = {}
    for name, value in items.items():
        is_section = isinstance(value, Mapping) and not all(str(key).isdigit() for key in value)
        if is_section or dataclasses.is_dataclass(value):
            flat |= flatten(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = value
    return flat


Settings = typing.TypeVar("Settings")


def override(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """A copy with the given dotted keys changed. Values may be text, as typed after --set."""
    known = flatten(settings)
    for key, value in changes.items():
        if key not in known:
            raise unknown("setting", key, known)
        try:
            settings = _replace(settings, key.split("."), value)
        except (ValueError, TypeError) as error:
            raise UserError(f"The setting {key} cannot be {value!r}: {error}.") from error
    return settings


def _replace(settings: Any, path: list[str], value: Any) -> Any:
    name, *rest = path
    kind = type(settings).__annotations__[name]
    new = _replace(getattr(settings, name), rest, value) if rest else _convert(name, kind, value)
    return dataclasses.replace(settings, **{name: new})


def _convert(name: str, kind: Any, value: Any) -> Any:
    if kind is bool:
        return _choose(str(value).lower(), ("true", "false", "1", "0")) in ("true", "1")
    if kind in (int, float):
        return _number(name, kind, value)
    if kind == Table:
        return _table(name, value)
    if kind == tuple[str, ...]:
        return tuple(filter(None, map(str.strip, value.split(",") if isinstance(value, str) else value)))
    return str(value) if kind is str else _choose(value, typing.get_args(kind))


def _choose(value: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise ValueError(f"use one of {', '.join(choices)}")
    return value


def _number(name: str, kind: type, value: Any) -> Any:
    try:
        number = float(value)
    except ValueError:
        raise ValueError("use a number") from None
    if not math.isfinite(number) or number < 0 or (number == 0 and name in _POSITIVE):
        raise ValueError("use a number above zero" if name in _POSITIVE else "use zero or more")
    if kind is int and not number.is_integer():
        raise ValueError("use a whole number")
    if name in _SHARES and number >= 1:
        raise ValueError("use a number below 1")
    if name in _SIDES and number not in [2**power for power in range(2, 11)]:
        raise ValueError("use a power of two from 4 to 1024")
    return kind(number)


def _table(name: str, value: Any) -> Table:
    if isinstance(value, str) and ":" in value:
        value = dict(entry.strip(' "').split(":", 1) for entry in value.strip("{}").replace('"', "").split(","))
    entries = value if isinstance(value, Mapping) else {4: value}
    if not entries:
        raise ValueError("use a number, or a table such as 4:128,64:32")
    kind = int if name == "batch" else float
    return {_number("resolution", int, side): _number(name, kind, entry) for side, entry in entries.items()}


def describe(config: Config) -> str:
    """One `key = value` line per setting, in the form that --set takes."""

    def text(value: Any) -> str:
        if isinstance(value, dict):
            return ",".join(f"{side}:{entry:g}" for side, entry in value.items())
        return ",".join(value) if isinstance(value, tuple) else json.dumps(value, ensure_ascii=False).strip('"')

    return "\n".join(f"{key} = {text(value)}" for key, value in flatten(config).items())
