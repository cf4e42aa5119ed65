"""Predicting from, saving and opening runs."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from flows import vortices
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import hiddenflow
from hiddenflow import HiddenflowError

TINY = ("case=piv_continuity", "train.max_steps=2")


def test_a_moved_run_predicts_the_same(vortex_run):
    moved = hiddenflow.load(shutil.copytree(vortex_run.path, "moved"))
    points = np.random.default_rng(0).uniform(0, 3, (100, 3))
    for name, values in vortex_run.diagnose(points).items():
        np.testing.assert_array_equal(moved.diagnose(points)[name], values)


def test_a_run_holds_its_config_metrics_picture_and_logs(vortex_run):
    assert "nu: 0.1" in (vortex_run.path / "config.yaml").read_text()
    assert (vortex_run.path / "overview.png").read_bytes().startswith(b"\x89PNG")
    events = EventAccumulator(str(vortex_run.path / "tensorboard")).Reload().Scalars("loss/momentum_x")
    assert events[-1].step == vortex_run.metrics["steps"] == 600
    assert events[-1].value < events[0].value / 100


@pytest.mark.parametrize("name", ["format_1", "format_2", "format_2_detail", "format_3", "format_4"])
def test_a_run_of_each_format_opens_whole(name):
    folder = Path(__file__).parent / "runs" / name
    expected = json.loads((folder / "expected.json").read_text())
    found = hiddenflow.load(folder).diagnose(np.array(expected.pop("points")))
    assert set(found) == {*expected, "determined"}
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-3, atol=1e-5)


def test_predictions_are_finite_everywhere_and_valid_only_on_data(vortex_run):
    found = vortex_run.predict(t=[0.5, 0.5, 0.5, 7, 1], x=[1, 1.5, -40, 1, 3], y=[1, 1.5, 1, 1, 2.8])
    assert found["valid"].tolist() == [True, False, False, False, True]
    assert all(np.isfinite(found[name]).all() for name in "uvp")
    assert vortex_run.predict(t=0, x=1, y=1)["u"] == pytest.approx(np.sin(1) * np.cos(1), abs=0.01)
    assert vortex_run.predict(t=0, x=[], y=1)["u"].shape == (0,)
    with pytest.raises(HiddenflowError, match="function of t, x, y"):
        vortex_run.predict(x=1, y=1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 99}, "format 99"),
        ({"equations": {"e": ["Add", "u", "__import__('os').mkdir('ran')"]}}, "cannot name a symbol"),
        ({"equations": {"e": ["sympify", "u"]}}, "damaged"),
        ({"scales": None}, "damaged"),
    ],
)
def test_an_altered_run_is_refused_and_runs_nothing(vortex_run, change, cause):
    description = Path(shutil.copytree(vortex_run.path, "altered")) / "run.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | change))
    with pytest.raises(HiddenflowError, match=f"altered: .*{cause}"):
        hiddenflow.load("altered")
    assert not Path("ran").exists()


def test_a_run_is_replaced_only_on_request_and_only_by_a_finished_fit(fit):
    first = fit(vortices(), *TINY, "run.dir=run")
    Path("run/notes.txt").write_text("mine")
    with pytest.raises(HiddenflowError, match="already exists"):
        fit(vortices(), *TINY, "run.dir=run")
    with pytest.raises(HiddenflowError, match="ran out"):
        fit(vortices(), *TINY, "run.dir=run", "run.overwrite=true", "train.max_seconds=1e-6")
    assert hiddenflow.load("run").metrics == first.metrics
    fit(vortices(), *TINY, "run.dir=run", "run.overwrite=true", "train.max_steps=3")
    assert hiddenflow.load("run").metrics["steps"] == 3 and Path("run/notes.txt").read_text() == "mine"
    with pytest.raises(HiddenflowError, match="not a run"):
        fit(vortices(), *TINY, "run.dir=.", "run.overwrite=true")


@pytest.mark.parametrize("name", ["format_1", "format_2", "format_2_detail", "format_3", "format_4"])
def test_a_run_of_each_format_keeps_its_metrics(name):
    folder = Path(__file__).parent / "runs" / name
    assert hiddenflow.load(folder).metrics == json.loads((folder / "metrics.json").read_text())


def test_scattered_truth_scores_as_the_same_points_on_a_grid_do(vortex_run):
    truth = vortices("uvp", frames=15)
    table = hiddenflow.read(truth)
    columns = dict(zip(table.axes, table.points(np.arange(table.size)).T, strict=True))
    columns["x"] = columns["x"] + np.random.default_rng(0).normal(0, 1e-5, table.size)
    columns |= {name: truth[name].ravel() for name in "uv"} | {"p": truth["p"].ravel() + 3 * columns["t"]}
    assert not hiddenflow.read(columns).gridded
    assert hiddenflow.score(vortex_run, columns) == pytest.approx(hiddenflow.score(vortex_run, truth), rel=0.01)
