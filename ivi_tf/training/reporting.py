"""What the user sees of a run: a progress bar, a log, and TensorBoard scalars."""

import sys
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
from tqdm import tqdm

from ivi_tf.training.run import Progress
from ivi_tf.training.schedule import Moment

LINE_SECONDS = 30.0  # Between lines of the log, which stand in for the bar where there is no terminal.


def _in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


class Reporter:
    """With no folder, as on a worker that is not the chief, it reports nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.cell: dict[str, Any] | None = {} if _in_notebook() else None  # The outputs that are updated in place.
        is_hidden = None if folder and self.cell is None else True  # None: where there is no terminal.
        self.bar = tqdm(total=1, bar_format="{percentage:3.0f}%|{bar:20}| {desc}", disable=is_hidden)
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
        self._display(
            "progress", {"text/html": f'<progress value="{done:.3f}"></progress> {status}', "text/plain": status}
        )
        if progress.seconds - self.last_line >= LINE_SECONDS or done >= 1:
            self.last_line = progress.seconds
            self.say(
                f"{done:4.0%} {tqdm.format_interval(progress.seconds)} {status}",
                aloud=self.bar.disable and not self.cell,
            )

    def show_samples(self, path: Path) -> None:
        if self.cell is not None and path.exists():
            self._display("samples", {"image/png": b64encode(path.read_bytes()).decode(), "text/plain": str(path)})

    def _display(self, name: str, content: Mapping[str, str]) -> None:
        if self.cell is not None and self.folder:
            from IPython.display import display

            if name in self.cell:
                self.cell[name].update(content, raw=True)
            else:
                self.cell[name] = display(content, raw=True, display_id=True)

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
