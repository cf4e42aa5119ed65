"""Boundary conditions: each is zero on a flow that meets it, and settles what the measurements leave open."""

import numpy as np
import pytest
import sympy
from flows import BUOYANT_FLUID, NU, TAYLOR_GREEN, VISCOUS, buoyant_layers, sample, vortices, x, y

from hiddenflow import HiddenflowError
from hiddenflow.configure import configure
from hiddenflow.configure.overrides import as_overrides
from hiddenflow.problem import pose

PIV = ("case=piv", *VISCOUS, "train.batch=256")
FLUID = BUOYANT_FLUID | {"heat_capacity": 5.0}
DISC = {"shape": "cylinder", "center": [1.5, 1.5], "radius": 0.5}
AXIS = np.linspace(0, np.pi, 14)
_square = (x - 1.5) ** 2 + (y - 1.5) ** 2
TURNING = {"u": -3 * (y - 1.5), "v": 3 * (x - 1.5), "p": 9 * _square, "T": 300 + _square}


def largest_residuals(solution, **settings):
    """Of each condition, with the fields and their derivatives from `solution` at t = 0."""
    data = sample(TAYLOR_GREEN | {"T": 300 + x}, "uvT", t=np.arange(3.0) / 10, y=AXIS, x=AXIS)
    problem = pose(configure(["case=bos", *as_overrides(settings | {"fluid": FLUID})]), data)
    [boundary] = problem.experiment.physics.boundaries
    values = dict(zip(("x", "y", "n_x", "n_y"), [*boundary.positions.T, *boundary.normals.T], strict=True)) | FLUID
    for name, *along in (symbol.split("__") for symbol in boundary.conditions.symbols):
        if name in solution:
            exact = sympy.sympify(solution[name]).subs("t", 0)
            found = sympy.lambdify([x, y], exact.diff(*along) if along else exact)(values["x"], values["y"])
            values["__".join([name, *along])] = found
    equations = boundary.conditions.equations.values()
    return [np.abs(sympy.lambdify(list(values), each)(*values.values())).max() for each in equations]


@pytest.mark.parametrize(
    ("solution", "holds", "fails"),
    [
        (TAYLOR_GREEN, {"x_max": {"velocity": "slip"}}, {"x_max": {"velocity": "no_slip"}}),
        ({"u": y, "v": 0}, {"y_max": {"velocity": [np.pi, 0]}}, {"y_max": {"velocity": "slip"}}),
        (
            TAYLOR_GREEN | {"T": 300 + y**2 + x},
            {"y_min": {"velocity": "symmetry"}},
            {"x_min": {"velocity": "symmetry"}},
        ),
        ({"T": 300 + x}, {"x_min": {"temperature": 300}}, {"x_max": {"temperature": 300}}),
        ({"T": 300 + 3 * x}, {"x_max": {"heat_flux": 6}}, {"x_min": {"heat_flux": 6}}),
    ],
    ids=["slip", "moving wall", "symmetry", "temperature", "heat flux"],
)
def test_conditions_on_faces(solution, holds, fails):
    assert max(largest_residuals(solution, boundaries=holds)) < 1e-9
    assert max(largest_residuals(solution, boundaries=fails)) > 0.1


@pytest.mark.parametrize(
    ("holds", "fails"),
    [
        ({"rotation": 3}, {"rotation": -3}),
        ({"velocity": "slip"}, {"no_slip": True}),
        ({"temperature": 300.25}, {"temperature": 301}),
        ({"heat_flux": -2}, {"heat_flux": 2}),
    ],
    ids=["rotation", "slip", "temperature", "heat flux"],
)
def test_conditions_on_a_solid(holds, fails):
    met, unmet = (max(largest_residuals(TURNING, geometry={"solids": [DISC | each]})) for each in (holds, fails))
    assert met < 0.01 * unmet


