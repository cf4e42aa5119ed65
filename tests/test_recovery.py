"""Short fits, judged by the fields that they were not given."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import sympy
from flows import KOVASZNAY, NU, QUIET, VISCOUS, buoyant_layers, sample, vortices, x, y
from scipy.interpolate import make_interp_spline

import hiddenflow
from hiddenflow.simulate.plume import Plume

AIR = ("case=bos", "fluid=air")
SHORT = ("train.max_steps=700", "train.batch=256")
LONGER = ("train.max_steps=3000", "train.batch=256")


def temperature(plume):
    return {name: plume[name] for name in "tyxT"}


def test_the_demo_plume_gives_up_its_velocity_and_pressure(fit, plume):
    run = fit(temperature(plume), *AIR, "train.max_steps=1500")
    errors = hiddenflow.score(run, plume, 293.15)
    assert errors["plume_velocity"] < 3 and errors["plume_pressure"] < 10 and errors["temperature"] < 2


@pytest.mark.slow
def test_noise_gaps_and_uneven_axes_are_borne(fit, plume):
    rng, data = np.random.default_rng(0), temperature(plume)
    data["T"] = np.where(rng.random(data["T"].shape) < 0.01, np.nan, data["T"] + rng.normal(0, 0.2, data["T"].shape))
    data |= {
        "t": np.delete(data["t"], 9),
        "y": np.delete(data["y"], 30),
        "T": np.delete(np.delete(data["T"], 9, 0), 30, 1),
    }
    run = fit(data, *AIR, *LONGER)
    assert hiddenflow.score(run, plume, 293.15)["plume_velocity"] < 12
    assert run.metrics["misfit_held_out/T"] == pytest.approx(0.25, abs=0.08)


def test_units_origin_and_time_offset_do_not_matter(fit, plume):
    """Millimetres, milliseconds, grams and Celsius, far from the origin."""
    moved = {"t": 1e3 * plume["t"] + 1e9, "x": 1e3 * plume["x"] + 5e3, "y": 1e3 * plume["y"] - 70}
    fluid = {"nu": 1.516e-2, "alpha": 2.074e-2, "rho": 1.204e-6, "ambient": 20, "gravity": [0, -9.8e-3]}
    in_si = fit(temperature(plume), *AIR, *SHORT).predict(t=plume["t"][20], x=plume["x"], y=plume["y"][:, None])
    other = fit(
        moved | {"T": plume["T"].astype(float) - 273.15}, *AIR, *SHORT, **{f"fluid.{k}": v for k, v in fluid.items()}
    )
    other = other.predict(t=moved["t"][20], x=moved["x"], y=moved["y"][:, None])
    for name, converted in {"u": other["u"], "v": other["v"], "p": 1e6 * other["p"], "T": other["T"] + 273.15}.items():
        assert np.std(converted - in_si[name]) < 0.05 * np.std(in_si[name]), name


@pytest.mark.slow
def test_the_vertical_axis_does_not_matter(fit, plume):
    turn = {name: plume[name].transpose(0, 2, 1) for name in "uvpT"}
    sideways = turn | {"t": plume["t"], "x": -plume["y"], "y": plume["x"], "u": -turn["v"], "v": turn["u"]}
    errors = [
        hiddenflow.score(fit(temperature(truth), *AIR, *SHORT, f"fluid.gravity={g}"), truth, 293.15)["plume_velocity"]
        for truth, g in ((plume, [0, -9.8]), (sideways, [9.8, 0]))
    ]
    assert max(errors) < 6 and abs(errors[0] - errors[1]) < 1.5


def test_pressure_from_velocity_has_zero_mean_at_any_time(vortex_run):
    assert hiddenflow.score(vortex_run, vortices("uvp"))["pressure"] < 2
    axis = np.linspace(0, 3, 200)
    for t in (0, 0.437, 1):
        found = vortex_run.predict(t=t, x=axis, y=axis[:, None])
        assert abs(found["p"][found["valid"]].mean()) < 0.01 * found["p"].std()


def test_a_steady_flow_and_its_viscosity(fit):
    truth = sample(KOVASZNAY, "uvp", y=np.linspace(0, 1, 30), x=np.linspace(0, 1, 30))
    run = fit(
        truth, "case=piv", "data.fields=[u,v]", "data.steady=true", *VISCOUS, "fluid.nu=0.2", "infer=[nu]", *SHORT
    )
    assert run.coefficients["nu"] == pytest.approx(NU, rel=0.03)
    assert hiddenflow.score(run, truth)["pressure"] < 4


@pytest.mark.slow
def test_diffusivity_and_expansion_are_learnt(fit, plume):
    run = fit(plume, *AIR, "data.fields=[u,v,T]", "fluid.alpha=4e-5", "fluid.beta=2e-3", "infer=[alpha,beta]", *LONGER)
    assert run.coefficients["alpha"] == pytest.approx(2.074e-5, rel=0.1)
    assert run.coefficients["beta"] == pytest.approx(3.4e-3, rel=0.1)


@pytest.mark.slow
def test_temperature_from_velocity_is_anchored_by_the_far_field(fit, plume):
    run = fit(plume, *AIR, "data.fields=[u,v]", *LONGER)
    assert hiddenflow.score(run, plume, 293.15)["temperature"] < 40
    assert "far field" in run.gauge.description[0]


def test_a_probe_anchors_temperature_and_the_pressure_follows(fit):
    axis = np.linspace(0, 3, 12)
    truth = sample(buoyant_layers((0, 1), (1, 0), 9.8), "uvT", t=np.linspace(0, 1, 8), y=axis, x=axis)
    fluid = ("fluid.alpha=0.2", "fluid.beta=0.05", "fluid.ambient=300", *VISCOUS)
    probe = (f"anchor.at=[{axis[5]},1]", f"anchor.T={truth['T'][:, 0, 5].mean()}")
    run = fit(truth, "case=bos", "data.fields=[u,v]", *fluid, *probe, *SHORT)
    found = run.predict(t=truth["t"][4], x=axis, y=axis[:, None])
    assert np.abs(found["T"] - truth["T"][4]).mean() < 0.1
    assert found["p"].std() < 0.1


def test_given_uncertainties_discount_bad_samples(fit):
    data, rng = vortices(), np.random.default_rng(0)
    bad = rng.random(data["u"].shape) < 0.3
    data |= {"u": data["u"] + bad, "u_std": np.where(bad, 10, 0.01)}
    assert hiddenflow.score(fit(data, "case=piv_continuity", *SHORT), vortices())["velocity"] < 5


def test_without_physics_a_fit_stops_before_it_learns_the_noise(fit):
    data, rng = vortices(), np.random.default_rng(0)
    noisy = data | {name: data[name] + rng.normal(0, 0.2, data[name].shape) for name in "uv"}
    run = fit(noisy, "case=mlp", "train.max_steps=5000")
    assert run.metrics["ended_by"] == "held-out error"
    assert hiddenflow.score(run, data)["velocity"] < 30  # the noise is 45 %


@pytest.mark.slow
def test_with_no_budget_a_fit_ends_by_itself(fit):
    run = fit(vortices(), "case=piv", *VISCOUS, "train.batch=64", "model.width=24", "model.layers=2")
    assert run.metrics["ended_by"] == "settling" and run.metrics["steps"] < 10_000
    assert hiddenflow.score(run, vortices("uvp"))["pressure"] < 2


def test_the_dye_example_adds_an_equation_from_its_config():
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "dye" / "run.py"))
    errors = example["main"]([*QUIET, *SHORT, "run.dir=dye"])
    assert errors["velocity"] < 5 and errors["pressure"] < 10
    assert "residual_dye" in hiddenflow.load("dye").diagnose(np.ones((1, 3)))


def test_a_volume_gives_up_its_velocity_and_pressure(fit):
    """The 2-D plume, drawn out along z and turned about y so that it varies along every axis.

    Nothing can show a drift along the direction in which it is drawn out, so that component is not judged.
    """
    plume = Plume(frames=12).record()
    cos, sin, across = 0.8, 0.6, np.linspace(-0.015, 0.015, 18)
    along = cos * across + sin * across[:, None]
    fields = {
        name: make_interp_spline(plume["x"], plume[name][:, ::2], axis=2)(along).transpose(0, 2, 1, 3)
        for name in "uvpT"
    }
    truth = {"t": plume["t"], "z": across, "y": plume["y"][::2], "x": across} | fields
    truth |= {"u": cos * fields["u"], "w": sin * fields["u"]}
    run = fit(
        {name: truth[name] for name in "tzyxT"},
        *AIR,
        "train.max_steps=1200",
        "train.batch=256",
        "model.width=64",
        "train.diagnose=false",
    )
    found = run.predict(t=truth["t"][:, None, None, None], z=across[:, None, None], y=truth["y"][:, None], x=across)
    is_warm = truth["T"] > 294.15
    true = np.array([fields["u"], fields["v"]])[:, is_warm]
    error = np.array([cos * found["u"] + sin * found["w"], found["v"]])[:, is_warm] - true
    assert np.linalg.norm(error) < 0.1 * np.linalg.norm(true)
    assert hiddenflow.score(run, truth, 293.15)["plume_pressure"] < 25


def test_a_steady_plume_gives_up_its_velocity(fit):
    """Yih's plume above a line source, at a Prandtl number of 2, which is exact where the plume is thin."""
    nu, lift = 2e-5, 9.8 * 3.4e-3
    width = 3.5e-3 * (y / 0.05) ** 0.4
    stream = 10 / 3 * nu * y / width * sympy.tanh(x / width)
    u, v = -stream.diff(y), stream.diff(x)
    excess = (u * v.diff(x) + v * v.diff(y) - nu * v.diff(x, 2)) / lift
    truth = sample(
        {"u": u, "v": v, "T": 293.15 + excess}, "uvT", y=np.linspace(0.05, 0.08, 30), x=np.linspace(-0.009, 0.009, 41)
    )
    fluid = {"nu": nu, "alpha": nu / 2, "rho": 1.2, "beta": 3.4e-3, "ambient": 293.15}
    run = fit(
        {name: truth[name] for name in "yxT"},
        "case=bos",
        "data.steady=true",
        "train.max_steps=1500",
        "train.batch=256",
        fluid=fluid,
    )
    assert hiddenflow.score(run, truth, 293.15)["plume_velocity"] < 8
