"""Axisymmetric flows, against exact solutions."""

import numpy as np
import pytest
import sympy
import torch
import xarray
from flows import BUOYANT_FLUID, BURGERS, NU, POISEUILLE, ROUND_COLUMN, VISCOUS, sample, strained_blob, x, y, z
from test_equations import largest_residual

import hiddenflow
from hiddenflow import HiddenflowError
from hiddenflow.configure import configure
from hiddenflow.equations.pdes import Boussinesq, HeatTransport
from hiddenflow.fields import AxisymmetricNetwork, Channels
from hiddenflow.physics.coordinates import Axisymmetric
from hiddenflow.physics.system import System

ROUND = ("geometry.axisymmetric=true", *VISCOUS, "train.batch=256")
STEADY = ("case=piv", "data.steady=true", *ROUND)
GRAVITY = {"g_x": 0, "g_y": -9.8}
BLOB = strained_blob(0.01)


class ForcedBoussinesq(Boussinesq):
    def __init__(self, dim, time=True):
        super().__init__(dim, time)
        self.equations["momentum_y"] += 9.8 * BUOYANT_FLUID["beta"] * (BLOB["T"] - BUOYANT_FLUID["ambient"])


def round_system(classes, time, swirl=False):
    classes = configure([f"case={classes}"]).equations if isinstance(classes, str) else dict(enumerate(classes))
    return System.from_classes(classes, 2, time, Axisymmetric(swirl))


@pytest.mark.parametrize(
    ("solution", "classes", "time", "alpha"),
    [
        (POISEUILLE, "piv", False, 0),
        (BURGERS, "piv", False, 0),
        (ROUND_COLUMN, "bos", True, 0.2),
        (BLOB, [ForcedBoussinesq, HeatTransport], True, 0.01),
    ],
    ids=["Hagen-Poiseuille", "Burgers", "column", "blob"],
)
def test_exact_solutions_have_no_residual(solution, classes, time, alpha):
    system, fluid = round_system(classes, time, "w" in solution), BUOYANT_FLUID | GRAVITY | {"alpha": alpha}
    assert system.fields == list(solution) and len(system.equations) == len(solution)
    assert largest_residual(system, solution, fluid) < 1e-8
    assert largest_residual(system, solution, fluid | {"nu": 2 * NU, "alpha": 2 * alpha}) > 0.01


@pytest.mark.parametrize("field", ["T", "u", "v", "w", "uu", "uv", "uw", "vw", "ww"])
def test_derivatives_are_those_of_the_revolved_field(field):
    """Any components in the plane, turned about the axis and differentiated in Cartesian space."""
    names = ["T", *"uvw", "uu", "uv", "uw", "vv", "vw", "ww"]
    plane = {name: sympy.sin((1 + i / 7) * x + y / (i + 1)) for i, name in enumerate(names)}
    r = sympy.sqrt(x**2 + z**2)
    turn = sympy.Matrix([[x / r, 0, -z / r], [0, 1, 0], [z / r, 0, x / r]])
    at_radius = {name: each.subs(x, r) for name, each in plane.items()}
    vector = turn * sympy.Matrix([at_radius[name] for name in "uvw"])
    tensor = turn * sympy.Matrix(3, 3, lambda i, j: at_radius["".join(sorted("uvw"[i] + "uvw"[j]))]) * turn.T
    index = tuple(map("uvw".find, field))
    whole = at_radius["T"] if field == "T" else vector[index[0]] if len(index) == 1 else tensor[index]
    for along in ("z", "zz", "xz", "yz", "xx"):
        ours = Axisymmetric(swirl=True).derivative(field, *along)
        parts = {symbol: symbol.name.split("__") for symbol in ours.free_symbols - {x}}
        ours = ours.subs({s: plane[name].diff(*axes) if axes else plane[name] for s, (name, *axes) in parts.items()})
        assert float((ours - whole.diff(*along)).subs({x: 0.7, y: 0.4, z: 0})) == pytest.approx(0, abs=1e-12)


