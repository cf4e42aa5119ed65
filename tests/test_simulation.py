"""The spectral solver, against exact solutions."""

import numpy as np
import pytest
from flows import BUOYANT_FLUID, NU, TAYLOR_GREEN, buoyant_layers, sample

from hiddenflow.simulate.spectral import SpectralSolver


def error_after(solution, steps, buoyancy, names):
    solver = SpectralSolver((2 * np.pi, 2 * np.pi), (16, 16), NU, BUOYANT_FLUID["alpha"], buoyancy)
    exact = sample(solution, "uvTp", t=np.array([0.0, 2.0]), y=solver.axes[1], x=solver.axes[0])
    exact["T"] -= BUOYANT_FLUID["ambient"]
    state = solver.to_modes(np.array([exact[name][0].T for name in "uvT"]))
    *_, last = solver.frames(state, range(2), 0.5, steps)
    found = dict(zip("uvTp", solver.on_grid(last, solver.axes), strict=True))
    found["p"] *= 2
    return max(np.abs(found[name] - exact[name][1]).max() for name in names)


def test_taylor_green_velocity_and_pressure():
    assert error_after(TAYLOR_GREEN | {"T": BUOYANT_FLUID["ambient"]}, 20, (0, 0), "uvp") < 1e-12


def test_buoyant_flow_converges_at_fourth_order():
    coarse, fine = (error_after(buoyant_layers((0, 1), (1, 0), 9.8), n, (0, 9.8 * 0.05), "uvT") for n in (8, 16))
    assert fine < 1e-6
    assert np.log2(coarse / fine) == pytest.approx(4, abs=0.2)


def test_the_recorded_plume_is_unforced(plume):
    """Second-order differences leave a few percent of the heat equation, so no heater or sponge acts in the window."""
    rate, along_y, along_x = np.gradient(plume["T"].astype(float), *(plume[axis] for axis in "tyx"))
    diffusion = 2.074e-5 * (np.gradient(along_x, plume["x"], axis=2) + np.gradient(along_y, plume["y"], axis=1))
    advection = plume["u"] * along_x + plume["v"] * along_y
    inner = (slice(2, -2),) * 3
    assert np.linalg.norm((rate + advection - diffusion)[inner]) < 0.2 * np.linalg.norm(advection[inner])
    assert plume["v"][plume["T"] > 300].mean() > 0.05
