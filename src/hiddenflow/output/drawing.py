"""Draw fields: colours that suit each quantity, and axes that carry their units."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hiddenflow.base.names import IN_PIXELS, VELOCITY, position_label, unit_label
from hiddenflow.data import Measurements

_SIGNED = (*VELOCITY, *IN_PIXELS, "uv", "uw", "vw", "vorticity", "residual", "difference", "q_criterion")
_SLAB = 0.1  # of the depth or the period, for scattered points


def label(name: str, unit: str) -> str:
    return f"{name} [{unit.replace('^2', '²').replace('^3', '³')}]" if unit else name


def colours(name: str, *arrays: np.ndarray) -> dict[str, Any]:
    """A map and limits that span the arrays, but for their rarest values. Signed quantities are white at zero."""
    values = np.concatenate([np.ma.masked_invalid(array).compressed() for array in arrays])
    low, high = np.quantile(values[:: 1 + len(values) // 2**16], [0.001, 0.999]) if len(values) else (0.0, 1.0)
    if name.endswith("_std"):
        return {"cmap": "magma_r", "vmin": 0, "vmax": high}
    if name in _SIGNED or name.split("_")[0] in _SIGNED:
        return {"cmap": "RdBu_r", "vmin": -max(-low, high), "vmax": max(-low, high)}
    return {"cmap": "inferno" if name == "T" else "viridis", "vmin": low, "vmax": high}


def panels(rows: int, columns: int, width: float, height: float) -> tuple[Figure, np.ndarray]:
    """A figure of maps of a view `width` by `height`."""
    aspect = float(np.clip(height / width, 0.3, 1.5))
    across = 3.3 if aspect < 0.8 else 2.6
    figure = Figure(figsize=((across + 1.5) * columns, (across * aspect + 0.95) * rows + 0.3), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def draw_map(axes: Axes, x: np.ndarray, y: np.ndarray, values: np.ndarray, style: dict[str, Any]) -> Any:
    """Values on the grid (y, x), or at the points (x, y)."""
    axes.set(aspect="equal", facecolor="0.8")
    axes.locator_params(nbins=4)
    if values.ndim == 1:
        size = float(np.clip(2e4 / max(1, len(x)), 2, 25))
        return axes.scatter(x, y, size, values, linewidths=0, rasterized=True, **style)
    return axes.pcolormesh(x, y, values, rasterized=True, **style)


def finish_map(axes: Axes, image: Any, title: str, length_unit: str, legend: str) -> None:
    axes.set(xlabel=label("x", length_unit), ylabel=label("y", length_unit))
    axes.set_title(title, fontsize=10)
    axes.figure.colorbar(image, ax=axes, label=legend, shrink=0.85).formatter.set_powerlimits((-3, 4))  # type: ignore[attr-defined]


def middle_plane(data: Measurements, time: float) -> Measurements:
    """The frame nearest to `time`, in 3-D at the middle z. Of scattered points, those near that time and plane."""
    for axis in {"t", "z"} & set(data.coords):
        values = data.coords[axis]
        distance = np.abs(values - (time if axis == "t" else (values.min() + values.max()) / 2))
        if data.gridded:
            data = data.take(axis, slice(distance.argmin(), distance.argmin() + 1))
        else:
            is_dense = (distance == distance.min()).sum() >= 200
            data = data.take(axis, distance <= distance.min() + (0 if is_dense else _SLAB / 2 * np.ptp(values)))
    return data


def flat(data: Measurements, values: np.ndarray) -> np.ndarray:
    """An array like one of a `middle_plane`'s fields, as `draw_map` takes it."""
    return values.reshape(data.shape[-2:] if data.gridded else -1)


def draw_measurements(data: Measurements, time: float) -> Figure:
    plane, units = middle_plane(data, time), data.origin.units
    x, y = plane.coords["x"], plane.coords["y"]
    figure, grid = panels(1, len(data.fields), np.ptp(x), np.ptp(y))
    for axes, (name, values) in zip(grid[0], plane.fields.items(), strict=True):
        image = draw_map(axes, x, y, flat(plane, values), colours(name, values))
        finish_map(axes, image, name, unit_label("x", units), label(name, unit_label(name, units)))
    if plane.gridded and {"u", "v"} <= set(plane.fields):
        draw_arrows(grid[0, 0], x, y, flat(plane, plane.fields["u"]), flat(plane, plane.fields["v"]))
    fixed = [
        f"{axis} = {position_label(plane.coords[axis].mean())} {unit_label(axis, units)}"
        for axis in "tz"
        if axis in data.coords
    ]
    figure.suptitle(", ".join([*fixed, "grey: not measured"]))
    return figure


def draw_arrows(axes: Axes, x: np.ndarray, y: np.ndarray, u: np.ndarray, v: np.ndarray, fastest: float = 0.0) -> Any:
    """About 20 arrows along the longer side; one of the speed `fastest` spans two of their gaps."""
    gap = max(np.ptp(x), np.ptp(y)) / 20
    rows, columns = (slice(n // 2, None, n) for n in (max(1, round(gap / np.ptp(a) * len(a))) for a in (y, x)))
    scale = (fastest or np.fmax.reduce(np.hypot(u, v), None) or 1) / (2 * gap)
    style = {"angles": "xy", "scale_units": "xy", "scale": scale, "width": 0.005, "edgecolor": "w", "linewidth": 0.3}
    return axes.quiver(x[columns], y[rows], u[rows, columns], v[rows, columns], **style)
