"""Go back to a run with its data: to finish it, to extend it, or to add its uncertainty."""

import logging
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from hiddenflow.configure import as_overrides, configure
from hiddenflow.errors import HiddenflowError
from hiddenflow.fitting import follow_plan, teamwork
from hiddenflow.physics.choice import OWN_EQUATIONS
from hiddenflow.problem import Problem, pose
from hiddenflow.run import folders
from hiddenflow.run.fingerprint import first_difference
from hiddenflow.run.ownership import CHECKPOINTS
from hiddenflow.run.plan import write_plan
from hiddenflow.run.result import Run
from hiddenflow.run.storage import load, save_uncertainty, saved_settings
from hiddenflow.settings import Settings
from hiddenflow.training.checkpoints import Checkpoints, State
from hiddenflow.trust.uncertainty import estimate_spread

log = logging.getLogger(__name__)

_BUDGETS = ("train.max_seconds", "train.max_steps")
_CHANGEABLE = (
    *(*_BUDGETS, "train.device", "train.compile", "train.progress", "train.checkpoint_seconds"),
    *("data.path", "prepare.mask", "export.enabled", "uncertainty.enabled", "uncertainty.max_seconds"),
)


def resume(
    folder: str | Path, *overrides: str, data: Any = None, config_dir: str | Path | None = None, **settings: Any
) -> Run:
    """Finish a fit that was stopped. A budget among the settings trains the run further, for that long.

    `data` is needed only if the fit was given arrays.
    """
    path, changes = Path(folder).expanduser(), [*as_overrides(settings), *overrides]
    checkpoints = Checkpoints(path / CHECKPOINTS)
    plan = checkpoints.read("plan")
    if not folders.is_unfinished(path) and (plan or not (path / "run.json").exists()):
        raise HiddenflowError(f"{path} holds neither a run nor a checkpoint; start the fit again")
    run = None if plan else load(path)
    has_budget = any(change.partition("=")[0] in _BUDGETS for change in changes)
    if run and not has_budget:
        log.info("%s is finished; give train.max_seconds or train.max_steps to train it further.", path)
        return run
    changes = [f"{key}=null" for key in _BUDGETS] * has_budget + changes
    again = _settings_again(path, saved_settings(path) if run else plan["settings"], changes, config_dir)
    with teamwork(again.train.device) as team, folders.claimed(path) if team.leads else nullcontext():
        if folders.is_unfinished(path) != bool(plan):
            raise HiddenflowError(f"{path} was changed by another fit just now; try again")
        folders.require_room(path)
        problem = _pose_again(path, again, data, (run.metrics if run else plan).get("fingerprint"))
        team.from_leader("every rank has read the folder")
        if has_budget and team.leads:
            _plan_extension(path, problem, run, plan, checkpoints)
        return follow_plan(path, problem, team)


def add_uncertainty(
    folder: str | Path, *overrides: str, data: Any = None, config_dir: str | Path | None = None, **settings: Any
) -> Run:
    """Estimate the uncertainty of a finished run, and keep it there. `uncertainty.max_seconds` bounds the cost."""
    run = load(folder)
    if run.metrics["ended_by"] == "interruption":
        raise HiddenflowError(f"{run.path} is not finished; resume it first")
    with folders.claimed(run.path):
        again = _settings_again(run.path, saved_settings(run.path), [*as_overrides(settings), *overrides], config_dir)
        problem = _pose_again(run.path, again, data, run.metrics.get("fingerprint"))
        run.spread = estimate_spread(run, _as_in(run, problem), problem.settings.uncertainty.max_seconds)
        save_uncertainty(run)
    return run


def _settings_again(folder: Path, saved: State, changes: list[str], config_dir: str | Path | None) -> Settings:
    if fixed := {change.partition("=")[0] for change in changes} - set(_CHANGEABLE):
        raise HiddenflowError(f"{min(fixed)} cannot change after a fit has begun; these can: {', '.join(_CHANGEABLE)}")
    settings = configure(changes, config_dir, saved)
    foreign = [name for name in settings.equations.values() if name.rpartition(".")[0] + "." != OWN_EQUATIONS]
    if foreign and config_dir is None:
        raise HiddenflowError(f"{folder} uses {foreign[0]}; if you trust that code, name its folder by --config-dir")
    return settings


def _pose_again(folder: Path, settings: Settings, data: Any, fingerprint: Any) -> Problem:
    if data is not None:
        settings.data.path = None
    elif settings.data.path is None:
        raise HiddenflowError(f"{folder} was fitted to arrays; give them again, as `data` or in a file as data.path")
    problem = pose(settings, data)
    if changed := fingerprint and first_difference(fingerprint, problem.record, problem.data):
        label = settings.data.path or "the data"
        raise HiddenflowError(f"{label} is not what {folder} was fitted to: it differs in {changed}")
    return problem


def _as_in(run: Run, problem: Problem) -> Problem:
    if (problem.system.fields, list(problem.system.equations)) != (run.system.fields, list(run.system.equations)):
        raise HiddenflowError(f"the data now calls for other equations than those of {run.path}; fit it anew")
    return replace(problem, scales=run.scales)


def _plan_extension(folder: Path, problem: Problem, run: Run | None, plan: State, checkpoints: Checkpoints) -> None:
    """Every window starts again from the weights it has, whether they are a finished run's or a checkpoint's."""
    if run:
        folders.remove_checkpoints(folder)
        problem, spans = _as_in(run, problem), run.metrics.get("spans", [(0, len(problem.record.times))])
        earlier = {key: run.metrics[key] for key in ("steps", "seconds", "history")}
        starts = [
            {"weights": w.network.weights(), "architecture": w.network.architecture, "coefficients": run.coefficients}
            for w in run.timeline.windows
        ]
    else:
        spans, earlier = plan["spans"], plan.get("earlier") or {"steps": 0, "seconds": 0.0, "history": []}
        states = [checkpoints.read(number) for number in range(len(spans))]
        starts = [state if "weights" in state else state.get("start", {}) for state in states]
        for key in ("steps", "seconds"):
            earlier[key] += sum(state["summary"][key] for state in states if "summary" in state)
    for number, start in enumerate(starts):
        if start:
            checkpoints.write(
                number, {"start": {key: start[key] for key in ("weights", "architecture", "coefficients")}}
            )
    kept = {key: plan[key] for key in ("scales", "old_logs") if key in plan}
    write_plan(folder, problem, spans, earlier=earlier, extends_run=bool(run), **kept)
