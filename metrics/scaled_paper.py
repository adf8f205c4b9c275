"""The paper's experiments, scaled down: each is trained for a fixed count of images, and then measured.

Usage: python metrics/scaled_paper.py table1 DATA OUT [KIMG]        Table 1, and spectral normalisation
       python metrics/scaled_paper.py pose DATA OUT [KIMG [SEED]]   Tables 2 to 4
       python metrics/scaled_paper.py sheets MODEL DATA OUT         Appendix C's sheets, and whether glasses fade

DATA is a CelebA data set at 32 px, or for `sheets` the model's own. Runs in OUT are resumed, or reused if finished.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from control import print_table
from scipy.optimize import least_squares

import ivi_tf
from ivi_tf.data.dataset import Dataset
from ivi_tf.evaluation import control, judges, pose
from ivi_tf.evaluation.evaluate import evaluate
from ivi_tf.models import sheets
from ivi_tf.models.gan import Model
from ivi_tf.presets import load_config
from ivi_tf.training.train import train

TABLE_1 = {
    "wgan_gp": 9.83,
    "wgan_gp_no_mbstd": 11.78,
    "wgan_gp_al": 9.64,
    "wgan_gp_max_al": 9.84,
    "wgan_gp_al_uniform": 10.17,
    "wgan_gp_al_oreg": 9.27,
    "non_saturating_gp_al": 15.93,
    "spectral_norm": None,
}
# ivi_progressive's widths and batch, at 16 px, with a third of the run spent growing.
SCALED = {
    "networks.resolution": 16,
    "networks.fmap_base": 256,
    "networks.fmap_max": 64,
    "schedule.batch": 32,
    "schedule.initial_resolution": 8,
    "schedule.growth_share": 0.33,
    "schedule.smoothing": 0.99,
}


def trained(preset: str, data: str, folder: Path, kimg: float, changes: dict[str, Any]) -> Any:
    return ivi_tf.load(train(load_config(preset, {"data.path": data, "schedule.total_kimg": kimg, **changes}), folder))


def table1(data: str, out: str, kimg: str = "60") -> None:
    rows = []
    for preset, published in TABLE_1.items():
        model = trained(preset, data, Path(out, preset), float(kimg), SCALED)
        results = evaluate(model, data, ["fid", "swd"], count=5000, backbone="resnet18")
        rows.append({"preset": preset, "the paper's FID": published, **results["summary"]})
    print_table(rows)


def pose_tables(data: str, out: str, kimg: str = "120", seed: str = "1000") -> None:
    """All three use ivi_progressive: within this budget the paper's own does not yet turn the head."""
    variants = {
        "IVI": {"data.factors": "pose", "identity.network": "none"},
        "C-GAN": {"data.factors": "yaw+pitch:given", "identity.network": "none"},
        "IVI + identity": {"data.factors": "pose", "identity.network": "train"},
    }
    # The C-GAN can use only the pictures with measured angles, so the others are held to those too.
    models = {
        name: trained(
            "ivi_progressive", data, Path(out, str(place)), float(kimg), changes | {"data.having": "yaw", "seed": seed}
        )
        for place, (name, changes) in enumerate(variants.items())
    }
    dataset = Dataset(data)
    judge = judges.column_judge(dataset, 32, control.judged_columns((), dataset))
    embedder = judges.identity_judge(dataset, 32)

    def at(model: Model, setting: np.ndarray) -> dict[str, Any]:
        return pose.consistency(model, model.factors[0], judge, setting[None])[0]

    def matched(model: Model, target: np.ndarray) -> np.ndarray:
        """The setting that gives this mean pose."""
        unit = pose.axis_settings(model.factors[0])[1, 0]

        def miss(x: np.ndarray) -> np.ndarray:
            row = at(model, unit * (x - 10))
            return np.array([row[name] for name in pose.ANGLES]) - target

        return unit * (least_squares(miss, [10.0, 10.0], diff_step=0.01, max_nfev=8, bounds=(6, 14)).x - 10)

    frontal = np.array([at(models["IVI"], np.zeros(2))[name] for name in pose.ANGLES])
    offsets = [(0, 0), (10, 0), (20, 0), (30, 0), (-15, 0), (-30, 0), (0, 10), (0, -10)]
    rows = []
    for name, model in models.items():
        settings = np.array([matched(model, frontal + offset) for offset in offsets])
        scores = pose.matching(model, model.factors[0], embedder, settings)
        rows += [
            {"model": name, **at(model, setting), "cosine with frontal": score["mean"], "its std": score["std"]}
            for setting, score in zip(settings, scores, strict=True)
        ]
    print_table(rows)
    spreads = {name: max(row["spread"] for row in rows if row["model"] == name) for name in models}
    print_table([{"model": name, "largest spread": s, "ratio": s / spreads["C-GAN"]} for name, s in spreads.items()])
    statistics = {name: pose.statistics(model, judge, dataset) for name, model in models.items()}
    print_table([statistics["IVI"][0], *(both[1] | {"pictures": name} for name, both in statistics.items())])


def appendix_sheets(path: str, data: str, out: str) -> None:
    model, dataset = Model(path), Dataset(data)
    angles = np.radians(np.arange(0, 360, 15))
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    rows = {
        "lighting": [[0, 0, 0, 0], [1.5, 0, 0, 0], [-1.5, 0, 0, 0], [0, 2, 0, 0]],
        "expression": [[0, 0], [0.5, 0], [1, 0], [2, 0]],
        "age": [[0], [0.5], [1], [2]],
        "glasses": [[0, 0], *directions[::8]],
    }
    panels = []
    for name, settings in rows.items():
        images = [model.generate(range(6), gender=[1, 1, 1, 0, 0, 0], **{name: setting}) for setting in settings]
        panels.append(sheets.grid(np.concatenate(images), 6, f"{name}: off in the top row"))
    sheets.save(sheets.tile(panels, 2), Path(out))
    judge = judges.column_judge(dataset, 32, control.judged_columns(model.factors, dataset))
    people = control.People(model, 200)
    shares = [np.mean(judge.predict(people.images("glasses", each))["Eyeglasses"] > 0.5) for each in directions]
    print(f"Share judged to wear glasses, over {len(shares)} directions: {min(shares):.3f} to {max(shares):.3f}")


if __name__ == "__main__":
    experiments: dict[str, Any] = {"table1": table1, "pose": pose_tables, "sheets": appendix_sheets}
    if len(sys.argv) < 4 or sys.argv[1] not in experiments:
        sys.exit(__doc__)
    experiments[sys.argv[1]](*sys.argv[2:])
