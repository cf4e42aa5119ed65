"""A fit from start to finish: pose the problem, train, save and export."""

import logging
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hiddenflow.configure import as_overrides, configure
from hiddenflow.output.overview import draw_overview
from hiddenflow.output.request import export
from hiddenflow.problem import Problem, pose
from hiddenflow.run.folders import LOGS, remove_old_run, run_folder
from hiddenflow.run.gauge import fix_gauge
from hiddenflow.run.result import Run
from hiddenflow.run.storage import save
from hiddenflow.settings import Settings
from hiddenflow.training.progress import Progress
from hiddenflow.training.solver import Solver

log = logging.getLogger(__name__)

_MAX_TIMES = 10_000
_SCATTERED_NODES = {2: 2**14, 3: 2**17}


def fit(data: Any = None, *overrides: str, config_dir: str | Path | None = None, **settings: Any) -> Run:
    """Fit a flow to `data`: a path or glob, a mapping of named arrays, or an xarray object.

    Settings are the command line's, as strings (`"train.max_seconds=60"`) or as keywords
    (`case="bos", train={"max_seconds": 60}`).
    """
    if isinstance(data, str | Path | list):
        settings, data = {"data.path": data} | settings, None
    return fit_settings(configure([*as_overrides(settings), *overrides], config_dir), data)


def fit_settings(settings: Settings, data: Any = None) -> Run:
    folder = run_folder(settings.run.dir, settings.run.overwrite)
    problem = pose(settings, data)
    log.info("\n".join(problem.describe()))
    old_logs = list((folder / LOGS).glob("*"))
    with torch.random.fork_rng(devices=[]):
        solver = Solver(problem)
        (folder / LOGS).mkdir(parents=True, exist_ok=settings.run.overwrite)  # fails if another fit got here first
        with closing(Progress(folder / LOGS, settings.train.progress)) as progress:
            for losses in solver.train():
                learnt = {f"inferred/{name}": solver.coefficients()[name] for name in settings.infer}
                progress.record(solver.stepper.steps, solver.schedule, losses, solver.misfits() | learnt)
    run = finish(solver, folder)
    run.metrics["history"] = progress.history
    remove_old_run(folder, old_logs)
    settings.run.dir = str(folder)
    (folder / "config.yaml").write_text(settings.to_yaml(), encoding="utf-8")
    save(run)
    log.info("\n".join(_outcome(run, settings)))
    draw_overview(run, folder / "overview.png")
    if settings.export.enabled:
        log.info("ParaView: %s", export(run, folder / "vtk"))
    return run


def finish(solver: Solver, folder: Path) -> Run:
    """The run that the solver's network stands for, not yet saved."""
    problem, coefficients = solver.problem, solver.coefficients()
    metrics = solver.summary() | problem.scales.numbers(coefficients)
    gauge = fix_gauge(problem, solver.network, coefficients)
    times = problem.data.times
    if len(times) > _MAX_TIMES:
        times = np.linspace(times[0], times[-1], _MAX_TIMES)
    return Run(
        *(folder, problem.system, coefficients, problem.scales, problem.domain, solver.network, gauge),
        *(list(problem.data.fields), times, _spacing(problem), metrics),
    )


def _spacing(problem: Problem) -> np.ndarray:
    data, box = problem.data, problem.domain.box
    if data.gridded:
        return np.array([np.ptp(data.coords[axis]) / (len(data.coords[axis]) - 1) for axis in data.space])
    dim = problem.domain.dim
    return np.full(dim, (np.prod(box.upper - box.lower) / _SCATTERED_NODES[dim]) ** (1 / dim))


def _outcome(run: Run, settings: Settings) -> list[str]:
    metrics = run.metrics
    lines = [
        f"{metrics['steps']} steps in {metrics['seconds']:.0f} s on {metrics['device']}, ended by {metrics['ended_by']}"
    ]
    for name in run.observed:
        if (misfit := metrics.get(f"misfit_held_out/{name}")) is not None:
            lines.append(f"{name}: RMS misfit {misfit:.3g} on held-out measurements")
    lines += [f"inferred {name} = {run.coefficients[name]:.5g}" for name in settings.infer]
    return [*lines, *run.gauge.description, f"run: {run.path}"]
