"""Image quality: FID, KID, precision and recall, IS, SWD and MS-SSIM, from one pass over the generated images."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from ivi_tf.core import limits
from ivi_tf.core.downloads import cache_folder
from ivi_tf.core.errors import UserError, unknown
from ivi_tf.data.dataset import Dataset
from ivi_tf.evaluation import cache, distances, swd
from ivi_tf.evaluation.backbones import Backbone, fetch_backbone, load_backbone
from ivi_tf.evaluation.msssim import msssim
from ivi_tf.evaluation.options import MOST_FAKES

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
FEATURE_BYTES = 4 * 2048  # of one image, in the widest backbone

Images = Callable[[np.ndarray], np.ndarray]
Statistic = dict[str, np.ndarray]


def shuffled(records: np.ndarray) -> np.ndarray:
    """In a fixed random order, since a data set may be stored in order of person or class."""
    return np.random.RandomState(0).permutation(records)


def backbone_obstacles(backbone: str, loss_networks: Collection[str]) -> dict[str, str]:
    """The metrics that this backbone may not measure for a model that was trained against these networks, and why."""
    reason = f"the model was trained against {backbone}, which cannot also judge it. Choose another --backbone."
    return {name: reason for name, kind in STATISTICS.items() if kind == "features" and backbone in loss_networks}


def check_quality(dataset: Dataset, resolution: int, metrics: Sequence[str], count: int, backbone: str) -> None:
    """Raise whatever `measure_quality` would refuse, and download its weights. Call it before a long run."""
    for metric in metrics:
        if metric not in STATISTICS:
            raise unknown("quality metric", metric, QUALITY_METRICS)
        if STATISTICS[metric] != "features" and resolution < swd.COARSEST_SIDE:
            raise UserError(f"{metric} needs images of {swd.COARSEST_SIDE} px or more, not {resolution}. Leave it out.")
    limits.check("The count of generated images", count, MOST_FAKES)
    if min(count, len(dataset.training_indices)) < FEWEST_IMAGES:
        raise UserError(
            f"Quality metrics need at least {FEWEST_IMAGES} generated and {FEWEST_IMAGES} real images, not {count} and "
            f"{len(dataset.training_indices)}. Raise the count, or use a larger data set."
        )
    dataset.images(dataset.training_indices[:0], resolution)  # refuses a resolution that it lacks
    if any(STATISTICS[metric] == "features" for metric in metrics):
        limits.check_memory(f"Scoring {count:,} images", 3 * count * FEATURE_BYTES, "Lower the count.")
        fetch_backbone(backbone)


def measure_quality(
    fakes: Images,
    dataset: Dataset,
    resolution: int,
    metrics: Sequence[str],
    count: int,
    backbone: str = "inception",
    reference: bool = False,
) -> dict[str, Any]:
    """Score `count` generated images against as many training images, or all there are. One entry per metric.

    `fakes` maps sample numbers below `count` to uint8 [N, resolution, resolution, C]. Each is asked for once.
    With `reference`, real images that are not among those are scored too, as if they were fakes.
    """
    check_quality(dataset, resolution, metrics, count, backbone)
    kinds = {STATISTICS[metric] for metric in metrics}
    network = load_backbone(backbone, resolution) if "features" in kinds else None
    chosen, spare = np.split(shuffled(dataset.training_indices), [count])
    swd_count = min(len(chosen), SWD_IMAGES)

    def summarise(title: str, images: Images, size: int, wanted: Collection[str]) -> dict[str, Statistic]:
        return _summarise(title, images, size, resolution, wanted, network, min(size, swd_count))

    def of_reals(title: str, records: np.ndarray, wanted: Collection[str]) -> dict[str, Statistic]:
        """Each kind of statistic has its file in the cache. Those absent are computed in one pass."""
        files = {}
        for kind in wanted:
            used = (network.name, network.sha256) if network and kind == "features" else None
            key = (dataset.fingerprint, resolution, used, records.tolist())
            files[kind] = cache.cache_file("reals", f"{kind}-v{CACHE_FORMAT}", key)
        found = {kind: arrays for kind, path in files.items() if (arrays := cache.read(path)) is not None}
        if missing := files.keys() - found.keys():
            found |= summarise(title, lambda i: dataset.images(records[i], resolution), len(records), missing)
            for kind in missing:
                cache.write(files[kind], found[kind])
        return found

    def score(metric: str, other: dict[str, Statistic], size: int) -> dict[str, Any]:
        if metric == "swd":
            return _swd_result(real["swd"], other["swd"], swd_count) | {"fakes": min(size, swd_count)}
        if metric == "msssim":
            return _msssim_result(real["msssim"]["values"], other["msssim"]["values"])
        assert network
        scores = _feature_result(metric, real, other["features"]["values"], network)
        return {**scores, "fakes": size, "backbone": network.name, "backbone_sha256": network.sha256}

    fake = summarise("fakes", fakes, count, kinds)
    real = of_reals("reals", chosen, {STATISTICS[metric] for metric in metrics if metric != "is"})
    results = {metric: score(metric, fake, count) for metric in metrics}
    if reference and len(spare := np.concatenate([spare, shuffled(dataset.test_indices)])[:count]) >= FEWEST_IMAGES:
        others = of_reals("reference", spare, kinds - {"msssim"})
        for metric in set(metrics) - {"msssim"}:  # That one always has its reals' own.
            results[metric]["reference"] = score(metric, others, len(spare))
    return results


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
    levels = {level: swd.sliced_wasserstein(real[level], fake[level]) for level in fake}
    return {"value": float(np.mean(list(levels.values()))), "levels": levels, "reals": count}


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
        quantiles = {str(level): values for level, values in patches.quantiles().items()}
    found = {"features": {"values": features}, "swd": quantiles, "msssim": {"values": np.array(similarities)}}
    return {kind: found[kind] for kind in kinds}


def _as_rgb(images: np.ndarray, count: int, resolution: int) -> np.ndarray:
    shape = (count, resolution, resolution)
    if images.dtype != np.uint8 or images.shape not in ((*shape, 1), (*shape, 3)):
        raise UserError(
            f"Expected uint8 images of shape {shape} with 1 or 3 channels, not {images.dtype} {images.shape}."
        )
    return np.repeat(images, 3 // images.shape[3], axis=3)
