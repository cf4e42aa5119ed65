"""The report's figures that do not change with time."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from hiddenflow.base.names import position_label
from hiddenflow.output.drawing import label
from hiddenflow.output.overview import draw_losses
from hiddenflow.output.plane import Plane
from hiddenflow.results.kept import Sample
from hiddenflow.results.run import Run

_LINES = (0.25, 0.5, 0.75)
_PARITY_POINTS = 5000
_SURFACE_NODES = 36
_LEVELS = (0.75, 0.95)  # quantiles of the volume


def profiles(run: Run, plane: Plane) -> Figure:
    """Each field along three lines of constant y and three of constant x, with its 95 % interval if it has one."""
    fields = run.system.fields
    figure = Figure(figsize=(3.4 * len(fields) + 1.4, 5.2), layout="constrained")
    grid = figure.subplots(2, len(fields), squeeze=False)
    for row, (along, across) in zip(grid, (("x", "y"), ("y", "x")), strict=True):
        for axes, name in zip(row, fields, strict=True):
            for index in (round(share * len(getattr(plane, across))) for share in _LINES):
                line = np.s_[index, :] if along == "x" else np.s_[:, index]
                values, legend = (
                    plane.arrays[name][line],
                    f"{across} = {getattr(plane, across)[index]:.3g} {run.unit('x')}",
                )
                axes.plot(getattr(plane, along), values, label=legend)
                if (std := plane.arrays.get(f"{name}_std")) is not None:
                    axes.fill_between(
                        getattr(plane, along), values - 1.96 * std[line], values + 1.96 * std[line], alpha=0.25
                    )
            axes.set(xlabel=label(along, run.unit(along)), ylabel=label(name, run.unit(name)))
            axes.locator_params(nbins=4)
        row[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small", frameon=False)
    figure.suptitle(plane.caption)
    return figure


def parity(run: Run, sample: Sample) -> Figure:
    """For an instrument that makes no map: what the fit would have recorded, against what it did."""
    data = sample.data
    rows = slice(None, None, 1 + data.size // _PARITY_POINTS)
    fitted = (
        {name: a.ravel()[rows] for name, a in sample.fitted.items()}
        if sample.fitted
        else run.diagnose(data.points(np.arange(data.size)[rows]), ())
    )
    figure = Figure(figsize=(3.4 * len(data.fields), 3.2), layout="constrained")
    for axes, (name, measured) in zip(
        figure.subplots(1, len(data.fields), squeeze=False)[0], data.fields.items(), strict=True
    ):
        axes.scatter(measured.ravel()[rows], fitted[name], 8, linewidths=0, rasterized=True)
        axes.axline([np.nanmean(measured)] * 2, slope=1, color="0.5", linewidth=0.8)
        axes.set(xlabel=label(f"{name}, measured", run.unit(name)), ylabel=label(f"{name}, fit", run.unit(name)))
        axes.locator_params(nbins=4)
    return figure


def losses(run: Run) -> Figure:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    draw_losses(figure.subplots(), run.diagnostics.effort.history)
    return figure


def iso_surfaces(run: Run) -> Figure:
    """In the middle of the record: surfaces that enclose a quarter and a twentieth of the volume. y points up."""
    from skimage.measure import marching_cubes

    box = run.domain.box
    x, y, z = np.linspace(box.lower, box.upper, _SURFACE_NODES).T
    when = {"t": run.times[len(run.times) // 2]} if len(run.times) else {}
    found = run.predict(x=x[:, None, None], y=y[:, None], z=z, **when)
    volumes = {name: (found[name], run.unit(name)) for name in run.system.fields if name not in "uvw"}
    if set("uvw") <= set(found):
        volumes = {"speed": (np.sqrt(sum(found[name] ** 2 for name in "uvw")), run.unit("u"))} | volumes
    figure = Figure(figsize=(4.4 * max(1, len(volumes)), 4.8))
    for number, (name, (values, unit)) in enumerate(volumes.items(), 1):
        axes = figure.add_subplot(1, len(volumes), number, projection="3d")
        is_low = np.mean(values) < np.median(values)  # the feature is a dip, as pressure's usually is
        levels = np.quantile(values[found["valid"]], [1 - q if is_low else q for q in _LEVELS])
        for level, shade, opacity in zip(levels, (0.45, 0.8), (0.2, 0.9), strict=True):
            if values.min() < level < values.max():
                corners, faces, *_ = marching_cubes(values, level, spacing=(x[1] - x[0], y[1] - y[0], z[1] - z[0]))
                a, b, c = (corners + box.lower).T
                colour = colormaps["inferno" if name == "T" else "viridis"](shade)
                axes.plot_trisurf(a, c, b, triangles=faces, color=colour, alpha=opacity, linewidth=0, rasterized=True)
        axes.set(
            xlim=x[[0, -1]], ylim=z[[-1, 0]], zlim=y[[0, -1]], title=f"{name} = {levels[0]:.4g}, {levels[1]:.4g} {unit}"
        )
        axes.set(**{f"{drawn}label": label(axis, run.unit(axis)) for drawn, axis in zip("xyz", "xzy", strict=True)})
        axes.set_box_aspect((np.ptp(x), np.ptp(z), np.ptp(y)), zoom=0.85)
        axes.locator_params(nbins=3)
    figure.subplots_adjust(0, 0, 0.97, 0.9, 0.05)
    figure.suptitle(", ".join(f"t = {position_label(time)} {run.unit('t')}" for time in when.values()))
    return figure
