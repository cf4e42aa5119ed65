"""The verdict, the determined region and the uncertainty."""

import numpy as np
import pytest
from flows import TAYLOR_GREEN, VISCOUS, sample, vortices

import hiddenflow
from hiddenflow.configure import configure
from hiddenflow.problem import pose
from hiddenflow.results.trust.verdict import judge_run

AIR = ("case=bos", "fluid=air", "train.batch=384")


def findings(verdict):
    return [finding["name"] for finding in verdict["findings"]]


def temperature(plume):
    return {"t": plume["t"][:18], "y": plume["y"], "x": plume["x"], "T": plume["T"][:18]}


def test_a_good_fit_passes_and_a_brief_one_does_not(vortex_run, fit, plume):
    verdict = vortex_run.metrics["verdict"]
    assert verdict["passed"] and not verdict["findings"] and max(verdict["residuals"].values()) < 0.1
    with pytest.warns(UserWarning, match="Do not rely on this fit. The fit has not converged in 50 steps"):
        brief = fit(temperature(plume), *AIR, "train.max_steps=50")
    assert not brief.metrics["verdict"]["passed"] and findings(brief.metrics["verdict"]) == ["not_converged"]
    assert "passes its checks" in str(vortex_run) and "[not_converged]" in str(hiddenflow.load(brief.path))


def test_an_even_flow_is_not_failed_for_having_no_terms(fit):
    axes = {"t": np.arange(12) * 0.02, **dict.fromkeys("yx", np.linspace(-0.03, 0.03, 32))}
    now, y, x = np.meshgrid(*axes.values(), indexing="ij")
    spread = 1e-4 + 4 * 2.074e-5 * now
    excess = 2e-5 / spread * np.exp(-((x + 0.012 - 0.1 * now) ** 2 + y**2) / spread)
    run = fit(axes | {"T": 293.15 + excess}, *AIR, "train.max_steps=300")
    assert run.predict(t=0.1, x=0, y=0)["u"] == pytest.approx(0.1, rel=0.02) and run.metrics["verdict"]["passed"]


def test_gravity_upside_down_is_named(fit, plume):
    run = fit(temperature(plume), *AIR, "train.max_steps=500", "fluid.gravity=[0,9.8]")
    assert findings(run.metrics["verdict"]) == ["gravity"]


@pytest.mark.parametrize(("factor", "remedy"), [(5, "shorter"), (0.2, "longer")])
def test_a_wrong_frame_interval_is_named(fit, factor, remedy):
    drifting = {"u": TAYLOR_GREEN["u"].subs("x", "x - t") + 1, "v": TAYLOR_GREEN["v"].subs("x", "x - t")}
    axis = np.linspace(0, 4, 16)
    flow = sample(drifting, "uv", t=np.linspace(0, 2, 19), y=axis, x=axis)
    run = fit(flow | {"t": factor * flow["t"]}, "case=piv", *VISCOUS, "train.max_steps=500", "train.batch=128")
    [finding] = run.metrics["verdict"]["findings"]
    assert finding["name"] == "time_scale" and remedy in finding["text"]


def test_still_air_is_undetermined_and_a_flow_that_stands_still_is_named(fit, plume):
    data, of_still_air = temperature(plume), []
    for seed in range(3):  # a short fit's ripples in still air differ from seed to seed
        run = fit(data, *AIR, "train.max_steps=450", f"train.seed={seed}")
        found = run.predict(t=plume["t"][9], x=plume["x"], y=plume["y"][:, None])
        assert found["valid"].all() and found["determined"][plume["T"][9] > 294.15].mean() > 0.95
        of_still_air.append(found["determined"][plume["T"][9] < 293.17].mean())
    assert np.mean(of_still_air) < 0.5

    run.field.windows[0].field.layers[-1].data[:2] *= 0.01
    run.diagnostics.effort.steps = 1000
    problem = pose(configure([*AIR, "train.diagnose=false"]), data)
    assert "collapsed" in findings(judge_run(run, problem.experiment, problem.recipe).as_plain())


@pytest.mark.slow
def test_intervals_cover_the_truth_and_widen_where_nothing_was_measured(fit):
    flow, rng = vortices(nodes=24), np.random.default_rng(0)
    noisy = flow | {name: rng.normal(flow[name], 0.1) for name in "uv"}
    noisy["u"][:, 12:, 13:] = noisy["v"][:, 12:, 13:] = np.nan
    np.savez("noisy.npz", **noisy)
    fitted = fit("noisy.npz", "case=piv", *VISCOUS, "train.max_steps=1200", "train.batch=128", "geometry.region=box")
    hiddenflow.add_uncertainty(fitted.path)
    run = hiddenflow.load(fitted.path)
    found, gap = run.predict(t=flow["t"][:, None, None], y=flow["y"][:, None], x=flow["x"]), np.s_[:, 16:, 17:]
    assert 0.85 < np.mean([np.abs(found[name] - flow[name]) < 1.96 * found[f"{name}_std"] for name in "uv"]) < 1
    assert found["u_std"][gap].mean() > 2 * found["u_std"][:, :10, :10].mean()
    assert not found["determined"][gap].any() and found["determined"][:, :10].all()
    assert run.predict(t=0, x=50, y=1)["u_std"] > 0.3
    assert "p_std [Pa]" in hiddenflow.export(run, format="csv", frames=1).read_text()
