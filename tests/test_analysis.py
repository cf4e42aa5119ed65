"""Derived quantities and integrals, on runs whose network is replaced by an exact solution."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
import sympy
from flows import BELTRAMI, BUOYANT_FLUID, BURGERS, NU, TAYLOR_GREEN, VISCOUS, buoyant_layers, t, vortices, x, y, z

import hiddenflow
from hiddenflow import HiddenflowError
from hiddenflow.cli import main
from hiddenflow.geometry import Box, Cylinder, Domain, Mask
from hiddenflow.physics.coordinates import CARTESIAN, Axisymmetric
from hiddenflow.physics.scales import Scales
from hiddenflow.physics.system import System
from hiddenflow.results.gauge import Gauge

UNIT = 1.7


@dataclass
class Exact:
    """A field of SymPy expressions, for a network whose every unit is UNIT."""

    solution: dict
    axes: list

    @property
    def trained(self):
        return self

    def evaluate(self, points, channels):
        fields = sympy.Matrix(list(self.solution.values()))
        rows = [fields / UNIT, *(fields.diff(self.axes[column]) for column in channels.first)]
        values = [
            [sympy.lambdify(self.axes, field)(*UNIT * points.T) + 0 * points[:, 0] for field in row] for row in rows
        ]
        return np.transpose(values, (0, 2, 1))


@pytest.fixture
def exact(vortex_run):
    def make(solution, lower=0.0, upper=3.0, times=None, solids=(), coordinates=CARTESIAN):
        axes = [t, x, y, z][: 4 if "w" in solution and not coordinates.is_round else 3]
        names, dim = [*map(str, axes), *solution], len(axes) - 1
        box = Box(np.full(dim, lower, float), np.full(dim, upper, float))
        physics = replace(
            vortex_run.physics,
            system=System(list(map(str, axes)), list(solution), {}, coordinates),
            scales=Scales(1, 1, dict.fromkeys(names, 0), dict.fromkeys(names, UNIT)),
            domain=Domain(box, box, list(solids), coordinates.is_round),
            fluid=BUOYANT_FLUID | {"heat_capacity": 5.0},
        )
        return replace(
            vortex_run,
            **{"physics": physics, "field": Exact(solution, axes), "gauge": Gauge(0, [0] * dim, [], [0], [])},
            informed=Mask(np.zeros(1), np.ones(1, bool)),
            times=np.linspace(0, 1, 5) if times is None else times,
        )

    return make


def test_quantities_of_taylor_green_vortices(exact):
    when, a, b = np.random.default_rng(0).random((3, 20))
    found, decay = exact(TAYLOR_GREEN).predict(["all"], t=when, x=a, y=b), np.exp(-2 * NU * when)
    stretch, spin = decay * np.cos(a) * np.cos(b), decay * np.sin(a) * np.sin(b)
    expected = {"vorticity_z": 2 * spin, "q_criterion": spin**2 - stretch**2, "strain_rate": 2 * stretch}
    expected |= {
        "dissipation": 4 * NU * stretch**2,
        "acceleration_x": decay**2 * np.sin(2 * a) / 2 - 2 * NU * found["u"],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, atol=1e-12)


def test_a_beltrami_flow_is_its_own_vorticity(exact):
    found = exact(BELTRAMI).predict(
        ["vorticity"], **dict(zip("txyz", np.random.default_rng(0).random((4, 9)), strict=True))
    )
    for axis, component in zip("xyz", "uvw", strict=True):
        np.testing.assert_allclose(found[f"vorticity_{axis}"], found[component])


def test_volume_and_heat_flow_through_a_plane(exact):
    flows = hiddenflow.plane_flow(exact(buoyant_layers((0, 1), (1, 0), 9.8)), "x", 1.0, times=[0])
    assert flows["volume_flow"] == pytest.approx(0.3 * 3)
    assert flows["heat_flow"] == pytest.approx(2 * 5 * 3 * 4 * (0.3 * np.sin(1) - 0.2 * np.cos(1)))
    in_3d = hiddenflow.plane_flow(exact(BELTRAMI), "z", 2.0, times=[0])
    assert in_3d["volume_flow"] == pytest.approx(9 * (1 - np.cos(3)) + 6 * np.sin(3), rel=1e-3)


def test_statistics_and_the_strouhal_number_of_an_oscillation(exact):
    wave = sympy.sin(2 * sympy.pi * 0.37 * t)
    solution = {"u": 1 + x * wave, "v": -y * wave}
    spectrum = hiddenflow.probe_spectrum(exact(solution, times=np.arange(80) / 4), [1, 2], length=2, speed=4)
    assert spectrum["strouhal"] == pytest.approx(0.37 / 2, rel=0.003)
    assert spectrum["power"]["v"].sum() * spectrum["frequency"][1] == pytest.approx(2, rel=0.01)
    found = hiddenflow.time_statistics(exact(solution), [[1, 2]], times=np.arange(16) / 16 / 0.37)
    assert [found[name][0] for name in ("u", "uu", "uv", "vv")] == pytest.approx([1, 0.5, -1, 2])
    assert hiddenflow.probe_spectrum(exact(solution, times=np.arange(9) / 4), [1, 2])["peak_frequency"] is None


def test_lift_and_added_mass_of_a_cylinder_in_potential_flow(exact):
    stream, circulation, square = 1 + t / 2, 1.5, x**2 + y**2
    potential = stream * x * (1 + 0.25 / square)
    u, v = (
        potential.diff(x) + circulation * y / square / (2 * sympy.pi),
        potential.diff(y) - circulation * x / square / (2 * sympy.pi),
    )
    body = Cylinder(np.zeros(2), 0.5, np.array([0, 0, 1.0]))
    run = exact({"u": u, "v": v, "p": -2 * (potential.diff(t) + (u**2 + v**2) / 2)}, -3, 3, solids=[body])
    for force in (hiddenflow.body_force(run, times=[1]), hiddenflow.body_force(run, circle=[0, 0, 0.5], times=[1])):
        assert force["force_y"] == pytest.approx(2 * 1.5 * circulation, rel=1e-3)
        assert force["force_x"] == pytest.approx(2 * 2 * np.pi * 0.25 * 0.5, rel=0.01)
        assert force["force_y_std"] < 0.01 * force["force_y"] and force.units["force_y"] == "N/m"
    force = hiddenflow.body_force(run, times=[1], speed=1.5)
    assert force["area"] == pytest.approx(1, rel=0.01)
    assert np.hypot(force["cd"], force["cl"]) == pytest.approx(np.hypot(4.5, np.pi / 2) / 1.5**2, rel=0.02)
    with pytest.raises(HiddenflowError, match="surround"):
        hiddenflow.body_force(run, circle=[2.4, 0, 0.5])


def test_cp_around_a_cylinder_in_potential_flow(exact):
    potential = -1.5 * x * (1 + 0.04 / (x**2 + y**2))
    u, v = potential.diff(x), potential.diff(y)
    body = Cylinder(np.zeros(2), 0.2, np.array([0, 0, 1.0]))
    run = replace(exact({"u": u, "v": v, "p": 7 - u**2 - v**2}, -3, 3, solids=[body]), spacing=np.full(2, 0.01))
    wall = hiddenflow.surface_loads(run)
    assert wall["speed"] == pytest.approx(1.5, rel=0.01) and wall.units["wall_shear_x_std"] == "Pa"
    np.testing.assert_allclose(wall["cp"], 1 - 4 * (wall["y"] / 0.2) ** 2, atol=0.03)
    assert 0 < wall["cp_std"].max() < 0.2 and (np.diff(np.arctan2(wall["y"], wall["x"])) > -0.01).all()
    assert hiddenflow.surface_loads(run, speed=3)["cp"].max() == pytest.approx(1, abs=0.01)


def test_shear_and_heat_transfer_on_a_wall_and_what_a_thin_layer_leaves_in_doubt(exact):
    def wall(thickness):
        layer = sympy.exp(-y / thickness)
        run = exact({"u": 3 * (1 - layer), "v": 0 * x, "T": BUOYANT_FLUID["ambient"] + 10 * layer})
        return hiddenflow.surface_loads(replace(run, spacing=np.full(2, 0.05)), "y_min", length=2)

    thick, thin = wall(1), wall(0.05)
    np.testing.assert_allclose(thick["wall_shear_x"], 2 * NU * 3)
    np.testing.assert_allclose(thick["heat_flux"], 2 * 5 * 0.2 * 10)
    np.testing.assert_allclose(thick["nusselt"], 2)
    assert thick.units["heat_flux"] == "W/m^2" and not thick["wall_shear_y"].any()
    for name in ("wall_shear_x", "nusselt"):
        assert (thick[f"{name}_std"] < 0.01 * thick[name]).all() and (thin[f"{name}_std"] > 0.3 * thin[name]).all()


def test_figures_carry_a_failed_verdict_and_bad_requests_are_refused(vortex_run, fit):
    run = fit(vortices(), "case=piv", *VISCOUS, "train.max_steps=5")
    with pytest.warns(UserWarning, match="Do not rely"):
        assert "not converged" in hiddenflow.surface_loads(run, "x_max").verdict
    assert not hiddenflow.surface_loads(vortex_run).verdict
    for request, cause in (({"surface": "top"}, "y_max"), ({"surface": 1}, "1 solids"), ({"speed": 0}, "positive")):
        with pytest.raises(HiddenflowError, match=cause):
            hiddenflow.surface_loads(vortex_run, **request)


def test_the_command_prints_json(vortex_run, capsys):
    assert main(["analyse", str(vortex_run.path), "--plane", "y=0.5"]) == 0
    assert json.loads(capsys.readouterr().out)["volume_flow"][0] == pytest.approx(-np.sin(3) * np.sin(0.5), abs=0.01)
    assert main(["analyse", str(vortex_run.path), "--force"]) == 0
    assert len(json.loads(capsys.readouterr().out)["force_x"]) == 6
    assert main(["analyse", str(vortex_run.path), "--surface", "--times", "0.5"]) == 0
    assert json.loads(capsys.readouterr().out)["units"]["p_std"] == "Pa"
    assert main(["analyse", str(vortex_run.path), "--force", "--difference", "3"]) == 2
    with pytest.raises(HiddenflowError, match="cannot give heat_flux"):
        vortex_run.predict(["heat_flux"], t=0, x=1, y=1)


def test_quantities_of_a_round_flow_are_those_of_the_volume(exact):
    radius = sympy.sqrt(x**2 + z**2)
    u, v, w = (BURGERS[name].subs(x, radius) for name in "uvw")
    volume = exact({"u": (u * x - w * z) / radius, "v": v, "w": (u * z + w * x) / radius})
    plane = exact({name: BURGERS[name] for name in "uvw"}, coordinates=Axisymmetric(swirl=True))
    where = dict(zip("txy", 0.1 + np.random.default_rng(0).random((3, 9)), strict=True))
    found = plane.predict(["all"], **where)
    for name, values in volume.predict(["all"], **where, z=0).items():
        np.testing.assert_allclose(found[name], values, atol=1e-10, err_msg=name)


def test_a_sphere_in_creeping_flow_has_stokes_drag(exact):
    speed, r = 1e-5, sympy.sqrt(x**2 + (y - 1.5) ** 2)
    stream = speed * x**2 / 2 * (1 - 1.5 * 0.3 / r + 0.5 * 0.3**3 / r**3)
    solution = {"u": -stream.diff(y) / x, "v": stream.diff(x) / x, "p": -1.5 * 2 * NU * speed * 0.3 * (y - 1.5) / r**3}
    sphere = Cylinder(np.array([0, 1.5]), 0.3, np.array([0, 0, 1.0]))
    force = hiddenflow.body_force(exact(solution, solids=[sphere], coordinates=Axisymmetric()), times=[0])
    assert "force_x" not in force and force["force_y"] == pytest.approx(6 * np.pi * 2 * NU * 0.3 * speed, rel=0.002)
    assert force["area"] == pytest.approx(np.pi * 0.3**2, rel=0.02) and force["cd"] > 0 and "cl" not in force
