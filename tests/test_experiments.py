"""Experiment files, and equations that are given as classes."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import sympy
import yaml
from flows import QUIET, VISCOUS, vortices
from physicsnemo.sym import PDE

import hiddenflow
from hiddenflow import HiddenflowError
from hiddenflow.cli import main
from hiddenflow.configure import configure
from hiddenflow.equations.expressions import Flow
from hiddenflow.equations.pdes import NavierStokes
from hiddenflow.problem import pose

EXPERIMENT = """\
case: piv
fluid: {nu: 1e-1, rho: 2}  # 1e-1 is text to plain YAML
instruments:
  piv: {path: "frames [1]/flow.npz", window: 1e-1, crop: {x: [0, 2.7]}}
  taps:
    path: taps.csv
    columns: {p: "p µ"}
    units: {pressure: Pa}
train: {max_steps: 50, batch: 64}
"""


@pytest.fixture(autouse=True)
def experiment(in_scratch_folder):
    Path("lab/frames [1]").mkdir(parents=True)
    np.savez("lab/frames [1]/flow.npz", **vortices())
    Path("lab/taps.csv").write_text("t,x,y,p µ\n0,1,1,-0.4\n0.5,1,1,-0.33\n1,1,1,-0.27\n", encoding="utf-8")
    Path("lab/experiment.yaml").write_text(EXPERIMENT, encoding="utf-8")


def values(run):
    return np.array([run.predict(t=0.3, x=1.1, y=0.7)[name] for name in "uvp"])


def test_a_run_keeps_a_file_that_repeats_it_from_anywhere(monkeypatch):
    assert main(["fit", "lab/experiment.yaml", "train.max_steps=8", "train.seed=3", "run.dir=first", *QUIET]) == 0
    first = hiddenflow.load(Path("first").absolute())
    assert first.metrics["steps"] == 8 and set(first.metrics["instruments"]) == {"piv", "taps"}
    monkeypatch.chdir("lab")
    np.testing.assert_array_equal(values(hiddenflow.fit(first.path / "experiment.yaml")), values(first))
    assert hiddenflow.fit("experiment.yaml", *QUIET, train={"max_steps": 3}).metrics["steps"] == 3


def test_the_short_form_and_presets_are_kept_too(fit):
    run = fit(
        "lab/frames [1]/flow.npz",
        "case=piv_paper_pinn1",
        "fluid=water",
        "fluid.nu=0.1",
        "train.max_steps=3",
        "train.batch=16",
    )
    kept = yaml.safe_load((run.path / "experiment.yaml").read_text())
    assert kept["case"] == "piv_paper_pinn1" and (kept["fluid"]["substance"], kept["fluid"]["nu"]) == ("water", 0.1)
    np.testing.assert_array_equal(values(hiddenflow.fit(run.path / "experiment.yaml")), values(run))


def test_an_override_of_one_item_of_a_list_is_kept(fit):
    solid = ("geometry.solids=[{shape:cylinder,center:[1,1],radius:0.2}]", "geometry.solids.0.radius=0.3")
    run = fit(vortices(), "case=piv_continuity", *solid, "train.max_steps=2")
    assert configure([str(run.path / "experiment.yaml")]).geometry.solids[0]["radius"] == 0.3


def test_overrides_win():
    settings = configure(["instruments.piv.window=0.3", "lab/experiment.yaml", "fluid=water", "case=piv_continuity"])
    assert (settings.instruments["piv"]["window"], settings.fluid.nu, settings.fluid.substance) == (0.3, None, "water")
    assert [
        each.name for each in pose(configure(["lab/experiment.yaml", "instruments.taps=null"])).experiment.instruments
    ] == ["piv"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_as_windows_saves_it(encoding):
    Path("lab/saved.yml").write_text(EXPERIMENT, encoding=encoding, newline="\r\n")
    assert configure(["lab/saved.yml"]) == configure(["lab/experiment.yaml"])


def test_inspect_describes_each_instrument_and_its_command_runs(capsys):
    assert main(["inspect", "lab/experiment.yaml", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["instruments"]["taps"]["fields"]["p"]["min"] == -0.4 and not found["needs"]
    assert main([*shlex.split(found["command"])[1:], "train.max_steps=2", *QUIET]) == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("case: piv\nequations: {own: ran.Own}", "if you trust that code"),
        ("case: piv\nhydra: {searchpath: ['pkg://ran']}", "no setting hydra"),
        ("case: piv\ndefaults: [ran]", "no setting defaults"),
        ("case: ../ran", "case cannot be"),
        ("case: !!python/object/apply:os.mkdir [ran]", "not valid YAML"),
        ("case: piv\ntrain: {'seed=1 hydra.x': 1}", "cannot be a key"),
        ("case: piv\n\tfluid: air", "not valid YAML.*line 2"),
        ("case: piv\ncase: bos", "duplicate key"),
        ("- piv", "must hold settings"),
    ],
)
def test_a_bad_file_is_named_and_runs_nothing(text, cause, monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("ran.py").write_text("import os; os.mkdir('ran')")
    Path("bad.yaml").write_text(text)
    with pytest.raises(HiddenflowError, match=f"bad.yaml: .*{cause}"):
        hiddenflow.fit("bad.yaml")
    assert not Path("ran").exists()


def test_text_in_a_file_stays_text(monkeypatch):
    monkeypatch.setenv("SECRET", "leaked")
    Path("a.yaml").write_text("case: piv\ninstruments: {piv: {path: '${oc.env:SECRET}.npz'}}")
    with pytest.raises(HiddenflowError, match=r"\$\{oc\.env:SECRET\}\.npz: no such file"):
        hiddenflow.fit("a.yaml")


class Renamed(PDE):
    def __init__(self, dim, time=True):
        self.equations = {f"law{i}": 4 * each for i, each in enumerate(NavierStokes(dim, time).equations.values())}


def test_equations_are_known_by_their_form_and_not_their_names(fit):
    ours, theirs = (
        fit(vortices(), *VISCOUS, "train.max_steps=30", "train.optimizer=adam", **each)
        for each in ({"case": "piv"}, {"equations": [Renamed]})
    )
    np.testing.assert_allclose(values(theirs), values(ours), atol=1e-3)
    assert list(theirs.metrics["verdict"]["residuals"].values()) == pytest.approx(
        list(ours.metrics["verdict"]["residuals"].values()), rel=0.02
    )
    snapshot = {name: a[:1] if name in "tuv" else a for name, a in vortices().items()}
    assert fit(snapshot, *VISCOUS, "train.max_steps=2", equations=Renamed).system.fields == ["u", "v"]


def test_a_class_adds_to_a_case_and_is_given_again_to_resume(fit):
    class Dye(PDE):
        def __init__(self, dim, time=True):
            flow = Flow(dim, time)
            self.equations = {
                "dye": flow.material_derivative(flow.field("c")) - sympy.Symbol("nu") * flow.laplacian(flow.field("c"))
            }

    data = vortices() | {"c": vortices()["u"]}
    run = fit(data, "case=piv", *VISCOUS, "train.max_steps=3", equations=[Dye, NavierStokes])
    assert list(run.system.equations) == ["dye", "continuity", "momentum_x", "momentum_y"]
    with pytest.raises(HiddenflowError, match="give the class"):
        hiddenflow.resume(run.path, "train.max_steps=3", data=data)
    assert hiddenflow.resume(run.path, "train.max_steps=3", data=data, equations=[Dye]).metrics["steps"] == 6
    again = hiddenflow.fit(data, str(run.path / "experiment.yaml"), equations=[Dye])
    assert again.system.equations == run.system.equations
    with pytest.raises(HiddenflowError, match="not a PDE class"):
        fit(data, equations=[dict])
