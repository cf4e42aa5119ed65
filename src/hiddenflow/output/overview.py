"""One picture of a run: each field in the middle of the record, and the losses."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hiddenflow.run.result import Run

_UNITS = {"u": "m/s", "v": "m/s", "w": "m/s", "p": "Pa", "T": "K"}
_NODES = 200


def draw_overview(run: Run, path: Path) -> None:
    box, fields = run.domain.box, run.system.fields
    x, y = np.linspace(box.lower, box.upper, _NODES).T[:2]
    fixed = {"t": run.times[len(run.times) // 2]} if len(run.times) else {}
    fixed |= {"z": (box.lower[2] + box.upper[2]) / 2} if run.domain.dim == 3 else {}
    predicted = run.predict(x=x, y=y[:, None], **fixed)

    aspect = float(np.clip(np.ptp(y) / np.ptp(x), 0.3, 2))
    figure = Figure(figsize=(3.4 * len(fields), 2.4 * aspect + 3.4), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=[2.4 * aspect + 0.8, 2.6], squeeze=False).flat
    panels = dict(zip(fields, top.subplots(1, len(fields), squeeze=False)[0], strict=True))
    for name in fields:
        values = np.ma.masked_where(~predicted["valid"], predicted[name])
        colours: dict = {"cmap": "viridis" if name == "p" else "inferno"}
        if name in run.system.velocity:
            reach = np.abs(values.filled(0)).max()
            colours = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
        image = panels[name].imshow(values, origin="lower", extent=(x[0], x[-1], y[0], y[-1]), **colours)
        role = "measured, as fitted" if name in run.observed else "inferred"
        panels[name].set(title=f"{name}: {role}", xlabel="x [m]", ylabel="y [m]")
        top.colorbar(image, label=_UNITS.get(name, ""), shrink=0.8)
    figure.suptitle(", ".join(f"{axis} = {value:.6g} {'s' if axis == 't' else 'm'}" for axis, value in fixed.items()))
    _draw_losses(bottom.subplots(), run.metrics["history"])
    figure.savefig(path, dpi=100)


def _draw_losses(axes: Axes, history: list[dict[str, float]]) -> None:
    steps = [entry["step"] for entry in history]
    for key in history[0]:
        if key.startswith("loss/"):
            axes.plot(steps, [abs(entry[key]) for entry in history], label=key.removeprefix("loss/"), linewidth=1)
    axes.set(xlabel="step", ylabel="weighted loss", yscale="log")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small", frameon=False)