def test_the_network_has_its_parities_and_the_derivatives_of_its_values():
    torch.manual_seed(0)
    network = AxisymmetricNetwork(3, 2, 2, 8, "sin", 2.0, odd=[0]).start_from_waves([1, 1, 1]).double()
    points = torch.randn(20, 3, dtype=torch.float64) / 3
    jets = network.jets(points, Channels((0, 1, 2), (((1, 1), (2, 2)), ((0, 1),))))
    first = torch.vmap(torch.func.jacrev(lambda point: network(point[None])[0]))(points)
    second = torch.vmap(torch.func.hessian(lambda point: network(point[None])[0]))(points)
    expected = [network(points), *first.unbind(2), second[..., 1, 1] + second[..., 2, 2], second[..., 0, 1]]
    torch.testing.assert_close(jets, torch.stack(expected))
    torch.testing.assert_close(network(points * torch.tensor([1, -1, 1])), jets[0] * torch.tensor([-1, 1]))


def test_a_pipe_gives_its_pressure_drop_and_its_flow(fit):
    """From a light sheet across the whole pipe, whose axis is at x = 5."""
    data = sample(POISEUILLE, "uv", y=np.linspace(0, 2, 15), x=np.linspace(-1, 1, 22))
    run = hiddenflow.load(fit(data | {"x": data["x"] + 5}, *STEADY, "geometry.axis=5", "train.max_steps=500").path)
    pressure = run.predict(x=0.3, y=[0.2, 1.8])["p"]
    assert pressure[0] - pressure[1] == pytest.approx(8 * NU * 1.6, rel=0.03)
    assert hiddenflow.plane_flow(run, "y", 1.0)["volume_flow"] == pytest.approx(np.pi / 2, rel=0.005)
    on_axis = run.predict(["all"], x=[0, -0.5], y=1)
    assert all(np.isfinite(values).all() for values in on_axis.values()) and on_axis["determined"].all()
    assert run.predict(x=0, y=1)["u"] == 0 and run.metrics["verdict"]["passed"]


def test_burgers_vortex_gives_its_pressure_and_can_be_revolved(fit):
    truth = sample(BURGERS, "uvwp", y=np.linspace(-1, 1, 17), x=np.linspace(0.04, 2, 25))
    run = fit(truth, *STEADY, "data.fields=[u,v,w]", "train.max_steps=700")
    assert hiddenflow.score(run, truth)["pressure"] < 2
    assert run.predict(["vorticity"], x=0, y=0)["vorticity_y"] == pytest.approx(-2 / (4 * NU), rel=0.03)

    volume = xarray.load_dataset(hiddenflow.export(run, format="netcdf", revolve=True, refine=0.5))
    radius = np.hypot(volume.x, volume.z)
    spin = (1 - np.exp(-(radius**2) / (4 * NU))) / radius**2
    assert volume.sizes["x"] == volume.sizes["z"]
    for name, exact in {"u": -volume.x / 2 - spin * volume.z, "w": -volume.z / 2 + spin * volume.x}.items():
        assert np.abs(volume[name] - exact).where(volume.valid == 1).max() < 0.02
    assert (volume.valid * (radius > 2.01)).sum() == 0
    assert hiddenflow.export(run, revolve=True, refine=0.3).exists()


def test_a_round_flow_is_recovered_from_its_temperature(fit):
    truth = sample(BLOB, "uvpT", t=np.linspace(0, 0.6, 13), y=np.linspace(0.1, 2.2, 36), x=np.linspace(0, 1.4, 25))
    fluid = BUOYANT_FLUID | {"alpha": 0.01}
    data = {name: truth[name] for name in "tyxT"}
    run = fit(data, *ROUND, "train.max_steps=1500", equations=[ForcedBoussinesq, HeatTransport], fluid=fluid)
    errors = hiddenflow.score(run, truth, 300)
    assert "particle paths of T" in run.metrics["terms"]
    assert errors["plume_velocity"] < 3 and errors["plume_pressure"] < 8


def test_what_cannot_be_round_is_refused(fit, vortex_run):
    data = sample(ROUND_COLUMN, "T", t=np.arange(3.0), y=np.arange(4.0), x=np.arange(4.0))
    with pytest.raises(HiddenflowError, match="gravity must lie along y"):
        fit(data, "case=bos", *ROUND, fluid=BUOYANT_FLUID | {"gravity": [-9.8, 0]})
    with pytest.raises(HiddenflowError, match="can be revolved"):
        hiddenflow.export(vortex_run, revolve=True)
