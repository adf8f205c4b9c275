"""Whether `ivi_full` learns: narrowed, on rendered faces at 32 px, beside `ivi_paper` and other identity weights.

Usage: python metrics/full_preset.py DATA OUT [RUN ...]

A RUN is ivi_full, ivi_paper, or a weight for the identity loss, such as 10. Those take over ivi_full's run where that
loss begins, and all but 0 stop early. With no RUN, it scores whatever OUT holds.
Runs in OUT are resumed, or reused if finished.
"""

import json
import shutil
import sys
from pathlib import Path

import keras
import numpy as np
from control import print_table

from ivi_tf.core import storage
from ivi_tf.data.dataset import Dataset
from ivi_tf.evaluation import control, judges, pose
from ivi_tf.models.gan import Model
from ivi_tf.presets import load_config
from ivi_tf.training.train import train

GROWN_KIMG, BRANCH_KIMG, PEOPLE = 540, 555, 500
NARROWED = {
    "networks.resolution": 32,
    "networks.fmap_base": 256,
    "networks.fmap_max": 64,
    "schedule.batch": "4:64,8:32,32:16",
    "schedule.learning_rate": 0.004,
    "schedule.hold_kimg": 90,
    "schedule.fade_kimg": 90,
    "schedule.total_kimg": 600,
    "schedule.smoothing": 0.995,
    "schedule.checkpoint_kimg": 15,
    "schedule.keep_snapshots": 100,
    "identity.ramp_kimg": 5,
}


class StopAt(keras.callbacks.Callback):
    def __init__(self, kimg: float) -> None:
        super().__init__()
        self.kimg = kimg

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        self.model.stop_training = logs["kimg"] >= self.kimg


def run(data: str, out: Path, name: str) -> None:
    settings, grown = NARROWED | {"data.path": data}, out / "grown"
    if name == "ivi_paper":
        train(load_config(name, settings), out / name)
        return
    if not grown.exists():
        train(load_config("ivi_full", settings), out / "growing", callbacks=[StopAt(GROWN_KIMG)]).rename(grown)
    if name != "ivi_full":
        settings |= {"identity.weight": float(name)} if float(name) else {"identity.network": "none"}
    config = load_config("ivi_full", settings)
    if not (out / name).exists():  # Until here the weight has had no effect.
        described = json.loads((shutil.copytree(grown, out / name) / "run.json").read_text())
        described["settings"]["identity"] |= {"weight": config.identity.weight, "network": config.identity.network}
        (out / name / "run.json").write_text(json.dumps(described))
    train(config, out / name, callbacks=[] if name in ("ivi_full", "0") else [StopAt(BRANCH_KIMG)])


def scores(model: Model, judge: judges.ColumnJudge, identity: judges.IdentityJudge) -> dict[str, float]:
    people = control.People(model, PEOPLE)
    plain, turns, lights = people.images(), people.switched_on("pose"), people.switched_on("lighting")
    turned, lit, gallery = people.images("pose", turns), people.images("lighting", lights), identity.embed(plain)
    yaw, azimuth = pose.angles(judge, turned)[:, 0], judge.predict(lit)["light_azimuth"]
    counted = np.flatnonzero((np.abs(yaw) >= pose.TURNED[0]) & (np.abs(yaw) <= pose.TURNED[1]))
    row = {"yaw sd": yaw.std(), "yaw R2": control.explained(turns, yaw)}
    row["rank-1, turned"] = np.mean((identity.embed(turned[counted]) @ gallery.T).argmax(1) == counted)
    row |= {"azimuth sd": azimuth.std(), "azimuth R2": control.explained(lights, azimuth)}
    row["rank-1, relit"] = np.mean((identity.embed(lit) @ gallery.T).argmax(1) == np.arange(PEOPLE))
    for name, column in (("expression", "Smiling"), ("glasses", "Eyeglasses")):
        on, off = (judge.predict(each)[column] for each in (people.images(name, people.switched_on(name)), plain))
        row[name] = (np.mean(on > 0.5) + np.mean(off < 0.5)) / 2
    return row


def main(data: str, out: str, *names: str) -> None:
    for name in names:
        run(data, Path(out), name)
    if not names:
        dataset, rows = Dataset(data), []
        judge = judges.column_judge(dataset, 32, ["yaw", "pitch", "light_azimuth", "Smiling", "Eyeglasses"])
        identity = judges.identity_judge(dataset, 32)
        for folder in sorted(each.parent for each in Path(out).glob("*/run.json")):
            snapshots = storage.snapshots(folder)
            for snapshot in (
                each for each in snapshots if each == snapshots[-1] or int(each.name) // 1000 == BRANCH_KIMG
            ):
                named = {"run": folder.name, "kimg": int(snapshot.name) // 1000}
                rows.append(named | scores(Model(snapshot), judge, identity))
        print_table(rows)


if __name__ == "__main__":
    sys.exit(__doc__) if len(sys.argv) < 3 else main(*sys.argv[1:])
