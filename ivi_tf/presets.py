"""Named settings: one for each published experiment, and our own quick recipes."""

import json
import logging
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ivi_tf.core import migrations, storage
from ivi_tf.core.config import DEMO_DATA, flatten, on_preset, override
from ivi_tf.core.errors import UserError, unknown
from ivi_tf.data.dataset import Dataset
from ivi_tf.tasks.recogniser import settings as recogniser
from ivi_tf.tasks.settings import Settings

PRESETS: dict[str, Settings] = {}


def _add(name: str, base: str | None, /, **sections: Any) -> None:
    PRESETS[name] = override(PRESETS[base] if base else Settings(), flatten({"name": name, **sections}))


# NVIDIA's progressive GAN. `progan` is their default, v2 on one GPU; v1 is their paper's.
_add("progan", None)
_add(
    "progan_v1",
    "progan",
    networks={"mbstd_group_size": 16},
    schedule={
        "batch": "4:16,256:14,512:6,1024:3",
        "learning_rate": 0.001,
        "total_kimg": 19000,
        "hold_kimg": 800,
        "fade_kimg": 800,
    },
)
for _gpus, _batch, _rate in (
    (2, "4:256,16:128,32:64,64:32,128:16,256:8", "4:0.001,512:0.0015,1024:0.002"),
    (4, "4:512,8:256,16:128,32:64,64:32,128:16", "4:0.001,256:0.0015,512:0.002,1024:0.003"),
    (8, "4:512,8:256,16:128,32:64,64:32", "4:0.001,128:0.0015,256:0.002,512:0.003"),
):
    _add(f"progan_{_gpus}gpus", "progan", schedule={"batch": _batch, "learning_rate": _rate})

# The IVI paper's Table 1: unconditional, on CelebA-HQ at 128 px.
_add(
    "wgan_gp",
    "progan",
    networks={"resolution": 128},
    schedule={"total_kimg": 18000},
    data={"path": "datasets/celeba_hq", "mirror": True},
)
_add("wgan_gp_no_mbstd", "wgan_gp", networks={"mbstd_group_size": 0})
_add("wgan_gp_al", "wgan_gp", loss={"adaptive_penalty": True})
_add("wgan_gp_max_al", "wgan_gp_al", loss={"penalty": "one_sided"})
_add("wgan_gp_al_uniform", "wgan_gp_al", networks={"uniform_latents": True})
_add(
    "wgan_gp_al_oreg",
    "wgan_gp_al",
    networks={"use_pixelnorm": False, "orthogonal_init": True},
    loss={"orthogonal_weight": 1e-4},
)
_add("non_saturating_gp_al", "wgan_gp_al", loss={"adversarial": "non_saturating"})
_add("spectral_norm", "wgan_gp", networks={"spectral_norm": True}, loss={"penalty": "none"})

# The paper's IVI recipe is the best row of Table 1, with the labels as channels of the discriminator's input.
_add("ivi_paper", "wgan_gp_al_oreg", networks={"conditioning": "channels"}, data={"factors": "all"})
_add("ivi_classifier", "ivi_paper", networks={"conditioning": "classifier"})  # Section 4.1 and Figure 3.
_add("ivi_balanced", "ivi_paper", data={"balance": "gender"})  # Section 4.2.
_add("ivi_pose", "ivi_paper", data={"factors": "pose", "having": "yaw"})  # Tables 2 to 4: IVI,
_add("cgan_pose", "ivi_paper", data={"factors": "yaw+pitch:given"})  # the continuous C-GAN,
_add("ivi_pose_id", "ivi_pose", identity={"network": "dlib"})  # and IVI with the biometric loss.
_add(  # Figure 1.
    "ivi_lighting",
    "ivi_paper",
    networks={"additive": "lighting"},
    data={"path": "datasets/celeba", "factors": "lighting:gaussian:9", "strongest": "lighting_strength"},
)
_add("ivi_full", "ivi_paper", networks={"additive": "lighting"}, identity={"network": "dlib"})  # Appendix C.

# Our own recipes.
_add(
    "ivi_progressive",
    None,
    networks={
        "fmap_base": 0,
        "use_pixelnorm": False,
        "normalize_latents": False,
        "fmap_max": 0,
        "conditioning": "projection",
        "rho_scale": 2,
    },
    loss={
        "adversarial": "non_saturating",
        "penalty": "r1",
        "penalty_weight": 0.05,
        "drift_weight": 0,
        "simultaneous": True,
        "readout_weight": 1.6,
    },
    schedule={
        "total_kimg": 2000,
        "initial_resolution": 8,
        "growth_share": 0.15,
        "batch": "4:32,64:16,1024:8",
        "learning_rate": 0,
        "decay_share": 0.3,
        "repeats": 1,
        "smoothing": 0.995,
    },
    data={"factors": "all", "mirror": True, "augment": "auto", "boost_rare": 0.2},
    identity={"network": "auto", "loss": "contrastive", "weight": 1.6, "from_resolution": 32},
)
_add(
    "ivi_fast",
    None,
    recipe="vae_gan",
    networks={
        "architecture": "warping",
        "pretrained": True,
        "fmap_base": 0,
        "fmap_max": 0,
        "latent_size": 96,
        "mbstd_group_size": 0,
    },
    loss={"readout_weight": 2},
    schedule={
        "total_kimg": 2000,
        "batch": "4:16,512:8",
        "learning_rate": 0.004,
        "decay_share": 0.4,
        "repeats": 1,
        "reset_optimizers": False,
        "smoothing": 0.98,
    },
    data={"factors": "all", "mirror": True, "augment": "auto", "boost_rare": 0.2},
    identity={"weight": 2.5, "from_resolution": 32},
)
_add(
    "demo",
    "ivi_fast",
    networks={"resolution": 64, "pretrained": False, "fmap_max": 128, "latent_size": 48},
    data={"path": DEMO_DATA, "augment": "off"},
    schedule={"checkpoint_kimg": 25},
    # Rendered faces vary in few ways, and have no texture for a discriminator to add.
    vae_gan={"reconstruction_share": 0.7, "kl_weight": 0.0003, "adversarial_weight": 0.01, "latent_weight": 0.03},
)
_add("recogniser", None, **recogniser.PRESET)

