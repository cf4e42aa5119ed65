"""Choose the equations that the data supports, starting from those that the case asks for."""

from dataclasses import replace

import numpy as np

from hiddenflow.errors import HiddenflowError
from hiddenflow.measurements import Measurements
from hiddenflow.names import in_order, quantity
from hiddenflow.physics.system import System
from hiddenflow.preparation.regime import Regime, is_turbulent_mean, judge
from hiddenflow.settings import Settings

OWN_EQUATIONS = "hiddenflow.equations.pdes."
_NAVIER_STOKES, _CONTINUITY = OWN_EQUATIONS + "NavierStokes", OWN_EQUATIONS + "Continuity"


def choose_system(data: Measurements, times: np.ndarray, settings: Settings) -> tuple[System, Regime]:
    """`data` is a survey of the record, whose frames are at `times`."""
    classes = list(settings.equations.values())
    regime = judge(data, times, settings.data) if classes and settings.train.method == "auto" else Regime()
    if classes in ([_NAVIER_STOKES], [_CONTINUITY]):
        system = _for_velocity(data, classes == [_NAVIER_STOKES], regime, settings)
    else:
        if reason := regime.not_planar or (len(times) > 1 and regime.separate_frames):
            advice = "data.planar=true if the flow is 2-D" if regime.not_planar else "data.steady=true if it is steady"
            raise HiddenflowError(f"these equations do not hold for the data, as {reason}; use case=piv, or {advice}")
        system, regime = _system(settings.equations, data, settings), Regime()
        if data.origin.fluctuation and system.equations and "uu" not in system.fields and not settings.data.laminar:
            raise HiddenflowError(
                f"the frames fluctuate by {data.origin.fluctuation:.0%} of the speed, and these equations have no "
                "Reynolds stresses for their mean: leave out data.steady, use case=piv, or set data.laminar=true"
            )
    if not system.equations:
        system.fields = in_order(set(data.velocity if classes else data.fields))
    if system.parameters or ("t",) in system.derivatives:
        _require_calibration(system, data, settings)
    return system, regime


def _system(classes: dict[str, str], data: Measurements, settings: Settings) -> System:
    """Unsteady equations keep their time derivative on a snapshot, so that it is refused and not taken as steady."""
    if "t" not in data.coords and not settings.data.steady:
        unsteady = System.from_classes(classes, len(data.space), time=True)
        if ("t",) in unsteady.derivatives:
            return unsteady
    return System.from_classes(classes, len(data.space), "t" in data.coords)


def _for_velocity(data: Measurements, wants_pressure: bool, regime: Regime, settings: Settings) -> System:
    if regime.separate_frames and wants_pressure:
        steady = "data.steady=true gives one if the flow is steady"
        regime.notes.append(
            f"The data does not resolve time: {regime.separate_frames}. There is no pressure; {steady}."
        )
    wants_pressure &= not regime.separate_frames
    if regime.not_planar:
        regime.approximate_pressure = wants_pressure and settings.data.approximate_pressure
        offer = " data.approximate_pressure=true gives an approximate pressure." * wants_pressure
        outcome = " The pressure is APPROXIMATE: it omits transport through the plane." * regime.approximate_pressure
        regime.notes.append(
            f"The flow is not planar: {regime.not_planar}. Continuity is not imposed.{outcome or offer}"
        )
        wants_pressure = regime.approximate_pressure
    if not wants_pressure:
        if not regime.separate_frames and data.origin.units.get("time") == "frame":
            regime.separate_frames = "the frame interval is not known"
        if regime.separate_frames and len(data.times) > 1:
            regime.notes.append(f"Each frame is fitted by itself, as {regime.separate_frames}.")
        return _system({} if regime.not_planar else {"flow": _CONTINUITY}, data, settings)
    is_mean = settings.data.steady and is_turbulent_mean(data, settings)
    system = _system({"flow": OWN_EQUATIONS + "ReynoldsAveraged" if is_mean else _NAVIER_STOKES}, data, settings)
    if not regime.not_planar:
        return system
    momentum = {name: residual for name, residual in system.equations.items() if name != "continuity"}
    return replace(system, equations=momentum, fields=in_order({*system.fields, *data.velocity}))


def _require_calibration(system: System, data: Measurements, settings: Settings) -> None:
    used = {quantity(name) for name in (*data.axes, *set(data.fields) & set(system.fields))}
    is_gravity_stated = any(settings.fluid.gravity[::2]) and not settings.fluid.gravity[1]
    used |= {"y_axis"} if "g_y" in system.parameters and not is_gravity_stated else set()
    if needs := list(dict.fromkeys(need for kind, need in data.origin.needs.items() if kind in used)):
        otherwise = "; case=piv_continuity runs without, and gives no pressure" * data.has_velocity
        label = settings.data.path or "the data"
        raise HiddenflowError(f"{label} does not say all that the equations need: set {'; '.join(needs)}{otherwise}")
