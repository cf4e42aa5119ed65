import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from flows import QUIET, vortices

import hiddenflow
from hiddenflow.cli import main


def modules_after(*arguments):
    code = "import sys, atexit, hiddenflow.cli as c; atexit.register(lambda: print(*sys.modules)); sys.exit(c.main())"
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    ).stdout.split()


@pytest.fixture(autouse=True)
def files(in_scratch_folder):
    flow = vortices("uvp", nodes=30)
    np.savez("flow.npz", **flow)
    np.savez("snapshot.npz", **flow | {name: flow[name][:1] for name in "tuvp"})
    np.savez("timeless.npz", x=flow["x"], y=flow["y"], u=flow["u"][0], v=flow["v"][0])
    np.savez("stereo.npz", **flow, w=flow["u"])
    for name, temperature in {"warm": 295 + flow["u"], "celsius": 22 + flow["u"], "even": 293 + 0 * flow["u"]}.items():
        np.savez(f"{name}.npz", T=temperature, **{axis: flow[axis] for axis in "tyx"})


def test_help_imports_nothing_heavy():
    assert not {"numpy", "torch", "hydra"} & set(modules_after("--help"))


def test_inspect_does_not_import_pytorch():
    assert "torch" not in modules_after("inspect", "flow.npz")


def test_a_fit_without_export_never_imports_vtk():
    modules = modules_after("fit", "case=piv", "fluid=water", "data.path=flow.npz", "train.max_steps=2", *QUIET)
    assert "torch" in modules and not {"vtkmodules", "physicsnemo.models", "physicsnemo.nn"} & set(modules)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("data.path=flow.npz", "choose the equations"),
        ("case=pvi data.path=flow.npz", "no preset case/pvi"),
        ("case=piv fluid=water", "name the measurements"),
        ("case=piv data.path=flow.npz", "fluid.nu, fluid.rho"),
        ("case=piv fluid=water data.path=absent.npz", "absent.npz: no such file"),
        ("case=piv data.path=flow.npz train.max_second=5", "no setting train.max_second"),
        ("case=piv data.path=flow.npz +train.colour=red", "train.colour"),
        ("case=piv data.path=flow.npz train.max_steps=many", "train.max_steps"),
        ("case=piv data.path=flow.npz fluid.nu=-1", "fluid.nu must be a positive number"),
        ("case=piv data.path=flow.npz fluid.gravity=[0,", "fluid.gravity"),
        ("case=bos fluid=air data.path=snapshot.npz", "one snapshot"),
        ("case=bos fluid=air data.path=timeless.npz", "one snapshot"),
        ("case=bos fluid=air data.path=stereo.npz", "velocity through the plane"),
        ("case=piv fluid=water data.path=timeless.npz data.steady=true", "Reynolds stresses"),
        ("case=piv fluid=water data.path=flow.npz data.flip_v=true", "opposite sign"),
        ("case=piv fluid=water data.path=flow.npz fluid.temperature=20", "kelvin"),
        ("case=piv fluid=water data.path=flow.npz data.units.length=kg", "not a unit of length"),
        ("case=piv fluid=water data.path=flow.npz data.units.length=mm", "data.units.velocity"),
        ("case=piv fluid=water data.path=flow.npz prepare.crop.x=[7,8]", "x runs from 0 to 3"),
        ("case=piv fluid=water data.path=warm.npz", "case=bos uses temperature"),
        ("case=piv fluid=water data.path=flow.npz data.fields=[p]", "pressure alone"),
        ("case=piv fluid=water data.path=flow.npz data.fields=[u,T]", "lacks"),
        ("case=piv_continuity data.path=flow.npz data.fields=[u]", "cannot determine v"),
        ("case=bos fluid=air data.path=celsius.npz", "fluid.ambient is 293.15"),
        ("case=bos fluid=air data.path=even.npz", "same everywhere"),
        ("case=bos fluid=air data.path=flow.npz fluid.gravity=[0,0]", "no buoyancy"),
        ("case=bos fluid=air data.path=warm.npz fluid.gravity=[0,0,-9.8]", "data is 2-D"),
        ("case=bos fluid=air data.path=flow.npz infer=[beta]", "beta cannot be determined unless T"),
        ("case=piv fluid=air data.path=flow.npz infer=[alpha]", "alpha cannot be learnt"),
        ("case=piv fluid=air data.path=flow.npz +equations.mine=absent.Class", "equations.mine"),
        ("case=piv fluid=air data.path=flow.npz geometry.walls=[floor]", "floor is not one of"),
        ("case=piv fluid=air data.path=flow.npz geometry.solids=[{shape:stl,path:no.stl}]", "no.stl"),
        ("case=piv fluid=air data.path=flow.npz geometry.solids=[{shape:cylinder,center:[0,0],radius:9}]", "no fluid"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(arguments, cause, capsys):
    assert main(["fit", *arguments.split(), "run.dir=run"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("run").exists()


def test_a_sweep_makes_a_run_for_each_value(capsys):
    sweep = ["case=piv", "fluid=water", "-m", "data.path=flow.npz", "train.max_steps=1,2", "run.dir=sweep"]
    assert main(["fit", *sweep, *QUIET]) == 0
    assert [hiddenflow.load(f"sweep/{number}").metrics["steps"] for number in (0, 1)] == [1, 2]
    assert "Re = " in capsys.readouterr().out


def test_paths_are_taken_as_typed(fit):
    name = "Größe (2), a=b [x] ${HOME}'s"
    Path("flow.npz").rename(f"{name}.npz")
    assert main(["fit", "case=mlp", f"data.path={name}.npz", f"run.dir={name}", "train.max_steps=1", *QUIET]) == 0
    fit(Path(f"{name}.npz"), case="mlp", train={"max_steps": 1}, run={"dir": Path(name) / "again"})
    assert hiddenflow.load(name).observed == hiddenflow.load(Path(name) / "again").observed == ["u", "v", "p"]


def test_simulate_inspect_fit_score_and_export_work_together(capsys):
    for command in (
        "simulate plume --frames 6 --cells 48 --noise 0.1",
        "inspect plume/temperature.npz",
        "fit case=bos fluid=air data.path=plume/temperature.npz run.dir=run train.max_steps=5",
        "score run plume/truth.npz --ambient 293.15",
        "export run --probe -0.01 0.05 --probe 0 0.06 --times 0 0.1",
    ):
        assert main(command.split()) == 0
    output = capsys.readouterr()
    assert all(text in output.out for text in ("t: 0 to 0.1 s, 6 values", "Ri = ", "plume_velocity="))
    assert "left" in output.err and "momentum" in output.err
    assert len(Path("run/export/probes.csv").read_text().splitlines()) == 5
    assert len(list(Path("run/vtk").glob("*.vti"))) == 6


def test_the_demo_prints_its_error_and_what_to_look_at(capsys):
    assert main(["demo", "train.max_steps=5", *QUIET]) == 0
    output = capsys.readouterr().out
    named = re.findall(r"\S+\.(?:png|html)", output.splitlines()[-1])
    assert "plume_velocity=" in output and len(named) == 2 and all(Path(name).exists() for name in named)
    assert hiddenflow.load("outputs/demo").observed == ["T"]


@pytest.mark.slow
def test_the_tour_runs(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["tour.py", "train.max_steps=40", "train.device=cpu"])
    runpy.run_path(Path(__file__).parents[1] / "examples" / "tour.py")
    *lines, series, page = capsys.readouterr().out.splitlines()
    assert (
        sum("±" in line for line in lines) == 5 and Path(series).exists() and "standard dev" in Path(page).read_text()
    )


def test_imports_run_down_the_layers():
    layers = ["output", "results", "fitting", "fields", "instruments", "physics", "data", "base"]
    for rank, layer in enumerate(layers):
        for path in (Path(hiddenflow.__file__).parent / layer).rglob("*.py"):
            imported = set(re.findall(r"(?:from|import) hiddenflow\.?(\w*)", path.read_text("utf-8")))
            assert imported <= {*layers[rank:], "equations", "geometry"}, path