# INIT. The supplement gives the networks, the resolution and the batch; the rest is ours.
_add(
    "init",
    None,
    task="editor",
    networks={"resolution": 256, "mbstd_group_size": 0},
    loss={"adversarial": "non_saturating", "penalty": "r1", "penalty_weight": 0.1},
    schedule={
        "total_kimg": 3200,
        "batch": 16,
        "learning_rate": 0.004,
        "decay_share": 0.5,
        "repeats": 1,
        "smoothing": 0.99,
    },
    data={"factors": "all", "mirror": True},
    editing={"stages": 2, "weighting": "on"},
)
_add(
    "init_progressive",
    "init",
    networks={"fmap_base": 0, "fmap_max": 0, "conditioning": "projection"},
    schedule={
        "total_kimg": 1000,
        "batch": "4:32,256:16",
        "learning_rate": "4:0.008,64:0.006,128:0.004",
        "smoothing": 0.995,
    },
    data={"augment": "auto"},
    editing={"networks": "quick", "stages": 1, "weighting": "off"},
)
_add(
    "init_fast",
    "init_progressive",
    networks={"fmap_base": 384, "fmap_max": 128, "pretrained": True},
    loss={"penalty": "none"},
    schedule={"batch": 16, "learning_rate": 0.004, "smoothing": 0.98},
    editing={"networks": "projected", "attribute_weight": 0.24, "change_weight": 2.8},
)


# Settings that only progressive networks and their recipe have.
_PROGRESSIVE = {f"schedule.{name}" for name in ("initial_resolution", "hold_kimg", "fade_kimg", "growth_share")}
_PROGRESSIVE |= {key for key in flatten(Settings()) if key.startswith(("loss.", "networks."))}
_PROGRESSIVE -= {f"networks.{name}" for name in ("resolution", "latent_size", "fmap_base", "fmap_max", "fmap_decay")}
_PROGRESSIVE -= {"loss.readout_weight", "networks.pretrained", "networks.architecture"}


def _has_progressive_networks(model: str) -> bool:
    with suppress(UserError):  # A run that is resumed no longer needs that model.
        stored = storage.read(model).description
        if stored["kind"] == "editor":
            return stored["design"]["networks"] == "quick"
        return stored["kind"] == "gan" and stored["layout"]["networks"]["architecture"] == "progressive"
    return False


def _needs_progressive(preset: Settings, changes: Mapping[str, Any]) -> str:
    """Why these changes to a preset with a projected discriminator need progressive networks. Empty if they do not."""
    asked, own = flatten(override(preset, changes)), flatten(preset)
    # An editor's plan checks its own losses.
    considered = [key for key in changes if preset.task == "gan" or key.startswith("networks.")]
    if keys := [key for key in considered if key in _PROGRESSIVE and asked[key] != own[key]]:
        return f"{keys[0]} is a setting of progressive networks"
    if asked["start_from"] and _has_progressive_networks(asked["start_from"]):
        return f"{asked['start_from']} has progressive networks"
    return ""


def _changed(name: str, changes: Mapping[str, Any]) -> Settings:
    preset = PRESETS[name]
    other = "init_progressive" if preset.task == "editor" else "ivi_progressive"
    is_projected = preset.recipe == "vae_gan" or preset.editing.networks == "projected"
    if is_projected and (reason := _needs_progressive(preset, changes)):
        logging.getLogger(__name__).warning(f"{reason}, so {name} uses the recipe of {other}.")
        kept = {key: flatten(preset)[key] for key in ("name", "networks.resolution", "data.path", "data.augment")}
        preset = override(PRESETS[other], kept)
    return on_preset(preset, changes)


def load_config(source: str, changes: Mapping[str, Any] = {}) -> Settings:
    """A preset, or a TOML or JSON file of changes to the one that its `preset` key names, with further changes."""
    path = Path(source)
    if source in PRESETS:
        return _changed(source, changes)
    if not path.is_file():
        raise unknown("preset or settings file", source, PRESETS)
    try:
        content = (json.loads if path.suffix == ".json" else tomllib.loads)(path.read_text(encoding="utf-8-sig"))
        if "format" in content:  # A run's own run.json.
            content = migrations.read(path, migrations.RUN)
        settings = {"name": path.stem, **flatten(content.get("settings", content))}
        base = settings.pop("preset", "progan")
        if base not in PRESETS:
            raise unknown("preset", base, PRESETS)
        override(PRESETS[base], settings)
    except (ValueError, AttributeError, TypeError) as error:
        raise UserError(f"{path} is not a TOML or JSON file of settings: {error}") from error
    return _changed(base, settings | dict(changes))


def recogniser_for(dataset: Dataset, resolution: int, kimg: float, changes: Mapping[str, Any]) -> Settings:
    """The recogniser preset, fitted to a data set, with further changes."""
    return override(recogniser.fitted_preset(Settings(), dataset, resolution, kimg), changes)
