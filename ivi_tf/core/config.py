"""Settings: their types and limits, their text forms, and the sections that every run has.

The other sections belong to `networks/settings.py` and to each task's `settings.py`. The defaults are NVIDIA's
progressive GAN on one GPU, and `presets.py` holds the departures from it.
"""

import dataclasses
import json
import typing
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from ivi_tf.core.errors import UserError, unknown

DEMO_DATA = "datasets/demo"  # The data set that is rendered when it is missing.


def _number(value: Any) -> float:
    """Also reads whole numbers that are written as 1e3 or 2.0."""
    try:
        number = float(value)
    except ValueError, TypeError, OverflowError:
        raise ValueError("use a number") from None
    return int(number) if number.is_integer() else number


def _power_of_two(value: int) -> int:
    if value not in [2**power for power in range(2, 11)]:
        raise ValueError("use a power of two from 4 to 1024")
    return value


def _entries(value: Any) -> Any:
    """A table, from one number or from text such as 4:128,64:32."""
    if isinstance(value, str) and ":" in value:
        return dict(entry.strip().partition(":")[::2] for entry in value.strip("{}").replace('"', "").split(","))
    return value if isinstance(value, Mapping) else {4: value}


def _names(value: Any) -> Any:
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, Collection) or not all(isinstance(item, str) for item in items):
        raise ValueError("use names separated by commas")
    return tuple(filter(None, map(str.strip, items)))


def _ranged(**bounds: Any) -> Any:
    return Field(allow_inf_nan=False, **bounds)


