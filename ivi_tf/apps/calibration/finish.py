"""The last step of training a generator: its sliders get names, and units where the data has measured columns."""

from pathlib import Path
from typing import Any

from ivi_tf.apps.calibration.calibrate import fit_scales, look, store_scales, store_sliders
from ivi_tf.core.errors import UserError
from ivi_tf.models.gan import Model
from ivi_tf.training.plan import Plan
from ivi_tf.training.run import Progress

FEWEST_IMAGES = 1000  # After fewer, a model draws nothing that a slider could be named for.
FEWEST_MINUTES = 3  # For units. A shorter run would spend too much of its time on them, and seldom passes the check.
NAMING_SECONDS, UNITS_SECONDS = 4.0, 15.0  # On one core at 64 px or less, the second with the first.
MOST_SHARE = 0.2  # Of a run's minutes.


def _has_sliders(plan: Plan[Any]) -> bool:
    return plan.config.task not in ("editor", "recogniser") and bool(plan.factors)


class NameAndCalibrate:
    """A `LastStep`. The model is usable even if it fails."""

    def seconds(self, plan: Plan[Any], minutes: float) -> float:
        if not _has_sliders(plan):
            return 0.0
        seconds = UNITS_SECONDS if plan.dataset.measurements and minutes >= FEWEST_MINUTES else NAMING_SECONDS
        # About a third of that is the generator's, and grows with its pictures.
        pixels = max(1.0, plan.resolution / 64) ** 2
        return min(seconds * (2 + pixels) / 3, MOST_SHARE * 60 * minutes)

    def run(self, plan: Plan[Any], folder: Path, minutes: float | None, progress: Progress) -> None:
        if not _has_sliders(plan) or progress.images < FEWEST_IMAGES:
            return
        columns, arguments = list(plan.dataset.measurements), f"{folder} --data {plan.dataset.path}"
        has_time = (minutes or progress.seconds / 60) >= FEWEST_MINUTES
        try:
            print("Naming the sliders.", flush=True)
            store_sliders(effects := look(Model(folder), plan.dataset))
            if columns and has_time:
                print("Finding their units, and checking them.", flush=True)
                store_scales(effects, *fit_scales(effects, columns))
        except (UserError, OSError) as error:
            print(f"The model is trained, but this last step failed: {error} To try again: ivi sliders {arguments}")
            return
        print(effects.model.describe_controls())
        if columns and not has_time:
            print(f"A run this short has no time for real units. For those: ivi calibrate {arguments}")
