"""The one type that carries measurements, whatever file they came from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hiddenflow.base.names import AXES, GRID_ORDER, SI, SPACE, VELOCITY


@dataclass(frozen=True)
class Provenance:
    """How the data was understood.

    `units` has each quantity's unit: SI where it could be converted, else the file's own, or empty if none is known.
    `needs` names the setting that would convert a quantity, and under `y_axis` the one that says which way y points.
    `flagged` counts the values that the file marks as bad, and `rejected` the spurious vectors.
    `counts_frames` says that the times come from frame numbers. `fluctuation` is that of the frames which a mean was
    taken from, as a share of the speed, if it is large enough to matter, and `divergence` is as much of their
    `divergence_share` as their number leaves in the mean. `turning` is how much a particle's velocity changes in a step
    of its track, over the velocity's variation; None if most tracks are too short to tell.
    """

    format: str = "arrays"
    units: dict[str, str] = field(default_factory=lambda: dict(SI))
    needs: dict[str, str] = field(default_factory=dict)
    is_plain: bool = True
    y_axis: str = "as given"
    pulse: float | None = None
    ignored: tuple[str, ...] = ()
    flagged: int = 0
    counts_frames: bool = False
    rejected: int = 0
    fluctuation: float = 0.0
    divergence: float = 0.0
    turning: float | None = None
    remarks: tuple[str, ...] = ()


@dataclass
class Measurements:
    """Fields at points; NaN is a value that was not measured.

    Gridded: `coords` are ascending 1-D axes and each field is shaped ([t,] [z,] y, x).
    Scattered: `coords` and fields are columns of one length.
    `std` holds standard deviations, shaped like their fields, where the user gave them.
    For samples along tracks, `ends` say how far the recorded positions on either side lie from each, as `x_before`,
    `t_after` and so on.
    """

    coords: dict[str, np.ndarray]
    fields: dict[str, np.ndarray]
    std: dict[str, np.ndarray] = field(default_factory=dict)
    origin: Provenance = field(default_factory=Provenance)
    ends: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        return next(iter(self.fields.values())).shape

    @property
    def size(self) -> int:
        return next(iter(self.fields.values())).size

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
    def extended(self) -> list[str]:
        """The axes of space along which the positions differ."""
        return [name for name in self.space if np.ptp(self.coords[name])]

    @property
    def grid_axes(self) -> list[str]:
        """The axes in the order of a gridded field's dimensions."""
        return [name for name in GRID_ORDER if name in self.coords]

    @property
    def velocity(self) -> list[str]:
        """The measured components."""
        return [name for name in VELOCITY if name in self.fields]

    @property
    def has_velocity(self) -> bool:
        """Whether there is a component along every axis."""
        return set(VELOCITY[: len(self.space)]) <= set(self.fields)

    @cached_property
    def times(self) -> np.ndarray:
        """The distinct times; empty without a time axis."""
        return np.unique(self.coords.get("t", []))

    @cached_property
    def measured(self) -> np.ndarray:
        """Where any field has a value."""
        return np.logical_or.reduce([np.isfinite(values) for values in self.fields.values()])

    def rms_speed(self) -> float:
        return float(np.sqrt(sum(np.nanmean(self.fields[name] ** 2) for name in self.velocity)))

    def view_size(self) -> float:
        """The mean extent along the axes of space."""
        return float(np.mean([np.ptp(self.coords[axis]) for axis in self.space]))

    def frames(self, name: str) -> np.ndarray:
        """A gridded field shaped (t, [z,] y, x); without a time axis it is one frame."""
        return self.fields[name].reshape(-1, *self.shape[-len(self.space) :])

    def points(self, index: np.ndarray) -> np.ndarray:
        """The coordinates of the samples at the flat indices `index`, one row each."""
        if not self.gridded:
            return np.stack([self.coords[name][index] for name in self.axes], axis=1)
        along = dict(zip(self.grid_axes, np.unravel_index(index, self.shape), strict=True))
        return np.stack([self.coords[name][along[name]] for name in self.axes], axis=1)

    def positions(self) -> np.ndarray:
        """Rows of (x, y[, z]): the nodes of one frame of a grid, or every scattered sample."""
        count = int(np.prod(self.shape[-len(self.space) :]))
        return self.points(np.arange(count))[:, -len(self.space) :]

    def values(self, index: np.ndarray) -> np.ndarray:
        """The fields at the flat indices `index`, one column each."""
        where = np.unravel_index(index, self.shape)
        return np.stack([values[where] for values in self.fields.values()], axis=1)

    def take(self, axis: str, index: slice | np.ndarray) -> "Measurements":
        """The nodes `index` along one axis of a grid, or the rows `index` of scattered data."""
        before = (slice(None),) * (self.grid_axes.index(axis) if self.gridded else 0)
        coords = {name: a[index] if name == axis or not self.gridded else a for name, a in self.coords.items()}
        return replace(self.apply(lambda values: values[*before, index]), coords=coords)

    def apply(self, change: Callable[[np.ndarray], np.ndarray]) -> "Measurements":
        """With `change` made to each field, and to each array that is shaped like them."""
        groups = (self.fields, self.std, self.ends)
        fields, std, ends = ({name: change(values) for name, values in group.items()} for group in groups)
        return replace(self, fields=fields, std=std, ends=ends)

    def without(self, bad: np.ndarray) -> "Measurements":
        """With NaN wherever `bad`, which broadcasts against the fields."""
        return self.apply(lambda values: np.where(bad, np.nan, values)) if bad.any() else self

    def at_time(self, time: float) -> "Measurements":
        """One frame, with `time` for whatever time it had."""
        coords = self.coords | {"t": np.full(1 if self.gridded else self.size, float(time))}
        timed = self.apply(lambda values: values[None]) if self.gridded and "t" not in self.coords else self
        return replace(timed, coords=coords)

    def moved(self, axis: str, distance: float) -> "Measurements":
        return replace(self, coords=self.coords | {axis: self.coords[axis] + distance})

    def noting(self, **changes: object) -> "Measurements":
        return replace(self, origin=replace(self.origin, **changes))  # type: ignore[arg-type]

    def remarking(self, remark: str) -> "Measurements":
        return self.noting(remarks=(*self.origin.remarks, remark))
