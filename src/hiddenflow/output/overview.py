"""One picture of a run: each field in the middle of the record, and the losses."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from hiddenflow.output.drawing import colours, draw_map, finish_map, label, panels
from hiddenflow.output.plane import Plane, role
from hiddenflow.results.run import Run


def draw_overview(run: Run, path: Path) -> None:
    plane, fields = Plane.of(run), run.system.fields
    figure, grid = panels(2, len(fields), np.ptp(plane.x), np.ptp(plane.y))
    for axes, name in zip(grid[0], fields, strict=True):
        image = draw_map(axes, plane.x, plane.y, plane.arrays[name], colours(name, plane.arrays[name]))
        finish_map(axes, image, role(run, name), run.unit("x"), label(name, run.unit(name)))
    for axes in grid[1]:
        axes.remove()
    draw_losses(figure.add_subplot(grid[0, 0].get_gridspec()[1, :]), run.diagnostics.effort.history)
    figure.suptitle(plane.caption)
    figure.savefig(path, dpi=90)


def draw_losses(axes: Axes, history: list[dict[str, float]]) -> None:
    steps = [entry["step"] for entry in history]
    for key in dict.fromkeys(key for entry in history for key in entry if key.startswith("loss/")):
        losses = [abs(entry.get(key, np.nan)) for entry in history]
        axes.plot(steps, losses, label=key.removeprefix("loss/"), linewidth=1)
    axes.set(xlabel="step", ylabel="weighted loss", yscale="log")
    if history:
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small", frameon=False)
