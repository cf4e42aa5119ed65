"""Every study, for a few steps on small simulations."""

import csv
from pathlib import Path

import numpy as np
import pytest
from flows import DEVICE, vortices

from hiddenflow import HiddenflowError, read
from hiddenflow.cli import main
from hiddenflow.data import Record
from hiddenflow.studies.design import Row, load_study, study_names
from hiddenflow.studies.inputs import spoil
from hiddenflow.studies.running import run_study

BRIEF = ["train.max_steps=2", "train.batch=32", "train.progress=false", f"train.device={DEVICE}"]
QUICK = ("espresso_fields", "espresso_piv", "piv_sparsity")
SMALL = {
    "cup": ["simulation.cells=16", "simulation.view=0.03"],
    "plume": ["simulation.cells=32"],
    "wake": ["simulation.cells=8"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("studies")


def rows_of(table):
    return list(csv.DictReader(table.with_suffix(".csv").read_text().splitlines()))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow) for name in study_names()]
)
def test_a_study_writes_its_table_and_figures(name, folder):
    study = load_study(name, [])
    count = 5 if name in ("piv_noise", "piv_experiment") else 3
    table = run_study(name, [*BRIEF, *SMALL[study.flow], "simulation.frames=11", f"rows={count}"], folder)
    rows = rows_of(table)
    assert len(rows) == min(count, len(study.table()))
    assert all(any(np.isfinite(float(row[column] or "nan")) for row in rows) for column in study.columns)
    assert {path.stem for path in table.parent.glob("*.png")} == set(study.figures)


def test_a_study_of_the_users_data_resumes_where_it_stopped(capsys):
    np.savez("mine.npz", **vortices(nodes=30, frames=3))
    command = ["study", "piv_experiment", "data.path=mine.npz", *BRIEF, "--out", "out"]
    assert main([*command, "rows=2"]) == 0
    [first] = Path("out/runs").glob("*/run.json")
    written = first.stat().st_mtime_ns
    assert main(command) == 0 and "Your data" in capsys.readouterr().out
    assert first.stat().st_mtime_ns == written and len(list(Path("out/runs").glob("*/refined/fields.pvd"))) == 3
    spline = rows_of(next(Path("out").glob("piv_experiment-*/table.md")))[0]
    assert 0 < float(spline["MSE u"]) < 1e-5 and float(spline["SSIM"]) > 0.99
    with pytest.raises(HiddenflowError, match="choose from espresso"):
        run_study("nothing", [])


def test_a_share_of_the_points_is_the_same_in_every_frame():
    given = spoil(Record.holding(read(vortices(nodes=60))), Row(share=0.2)).survey()
    assert (given.measured == given.measured[0]).all() and given.measured.mean() == pytest.approx(0.2, abs=0.02)
