"""Run a study's rows, each unless it has been run, and write its table and figures."""

import csv
import logging
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.base.files import unused
from hiddenflow.base.names import SI, unit_label
from hiddenflow.configure import configure
from hiddenflow.data.preparation.temperature import hot_temperature
from hiddenflow.launching import fit_settings
from hiddenflow.output.request import export
from hiddenflow.physics.fluids import GRAVITY, properties
from hiddenflow.results.fingerprint import fingerprint
from hiddenflow.results.folders import is_unfinished
from hiddenflow.results.run import Run
from hiddenflow.results.storage import load
from hiddenflow.resuming import resume_run
from hiddenflow.simulate.cameras import write_cameras
from hiddenflow.studies.design import Row, Study, load_study
from hiddenflow.studies.figures import FIGURES, Outcome, Sheet
from hiddenflow.studies.inputs import digest, gather_inputs, spoil
from hiddenflow.studies.interpolation import Interpolant, Predictor
from hiddenflow.studies.measuring import Bench

log = logging.getLogger(__name__)

_LENGTH, _SPEED, _PRANDTL = 0.065, 0.1, 0.73  # the espresso paper's
_BUDGETS = ("train.max_seconds=", "train.max_steps=", "train.max_epochs=")
_FLAGS = ("train.progress=", "train.device=", "train.compile=")


def run_study(name: str, overrides: list[str], folder: Path | None = None) -> Path:
    """Return the table. Studies in one folder share their simulations, and the fits that they have in common."""
    study, folder = load_study(name, overrides), folder or Path("outputs/studies")
    settings = configure(_overrides(study, Row()))
    bench = Bench(gather_inputs(study, folder), study.diameter)
    survey = bench.inputs.measured.survey()
    identity = digest(fingerprint(bench.inputs.measured, survey))
    ambient = properties(settings.fluid).get("ambient", 0.0)
    excess = hot_temperature(survey) - ambient if "T" in survey.fields else 0.0
    outcomes: list[Outcome] = []
    for labels, row in (table := study.table()):
        log.info("%s, row %d of %d: %s", name, len(outcomes) + 1, len(table), ", ".join(filter(None, labels.values())))
        outcomes.append(
            _outcome(study, bench, labels, row.and_also({"fit": _fluid(row, excess)}), folder, identity, ambient)
        )

    target = (
        folder
        / f"{name}-{digest(identity, study.size, study.truth, study.piv, study.rows, _overrides(study, Row()))[:6]}"
    )
    target.mkdir(parents=True, exist_ok=True)
    units = SI | survey.origin.units if "T" in survey.fields else survey.origin.units
    sheet = Sheet(outcomes, study.columns, bench, lambda n: "m/s^2" if "momentum" in n else unit_label(n, units))
    for figure in study.figures:
        FIGURES[figure](sheet).savefig(target / f"{figure}.png", dpi=110)
    return _write_table(study, outcomes, target)


def _overrides(study: Study, row: Row) -> list[str]:
    """The user's come last, and a budget among them replaces the size's."""
    size = study.sizes[study.size]
    has_budget = any(override.startswith(_BUDGETS) for override in study.overrides)
    sized = [override for override in size["fit"] if not (has_budget and override.startswith(_BUDGETS))]
    given = [override for override in study.overrides if not override.startswith(("data.path=", "prepare."))]
    ordered = [
        *study.fit,
        *study.simulated * study.is_simulated,
        *sized,
        *size["paper"] * row.is_paper,
        *given,
        *row.fit,
    ]
    return list({override.partition("=")[0]: override for override in ordered}.values())


def _fluid(row: Row, excess: float) -> list[str]:
    if not (row.Re and row.Ri):
        return []
    nu, beta = _SPEED * _LENGTH / row.Re, row.Ri * _SPEED**2 / (GRAVITY * excess * _LENGTH)
    return [f"fluid.nu={nu:.6e}", f"fluid.alpha={nu / _PRANDTL:.6e}", f"fluid.beta={beta:.6e}"]


def _outcome(
    study: Study, bench: Bench, labels: dict[str, str], row: Row, folder: Path, identity: str, ambient: float
) -> Outcome:
    record, started = partial(spoil, bench.inputs.measured, row), time.monotonic()
    effort: dict[str, Any] = {}
    predict: Predictor
    if row.is_spline:
        predict = spline = Interpolant(record())
        curves = bench.curves(predict)
        effort["seconds"] = (time.monotonic() - started) * max(1, len(bench.times)) / len(spline.frames)
    else:
        overrides = _overrides(study, row)
        key = digest(identity, asdict(row) | {"fit": [each for each in overrides if not each.startswith(_FLAGS)]})
        run = _fitted(folder / "runs" / key, overrides, record, row.cameras)
        predict = partial(_fields, run)
        curves = bench.curves(partial(_fields, run, residuals="residuals" in study.figures))
        effort = {"seconds": run.diagnostics.effort.seconds, "steps": run.diagnostics.effort.steps, "run": key}
        if study.refine and not (run.path / "refined" / "fields.pvd").exists():
            export(run, run.path / "refined", refine=study.refine, times=bench.time.tolist() or None)
    numbers = bench.numbers(predict, curves, row, ambient)
    if bench.inputs.piv:
        compared, slices = bench.against_piv(predict)
        numbers, curves = numbers | compared, curves | slices
    return Outcome(labels, numbers | effort, curves)


def _fitted(path: Path, overrides: list[str], record: partial, cameras: int) -> Run:
    if is_unfinished(path):
        return resume_run(path, data=None if cameras else record())
    if (path / "run.json").exists():
        return load(path)
    if cameras:
        fluid, measured = properties(configure(overrides).fluid), record()
        folder = unused(path.parents[1] / "data" / f"cameras-{path.name}")
        overrides = [str(write_cameras(measured, folder, cameras, fluid)), *overrides]
    settings = configure(["export.enabled=false", "train.diagnose=false", *overrides, f"run.dir={path}"])
    level = (fit_log := logging.getLogger("hiddenflow.launching")).level
    fit_log.setLevel(logging.WARNING)
    try:
        return fit_settings(settings, None if cameras else record())
    finally:
        fit_log.setLevel(level)


def _fields(run: Run, points: np.ndarray, residuals: bool = False) -> dict[str, np.ndarray]:
    found = run.diagnose(points, ["residuals"] if residuals else [])
    return {name: values for name, values in found.items() if values.dtype != bool}


def _write_table(study: Study, outcomes: list[Outcome], folder: Path) -> Path:
    columns = [name for name in (*study.columns, "seconds", "steps", "run") if any(name in o.numbers for o in outcomes)]
    header = [*outcomes[0].labels, *columns]
    rows = [[*outcome.labels.values(), *(outcome.numbers.get(name, "") for name in columns)] for outcome in outcomes]
    with (folder / "table.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    cells = [[f"{value:.3g}" if isinstance(value, float) else str(value) for value in row] for row in rows]
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *cells)]
    source = "Simulated data, as the papers' own is not available." if study.is_simulated else "Your data."
    text = [study.about, f"{source} Size: {study.size}. Figures are in {folder}, and fits in ../runs.", "", *lines]
    (folder / "table.md").write_text("\n".join(text) + "\n", encoding="utf-8")
    return folder / "table.md"
