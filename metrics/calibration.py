"""How closely a model of rendered faces gives the units that it is asked for, and how continuous its sliders are.

    python metrics/calibration.py MODEL JUDGE.keras

The judge learns the renderer's true values from faces that it renders for itself, once, and is then kept in
JUDGE.keras. It shares no picture or weight with the calibration's readers. The exit status is 1 if the model has no
yaw, if the mean yaw is more than 4 degrees from any that was asked for, or if a single picture is on average.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np

import ivi_tf
from ivi_tf.data.rendering import draw_faces, render

RESOLUTION, PICTURES, HELD_OUT, EPOCHS = 64, 6000, 300, 16
COLUMNS = {  # The factor that should move each, and the spread of its true values.
    "yaw": ("pose", 20),
    "pitch": ("pose", 10),
    "light_azimuth": ("lighting", 40),
    "light_elevation": ("lighting", 20),
    "smile": ("expression", 0.3),
    "age": ("age", 20),
}
SEEDS = range(1_000_000, 1_000_100)  # Not the people that the calibration saw.
STEPS, DRAWS = 9, 500
MOST_YAW_ERROR = 4


def faces(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Pictures and their true values. `create_rendered` uses seed 0."""
    drawn = draw_faces(count, seed)
    return render(drawn, RESOLUTION), np.column_stack([drawn.measurements[name] for name in COLUMNS])


def train_judge() -> Any:
    import keras

    keras.utils.set_random_seed(1)
    (images, truths), spreads = faces(PICTURES, 1), np.array([spread for _, spread in COLUMNS.values()], np.float32)
    layers = [keras.Input((RESOLUTION, RESOLUTION, 3)), keras.layers.Rescaling(1 / 64, -2)]
    layers.append(keras.layers.Conv2D(16, 5, 2, padding="same", activation="relu"))
    for width in (16, 32, 64):
        layers += [keras.layers.Conv2D(width, 3, padding="same", activation="relu"), keras.layers.MaxPooling2D()]
    layers += [keras.layers.Flatten(), keras.layers.Dense(128, "relu"), keras.layers.Dense(len(COLUMNS))]
    judge = keras.Sequential(layers)
    rate = keras.optimizers.schedules.CosineDecay(0.002, EPOCHS * PICTURES // 32)
    judge.compile(keras.optimizers.AdamW(rate, weight_decay=0.05), keras.losses.Huber(0.3))
    judge.fit(images, (truths - truths.mean(0)) / spreads, 32, EPOCHS, verbose=0)
    unscaled = keras.layers.Rescaling(spreads.tolist(), truths.mean(0).tolist())
    return keras.Sequential([*layers, unscaled])


def judged(judge: Any, images: np.ndarray) -> dict[str, np.ndarray]:
    step = images.shape[1] // RESOLUTION
    small = images.reshape(len(images), RESOLUTION, step, RESOLUTION, step, 3).mean((2, 4), np.float32)
    return dict(zip(COLUMNS, judge(small).numpy().T, strict=True))


def print_units(model: Any, judge: Any) -> bool:
    """Returns whether yaw is true."""
    is_true = False
    for name, quantity in model.quantities.items():
        if (column := name.removesuffix("_measured")) not in COLUMNS:
            continue
        print(f"\n{name}: {quantity.description}\n\n| asked | judged, mean | error of one picture |\n|---|---|---|")
        asked = np.linspace(quantity.low, quantity.high, STEPS)
        found = np.stack([judged(judge, model.generate(SEEDS, **{name: each}))[column] for each in asked])
        errors, bias = np.abs(found - asked[:, None]).mean(1), np.abs(found.mean(1) - asked).max()
        for row in zip(asked, found.mean(1), errors, strict=True):
            print("| {:.3g} | {:.3g} | {:.2g} |".format(*row))
        print(f"\nThe mean is off by {bias:.2g} at most, and one picture by {errors.mean():.2g} on average.")
        is_true |= column == "yaw" and max(bias, errors.mean()) <= MOST_YAW_ERROR
    return is_true


def print_continuity(model: Any, judge: Any) -> None:
    """Each factor is switched on alone, and drawn as in training."""
    from ivi_tf.evaluation.control import People, explained

    people = People(model, DRAWS, 7)
    drawn = {name: people.switched_on(name) for name in dict.fromkeys(factor for factor, _ in COLUMNS.values())}
    readings = {name: judged(judge, people.images(name, parameters)) for name, parameters in drawn.items()}
    images, truths = faces(HELD_OUT, 2)
    own = judged(judge, images)
    print(
        f"\nThe largest step is a person's, of {STEPS - 1} along the steepest line, as a share of their whole change."
    )
    print("\n| true value | R2, with the length | sd | largest step | the judge errs by |\n|---|---|---|---|---|")
    for (column, (factor, _)), truth in zip(COLUMNS.items(), truths.T, strict=True):
        parameters, values = drawn[factor], readings[factor][column]
        slope = np.linalg.lstsq(parameters - parameters.mean(0), values, rcond=None)[0]
        line = np.linspace(-2 * (parameters.min() < 0), 2, STEPS)[:, None] * slope / np.linalg.norm(slope)
        along = np.stack([judged(judge, model.generate(SEEDS[:24], **{factor: [each]}))[column] for each in line])
        jump = np.median(np.abs(np.diff(along, axis=0)).max(0) / np.ptp(along, axis=0))
        error = np.abs(own[column] - truth).mean()
        # A factor without axes has its strength in the length of its parameters.
        parameters = np.column_stack([parameters, np.linalg.norm(parameters, axis=1)])
        print(f"| {column} | {explained(parameters, values):.2f} | {values.std():.2g} | {jump:.2f} | {error:.2g} |")
    print("\n| factor | mean change of a pixel, of 255, for 1 of each parameter |\n|---|---|")
    neutral = model.generate(SEEDS[:24]).astype(float)
    for each in model.factors:
        moved = (model.generate(SEEDS[:24], **{each.name: [axis]}) for axis in np.eye(each.size))
        print(f"| {each.name} | {', '.join(f'{np.abs(images - neutral).mean():.1f}' for images in moved)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("judge", type=Path, metavar="JUDGE.keras")
    flags = parser.parse_args()
    model = ivi_tf.load(flags.model, "gan")
    import keras

    if model.resolution < RESOLUTION:
        parser.error(f"{flags.model} needs {RESOLUTION} px or more")
    if not flags.judge.exists():
        train_judge().save(flags.judge)
    judge = keras.saving.load_model(flags.judge)
    is_true = print_units(model, judge)
    print_continuity(model, judge)
    sys.exit(0 if is_true else f"The model has no yaw that is true within {MOST_YAW_ERROR} degrees.")


if __name__ == "__main__":
    main()
