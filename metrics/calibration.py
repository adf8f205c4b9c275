"""How closely a calibrated model gives the yaw that it is asked for.

    ivi calibrate MODEL --data DATA
    python metrics/calibration.py MODEL DATA

The judge is a network trained on DATA's real pictures, once and for some minutes. It takes no part in the calibration.
"""

import argparse

import numpy as np

import ivi_tf

DEGREES = np.arange(-30, 31, 5)
SEEDS = range(100_000, 100_200)  # Not the people that the calibration saw.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", metavar="DATA")
    flags = parser.parse_args()
    model = ivi_tf.load(flags.model)
    from ivi_tf.data.dataset import Dataset
    from ivi_tf.evaluation.control import judged_columns
    from ivi_tf.evaluation.judges import column_judge, held_out_scores

    if "yaw" not in model.quantities:
        parser.error(f"{flags.model} has no yaw. Run: ivi calibrate {flags.model} --data {flags.data}")
    dataset, yaw = Dataset(flags.data), model.quantities["yaw"]
    judge = column_judge(dataset, model.resolution, judged_columns(model.factors, dataset))
    errors = []
    print("| asked | judged | mean error |\n|---|---|---|")
    for asked in DEGREES:
        if not yaw.low <= asked <= yaw.high:
            print(f"| {asked} | refused | |")
            continue
        judged = judge.predict(model.generate(SEEDS, yaw=asked))["yaw"]
        errors.append(np.abs(judged - asked).mean())
        print(f"| {asked} | {judged.mean():.1f} | {errors[-1]:.1f} |")
    print(f"\nMean error {np.mean(errors):.2f} degrees, at {len(errors)} of {len(DEGREES)} angles; {yaw.rule}.")
    if own := held_out_scores(judge, dataset).get("yaw"):
        print(f"The judge's own mean error on real test pictures is {own:.2f}.")


if __name__ == "__main__":
    main()
