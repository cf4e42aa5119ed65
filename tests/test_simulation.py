"""The spectral solver, against exact solutions."""

import numpy as np
import pytest
from flows import BUOYANT_FLUID, NU, TAYLOR_GREEN, buoyant_layers, sample

from hiddenflow.simulate.plume import Cup
from hiddenflow.simulate.spectral import SpectralSolver
from hiddenflow.simulate.wake import Wake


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


def test_the_wake_sheds_at_the_known_strouhal_number():
    wake = Wake(frames=48, cells=16).record()
    lift = wake["lift"]
    before = np.flatnonzero((lift[:-1] < 0) & (lift[1:] >= 0))
    crossings = wake["t"][before] + 0.25 * lift[before] / (lift[before] - lift[before + 1])
    assert 1 / np.diff(crossings).mean() == pytest.approx(0.196, rel=0.05)
    assert wake["u"].shape == (48, 9957) and 1.3 < 2 * wake["drag"].mean() < 1.6  # 1.34 without blockage


def test_the_cup_is_unforced_in_its_window():
    cup = Cup(excess=8, view=0.045, frames=5, cells=32).record()
    rate, *slopes = np.gradient(cup["T"].astype(float), *(cup[axis] for axis in "tzyx"))
    diffusion = 2.074e-5 * sum(np.gradient(slope, 0.0015, axis=i) for i, slope in enumerate(slopes, 1))
    advection = sum(cup[name] * slope for name, slope in zip("wvu", slopes, strict=True))
    inner = (slice(2, -2),) * 4
    assert np.linalg.norm((rate + advection - diffusion)[inner]) < 0.3 * np.linalg.norm(advection[inner])
