"""The low-Mach equations: against the conservation laws on a manufactured flow, and as a fit chooses them."""

import numpy as np
import pytest
import sympy
from flows import sample, t, x, y, z
from test_paths import AXIS, velocity_error

from hiddenflow.configure import configure
from hiddenflow.equations.pdes import LowMach
from hiddenflow.physics.coordinates import Axisymmetric
from hiddenflow.physics.system import System
from hiddenflow.problem import pose

GAS = {"nu": 0.1, "rho": 1.2, "alpha": 0.15, "beta": 1 / 300, "ambient": 300.0, "g_x": 0.0, "g_y": -9.8, "g_z": 0.0}


def conservation_laws(flow):
    """The sources of mass, momentum and enthalpy that the flow would need."""
    space, velocity, temperature = (x, y, z), [flow[name] for name in "uvw"], flow["T"]
    density, growth = GAS["rho"] * 300 / temperature, (temperature / 300) ** 0.7

    def source(carried, flux):
        parts = (density * carried * u + f for u, f in zip(velocity, flux, strict=True))
        return sympy.diff(density * carried, t) + sum(map(sympy.diff, parts, space))

    gradient = sympy.Matrix(velocity).jacobian(space)
    stress = GAS["rho"] * GAS["nu"] * growth * (gradient + gradient.T - sympy.eye(3) * gradient.trace() * 2 / 3)
    flux = flow["p"] * sympy.eye(3) - stress
    momentum = [source(u, flux[i, :]) - (density - GAS["rho"]) * GAS[f"g_{space[i]}"] for i, u in enumerate(velocity)]
    conducted = [-GAS["rho"] * GAS["alpha"] * growth * temperature.diff(axis) for axis in space]
    mass, heat = source(1, [0] * 3), source(temperature, conducted)
    per_mass = {
        f"momentum_{a}": (each - u * mass) / density for a, each, u in zip(space, momentum, velocity, strict=True)
    }
    return per_mass | {"continuity": mass / density, "heat": (heat - temperature * mass) / density}


_radius = x**2 + z**2
_hot = 300 + 900 * sympy.exp(-_radius) * (2 + sympy.sin(y - t)) / 3
ROUND = {
    "u": x * sympy.cos(y + t),
    "w": z * sympy.cos(y + t),
    "v": sympy.exp(-_radius) * y,
    "p": _radius * y,
    "T": _hot,
}
UNEVEN = {"u": sympy.sin(y * z + t), "v": x * y**2, "w": sympy.cos(x + z), "p": x * y * z, "T": _hot + 50 * x * z}


@pytest.mark.parametrize("flow", [UNEVEN, ROUND], ids=["volume", "round"])
def test_the_residuals_are_the_sources_of_a_manufactured_flow(flow):
    system = System.from_classes({"flow": LowMach}, *((2, True, Axisymmetric()) if flow is ROUND else (3, True)))
    point = {t: 0.3, x: 0.7, y: 0.4, z: 0 if flow is ROUND else -0.5}
    values = GAS | {symbol.name: value for symbol, value in point.items()}
    for symbol in set(system.symbols) - set(values):
        name, *along = symbol.split("__")
        values[symbol] = (sympy.diff(flow[name], *along) if along else flow[name]).subs(point)
    sources, values = conservation_laws(flow), {sympy.Symbol(name): value for name, value in values.items()}
    for name, residual in system.equations.items():
        assert float(residual.xreplace(values)) == pytest.approx(float(sources[name].subs(point)))
    assert system.has_variable_density and list(system.transported) == ["T"]


def test_paths_follow_a_conductivity_that_varies():
    """Gas flows steadily through a layer in which it is heated fourfold, with a constant flux of mass."""
    volume = 1 + 3 * x / 2 + x**2 / 4
    speed = 0.2 * volume * (volume**0.7 * volume.diff(x)).diff(x) / volume.diff(x)
    layer = {"u": speed, "v": 0 * x, "T": 300 + (volume - 1) / 0.05}
    data = sample(layer, "T", y=AXIS, x=AXIS)
    assert velocity_error(layer, data, "data.steady=true", "fluid.variable_density=true") < 0.004
    assert velocity_error(layer, data, "data.steady=true") > 0.1


@pytest.mark.parametrize(
    ("excess", "overrides", "varies"),
    [(40, (), False), (600, (), True), (600, ("fluid.variable_density=false",), False)],
)
def test_the_equations_are_chosen_by_the_temperature(excess, overrides, varies):
    lump = {"T": 293.15 + excess * sympy.exp(-((x - 1) ** 2 + (y - 1 - t) ** 2) * 20)}
    problem = pose(
        configure(["case=bos", "fluid=air", *overrides]), sample(lump, "T", t=np.arange(4) / 50, y=AXIS, x=AXIS)
    )
    assert problem.system.has_variable_density == varies and any("paths" in label for label in problem.recipe.labels)


def test_a_hot_layer_gives_its_speed_and_its_heat_flux(fit):
    """Upstream of a flat flame, conduction balances the flow: the flux of heat from ambient is zero everywhere."""
    from scipy.integrate import solve_ivp

    y_axis, speed, alpha = np.linspace(0, 2, 40), 0.3, 0.1
    layer = solve_ivp(
        lambda _, v: speed * (v - 1) / (alpha * v**0.7), (0, 2), [1.05], t_eval=y_axis, rtol=1e-10, atol=1e-12
    )
    data = {"y": y_axis, "x": AXIS[:14], "T": 300 * np.tile(layer.y.T, 14)}
    fluid = {
        "nu": 0.1,
        "rho": 1.2,
        "alpha": alpha,
        "beta": 1 / 300,
        "ambient": 300,
        "heat_capacity": 1000,
        "gravity": [0, 0],
        "variable_density": True,
    }
    run = fit(
        data,
        "case=bos",
        "data.steady=true",
        "scales.velocity=1",
        "train.max_steps=400",
        "train.batch=256",
        "train.diagnose=false",
        fluid=fluid,
    )
    found = run.predict(["heat_flux"], x=0.5, y=y_axis[10:35])
    assert found["v"] == pytest.approx(speed * layer.y[0, 10:35], rel=0.05)
    assert np.abs(found["heat_flux_y"]).max() < 0.05 * 1.2 * 1000 * speed * (found["T"].max() - 300)
