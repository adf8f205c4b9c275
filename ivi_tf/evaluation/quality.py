"""Image quality: FID, KID, precision and recall, IS, SWD and MS-SSIM, from one pass over the generated images."""

import hashlib
import zipfile
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from ivi_tf.core.downloads import cache_folder
from ivi_tf.core.errors import UserError, unknown
from ivi_tf.core.files import atomic_file
from ivi_tf.data.dataset import Dataset
from ivi_tf.evaluation import distances, swd
from ivi_tf.evaluation.backbones import Backbone, fetch_backbone, load_backbone
from ivi_tf.evaluation.msssim import msssim

# What each metric needs to know of a set of images.
STATISTICS = {
    "fid": "features",
    "kid": "features",
    "pr": "features",
    "is": "features",
    "swd": "swd",
    "msssim": "msssim",
}
QUALITY_METRICS = tuple(STATISTICS)
CACHE_FORMAT = 1  # raise it whenever a statistic is computed differently
FEWEST_IMAGES = distances.SCORE_SPLITS
SWD_IMAGES = 16384  # the paper's number, and the most that we take
PIXELS_AT_ONCE = 2**20

Images = Callable[[np.ndarray], np.ndarray]
Statistic = dict[str, np.ndarray]


def check_quality(dataset: Dataset, resolution: int, metrics: Sequence[str], count: int, backbone: str) -> None:
    """Raise whatever `measure_quality` would refuse, and download its weights. Call it before a long run."""
    for metric in metrics:
        if metric not in STATISTICS:
            raise unknown("quality metric", metric, QUALITY_METRICS)
        if STATISTICS[metric] != "features" and resolution < swd.COARSEST_SIDE:
            raise UserError(f"{metric} needs images of {swd.COARSEST_SIDE} px or more, not {resolution}. Leave it out.")
    if min(count, len(dataset.training_indices)) < FEWEST_IMAGES:
        raise UserError(
            f"Quality metrics need at least {FEWEST_IMAGES} generated and {FEWEST_IMAGES} real images, not {count} and "
            f"{len(dataset.training_indices)}. Raise the count, or use a larger data set."
        )
    dataset.images(dataset.training_indices[:0], resolution)  # refuses a resolution that it lacks
    if any(STATISTICS[metric] == "features" for metric in metrics):
        fetch_backbone(backbone)


def measure_quality(
    fakes: Images, dataset: Dataset, resolution: int, metrics: Sequence[str], count: int, backbone: str = "inception"
) -> dict[str, Any]:
    """Score `count` generated images against as many training images, or all there are. One entry per metric.

    `fakes` maps sample numbers below `count` to uint8 [N, resolution, resolution, C]. Each is asked for once.
    """
    check_quality(dataset, resolution, metrics, count, backbone)
    kinds = {STATISTICS[metric] for metric in metrics}
    network = load_backbone(backbone, resolution) if "features" in kinds else None
    # A seeded draw, since a data set may be stored in order of person or class.
    chosen = np.random.RandomState(0).permutation(dataset.training_indices)[:count]
    swd_count = min(len(chosen), SWD_IMAGES)

    def summarise(title: str, images: Images, size: int, wanted: Collection[str]) -> dict[str, Statistic]:
        return _summarise(title, images, size, resolution, wanted, network, swd_count)

    fake = summarise("fakes", fakes, count, kinds)
    files = {
        kind: _cache_file(kind, dataset, chosen, resolution, network if kind == "features" else None)
        for kind in {STATISTICS[metric] for metric in metrics if metric != "is"}
    }
    real = _cached(
        files, lambda missing: summarise("reals", lambda i: dataset.images(chosen[i], resolution), len(chosen), missing)
    )
    results = {}
    for metric in metrics:
        if metric == "swd":
            results[metric] = _swd_result(real["swd"], fake["swd"], swd_count)
        elif metric == "msssim":
            results[metric] = _msssim_result(real["msssim"]["values"], fake["msssim"]["values"])
        elif network:
            scores = _feature_result(metric, real, fake["features"]["values"], network)
            results[metric] = {**scores, "fakes": count, "backbone": network.name, "backbone_sha256": network.sha256}
    return results


def headline(results: Mapping[str, Any]) -> dict[str, float]:
    """The main figures of `measure_quality`. A score that depends on a backbone is named for it."""
    figures: dict[str, float] = {}
    for name, score in results.items():
        backbone = f" ({score['backbone']})" if "backbone" in score else ""
        values = {part: score[part] for part in ("precision", "recall")} if name == "pr" else {name: score["value"]}
        figures |= {part + backbone: value for part, value in values.items()}
    return figures


