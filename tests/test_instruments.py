"""Several instruments in one fit, and how each sees the flow."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from flows import BELTRAMI, TAYLOR_GREEN, VISCOUS, lamb_oseen, sample, vortices, window_means, x, y
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import hiddenflow
from hiddenflow import HiddenflowError
from hiddenflow.configure import configure
from hiddenflow.problem import pose

PIV = ("case=piv", *VISCOUS, "train.batch=256")
AIR = ("case=bos", "fluid=air", "train.batch=384")
SHORT = "train.max_steps=700"
ROOT = Path(__file__).parents[1]


def probes(solution, names, times, *positions):
    """A table with a row for each time and position."""
    rows = []
    for position in positions:
        found = sample(
            solution,
            names,
            t=times,
            **{a: np.array([v]) for a, v in reversed(list(zip("xyz", position, strict=False)))},
        )
        rows.append(
            pd.DataFrame({name: np.broadcast_to(np.ravel(values), len(times)) for name, values in found.items()})
        )
    return pd.concat(rows)


def thermocouples(plume, error=0.0):
    """Three, on a clock of their own, midway between the frames."""
    nodes = [(10, 20), (25, 22), (35, 8)]
    times = (plume["t"][1:] + plume["t"][:-1]) / 2
    series = [(plume["T"][1:, j, i] + plume["T"][:-1, j, i]) / 2 + error for j, i in nodes]
    return {
        "t": np.tile(times, 3),
        "x": np.repeat([plume["x"][i] for _, i in nodes], len(times)),
        "y": np.repeat([plume["y"][j] for j, _ in nodes], len(times)),
        "T": np.concatenate(series),
    }


def temperature(plume, frames=None):
    return {"t": plume["t"][:frames], "y": plume["y"], "x": plume["x"], "T": plume["T"][:frames]}


def findings(run):
    return {finding["name"]: finding["text"] for finding in run.metrics["verdict"]["findings"]}


@pytest.mark.slow
def test_true_measurements_do_no_harm_and_a_patch_of_vectors_helps(fit, plume):
    noisy = temperature(plume) | {"T": np.random.default_rng(0).normal(plume["T"], 0.2)}
    patch = {"t": plume["t"][1::4], "y": plume["y"][15:35], "x": plume["x"][12:30]}
    patch |= {name: plume[name][1::4, 15:35, 12:30] for name in "uv"}
    extras = [{}, {"probes": {"data": thermocouples(plume)}}, {"piv": {"data": patch}}]
    runs = [fit(noisy, *AIR, "train.max_steps=1200", "train.diagnose=false", instruments=each) for each in extras]
    alone, with_probes, with_patch = (hiddenflow.score(run, plume, 293.15)["plume_velocity"] for run in runs)
    assert with_probes < 1.15 * alone and with_patch < 0.7 * alone
    assert "particle paths of data.T" in runs[1].metrics["terms"] and "disagreement" not in findings(runs[1])
    assert list(runs[2].metrics["verdict"]["misfits"]) == ["data.T", "piv.u", "piv.v"]


def test_an_instrument_that_disagrees_is_named_and_its_offset_can_be_learnt(fit, plume):
    wrong = {"data": thermocouples(plume, error=3.0)}
    run = fit(temperature(plume), *AIR, SHORT, instruments={"probes": wrong})
    assert findings(run)["disagreement"].startswith("probes ") and not run.metrics["verdict"]["passed"]
    run = fit(temperature(plume), *AIR, SHORT, instruments={"probes": wrong | {"offset": "learn"}})
    assert run.metrics["instruments"]["probes"]["offsets"][0][1] == pytest.approx(3, abs=0.2) and not findings(run)


def test_a_tap_gives_the_pressure_its_level_in_its_own_units_and_time(fit):
    tap = probes(TAYLOR_GREEN, "p", np.linspace(-0.1, 1.1, 50), (1.0, 0.2))
    pd.DataFrame({"time [ms]": 1e3 * tap["t"] + 5e3, "p [hPa]": (tap["p"] + 50) / 100}).to_csv("tap.csv", index=False)
    entry = {"path": "tap.csv", "position": {"x": 1.0, "y": 0.2}, "time_offset": -5}
    run = hiddenflow.load(fit(vortices(), *PIV, SHORT, instruments={"tap": entry}).path)
    truth = vortices("p")
    found = run.predict(t=truth["t"][:, None, None], y=truth["y"][:, None], x=truth["x"])["p"]
    assert np.sqrt(np.mean((found - 50 - truth["p"]) ** 2)) < 0.03
    assert "10 of the 50 samples of tap" in run.physics.scope.notes[0]
    assert "Measurement and fit: tap" in hiddenflow.write_report(run).read_text()


def test_views_side_by_side_and_one_after_another_make_one_flow(fit):
    times, axis = np.linspace(0, 1, 12), np.linspace(0, 3, 24)
    views = {
        "left": sample(TAYLOR_GREEN, "uv", t=times, y=axis, x=axis[:13]),
        "right": sample(TAYLOR_GREEN, "uv", t=times[:6] + 0.03, y=axis[::2], x=axis[11:]),
        "later": sample(TAYLOR_GREEN, "uv", t=times[6:] + 0.05, y=axis[::2], x=axis[11:]),
    }
    run = fit(None, *PIV, SHORT, instruments={name: {"data": data} for name, data in views.items()})
    assert hiddenflow.score(run, vortices("uvp"))["pressure"] < 3 and run.metrics["verdict"]["passed"]
    assert run.predict(t=1.04, x=[0.1, 2.9], y=1)["valid"].all()


@pytest.mark.slow
def test_planes_and_tracks_make_a_volume(fit):
    times, axis, rng = np.linspace(0, 0.5, 4), np.linspace(0, 1.5, 12), np.random.default_rng(0)
    level = sample(BELTRAMI, "uv", t=times, z=np.array([0.5]), y=axis, x=axis)
    upright = sample(BELTRAMI, "vw", t=times, z=axis, y=axis, x=np.array([0.8]))
    whole = hiddenflow.read(sample(BELTRAMI, "uvw", t=times + 0.01, z=axis, y=axis, x=axis))
    rows = rng.choice(whole.size, 300, replace=False)
    instruments = {
        "level": {"data": {name: np.squeeze(a) for name, a in level.items() if name != "z"}, "position": {"z": 0.5}},
        "upright": {"data": upright},
        "tracks": {"data": dict(zip("txyzuvw", [*whole.points(rows).T, *whole.values(rows).T], strict=True))},
    }
    run = fit(None, *PIV, SHORT, "model.width=48", instruments=instruments)
    assert hiddenflow.score(run, sample(BELTRAMI, "uvwp", t=times, z=axis, y=axis, x=axis))["pressure"] < 5
    assert hiddenflow.write_report(run).exists()


def test_windows_of_time_take_what_each_instrument_recorded_then(fit):
    tap = probes(TAYLOR_GREEN, "u", np.linspace(0, 0.2, 30), (1.0, 1.0))
    settings = {"instruments": {"wire": {"data": tap}}}
    run = fit(vortices(frames=30), *PIV, "train.max_steps=30", "train.windows=3", **settings)
    again = hiddenflow.resume(run.path, "train.max_steps=30", data=vortices(frames=30), **settings)
    assert again.metrics["steps"] == 60 and "wire.u" in again.metrics["verdict"]["misfits"]
    with pytest.raises(HiddenflowError, match=r"differs in wire\.u"):
        hiddenflow.add_uncertainty(
            run.path, data=vortices(frames=30), instruments={"wire": {"data": tap.assign(u=tap["u"] + 1)}}
        )


@pytest.mark.parametrize(
    ("change", "entry", "cause"),
    [
        ({"t": 1e9 + np.arange(5)}, {}, r"instruments\.tap\.time_offset"),
        ({"x": 1000.0}, {}, "tap: no measurement lies in the fluid"),
        ({"z": np.arange(5.0)}, {}, r"data\.position\.z"),
        ({}, {"kind": "pitot"}, "kind must be one of"),
        ({}, {"windows": 1}, r"no setting instruments\.tap\.windows"),
        ({}, {"window": -1}, r"instruments\.tap\.window must be a positive"),
        ({}, {"offset": "learn"}, "another instrument that gives the level"),
        ({}, {"offset": [1, 2]}, "2 numbers, for 5 frames"),
        ({}, {"fields": ["T"]}, "tap: .*none of the fields"),
    ],
)
def test_an_instrument_that_does_not_fit_the_others_is_refused(fit, change, entry, cause):
    tap = probes(TAYLOR_GREEN, "p", np.linspace(0, 1, 5), (1.0, 1.0)).assign(**change)
    with pytest.raises(HiddenflowError, match=cause):
        fit(vortices(), *PIV, "train.max_steps=1", instruments={"tap": {"data": tap} | entry})


@pytest.mark.parametrize("suffix", ["csv", "npz"])
def test_unlike_files_in_one_path_are_refused(plume, suffix):
    np.savez("camera.npz", **temperature(plume))
    np.savez("probes.npz", **thermocouples(plume))
    pd.DataFrame(thermocouples(plume)).to_csv("probes.csv", index=False)
    with pytest.raises(HiddenflowError, match=r"instruments\.probes\.path"):
        pose(configure([*AIR, f"data.path=[camera.npz,probes.{suffix}]"]))


@given(st.floats(0, 0.8), st.floats(0.01, 0.3))
def test_an_instrument_sees_the_mean_over_its_window_and_blur(window, blur):
    """A Gaussian multiplies a wave by exp(-k**2 * blur**2 / 2), and a window by sinc(k * window / 2)."""
    settings = configure(["case=mlp", f"data.blur={blur}", f"data.window={window or 'null'}"])
    experiment = pose(settings, vortices("u")).experiment
    scales, points = experiment.physics.scales, np.random.default_rng(0).random((9, 3))

    def flow(at, channels):
        _, a, b = scales.to_user(["t", "x", "y"], at).T
        return scales.to_network(["u"], np.sin(a) * np.cos(b))[None, :, None]

    gain = np.exp(-(blur**2)) * np.sinc(window / 2 / np.pi) ** 2
    seen = experiment.lead.reading(flow, experiment.physics, points)[:, 0]
    np.testing.assert_allclose(seen, gain * np.sin(points[:, 1]) * np.cos(points[:, 2]), atol=1e-4)


def test_a_vortex_one_window_wide_gets_its_least_pressure(fit):
    axis = np.arange(-4, 4.1, 0.5)
    data = window_means(lamb_oseen(0.5), "uv", 1.0, y=axis - 0.13, x=axis + 0.17)
    settings = ("case=piv", "fluid.nu=1e-9", "fluid.rho=1", "data.steady=true", "data.laminar=true", "train.batch=512")
    depths = []
    for window in (1, "null"):
        run = fit(data, *settings, f"data.window={window}", "train.max_steps=900")
        center, *around = run.predict(x=[0, 3, -3, 0, 0], y=[0, 0, 0, 3, -3])["p"]
        depths.append((center - np.mean(around) - 1 / 18) / (-np.log(2) / 0.25))
    assert depths[0] == pytest.approx(1, abs=0.1) and depths[1] < 0.7


@pytest.mark.slow
def test_a_blur_is_learnt_and_undone(fit, plume):
    nodes = 0.002 / (plume["x"][1] - plume["x"][0])
    inner = np.s_[:, 5:-5, 5:-5]
    truth = {"t": plume["t"], "y": plume["y"][5:-5], "x": plume["x"][5:-5]} | {
        name: plume[name][inner] for name in "uvpT"
    }
    data = temperature(truth) | {"T": ndimage.gaussian_filter(plume["T"], (0, nodes, nodes))[inner]}
    plain, run = (fit(data, *AIR, "train.max_steps=1000", *more) for more in ([], ["data.blur=learn"]))
    before, after = (hiddenflow.score(each, truth, 293.15) for each in (plain, run))
    assert after["temperature"] < before["temperature"] / 2 and after["plume_velocity"] < before["plume_velocity"] / 2
    assert run.metrics["instruments"]["data"]["blur"] == pytest.approx(0.002, rel=0.15)


def test_each_frames_offset_is_stated_or_learnt(fit, plume):
    offsets = np.random.default_rng(0).normal(0, 0.3, len(plume["t"]))
    data = temperature(plume) | {"T": plume["T"] + (offsets := offsets - offsets.mean())[:, None, None]}
    stated = pose(configure([*AIR, f"data.offset={offsets.tolist()}"]), data).experiment.lead
    np.testing.assert_allclose(stated.data.fields["T"], plume["T"], atol=1e-4)
    run = fit(data, *AIR, "train.max_steps=1000")
    np.testing.assert_allclose(np.array(run.metrics["instruments"]["data"]["offsets"])[:, 1], offsets, atol=0.03)
    assert hiddenflow.score(run, plume, 293.15)["plume_velocity"] < 5


def is_levelled(data, *overrides):
    return pose(configure([*AIR, "fluid.ambient=293.15", *overrides]), data).experiment.lead.settings.offset == "learn"


@pytest.mark.parametrize("noise", [0, 0.2])
def test_offsets_are_noticed_whether_they_jump_or_drift(plume, noise):
    rng, frames = np.random.default_rng(0), len(plume["t"])
    noisy = rng.normal(plume["T"], noise)
    for offsets in (rng.normal(0, 0.1, frames), 0.1 * np.arange(frames)):
        data = temperature(plume) | {"T": noisy + offsets[:, None, None]}
        assert is_levelled(data) and not is_levelled(data, "data.offset=0")


def test_neither_noise_nor_a_flow_passes_for_offsets(plume):
    white = np.random.default_rng(0).normal(size=plume["T"].shape)
    for noise in (0, 0.5 * white, 2 * ndimage.gaussian_filter(white, (0, 2, 2))):
        assert not is_levelled(temperature(plume) | {"T": plume["T"] + noise})
    axes = {"t": np.arange(12) * 0.1, "y": np.linspace(-1, 1, 32), "x": np.linspace(-1, 1, 32)}
    now, up, _ = np.meshgrid(*axes.values(), indexing="ij")
    for excess in (1 + up - 0.3 * now, np.exp(-now) * np.cos(3 * up)):  # a ramp that rises, and layers that diffuse
        assert not is_levelled(axes | {"T": 293.15 + excess})


def test_stated_noise_becomes_each_samples_deviation():
    lead = pose(configure([*PIV, "data.noise={u:0.1,p:2}"]), vortices("uvp")).experiment.lead
    assert {name: float(values.mean()) for name, values in lead.data.std.items()} == pytest.approx({"u": 0.1, "p": 2})


def test_the_manuals_own_instrument_settles_what_the_others_leave_open(fit):
    """PIV of u alone leaves v free by a function of x, which the speed along one line fixes but for its sign."""
    source = (ROOT / "examples" / "hot_wire.py").read_text()
    assert source.partition("@register")[2] in (ROOT / "docs" / "development.md").read_text()
    runpy.run_path(str(ROOT / "examples" / "hot_wire.py"))
    flow = {"u": 1 + 0.3 * x * y, "v": 2 - 0.15 * y**2 + 0.3 * x}
    axis = np.linspace(0, 2, 14)
    row = axis[7:8]  # between rows of vectors, u could bend where the sign of v changes
    wire = sample({"speed": (flow["u"] ** 2 + flow["v"] ** 2) ** 0.5}, ["speed"], y=row, x=axis)
    instruments = {"wire": {"kind": "hot_wire", "data": wire}}
    run = fit(
        sample(flow, "u", y=axis, x=axis),
        "case=piv_continuity",
        "data.steady=true",
        "train.max_steps=1000",
        "train.batch=256",
        instruments=instruments,
    )
    found = run.predict(x=axis, y=row)
    np.testing.assert_allclose(np.hypot(found["u"], found["v"]), wire["speed"][0], rtol=0.02)
    np.testing.assert_allclose(np.abs(found["v"]), 2 - 0.15 * row**2 + 0.3 * axis, rtol=0.03)
