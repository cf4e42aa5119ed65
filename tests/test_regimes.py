"""Data that cannot support the full equations is fitted for what it can support."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from flows import BELTRAMI, QUIET, VISCOUS, sample, vortices
from vendors import FORMATS, Frame

import hiddenflow
from hiddenflow import HiddenflowError
from hiddenflow.cli import main
from hiddenflow.configure import configure
from hiddenflow.data.preparation.planarity import divergence_share
from hiddenflow.problem import pose

PIV = ("case=piv", *VISCOUS, "train.batch=256")
AXIS = np.linspace(0, 3, 40)


def spreading():
    """A plane through a 3-D flow, with fine structure."""
    t, y, x = np.meshgrid(np.linspace(0, 0.5, 6), AXIS, AXIS, indexing="ij")
    return {
        "t": t[:, 0, 0],
        "y": AXIS,
        "x": AXIS,
        "u": np.sin(2 * x - t) + 0.1 * np.sin(14 * y),
        "v": 0.3 * np.cos(3 * x),
    }


def findings(run):
    return [finding["name"] for finding in run.metrics["verdict"]["findings"]]


def test_noise_is_not_taken_for_divergence():
    flow, rng = vortices(nodes=60), np.random.default_rng(0)
    assert divergence_share(hiddenflow.read(flow | {name: rng.normal(flow[name], 0.3) for name in "uv"})) == 0
    assert divergence_share(hiddenflow.read(spreading())) == pytest.approx(1, abs=0.1)


def test_a_flow_that_is_not_planar_keeps_its_divergence_and_its_detail(fit):
    flow = spreading()
    withheld = np.random.default_rng(0).random(flow["u"].shape) < 0.1
    run = hiddenflow.load(fit(flow | {"u": np.where(withheld, np.nan, flow["u"])}, *PIV, "train.max_steps=250").path)
    found = run.predict(["vorticity"], t=flow["t"][:, None, None], y=AXIS[:, None], x=AXIS)
    assert "p" not in found and findings(run) == ["not_planar"]
    assert np.std((found["u"] - flow["u"])[withheld]) < 0.01
    curl = -0.9 * np.sin(3 * AXIS) - 1.4 * np.cos(14 * AXIS[:, None])
    assert np.std(found["vorticity_z"] - curl) < 0.15 * np.std(curl)


def test_an_approximate_pressure_is_given_on_request_and_marked(fit):
    run = fit(spreading(), *PIV, "train.max_steps=5", "data.approximate_pressure=true")
    assert list(run.system.equations) == ["momentum_x", "momentum_y"] and "APPROXIMATE" in run.physics.scope.notes[0]
    assert "p_approximate [Pa]" in hiddenflow.export(run, format="csv", frames=1).read_text()


def test_stereo_stays_a_plane(fit):
    data = sample(BELTRAMI, "uvw", t=np.array([0, 0.01]), z=np.array([0.4]), y=AXIS[::3], x=AXIS[::3])
    run = fit(data, *PIV, "train.max_steps=300")
    assert (run.system.axes, run.system.fields, run.system.equations) == (["t", "x", "y"], ["u", "v", "w"], {})
    np.testing.assert_allclose(run.predict(t=0, x=AXIS[::3], y=0)["w"], data["w"][0, 0, 0], atol=0.1)


def test_frames_that_do_not_resolve_time_are_fitted_one_by_one(fit):
    flow = vortices(frames=3)
    signs = np.array([1, -1, 0.5])[:, None, None]
    flow |= {"t": np.array([0.0, 30, 60]), "u": signs * flow["u"], "v": signs * flow["v"]}
    run = hiddenflow.load(fit(flow, *PIV, "train.max_steps=900").path)
    found = run.predict(t=flow["t"][:, None, None], y=flow["y"][:, None], x=flow["x"])
    assert "p" not in found and findings(run) == ["time_not_resolved"] and found["valid"].all()
    np.testing.assert_allclose(found["u"], flow["u"], atol=0.04)
    assert not run.predict(t=10, x=1, y=1)["valid"] and "acceleration" not in run.quantities


def test_a_turbulent_mean_gets_its_pressure_from_the_reynolds_stresses(fit):
    """In a parallel flow, p + rho <vv> is constant across the stream."""
    phase, y, x = np.meshgrid(2 * np.pi * np.arange(24) / 24, AXIS, AXIS, indexing="ij")
    swing = {"u": -0.5 * np.cos(y) * np.sin(x + phase), "v": 0.5 * np.sin(y) * np.cos(x + phase)}
    data = {"t": np.arange(24.0), "y": AXIS, "x": AXIS, "u": 1 + swing["u"], "v": swing["v"]}
    run = fit(data, *PIV, "data.steady=true", "train.max_steps=600")
    expected = -2 * 0.125 * np.sin(AXIS) ** 2
    assert np.std(run.predict(x=1.5, y=AXIS)["p"] - expected) < 0.05 * np.std(expected)


@pytest.mark.slow
def test_scattered_outliers_count_for_little(fit):
    flow, rng = vortices(nodes=30), np.random.default_rng(0)
    truth, rows = hiddenflow.read(flow), rng.choice(flow["u"].size, 1200, replace=False)
    values = truth.values(rows) + (rng.random((1200, 1)) < 0.05) * rng.normal(0, 5, (1200, 2))
    data = dict(zip("txyuv", [*truth.points(rows).T, *values.T], strict=True))
    errors = []
    for robust in ("true", "false"):
        run = fit(data, *PIV, "train.max_steps=900", f"prepare.reject_outliers={robust}", "train.diagnose=false")
        errors.append(np.std(run.predict(t=0.4, y=flow["y"][:, None], x=flow["x"])["u"] - flow["u"][2]))
    assert errors[0] < 0.02 and errors[0] < errors[1] / 2


def test_uncalibrated_frames_are_refused_a_pressure_and_inspect_gives_a_command_that_runs(capsys):
    for number in (1, 2):
        Path(f"my run {number}.txt").write_text(FORMATS["OpenPIV"].write(Frame.random(8, 9)))
    with pytest.raises(HiddenflowError, match=r"data\.pixel.*data\.pulse.*data\.dt"):
        pose(configure(["case=piv", "fluid=water", "data.path=my run *.txt"]))
    assert main(["inspect", "my run 1.txt", "my run 2.txt", "--json", "--picture", "frame.png"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["format"], found["shape"], found["flagged"]) == ("OpenPIV", [2, 8, 9], 2) and "data.dt" in found[
        "needs"
    ]
    assert main([*shlex.split(found["command"])[1:], "train.max_steps=4", "run.dir=run", *QUIET]) == 0
    assert hiddenflow.load("run").system.fields == ["u", "v"] and Path("frame.png").stat().st_size
    calibration = ["data.pixel=1e-4", "data.pulse=1e-3", "data.dt=1e-3", "fluid=water"]
    assert main(["inspect", "my run *.txt", *calibration]) == 0
    assert capsys.readouterr().out.splitlines()[-1].startswith("hiddenflow fit case=piv ")
