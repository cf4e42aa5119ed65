"""Choose the equations that the data supports, starting from those that were asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import in_order
from hiddenflow.base.settings import DataSettings
from hiddenflow.data import Measurements
from hiddenflow.data.preparation.refraction import Gas, refraction_of
from hiddenflow.data.preparation.support import Shortfall, is_turbulent_mean
from hiddenflow.equations.pdes import Boussinesq, Continuity, HeatTransport, LowMach, NavierStokes, ReynoldsAveraged
from hiddenflow.physics.coordinates import Coordinates, Slab
from hiddenflow.physics.physics import Limit, Scope
from hiddenflow.physics.system import System

NOT_PLANAR, NO_VELOCITY = "not_planar", "no_velocity"
_BOUSSINESQ_LIMIT = 1 / 3  # of the ambient temperature; below it, the cheaper equations are taken


@dataclass
class Choice:
    """`data` is a survey of the instrument that shows most of the velocity, or else of the flow.

    `frames` is the number of times in the experiment, and `stated` has what the user says of the flow.
    `density_varies` is the reason, if there is one, why Boussinesq's approximation will not do.
    """

    data: Measurements
    frames: int
    coordinates: Coordinates
    stated: DataSettings
    fluid: dict[str, float]
    density_varies: str = ""

    def system_for(self, classes: Mapping[str, Any], shortfall: Shortfall) -> tuple[System, Scope]:
        """Navier-Stokes and continuity give way to what the data lacks. Other equations are kept or refused."""
        asked = self._system(classes)
        if asked.is_like(self._system({"flow": NavierStokes})):
            return self._for_velocity(asked, shortfall)
        shortfall = shortfall.without_weak_crossing()
        if asked.is_like(self._system({"flow": Continuity})):
            return self._without_pressure(asked, shortfall, Scope())
        if reason := shortfall.not_planar or (self.frames > 1 and shortfall.separate_frames):
            advice = (
                "data.planar=true if the flow is 2-D" if shortfall.not_planar else "data.steady=true if it is steady"
            )
            raise HiddenflowError(f"these equations do not hold for the data, as {reason}; use case=piv, or {advice}")
        fluctuation = self.data.origin.fluctuation
        if fluctuation and asked.equations and "uu" not in asked.fields and not self.stated.laminar:
            raise HiddenflowError(
                f"the frames fluctuate by {fluctuation:.0%} of the speed, and these equations have no Reynolds "
                "stresses for their mean: leave out data.steady, use case=piv, or set data.laminar=true"
            )
        if self.density_varies and asked.is_like(self._system({"flow": Boussinesq, "heat": HeatTransport})):
            note = f"The low-Mach equations are used, in which the density varies, as {self.density_varies}."
            return self._system({"flow": LowMach}), Scope(notes=[note])
        return asked, Scope()

    def _system(self, classes: Mapping[str, Any]) -> System:
        """Unsteady equations keep their time derivative on a snapshot, so that it is not taken as steady."""
        dim = len(self.data.space)
        if not self.frames and not self.stated.steady:
            unsteady = System.from_classes(classes, dim, True, self.coordinates)
            if ("t",) in unsteady.derivatives:
                return unsteady
        return System.from_classes(classes, dim, bool(self.frames), self.coordinates)

    def _for_velocity(self, asked: System, shortfall: Shortfall) -> tuple[System, Scope]:
        if shortfall.separate_frames or self.coordinates.is_round:  # neither has a slab
            shortfall = shortfall.without_weak_crossing()
        if reason := shortfall.separate_frames:
            steady = "data.steady=true gives one if the flow is steady"
            scope = Scope(notes=[f"The data does not resolve time: {reason}. There is no pressure; {steady}."])
            return self._without_pressure(self._system({"flow": Continuity}), shortfall, scope)
        if shortfall.not_planar and self.coordinates.is_round:
            return self._without_pressure(asked, shortfall, Scope())
        is_mean = self.stated.steady and is_turbulent_mean(self.data, self.stated, self.fluid)
        classes = {"flow": ReynoldsAveraged if is_mean else NavierStokes}
        if not shortfall.not_planar:
            return self._system(classes) if is_mean else asked, Scope()
        text = f"The flow is not planar: {shortfall.not_planar}."
        limit = Limit(NOT_PLANAR, text, "A plane shows only part of its pressure; p_std has the size of the rest.")
        scope = Scope(notes=[f"{text} It is fitted as a 3-D flow, in a thin slab around the plane."], limits=[limit])
        slab = Slab(has_w="w" in self.data.fields, crossing=shortfall.crossing)
        return replace(self, coordinates=slab)._system(classes), scope

    def _without_pressure(self, system: System, shortfall: Shortfall, scope: Scope) -> tuple[System, Scope]:
        if shortfall.not_planar:
            text = f"The flow is not planar: {shortfall.not_planar}."
            scope.notes.append(f"{text} Continuity is not imposed.")
            scope.limits.append(Limit(NOT_PLANAR, text, "Use the velocity; there is no pressure."))
            system = replace(self._system({}), fields=in_order(set(self.data.velocity)))
        is_untimed = self.data.origin.units.get("time") == "frame"
        if reason := shortfall.separate_frames or ("the frame interval is not known" if is_untimed else ""):
            scope.resolves_time = False
            text = f"Time is not resolved, as {reason}, so there is no pressure."
            scope.limits.append(Limit("time_not_resolved", text, "Use the velocity at the measured times only."))
            if self.frames > 1:
                scope.notes.append(f"Each frame is fitted by itself, as {reason}.")
        return system, scope


def why_density_varies(surveys: list[Measurements], fluid: dict[str, float], stated: bool | None) -> str:
    """Empty for a liquid, and for a gas that stays near its ambient temperature."""
    if stated is not None:
        return "fluid.variable_density is true" if stated else ""
    temperatures = [data.fields["T"] for data in surveys if "T" in data.fields]
    if (
        not temperatures
        or not isinstance(refraction_of(fluid), Gas)
        or not 0.9 < fluid.get("beta", 0) * fluid["ambient"] < 1.1
    ):
        return ""
    excess = max(
        np.nanquantile(np.abs(each.ravel()[:: 1 + each.size // 2**20 | 1] - fluid["ambient"]), 0.999)
        for each in temperatures
    )
    return f"the gas is up to {excess:.0f} K from ambient" if excess > _BOUSSINESQ_LIMIT * fluid["ambient"] else ""
