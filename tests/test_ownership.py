"""Only what hiddenflow wrote is removed or replaced, and only the same data continues a fit."""

import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from flows import QUIET, VISCOUS, vortices

import hiddenflow
from hiddenflow import HiddenflowError
from hiddenflow.cli import main
from hiddenflow.fitting.stepper import Stepper
from hiddenflow.results.fingerprint import _moments

TINY = ("case=piv", *VISCOUS, *QUIET, "train.batch=32", "model.width=8", "train.max_steps=2", "export.enabled=true")


@pytest.fixture(autouse=True)
def flow(in_scratch_folder):
    np.savez("flow.npz", **vortices())


def fit(*overrides, data="flow.npz"):
    return hiddenflow.fit(data, *TINY, "run.dir=run", *overrides)


def plant(*names):
    """Write files of the user's, and return a check that they are still there."""
    for name in names:
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        Path(name).write_text(f'{{"mine": "{name}"}}')
    return lambda: all(json.loads(Path(name).read_text()) == {"mine": name} for name in names)


@pytest.mark.parametrize("name", ["run.json", "checkpoint/plan.pt", ".lock", "tensorboard/events"])
def test_a_folder_is_not_a_run_for_a_files_name(name):
    is_intact = plant(f"run/{name}", "run/config.yaml", "run/vtk/raw.npz")
    for overwrite in ("true", "false"):
        with pytest.raises(HiddenflowError, match="not empty") as refusal:
            fit(f"run.overwrite={overwrite}")
        assert "overwrite=true" not in str(refusal.value)
    with pytest.raises(HiddenflowError):
        hiddenflow.resume("run", "train.max_steps=2")
    assert is_intact() and not Path("run/.hiddenflow").exists()


@pytest.mark.parametrize(
    "again", [lambda: fit("run.overwrite=true"), lambda: hiddenflow.resume("run", "train.max_steps=2")]
)
def test_the_users_files_in_a_run_outlast_it(again):
    first = fit()
    is_intact = plant(
        *(f"run/{name}" for name in ("vtk/view.pvsm", "vtk/a/fields.csv", "checkpoint/x.pt", "tensorboard/y"))
    )
    before = Path("run/vtk/fields_0000.vti").read_bytes()
    assert again().metrics != first.metrics and is_intact()
    assert len(list(Path("run/vtk").glob("*.vti"))) == 6 and not Path("run/vtk-2").exists()
    assert (Path("run/vtk/fields_0000.vti").read_bytes() == before) == (hiddenflow.load("run").metrics["steps"] == 2)


def test_what_the_user_has_changed_is_the_users():
    fit()
    is_intact = plant("run/overview.png", "run/vtk/fields_0003.vti")
    Path("run/config.yaml").write_text(edited := Path("run/config.yaml").read_text() + "# the laser drifted\n")
    hiddenflow.resume("run", "train.max_steps=2")
    assert is_intact() and Path("run/config-edited.yaml").read_text() == edited
    assert [path.name for path in Path("run/vtk").iterdir()] == ["fields_0003.vti"]
    assert Path("run/vtk-2/fields.pvd").exists() and Path("run/overview-2.png").read_bytes().startswith(b"\x89PNG")


def test_a_file_with_a_name_that_the_fit_needs_stops_it_at_once():
    fit()
    is_intact = plant("run/checkpoint/0.pt")
    for again in (lambda: fit("run.overwrite=true"), lambda: hiddenflow.resume("run", "train.max_steps=2")):
        with pytest.raises(HiddenflowError, match=r"0\.pt is damaged or not hiddenflow's"):
            again()
    assert is_intact()


def test_a_fit_does_not_replace_its_own_input():
    fit()
    with pytest.raises(HiddenflowError, match=r"sample\.npz is part of the run"):
        fit("run.overwrite=true", data="run/sample.npz")


def test_a_run_of_an_earlier_release_is_replaced_and_its_other_files_kept():
    shutil.copytree(Path(__file__).parent / "runs" / "format_2", "run")
    is_intact = plant("run/vtk/fields.pvd")
    assert fit("run.overwrite=true").spread is None and hiddenflow.load("run").spread is None and is_intact()


@pytest.mark.parametrize("error", [RuntimeError("out of memory"), OSError(errno.EIO, "I/O error"), KeyboardInterrupt()])
def test_a_failed_start_leaves_a_folder_that_can_be_used_again(error, monkeypatch):
    def failing(*arguments):
        raise error

    with monkeypatch.context() as patch, pytest.raises((type(error), HiddenflowError)):
        patch.setattr(Stepper, "advance", failing)
        fit()
    assert fit().metrics["steps"] == 2 and len(list(Path("run/tensorboard").iterdir())) == 1


CHANGES = {
    "reversed in time": lambda f: {name: f[name][::-1] for name in "uv"},
    "two frames swapped": lambda f: {name: f[name][[0, 1, 3, 2, 4, 5]] for name in "uv"},
    "shifted in time": lambda f: {"t": f["t"] + 0.2},
    "shifted in space": lambda f: {"x": f["x"] + 0.05},
    "rolled": lambda f: {name: np.roll(f[name], 1, axis=0) for name in "uv"},
    "in a moving frame": lambda f: {"u": f["u"] + 0.05},
    "backwards": lambda f: {name: -f[name] for name in "uv"},
    "with a gap": lambda f: {"u": np.where(np.abs(f["u"]) < 0.01, np.nan, f["u"])},
}


def test_only_the_same_data_continues_a_fit():
    flow = vortices()
    fit("export.enabled=false")
    for change in CHANGES.values():
        with pytest.raises(HiddenflowError, match="is not what run was fitted to: it differs in"):
            hiddenflow.resume("run", "train.max_steps=2", data=flow | change(flow))
    rounded = {name: values.round(5).astype(np.float32) for name, values in flow.items()}
    assert hiddenflow.resume("run", "train.max_steps=2", data=rounded).metrics["steps"] == 4


def test_a_run_with_the_fingerprint_of_version_0_2_is_continued():
    fit("export.enabled=false")
    data, metrics = hiddenflow.read("flow.npz"), Path("run/metrics.json")
    earlier = _moments(hiddenflow.data.Record.holding(data), data)
    metrics.write_text(json.dumps(json.loads(metrics.read_text()) | {"fingerprint": earlier}))
    with pytest.raises(HiddenflowError, match="is not what"):
        hiddenflow.resume("run", "train.max_steps=2", data=vortices(frames=7))
    assert hiddenflow.resume("run", "train.max_steps=2").metrics["steps"] == 4


def test_a_glob_within_a_folder_with_brackets_is_resumed(monkeypatch):
    Path("day [1]").mkdir()
    monkeypatch.chdir("day [1]")
    flow = vortices()
    for number in range(6):
        np.savez(f"f{number}.npz", **flow | {name: flow[name][number] for name in "tuv"})
    fit("export.enabled=false", data="f*.npz")
    assert hiddenflow.resume("run", "train.max_steps=2").metrics["steps"] == 4


def test_damage_and_impossible_requests_get_one_line(capsys):
    fit("export.enabled=false")
    assert main(["export", "run", "--frames", "100000000000"]) == 2
    Path("run/metrics.json").write_text("{}")
    assert main(["resume", "run", "train.max_steps=1"]) == main(["uncertainty", "run"]) == 2
    lines = capsys.readouterr().err.splitlines()
    assert "10,000,000 frames" in lines[0] and all("metrics.json has no steps" in line for line in lines[1:])
