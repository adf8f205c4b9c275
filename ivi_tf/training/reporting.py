"""What the user sees of a run: a progress bar, a log, and TensorBoard scalars."""

import sys
from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf
from tqdm import tqdm

from ivi_tf.training.run import Progress
from ivi_tf.training.schedule import Moment

LINE_SECONDS = 30.0  # Between lines of the log, which stand in for the bar where there is no terminal.


class Reporter:
    """With no folder, as on a worker that is not the chief, it reports nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.bar = tqdm(total=1, bar_format="{percentage:3.0f}%|{bar:20}| {desc}", disable=None if folder else True)
        self.writer = tf.summary.create_file_writer(str(folder / "tensorboard")) if folder else None
        self.last_line = -LINE_SECONDS

    def say(self, message: str, aloud: bool = True) -> None:
        if self.folder:
            if aloud:
                tqdm.write(message)
                sys.stdout.flush()
            with (self.folder / "log.txt").open("a", encoding="utf-8") as log:
                print(message, file=log)

    def show(self, progress: Progress, moment: Moment, done: float, rate: float, left: float) -> None:
        """`done`: the share of the run behind us. `rate`: images a second. `left`: seconds to go."""
        stage = f"{moment.stage.resolution} px{' fading in' if moment.stage.fading else ''}"
        stage += f", {moment.stage.part}" if moment.stage.part else ""
        speed = f"{rate:.0f}" if rate >= 10 else f"{rate:.2f}"
        status = f"{progress.images / 1000:.1f} kimg, {stage}, {speed} images/s, {tqdm.format_interval(left)} left"
        status += f", {progress.skipped} updates skipped" if progress.skipped else ""
        self.bar.n = done
        self.bar.set_description_str(status)
        if progress.seconds - self.last_line >= LINE_SECONDS or done >= 1:
            self.last_line = progress.seconds
            self.say(f"{done:4.0%} {tqdm.format_interval(progress.seconds)} {status}", aloud=self.bar.disable)

    def plot(self, progress: Progress, moment: Moment, scalars: Mapping[str, float]) -> None:
        if self.writer:
            schedule = {"lod": moment.lod, "batch": moment.stage.batch, "learning_rate": moment.learning_rate}
            with self.writer.as_default(progress.images):
                for name, value in {**scalars, **{f"Progress/{k}": v for k, v in schedule.items()}}.items():
                    tf.summary.scalar(name, value)

    def close(self) -> None:
        self.bar.close()
        if self.writer:
            self.writer.close()
