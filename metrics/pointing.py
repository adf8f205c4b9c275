"""The tutorial on Pointing'04 (Gourier, Hall and Crowley 2004), checked against the true pan in its files' names.

Usage: python metrics/pointing.py POINTING04 OUT [MINUTES]

The true angles are attached only after training. The judge learns them from the real pictures.
"""

import sys
from pathlib import Path

import numpy as np

import ivi_tf
from ivi_tf.cli.main import main as ivi


def main(source: str, out: str, minutes: str = "10") -> None:
    data, run = str(Path(out, "data")), str(Path(out, "run"))
    if not Path(run).exists():
        ivi(["dataset", "create_from_images", data, source, "--faces", "--resolution=64"])
        ivi(["train", "--config=ivi_fast", f"--data={data}", f"--minutes={minutes}", f"--out={run}"])
        ivi(["dataset", "attach_labels", data, "--pattern=person*{tilt}{pan}"])
    model = ivi_tf.load(run)
    from ivi_tf.data.dataset import Dataset
    from ivi_tf.evaluation import control, judges

    dataset = Dataset(data)
    frontal = np.abs(dataset.column("pan")[dataset.column("Non_Frontal") == 0])
    print(f"Of {len(frontal)} faces labelled frontal, {np.mean(frontal > 15):.1%} are turned over 15 degrees.")
    turns = np.random.default_rng(0).standard_normal(1000).clip(-2, 2)
    pan = judges.column_judge(dataset, 64, ["pan"]).predict(model.generate(range(1000), turn=turns))["pan"]
    print(f"The slider 'turn' explains the pan with R2 {control.explained(turns, pan):.2f}; its sd is {pan.std():.0f}.")


if __name__ == "__main__":
    main(*sys.argv[1:]) if 3 <= len(sys.argv) <= 4 else sys.exit(__doc__)