@pytest.mark.slow
def test_a_wall_beyond_the_view_carries_the_flow_to_it(fit):
    data = sample(TAYLOR_GREEN, "uv", t=np.linspace(0, 1, 6), y=np.linspace(0.9, 2.8, 12), x=np.linspace(0, 3, 16))
    truth = sample(TAYLOR_GREEN, "uv", t=np.array([0.5]), y=np.linspace(0, 0.5, 5), x=data["x"])
    errors = []
    for more in ([], ["boundaries.y_min.velocity=symmetry"]):
        run = fit(data, *PIV, "geometry.region=box", "geometry.bounds.y=[0,2.8]", "train.max_steps=1000", *more)
        found = run.predict(t=0.5, y=truth["y"][:, None], x=truth["x"])
        errors.append(np.sqrt(np.mean([(found[name] - truth[name]) ** 2 for name in "uv"])))
    assert errors[1] < 0.03 and errors[1] < errors[0] / 2


@pytest.mark.slow
def test_walls_give_a_hidden_temperature_its_level(fit):
    """Between a warm and a cold wall, the buoyancy of an even gradient drives a cubic profile."""
    slot = {"u": 0 * x, "v": 9.8 * 0.05 * 2 * x * (1 - x) * (1 - 2 * x) / (6 * NU), "T": 305 - 4 * x}
    truth = sample(slot, "uvT", y=np.linspace(0, 1, 14), x=np.linspace(0, 1, 16))
    walls = {"x_min": {"temperature": 305, "velocity": "no_slip"}, "x_max": {"heat_flux": -8}}
    run = fit(
        truth,
        "case=bos",
        "data.steady=true",
        "data.fields=[u,v]",
        "train.max_steps=800",
        "train.batch=256",
        fluid=FLUID,
        boundaries=walls,
    )
    assert np.abs(run.predict(y=truth["y"][:, None], x=truth["x"])["T"] - truth["T"]).max() < 0.15


def test_the_pressure_takes_its_level_from_a_point(fit):
    run = fit(vortices(), *PIV, "train.max_steps=20", boundaries={"pressure": {"at": [1, 2], "value": 101325}})
    np.testing.assert_allclose(run.predict(t=[0, 0.37, 1], x=1, y=2)["p"], 101325, rtol=0, atol=1e-3)


def test_the_pressure_takes_its_level_from_the_free_stream(fit):
    """Potential flow around a cylinder, in a view too small to hold any undisturbed fluid."""
    potential = (x - 1.5) * (1 + 0.25 / _square)
    axis = np.linspace(0.01, 3, 30)
    data = sample({"u": potential.diff(x), "v": potential.diff(y)}, "uv", y=axis, x=axis)
    reference = {"pressure": {"at": "free_stream", "speed": 1}}
    run = fit(data, *PIV, "data.steady=true", "train.max_steps=700", geometry={"solids": [DISC]}, boundaries=reference)
    assert run.predict(x=0.5, y=1.5)["p"] == pytest.approx(1 - 0.75**2, abs=0.02)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("boundaries.top.velocity=slip", "top is not one of"),
        ("boundaries.y_min.speed=1", "may have velocity"),
        ("boundaries.y_min.velocity=[1]", r"y_min\.velocity: .*vector \[u,v\]"),
        ("boundaries.y_min.temperature=300", "needs T among"),
        ("boundaries.y_min.velocity=slip geometry.walls=[y_min]", "two conditions"),
        ("boundaries.y_min.rotation=1", "for a cylinder"),
        ("boundaries.pressure.at=[9,9]", "not a point of the measured fluid"),
    ],
)
def test_a_condition_that_cannot_hold_is_refused(overrides, cause):
    with pytest.raises(HiddenflowError, match=cause):
        pose(configure([*PIV, *overrides.split()]), vortices())


def test_a_wall_in_celsius_is_refused():
    data = sample(buoyant_layers((0, 1), (1, 0), 9.8), "T", t=np.arange(3.0), y=AXIS, x=AXIS)
    with pytest.raises(HiddenflowError, match="kelvin"):
        pose(configure(["case=bos", *as_overrides({"fluid": FLUID}), "boundaries.y_min.temperature=45"]), data)
