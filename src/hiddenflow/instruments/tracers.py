"""Tracked particles, which show the fluid's acceleration as well as its velocity."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from hiddenflow.base.names import ACCELERATION, VELOCITY
from hiddenflow.instruments.instrument import Flow, Instrument
from hiddenflow.physics.coordinates import CARTESIAN

if TYPE_CHECKING:
    from hiddenflow.physics.physics import Physics
    from hiddenflow.physics.system import System

# An acceleration's unit, in those of the velocity over the time. A smaller one trusts accelerations more.
_RATE = 10.0


class Tracers(Instrument):
    derived: ClassVar[dict[str, tuple[str, ...]]] = {a: (u,) for a, u in zip(ACCELERATION, VELOCITY, strict=True)}

    def can_compare(self, name: str, system: "System") -> bool:
        """In a plane of a 3-D flow and around an axis, an acceleration has parts that the fields' slopes lack."""
        is_unsteady = bool(system.momentum) and ("t",) in system.derivatives
        is_known = name in self.recorded and np.isfinite(self.data.fields[name]).any()
        is_plain = system.coordinates == CARTESIAN and not self.blurs
        return bool(is_unsteady and is_known and is_plain and super().can_compare(name, system))

    def scaling(self, physics: "Physics") -> tuple[np.ndarray, np.ndarray]:
        offsets, units = super().scaling(physics)
        rate = _RATE / physics.scales.unit.get("t", 1)
        return offsets, units * np.where(np.isin(self.recorded, ACCELERATION), rate, 1)

    def assess(self, name: str, flow: Flow, physics: "Physics", times: np.ndarray, error: float) -> tuple[float, float]:
        """Neighbours along a track share the noise of their accelerations, so it cannot be told from a misfit."""
        return (error, 0.0) if name in ACCELERATION else super().assess(name, flow, physics, times, error)
