"""What flows through a plane."""

import numpy as np
from numpy.typing import ArrayLike

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.results.analysis.figures import Figures
from hiddenflow.results.analysis.quadrature import at_time, midpoints, sampling_times, section
from hiddenflow.results.run import Run

_CELLS = {2: 512, 3: 64}
_FLOWS = {"heat_flux": "heat_flow", "temperature_flux": "temperature_flow"}
_UNITS = {"volume_flow": ("m^2/s", "m^3/s"), "heat_flow": ("W/m", "W"), "temperature_flow": ("K*m^2/s", "K*m^3/s")}


def plane_flow(run: Run, axis: str, position: float, times: ArrayLike | None = None) -> Figures:
    """Series of the `volume_flow` and, with a temperature, the `heat_flow` along `axis`, through the measured fluid.

    In 2-D they are per unit depth, and in a round flow through a whole disc or cylinder.
    Heat is counted from ambient, and includes conduction.
    """
    if not run.system.has_velocity:
        raise HiddenflowError("this run has no velocity")
    box = section(run.domain.box, run.system.space, axis, position)
    positions, area = midpoints(box.lower, box.upper, _CELLS[run.domain.dim])
    positions = positions[run.domain.contains(positions)]
    areas = area * run.system.coordinates.volume(positions)
    fluxes = [name for name in _FLOWS if name in run.quantities]
    keys = {"volume_flow": run.system.velocity[run.system.space.index(axis)]} | {
        _FLOWS[n]: f"{n}_{axis}" for n in fluxes
    }
    when = sampling_times(run, times)
    found = (run.diagnose(at_time(run, time, positions), fluxes) for time in when)
    sums = np.array([[areas @ each[key] for key in keys.values()] for each in found])
    series = ({"t": when} if len(run.times) else {}) | dict(zip(keys, sums.T, strict=True))
    is_whole, is_calibrated = (
        run.domain.dim == 3 or run.domain.is_round,
        run.unit("u") == "m/s" and run.unit("x") == "m",
    )
    return Figures(run, series, {name: own[is_whole] for name, own in _UNITS.items()} if is_calibrated else {})
