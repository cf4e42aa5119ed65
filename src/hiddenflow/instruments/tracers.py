"""Tracked particles.

Over short steps, the trajectory through a track's positions shows the fluid's velocity and acceleration, with less
noise than any one step. Over long ones it cuts corners, so the fitted flow must carry each particle along its step.
"""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from hiddenflow.base.names import ACCELERATION, STRESSES, VELOCITY
from hiddenflow.data import Measurements
from hiddenflow.instruments.instrument import Flow, Instrument
from hiddenflow.physics.coordinates import CARTESIAN

if TYPE_CHECKING:
    from hiddenflow.instruments.sight import Sight
    from hiddenflow.physics.physics import Physics
    from hiddenflow.physics.system import System

# An acceleration's unit, in those of the velocity over the time. A smaller one trusts accelerations more.
_RATE = 10.0
# Of `Provenance.turning`. Advection costs twice as much for each sample, so below this it is slower to a given error.
_LONG_STEP = 0.2


def has_short_steps(data: Measurements) -> bool:
    return data.origin.turning is not None and data.origin.turning < _LONG_STEP


class Tracers(Instrument):
    derived: ClassVar[dict[str, tuple[str, ...]]] = {a: (u,) for a, u in zip(ACCELERATION, VELOCITY, strict=True)}

    def can_compare(self, name: str, system: "System") -> bool:
        is_unsteady = bool(system.momentum) and ("t",) in system.derivatives
        is_known = name in self.recorded and np.isfinite(self.data.fields[name]).any()
        is_fitted = self._shows_acceleration(system) and not self.is_advected(system)
        return bool(is_unsteady and is_known and is_fitted and super().can_compare(name, system))

    def is_advected(self, system: "System") -> bool:
        return bool(self.data.ends) and self.data.has_velocity and self._shows_acceleration(system)

    def _shows_acceleration(self, system: "System") -> bool:
        """In a plane of a 3-D flow, around an axis and in a mean, it has parts that the fields' slopes lack."""
        is_plain = system.coordinates == CARTESIAN and not self.blurs and set(STRESSES).isdisjoint(system.fields)
        return is_plain and bool(system.momentum)

    def sight(self, physics: "Physics", has_own_level: bool = True) -> "Sight":
        from hiddenflow.instruments.advection import AdvectedSight

        if self.is_advected(physics.system):
            return AdvectedSight(self, physics, has_own_level)
        return super().sight(physics, has_own_level)

    def as_seen(self, data: Measurements, index: np.ndarray, physics: "Physics") -> tuple[np.ndarray, ...]:
        """An advected step is a chord, and has the velocity along that."""
        points, extents, values = super().as_seen(data, index, physics)
        if not self.is_advected(physics.system):
            return points, extents, values
        before, after = (
            np.column_stack([data.ends[f"{axis}_{end}"].ravel()[index] for axis in ("t", *data.space)])
            for end in ("before", "after")
        )
        step, own_axes = after - before, slice(-len(data.axes), None)
        values[:, list(map(self.recorded.index, VELOCITY[: len(data.space)]))] = step[:, 1:] / step[:, :1]
        half = step[:, own_axes] / 2 / [physics.scales.unit[axis] for axis in data.axes]
        return points + (before + after)[:, own_axes] / 2, np.hstack([half, step[:, :1]]), values

    def scaling(self, physics: "Physics") -> tuple[np.ndarray, np.ndarray]:
        offsets, units = super().scaling(physics)
        rate = _RATE / physics.scales.unit.get("t", 1)
        return offsets, units * np.where(np.isin(self.recorded, ACCELERATION), rate, 1)

    def assess(self, name: str, flow: Flow, physics: "Physics", times: np.ndarray, error: float) -> tuple[float, float]:
        """Neighbours along a track share the noise of their accelerations, so it cannot be told from a misfit.

        They also share the corners that their trajectories cut, which the `error` of advected steps is free of.
        """
        if name in ACCELERATION:
            return error, 0.0
        noise, unexplained = super().assess(name, flow, physics, times, error)
        most = error if self.is_advected(physics.system) else np.inf
        return min(noise, most), min(unexplained, most)
