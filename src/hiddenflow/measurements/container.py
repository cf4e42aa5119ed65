"""The one type that carries measurements, whatever file they came from."""

from dataclasses import dataclass, field, replace

import numpy as np

from hiddenflow.names import AXES, SPACE

GRID_ORDER = ("t", "z", "y", "x")


@dataclass
class Measurements:
    """Fields at points, in the user's units; NaN is a value that was not measured.

    Gridded: `coords` are ascending 1-D axes and each field is shaped ([t,] [z,] y, x).
    Scattered: `coords` and fields are columns of one length.
    `std` holds standard deviations, shaped like their fields, where the user gave them.
    """

    coords: dict[str, np.ndarray]
    fields: dict[str, np.ndarray]
    std: dict[str, np.ndarray] = field(default_factory=dict)
    ignored: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return next(iter(self.fields.values())).shape

    @property
    def gridded(self) -> bool:
        return len(self.shape) > 1

    @property
    def axes(self) -> list[str]:
        """The axes in the order of a point's columns: ([t,] x, y[, z])."""
        return [name for name in AXES if name in self.coords]

    @property
    def space(self) -> list[str]:
        return [name for name in SPACE if name in self.coords]

    @property
    def grid_axes(self) -> list[str]:
        """The axes in the order of a gridded field's dimensions."""
        return [name for name in GRID_ORDER if name in self.coords]

    @property
    def times(self) -> np.ndarray:
        """The distinct times; empty without a time axis."""
        return np.unique(self.coords.get("t", []))

    def measured(self) -> np.ndarray:
        """Where any field has a value."""
        return np.logical_or.reduce([np.isfinite(values) for values in self.fields.values()])

    def points(self, index: np.ndarray) -> np.ndarray:
        """The coordinates of the samples at the flat indices `index`, one row each."""
        if not self.gridded:
            return np.stack([self.coords[name][index] for name in self.axes], axis=1)
        along = dict(zip(self.grid_axes, np.unravel_index(index, self.shape), strict=True))
        return np.stack([self.coords[name][along[name]] for name in self.axes], axis=1)

    def without_time(self) -> "Measurements":
        """The same samples as repeated measurements of a steady flow; a grid's frames are averaged."""
        coords = {name: values for name, values in self.coords.items() if name != "t"}
        if not self.gridded or "t" not in self.coords:
            return replace(self, coords=coords)
        fields, std = {}, {}
        for name, values in self.fields.items():
            fields[name] = np.ma.masked_invalid(values).mean(axis=0, dtype=float).filled(np.nan)
            if name in self.std:
                variances = np.ma.masked_where(np.isnan(values), self.std[name] ** 2)
                std[name] = np.sqrt(variances.mean(axis=0) / variances.count(axis=0)).filled(np.nan)
        return replace(self, coords=coords, fields=fields, std=std)

    def describe(self) -> list[str]:
        layout = f"grid {' x '.join(map(str, self.shape))}" if self.gridded else f"{self.shape[0]} scattered points"
        lines = [f"{len(self.space)}-D, {layout}; taken as SI units, with the axes as given"]
        for name in self.axes:
            axis = self.coords[name]
            unit = "s" if name == "t" else "m"
            lines.append(f"{name}: {axis.min():.6g} to {axis.max():.6g} {unit}, {len(np.unique(axis))} values")
        for name, values in self.fields.items():
            extent = f"{np.nanmin(values):.6g} to {np.nanmax(values):.6g}"
            lines.append(f"{name}: {extent}, {np.isnan(values).mean():.1%} not measured")
        return lines + [f"ignored: {', '.join(self.ignored)}"] * bool(self.ignored)