def _feature_result(metric: str, real: dict[str, Statistic], fakes: np.ndarray, network: Backbone) -> dict[str, Any]:
    if metric == "is":
        mean, deviation = distances.inception_score(fakes, network.classifier)
        return {"value": mean, "deviation": deviation}
    reals = real["features"]["values"]
    if metric == "pr":
        precision, recall = distances.precision_and_recall(reals, fakes)
        return {"precision": precision, "recall": recall, "reals": len(reals)}
    distance = distances.frechet_distance if metric == "fid" else distances.kernel_distance
    return {"value": distance(reals, fakes), "reals": len(reals)}


def _swd_result(real: Statistic, fake: Statistic, count: int) -> dict[str, Any]:
    levels = {side: swd.sliced_wasserstein(real[side], fake[side]) for side in fake}
    return {"value": float(np.mean(list(levels.values()))), "levels": levels, "reals": count, "fakes": count}


def _msssim_result(reals: np.ndarray, fakes: np.ndarray) -> dict[str, Any]:
    return {
        "value": float(fakes.mean()),
        "of_reals": float(reals.mean()),
        "reals": 2 * len(reals),
        "fakes": 2 * len(fakes),
    }


def _summarise(
    title: str,
    images: Images,
    count: int,
    resolution: int,
    kinds: Collection[str],
    network: Backbone | None,
    swd_count: int,
) -> dict[str, Statistic]:
    """The statistics of these kinds, for images 0 to count - 1."""
    batch = min(max(PIXELS_AT_ONCE // resolution**2, 2), 256)  # even, so that MS-SSIM's pairs are never split
    needed = count if set(kinds) - {"swd"} else swd_count
    features = np.empty((count, len(network.classifier) if network and "features" in kinds else 0), np.float32)
    similarities: list[float] = []
    cache_folder().mkdir(parents=True, exist_ok=True)
    # Not the system's temporary folder, which may be held in memory. Each set has its own seed.
    with swd.Patches(cache_folder(), seed=list(title.encode())) as patches:
        for start in tqdm(range(0, needed, batch), title, leave=False, disable=None, unit="img", unit_scale=batch):
            indices = np.arange(start, min(start + batch, needed))
            rgb = _as_rgb(images(indices), len(indices), resolution)
            if network and "features" in kinds:
                features[indices] = network.features(rgb)
            if "swd" in kinds and start < swd_count:
                patches.add(rgb[: swd_count - start])
            if "msssim" in kinds:
                similarities.extend(msssim(rgb[:-1:2], rgb[1::2]))
        quantiles = {str(side): values for side, values in patches.quantiles().items()}
    found = {"features": {"values": features}, "swd": quantiles, "msssim": {"values": np.array(similarities)}}
    return {kind: found[kind] for kind in kinds}


def _as_rgb(images: np.ndarray, count: int, resolution: int) -> np.ndarray:
    shape = (count, resolution, resolution)
    if images.dtype != np.uint8 or images.shape not in ((*shape, 1), (*shape, 3)):
        raise UserError(
            f"Expected uint8 images of shape {shape} with 1 or 3 channels, not {images.dtype} {images.shape}."
        )
    return np.repeat(images, 3 // images.shape[3], axis=3)


def _cache_file(kind: str, dataset: Dataset, chosen: np.ndarray, resolution: int, network: Backbone | None) -> Path:
    key = (dataset.fingerprint, resolution, network and (network.name, network.sha256), chosen.tolist())
    return (
        cache_folder() / "reals" / f"{kind}-v{CACHE_FORMAT}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.npz"
    )


def _cached(files: dict[str, Path], compute: Callable[[set[str]], dict[str, Statistic]]) -> dict[str, Statistic]:
    """Read each kind of statistic from its file. Those absent or damaged are computed together, and stored."""
    found = {}
    for kind, path in files.items():
        try:
            with path.open("rb") as file:
                found[kind] = dict(np.load(file))
        except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile):
            continue
    if missing := files.keys() - found.keys():
        for kind, statistic in compute(missing).items():
            with FileLock(cache_folder() / ".reals.lock"), atomic_file(files[kind]) as partial:
                np.savez(partial, allow_pickle=False, **statistic)
            found[kind] = statistic
    return found
