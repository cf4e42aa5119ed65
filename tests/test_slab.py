"""A measured plane of a flow that crosses it."""

import numpy as np
import pytest
import sympy
import torch
from flows import NU, TAYLOR_GREEN, VISCOUS, sample, t, x, y, z
from sympy import cos, exp, sin

import hiddenflow
from hiddenflow.configure import configure
from hiddenflow.equations.pdes import NavierStokes
from hiddenflow.fitting.residuals import Residuals
from hiddenflow.physics.channels import Channels
from hiddenflow.physics.coordinates import Slab
from hiddenflow.physics.scales import Scales
from hiddenflow.physics.system import System
from hiddenflow.problem import pose
from hiddenflow.results.trust.through_plane import potential

PIV = ("case=piv", *VISCOUS, "train.batch=256")
AXES = {"t": np.linspace(0, 0.6, 7), "y": np.linspace(0, 5, 40), "x": np.linspace(0, 5, 40)}


def beltrami(tilt):
    """Waves whose vorticity is parallel to their velocity. Two lie in the plane, and two leave it, scaled by `tilt`."""
    velocity = sympy.zeros(3, 1)
    for size, phase, k in ((1, 0, (1, 0, 0)), (1, 1, (0, 1, 0)), (tilt, 2, (0.6, 0, 0.8)), (tilt, 3, (0, 0.8, -0.6))):
        k = sympy.Matrix(k)
        one = k.cross(sympy.Matrix([1, 1, 1])).normalized()
        angle = 1.5 * k.dot([x, y, z]) + phase
        velocity += size * exp(-NU * 1.5**2 * t) * (one * cos(angle) - k.cross(one) * sin(angle))
    return dict(zip("uvw", velocity, strict=True)) | {"p": -velocity.dot(velocity)}


def plane(tilt, names):
    return sample({name: each.subs(z, 0) for name, each in beltrami(tilt).items()}, names, **AXES)


def pressure_error(run, tilt):
    found = run.predict(t=AXES["t"][:, None, None], y=AXES["y"][:, None], x=AXES["x"])
    true = plane(tilt, "p")["p"]
    error = found["p"] - true
    return np.std(error - error.mean(axis=(1, 2), keepdims=True)), np.std(true), found


@pytest.mark.parametrize("has_w", [False, True])
def test_the_taylor_series_of_an_exact_flow_meets_the_slabs_equations(has_w):
    slab, flow = Slab(has_w, crossing=0.5, reach=0.02, degree=4), beltrami(1)
    system = System.from_classes({"flow": NavierStokes}, 2, True, slab)
    assert system.fields == (["u", "v", "w", "p"] if has_w else ["u", "v", "p"]) and system.parameters == ["nu", "rho"]
    points, jets = np.random.default_rng(0).random((5, 3)), []
    for output in system.outputs:
        name, _, power = output.partition("_z")
        order = int(power or 0)
        term = flow[name].diff(z, order).subs(z, 0) * 0.02**order / sympy.factorial(order) / (0.5 if order else 1)
        channels = [term, term.diff(t), term.diff(x), term.diff(y), term.diff(x, 2) + term.diff(y, 2)]
        jets.append(sympy.lambdify([t, x, y], channels)(*points.T))
    scales = Scales(1, 1, dict.fromkeys("txyuvwp", 0.0), dict.fromkeys("txyzuvwp", 1.0))
    residuals = Residuals(system, scales, {"nu": NU, "rho": 2}, Channels.for_system(system), heights=slab.heights())
    found = residuals(torch.tensor(points), torch.tensor(np.transpose(jets, (1, 2, 0))))
    assert found.shape == (4, 5 * 5) and found.abs().max() < 1e-5


def test_the_slab_thins_to_a_two_dimensional_flow_by_degrees():
    stirred = sample(TAYLOR_GREEN, "uv", **AXES)
    planes = [plane(tilt, "uv") for tilt in (0, 0.3, 0.4, 2)]
    systems = [pose(configure(PIV), each | {n: each[n] + stirred[n] for n in "uv"}).system for each in planes]
    assert not systems[0].coordinates.is_slab
    weak, stronger, full = (system.coordinates.crossing for system in systems[1:])
    assert 0 < weak < stronger < full == 1


def test_a_plane_gets_a_pressure_whose_error_is_within_its_interval(fit):
    run = hiddenflow.load(fit(plane(0.5, "uv"), *PIV, "train.max_steps=500").path)
    error, size, found = pressure_error(run, 0.5)
    assert "w" not in found and [each["name"] for each in run.metrics["verdict"]["findings"]] == ["not_planar"]
    assert error < 0.5 * size and 0.4 < error / found["p_std"].mean() < 2.5
    assert "p_std [Pa]" in hiddenflow.export(run, format="csv", frames=1).read_text()


def test_stereo_gives_a_truer_pressure_than_two_components(fit):
    stereo, planar = (fit(plane(1, names), *PIV, "train.max_steps=1200") for names in ("uvw", "uv"))
    error, _, found = pressure_error(stereo, 1)
    assert (stereo.system.axes, stereo.system.fields) == (["t", "x", "y"], ["u", "v", "w", "p"])
    assert np.std(found["w"] - plane(1, "w")["w"]) < 0.03 and error < 0.8 * pressure_error(planar, 1)[0]


def test_the_mean_of_frames_that_cross_the_plane_is_a_slab_too():
    frames = plane(2, "uv")
    signs = (-1.0) ** np.arange(6)[:, None, None]
    data = frames | {"t": np.arange(6.0), "u": 3 + signs * frames["u"][0], "v": signs * frames["v"][0]}
    system = pose(configure([*PIV, "data.steady=true"]), data).system
    assert system.coordinates.is_slab and system.fields == ["u", "v", "p", "uu", "uv", "vv"]


def test_a_gradient_is_integrated_and_a_curl_is_left_out():
    across, up = np.meshgrid((np.arange(60) + 0.5) * np.pi / 60, (np.arange(40) + 0.5) * np.pi / 40, indexing="ij")
    slopes = [2 * across * up + np.sin(across) * np.cos(up), across**2 - np.cos(across) * np.sin(up)]
    expected = across**2 * up
    np.testing.assert_allclose(potential(slopes, np.pi / np.array([60, 40])), expected - expected.mean(), atol=0.01)


def test_a_slab_is_resumed_and_reported_and_its_uncertainty_adds_to_what_the_plane_hides(fit):
    folder = fit(plane(1, "uvw"), *PIV, "train.max_steps=20", "model.layers=2", "model.width=16").path
    run = hiddenflow.resume(folder, "train.max_steps=20", data=plane(1, "uvw"))
    hidden = run.predict(t=0.3, x=2, y=2)["p_std"]
    run = hiddenflow.add_uncertainty(folder, data=plane(1, "uvw"))
    found = run.predict(t=0.3, x=2, y=2)
    assert run.metrics["steps"] == 40 and found["p_std"] > hidden > 0 and found["w_std"] > 0
    assert "p_std" in hiddenflow.write_report(run).read_text()
