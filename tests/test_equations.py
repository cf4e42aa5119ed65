"""The equations, against exact solutions."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import sympy
import torch
from flows import BELTRAMI, BUOYANT_FLUID, KOVASZNAY, NU, TAYLOR_GREEN, buoyant_layers

from hiddenflow.configure import configure
from hiddenflow.equations import expressions
from hiddenflow.fitting.formulas import Formula
from hiddenflow.fitting.residuals import Residuals
from hiddenflow.physics.channels import Channels
from hiddenflow.physics.scales import Scales
from hiddenflow.physics.system import System
from hiddenflow.physics.trees import from_tree, to_tree


def system_of(case, dim, time=True):
    return System.from_classes(configure([f"case={case}"]).equations, dim, time)


def largest_residual(system, solution, coefficients):
    """Feed exact jets, in arbitrary network units, through the path that training takes."""
    rng = np.random.default_rng(0)
    names = [*system.axes, *system.fields]
    offset = {name: rng.normal() for name in names}
    scales = Scales(0.7, 1.3, offset, {name: rng.uniform(0.5, 2) for name in names} | dict.fromkeys(system.space, 0.7))
    points, axes, channels = rng.random((50, len(system.axes))), sympy.symbols(system.axes), Channels.for_system(system)
    jets = np.zeros((1 + len(channels.first) + len(channels.second), len(points), len(system.fields)))
    for column, name in enumerate(system.fields):
        for along, channel in channels.index(system.axes).items():
            exact = sympy.diff(solution[name], *sympy.symbols(along)) if along else solution[name] - offset[name]
            values = sympy.lambdify(axes, exact)(*points.T) / scales.unit_of("__".join([name, *along]))
            jets[-1 if channel is None else channel, :, column] += values
    residuals = Residuals(system, scales, {name: coefficients[name] for name in system.parameters}, channels)
    return residuals(torch.tensor(scales.to_network(system.axes, points)), torch.tensor(jets)).abs().max().item()


@pytest.mark.parametrize(
    ("solution", "dim", "time"), [(TAYLOR_GREEN, 2, True), (KOVASZNAY, 2, False), (BELTRAMI, 3, True)]
)
def test_exact_solutions_satisfy_navier_stokes(solution, dim, time):
    system = system_of("piv", dim, time)
    assert largest_residual(system, solution, {"nu": NU, "rho": 2}) < 1e-11
    assert largest_residual(system, solution, {"nu": 2 * NU, "rho": 2}) > 0.01


@pytest.mark.parametrize(
    ("up", "across"), [((0, 1), (1, 0)), ((0.6, -0.8), (0.8, 0.6)), ((0, 0.6, 0.8), (0.6, 0.64, -0.48))]
)
def test_warm_fluid_rises_against_gravity(up, across):
    system, solution = system_of("bos", len(up)), buoyant_layers(up, across, 9.8)
    gravity = {f"g_{axis}": -9.8 * component for axis, component in zip("xyz", up, strict=False)}
    upside_down = {name: -value for name, value in gravity.items()}
    assert largest_residual(system, solution, BUOYANT_FLUID | gravity) < 1e-11
    assert largest_residual(system, solution, BUOYANT_FLUID | upside_down) > 1


@pytest.mark.parametrize(
    ("case", "dim", "time", "first", "second"),
    [("bos", 3, True, 4, 1), ("piv", 2, False, 2, 1), ("piv_continuity", 2, True, 2, 0)],
)
def test_only_the_derivatives_that_occur_are_carried(case, dim, time, first, second):
    channels = Channels.for_system(system_of(case, dim, time))
    assert (len(channels.first), len(channels.second)) == (first, second)


def test_unequal_second_derivatives_get_their_own_channels():
    system = System(["x", "y"], ["c"], {"e": sympy.sympify("c__x__x + 2*c__y__y + c__x__y")})
    assert len(Channels.for_system(system).second) == 3


def test_transport_is_recognised_only_in_its_plain_form():
    system = system_of("bos", 2)
    assert system.transported == {"T": ("heat", sympy.Symbol("alpha"), 1, 0)}
    assert replace(system, equations={"heat": system.equations["heat"] + sympy.Symbol("T")}).transported == {}


def test_equations_survive_being_saved():
    for residual in system_of("bos", 3).equations.values():
        assert from_tree(to_tree(residual)) == residual


def test_expressions_need_only_sympy():
    code = f"import runpy, sys; runpy.run_path({expressions.__file__!r}); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    "text",
    [
        *("sqrt(a**2 + b**2)", "a**(3/2) / sqrt(b)", "Max(a, 2e-5) - Min(a, b, 3e-5)", "a**(1e4*b)", "2**a - b**-2"),
        *("Heaviside(a - b) * sign(a - 2*b)", "atan2(a, 1e-5) + Abs(a - b)", "log(a) * exp(b) * erf(a)"),
        "sin(a) + cos(a) + tan(a) + asin(a) + acos(a) + atan(a) + sinh(a) + cosh(a) + tanh(a)",
    ],
)
def test_formulas_hold_for_values_as_small_as_si_makes_them(text):
    expression, values = sympy.sympify(text), np.random.default_rng(0).uniform(1e-6, 5e-5, (2, 20))
    found = Formula(expression)(dict(zip("ab", torch.tensor(values), strict=True)))
    exact = [float(expression.subs({"a": a, "b": b})) for a, b in values.T]
    np.testing.assert_allclose(found, exact, rtol=1e-10, atol=1e-20)


def test_a_root_has_a_finite_slope_at_rest():
    u = torch.zeros(3, requires_grad=True)
    Formula(sympy.sympify("u * sqrt(u**2 + v**2)"))({"u": u, "v": 0 * u}).sum().backward()
    assert u.grad.abs().max() < 1e-15
