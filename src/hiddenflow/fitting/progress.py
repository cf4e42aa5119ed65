"""Show and record how training goes: a progress bar and TensorBoard."""

from contextlib import suppress
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from hiddenflow.fitting.schedule import Schedule


class Progress:
    def __init__(self, folder: Path, suffix: str, visible: bool) -> None:
        self.writer: SummaryWriter | None = SummaryWriter(folder, filename_suffix=suffix)
        self.bar = tqdm(total=100, disable=not visible, bar_format="{percentage:3.0f}%|{bar:12}| {desc}", mininterval=1)
        self.bar.set_description_str("preparing")
        self.window = self.step = self.earlier_steps = 0

    def record(self, entry: dict[str, float], schedule: Schedule, window: int, windows: int) -> None:
        """`entry` is one check of the solver of the `window`th of `windows`."""
        if window != self.window:
            self.window, self.earlier_steps = window, self.earlier_steps + self.step
        self.step = step = int(entry["step"])
        groups: dict[str, float] = {}
        for name, value in entry.items():
            if "/" in name:
                self._log(name, value, self.earlier_steps + step)
            if name.startswith("loss/"):
                group = name.removeprefix("loss/").split("_")[0]
                groups[group] = groups.get(group, 0.0) + value
        shown = " ".join(f"{name} {value:.1e}" for name, value in groups.items())
        where = f"window {window + 1} of {windows}, " if windows > 1 else ""
        self.bar.set_description_str(f"{where}step {step}, {_time_left(step, schedule)}: {shown}", refresh=False)
        self.bar.update(100 * (window + schedule.progress(step)) / windows - self.bar.n)

    def _log(self, name: str, value: float, step: int) -> None:
        try:
            if self.writer:
                self.writer.add_scalar(name, value, step)
        except OSError:  # a full disk ends the log, and not the fit
            self.writer = None

    def close(self) -> None:
        self.bar.close()
        if self.writer:
            with suppress(OSError):
                self.writer.close()


def _time_left(step: int, schedule: Schedule) -> str:
    if schedule.open_ended:
        return f"{tqdm.format_interval(schedule.elapsed)} so far, until settled"
    pace = (schedule.elapsed - (schedule.stepping_since or 0)) / step
    by_steps = pace * (schedule.max_steps - step) if schedule.max_steps else float("inf")
    by_clock = schedule.max_seconds - schedule.elapsed if schedule.max_seconds else float("inf")
    return f"{tqdm.format_interval(max(0, min(by_steps, by_clock)))} left"
