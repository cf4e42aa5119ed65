"""Show and record how training goes: a progress bar, TensorBoard, and a history for the run's metrics."""

from pathlib import Path

from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from hiddenflow.training.schedule import Schedule


class Progress:
    def __init__(self, folder: Path, visible: bool) -> None:
        self.history: list[dict[str, float]] = []
        self.writer = SummaryWriter(folder)
        self.bar = tqdm(total=100, disable=not visible, bar_format="{percentage:3.0f}%|{bar:12}| {desc}", mininterval=1)
        self.bar.set_description_str("preparing")

    def record(self, step: int, schedule: Schedule, losses: dict[str, float], others: dict[str, float]) -> None:
        scalars = {f"loss/{name}": value for name, value in losses.items()} | others
        self.history.append({"step": step, "seconds": schedule.elapsed, **scalars})
        for name, value in scalars.items():
            self.writer.add_scalar(name, value, step)
        groups: dict[str, float] = {}
        for name, value in losses.items():
            groups[name.split("_")[0]] = groups.get(name.split("_")[0], 0.0) + value
        shown = " ".join(f"{name} {value:.1e}" for name, value in groups.items())
        self.bar.set_description_str(f"step {step}, {_time_left(step, schedule)}: {shown}", refresh=False)
        self.bar.update(100 * schedule.progress(step) - self.bar.n)

    def close(self) -> None:
        self.bar.close()
        self.writer.close()


def _time_left(step: int, schedule: Schedule) -> str:
    if schedule.open_ended:
        return f"{tqdm.format_interval(schedule.elapsed)} so far, until settled"
    pace = (schedule.elapsed - (schedule.stepping_since or 0)) / step
    by_steps = pace * (schedule.max_steps - step) if schedule.max_steps else float("inf")
    by_clock = schedule.max_seconds - schedule.elapsed if schedule.max_seconds else float("inf")
    return f"{tqdm.format_interval(max(0, min(by_steps, by_clock)))} left"