Whole = Annotated[int, BeforeValidator(_number)]
Real = Annotated[float, BeforeValidator(_number)]
Text = Annotated[str, BeforeValidator(str)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Resolution = Annotated[Whole, AfterValidator(_power_of_two)]
Count = Annotated[Whole, Field(gt=0, le=1_000_000)]
Width = Annotated[Whole, Field(gt=0, le=8192)]  # Channels or features.
Weight = Annotated[Real, _ranged(ge=0, le=1e15)]  # Also a rate, or a scale.
Share = Annotated[Real, _ranged(ge=0, lt=1)]
Kimg = Annotated[Real, _ranged(ge=0, le=1e9)]  # Thousands of images.
# A value for each resolution. An entry holds from its resolution up to the next entry's.
Batches = Annotated[dict[Resolution, Count], BeforeValidator(_entries), Field(min_length=1)]
Rates = Annotated[dict[Resolution, Weight], BeforeValidator(_entries), Field(min_length=1)]


def look_up[Entry](table: Mapping[int, Entry], resolution: int) -> Entry:
    return table[max((key for key in table if key <= resolution), default=min(table))]


@dataclass(frozen=True)
class Schedule:
    total_kimg: Annotated[Kimg, Field(gt=0)] = 12000.0  # Thousands of real images to train on.
    initial_resolution: Resolution = 4
    hold_kimg: Kimg = 600.0  # How long each resolution is trained before the next fades in.
    fade_kimg: Kimg = 600.0  # How long a fade takes.
    growth_share: Share = 0.0  # The share of the run that growth takes. 0: hold_kimg and fade_kimg as they are.
    # The total over all devices.
    batch: Batches = field(default_factory=lambda: {4: 128, 32: 64, 64: 32, 128: 16, 256: 8, 512: 4})
    # Each device takes its share of the batch in this many parts, to save memory.
    accumulate: Annotated[Whole, Field(gt=0, le=1024)] = 1
    learning_rate: Rates = field(default_factory=lambda: {4: 0.001, 1024: 0.0015})  # 0: by the networks' size.
    decay_share: Weight = 0.0  # The share of the run, at its end, over which the learning rate falls to zero.
    repeats: Count = 4  # Steps between readings of the schedule.
    reset_optimizers: bool = True  # At the start and the end of each fade.
    smoothing: Share = 0.999  # The decay per step of the EMA generator.
    checkpoint_kimg: Annotated[Kimg, Field(gt=0)] = 100.0  # Between checkpoints, snapshots and sample pictures.
    keep_snapshots: Count = 10  # Spread over the run; the newest is always among them.


@dataclass(frozen=True)
class Data:
    path: Text = ""  # The data set, unless --data is given.
    factors: Names = ()  # As for --factor. "all": the data set's own, or else one per label column.
    mirror: bool = False  # Flip half of the pictures left to right.
    augment: Literal["off", "on", "auto"] = "off"  # Adaptive augmentation. auto: on below 20,000 images.
    # Infer a GAN's unknown yes/no labels. auto: those that can be read well. off: leave their pictures out.
    infer_labels: Literal["off", "on", "auto"] = "auto"
    boost_rare: Share = 0.0  # Repeat the pictures of a rare factor until it is on in about this share.
    having: Text = ""  # Train only on pictures that have a value in this measured column. Empty: on all.
    balance: Text = ""  # Train on as many pictures with this label as without. Empty: on all.
    strongest: Text = ""  # Train on the two quarters at the ends of this measured column. Empty: on all.


@dataclass(frozen=True)
class Config:
    """The settings that the training loop itself reads. Each task extends them with sections of its own."""

    name: Text = "progan"
    task: Text = "gan"  # The kind of model that is trained.
    seed: Annotated[Whole, Field(ge=0, le=2**64)] = 1000
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    xla: Literal["auto", "on", "off"] = "auto"  # Compile the gradients with XLA. auto: on a GPU.
    tf32: bool = False  # Let an Ampere or later GPU round the inputs of float32 products to 10 bits, for speed.
    start_from: Text = ""  # A model whose weights training starts from. Empty: random ones.
    schedule: Schedule = Schedule()
    data: Data = Data()
    # Not a setting: the keys and values that came from the preset, and that the user did not ask for.
    from_preset: tuple[tuple[str, Any], ...] = field(default=(), compare=False, repr=False)

    def unasked(self) -> set[str]:
        """The keys that the user left to the preset. A stored run or the hardware may decide them instead."""
        now = flatten(self)
        return {key for key, value in self.from_preset if now[key] == value}

    def plan_class(self) -> Any:
        """The `training.plan.Plan` that trains these settings."""
        raise NotImplementedError("Settings to train with come from `ivi_tf.presets.load_config`.")


def on_preset[AnyConfig: Config](preset: AnyConfig, changes: Mapping[str, Any]) -> AnyConfig:
    """A preset with a user's changes, which remembers which settings were left alone."""
    left = tuple((key, value) for key, value in flatten(preset).items() if key not in changes)
    return dataclasses.replace(override(preset, changes), from_preset=left)


def to_json(settings: Any) -> dict[str, Any]:
    """Settings as nested dictionaries, the form in which they are stored."""
    values = {each.name: getattr(settings, each.name) for each in dataclasses.fields(settings) if each.compare}
    return {name: to_json(value) if dataclasses.is_dataclass(value) else value for name, value in values.items()}


def flatten(settings: Any, prefix: str = "") -> dict[str, Any]:
    """Settings by dotted key, from a dataclass, or from the nested mapping that a TOML or JSON file holds."""
    flat: dict[str, Any] = {}
    for name, value in (to_json(settings) if dataclasses.is_dataclass(settings) else settings).items():
        if isinstance(value, Mapping) and not all(str(key).isdigit() for key in value):
            flat |= flatten(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = value
    return flat


def override[Section](settings: Section, changes: Mapping[str, Any]) -> Section:
    """A copy with the given dotted keys changed. Values may be text, as typed after --set."""
    known = flatten(settings)
    for key, value in changes.items():
        if key not in known:
            raise unknown("setting", key, known)
        try:
            settings = _replace(settings, key.split("."), value)
        except ValidationError as error:
            raise UserError(f"The setting {key} cannot be {value!r}: {_remedy(error)}.") from error
    return settings


def _replace(settings: Any, path: list[str], value: Any) -> Any:
    name, *rest = path
    section: type = type(settings)
    new = _replace(getattr(settings, name), rest, value) if rest else _type(section, name).validate_python(value)
    return dataclasses.replace(settings, **{name: new})


@cache
def _type(section: type, name: str) -> TypeAdapter:
    return _adapter(typing.get_type_hints(section, include_extras=True)[name])


_adapter = cache(TypeAdapter)
_REMEDIES = {
    "greater_than": "use a number above zero",
    "greater_than_equal": "use zero or more",
    "less_than": "use a number below {lt:g}",
    "less_than_equal": "use at most {le:,.0f}",
    "finite_number": "use a finite number",
    "int_from_float": "use a whole number",
    "bool_parsing": "use one of true, false, 1, 0",
    "literal_error": "use one of {expected}",
    "too_short": "use a number, or a table such as 4:128,64:32",
    "value_error": "{error}",
}


def _remedy(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] not in _REMEDIES:
        return first["msg"]
    return _REMEDIES[first["type"]].format(**first.get("ctx", {})).replace("'", "")


def describe(config: Config) -> str:
    """One `key = value` line per setting, in the form that --set takes."""

    def text(value: Any) -> str:
        if isinstance(value, dict):
            return ",".join(f"{resolution}:{entry:g}" for resolution, entry in value.items())
        return ",".join(value) if isinstance(value, tuple) else json.dumps(value, ensure_ascii=False).strip('"')

    return "\n".join(f"{key} = {text(value)}" for key, value in flatten(config).items())
