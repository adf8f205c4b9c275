"""Scoring an editor, by STGAN's protocol: flip one attribute at a time, and ask a judge what it sees."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ivi_tf.core.errors import UserError
from ivi_tf.core.factors import Factor
from ivi_tf.core.parallel import batch_size, batches
from ivi_tf.data.dataset import Dataset
from ivi_tf.evaluation import judges
from ivi_tf.evaluation.msssim import ssim
from ivi_tf.evaluation.options import Options, refuse
from ivi_tf.evaluation.quality import FEWEST_IMAGES, QUALITY_METRICS, backbone_obstacles, check_quality, measure_quality
from ivi_tf.models.editor import Editor
from ivi_tf.models.flips import each_flipped, labelled_pictures, trial_partition

METRICS = ("edit", *QUALITY_METRICS)
AT_ONCE = 3  # Attributes flipped together, for the harder accuracy.
MOST_PIXELS = 2**28  # Of the pictures tried, which are held in memory.


def psnr(a: np.ndarray, b: np.ndarray) -> float:
    """Of the mean squared error over all the pictures, so that untouched ones do not make it infinite. At most 100."""
    total = sum(np.square(x.astype(np.int32) - y).sum() for x, y in zip(a, b, strict=True))
    return 10 * math.log10(255**2 / max(total / a.size, 255**2 / 1e10))


def _references(seen: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """The accuracy of no edit at all, and of edits that were as convincing as real pictures with the wanted label."""
    right = {value: np.mean(seen[labels == value] == value) for value in np.unique(labels)}
    real = sum(np.mean(labels != value) * share for value, share in right.items())
    return {
        "real": float(real if len(right) == 2 else np.mean(seen == labels)),
        "unedited": float(np.mean(seen != labels)),
    }


class EditorEvaluator:
    """As `GeneratorEvaluator`, for editors."""

    def __init__(
        self,
        dataset: Dataset,
        resolution: int,
        factors: Sequence[Factor],
        options: Options,
        loss_networks: Collection[str],
    ) -> None:
        self.dataset, self.resolution, self.factors, self.options = dataset, resolution, factors, options
        self.count = min(options.count, MOST_PIXELS // resolution**2)
        obstacles = backbone_obstacles(options.backbone, loss_networks)
        self.metrics, self.left_out = options.choose(METRICS, ("edit", "kid"), obstacles)
        self.quality = [name for name in self.metrics if name != "edit"]
        if self.quality and 0 < len(dataset.test_indices) < FEWEST_IMAGES:
            raise UserError(
                f"{dataset.path} holds out {len(dataset.test_indices)} pictures, and {self.quality[0]} needs "
                f"{FEWEST_IMAGES}. Use --metrics edit, or hold out more."
            )
        if self.quality:
            check_quality(dataset, resolution, self.quality, self.count, options.backbone)
        if "edit" in self.metrics:
            self.judge = judges.column_judge(dataset, resolution, [factor.columns[0] for factor in factors])

    def check_independent(self, loss_networks: Collection[str]) -> None:
        """Refuse an editor that was trained against our backbone."""
        refuse(self.metrics, backbone_obstacles(self.options.backbone, loss_networks))

    def __call__(self, editor: Editor) -> dict[str, Any]:
        images, labels = labelled_pictures(editor, self.dataset, self.count)
        results: dict[str, Any] = {"left_out": self.left_out}
        if "edit" in self.metrics:
            results["edit"] = self._measure(editor, images, labels)
            results |= judges.record(self.judge, self.dataset)
        if self.quality:
            changes = self._draw_changes(editor, labels, 1)
            results["quality"] = measure_quality(
                lambda numbers: editor.apply(images[numbers], changes[numbers]),
                *(self.dataset, self.resolution, self.quality, len(images), self.options.backbone),
                self.options.references,
            )
        return results

    def _measure(self, editor: Editor, images: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
        before, rows = self._judged(images), dict[str, Any]()
        edits = each_flipped(editor, images, labels)
        for place, (name, edited) in enumerate(zip(editor.attributes.names, edits, strict=True)):
            after, others = self._judged(edited), (editor.attributes.rivals + np.eye(labels.shape[1]))[place] == 0
            rows[name] = {"accuracy": float(np.mean(after[:, place] != labels[:, place]))}
            rows[name] |= {"damage": float(np.mean((after != before)[:, others]))} if others.any() else {}
            rows[name] |= {"PSNR": psnr(edited, images)} | _references(before[:, place], labels[:, place] > 0.5)
        means = {
            f"edit {measure}": float(np.mean(values))
            for measure in ("accuracy", "damage", "PSNR")
            if (values := [row[measure] for row in rows.values() if measure in row])
        }
        if labels.shape[1] >= AT_ONCE:
            changes = self._draw_changes(editor, labels, AT_ONCE)
            as_asked = self._judged(editor.apply(images, changes)) == (changes > 0)
            means[f"edit accuracy, {AT_ONCE} at once"] = float(as_asked[changes != 0].mean())
        same = editor.apply(images, 2 * labels - 1)
        parts = zip(*(batches(each, batch_size(self.resolution)) for each in (same, images)), strict=True)
        means["no-change PSNR"] = psnr(same, images)
        means["no-change SSIM"] = float(np.concatenate([ssim(*pair) for pair in parts]).mean())
        return {
            "partition": trial_partition(self.dataset)[0],
            "count": len(images),
            "attributes": rows,
            "columns": {name: factor.columns[0] for name, factor in zip(rows, self.factors, strict=True)},
            "means": means,
            "references": {key: float(np.mean([row[key] for row in rows.values()])) for key in ("real", "unedited")},
        }

    def _judged(self, images: np.ndarray) -> np.ndarray:
        found = self.judge.predict(images)
        return np.stack([(found[factor.columns[0]] > 0.5) != factor.negated for factor in self.factors], 1)

    @staticmethod
    def _draw_changes(editor: Editor, labels: np.ndarray, count: int) -> np.ndarray:
        path = editor.attributes.draw_path(labels, np.full(len(labels), count), 1, np.random.default_rng(0))
        return path[:, 0] - labels
