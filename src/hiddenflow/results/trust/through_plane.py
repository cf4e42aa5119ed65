"""How far the pressure in a plane of a 3-D flow may be from the truth.

Fluid that crosses the plane acts on it as a force. Vectors in the plane show that force's curl, which no pressure could
balance, and hide the part of it that a pressure does balance. The two parts are about as large as each other. So the
fitted force is turned by a right angle, and the pressure that it would then raise is taken for the error's size.
"""

import numpy as np
import torch
from scipy import fft

from hiddenflow.data.record import spread_evenly
from hiddenflow.results.analysis.quadrature import at_time, midpoints
from hiddenflow.results.run import Run

_CELLS, _TIMES = 64, 16  # large eddies decide the result, and more of either hardly changes it


def unseen_pressure(run: Run) -> float:
    """A standard deviation, in the pressure's unit; 0 unless the run is a slab."""
    if not run.system.coordinates.is_slab:
        return 0.0
    box = run.domain.box
    positions = midpoints(box.lower, box.upper, _CELLS)[0]
    is_fluid, variances = run.domain.contains(positions), []
    for time in spread_evenly(run.times, _TIMES) if len(run.times) else [np.nan]:
        along_x, along_y = (is_fluid * _force(run, at_time(run, time, positions))).reshape(2, _CELLS, _CELLS)
        variances.append(potential([along_y, -along_x], (box.upper - box.lower) / _CELLS).ravel()[is_fluid].var())
    return run.coefficients["rho"] * float(np.sqrt(np.mean(variances)))


def _force(run: Run, points: np.ndarray) -> np.ndarray:
    """What the terms of a 2-D flow leave of the momentum balance, for each unit of mass."""
    flow = run.local_flow(points, run.residuals.channels)
    jets = torch.as_tensor(flow.jets).double().clone()
    jets[..., len(run.system.fields) :] = 0
    rows = dict(zip(run.system.equations, run.residuals(torch.as_tensor(flow.points), jets).numpy(), strict=True))
    return np.array([rows[name] for name in run.system.momentum][:2])


def potential(slopes: list[np.ndarray], spacing: np.ndarray) -> np.ndarray:
    """The field of zero mean whose gradient is nearest to `slopes`, on an even grid."""
    sources, stiffness = np.zeros(slopes[0].shape), np.zeros(slopes[0].shape)
    for axis, (slope, step) in enumerate(zip(slopes, spacing, strict=True)):
        along = np.moveaxis(slope, axis, -1)
        between = (along[..., 1:] + along[..., :-1]) / 2
        np.moveaxis(sources, axis, -1)[:] -= np.diff(between, prepend=0, append=0) / step
        np.moveaxis(stiffness, axis, -1)[:] += (
            2 - 2 * np.cos(np.pi * np.arange(along.shape[-1]) / along.shape[-1])
        ) / step**2
    stiffness.flat[0] = np.inf
    return fft.idctn(fft.dctn(sources) / stiffness)
