"""Data that cannot support the full equations is fitted for what it can support."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from flows import BELTRAMI, QUIET, VISCOUS, sample, vortices
from vendors import FORMATS, Frame

import hiddenflow
from hiddenflow import HiddenflowError
from hiddenflow.cli import main
from hiddenflow.configure import configure
from hiddenflow.data.preparation.planarity import divergence_share
from hiddenflow.fitting.schedule import Budget
from hiddenflow.fitting.sizing import choose_sizes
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
    assert "plus a spline" in run.field.describe() and "not_planar" in findings(run)
    assert np.std((found["u"] - flow["u"])[withheld]) < 0.01
    curl = -0.9 * np.sin(3 * AXIS) - 1.4 * np.cos(14 * AXIS[:, None])
    assert np.std(found["vorticity_z"] - curl) < 0.15 * np.std(curl)


def test_continuity_alone_is_given_up_in_a_plane_that_the_flow_crosses(fit):
    data = sample(BELTRAMI, "uvw", t=np.array([0, 0.01]), z=np.array([0.4]), y=AXIS[::3], x=AXIS[::3])
    run = fit(data, "case=piv_continuity", "train.batch=256", "train.max_steps=300")
    assert (run.system.axes, run.system.fields, run.system.equations) == (["t", "x", "y"], ["u", "v", "w"], {})
    np.testing.assert_allclose(run.predict(t=0, x=AXIS[::3], y=0)["w"], data["w"][0, 0, 0], atol=0.1)


def test_weak_eddies_in_a_fast_stream_get_their_pressure(fit):
    times, axis = np.arange(20) * 0.005, np.linspace(0, 0.1, 32)
    now, y, x = np.meshgrid(times, axis, axis, indexing="ij")
    k = 2 * np.pi / 0.08
    size, phase = 0.005 * np.exp(-2e-6 * k * k * now), k * (x - now)
    flow = {"u": 1 + size * np.sin(phase) * np.cos(k * y), "v": -size * np.cos(phase) * np.sin(k * y)}
    settings = ("case=piv", "fluid.nu=1e-6", "fluid.rho=1000", "train.batch=512", "train.max_steps=800")
    run = hiddenflow.load(fit({"t": times, "y": axis, "x": axis, **flow}, *settings).path)
    true = 250 * size**2 * (np.cos(2 * phase) + np.cos(2 * k * y))
    error = run.predict(t=now, y=y, x=x)["p"] - true
    assert np.std(error - error.mean(axis=(1, 2), keepdims=True)) < 0.15 * np.std(true)

    standing = {name: np.broadcast_to(values[0], now.shape) for name, values in flow.items()}
    assert not pose(
        configure(settings), {"t": times, "y": axis, "x": axis, **standing}
    ).experiment.physics.scales.stream


def test_the_network_grows_with_the_eddies_and_the_budget():
    def width(wavenumber, seconds):
        t, y, x = np.meshgrid(np.linspace(0, 4, 30), np.linspace(0, 3, 90), np.linspace(0, 3, 90), indexing="ij")
        flow = {
            "u": np.sin(wavenumber * x) * np.cos(wavenumber * y),
            "v": -np.cos(wavenumber * x) * np.sin(wavenumber * y),
        }
        problem = pose(configure(PIV), {"t": t[:, 0, 0], "y": y[0, :, 0], "x": x[0, 0], **flow})
        return choose_sizes(
            problem.experiment, problem.settings.model, None, torch.device("cpu"), Budget(seconds)
        ).width

    assert width(1, 600) == width(8, 10) == 64 < width(4, 600) < width(8, 600)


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
