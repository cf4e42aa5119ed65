"""Go back to a run with its data: to finish it, to extend it, or to add its uncertainty."""

import logging
import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import SHORT_FORM, Settings
from hiddenflow.configure import configure
from hiddenflow.configure.experiment_file import require_own_equations
from hiddenflow.configure.instruments import instrument_settings
from hiddenflow.configure.keywords import Keywords
from hiddenflow.configure.overrides import key_of
from hiddenflow.fitting.checkpoints import Checkpoints, State
from hiddenflow.fitting.outcome import Start, WindowState
from hiddenflow.launching import follow_plan, teamwork, with_warning
from hiddenflow.plan import write_plan
from hiddenflow.problem import Problem, pose
from hiddenflow.results import folders
from hiddenflow.results.fingerprint import first_difference
from hiddenflow.results.migration import settings_of_format_3
from hiddenflow.results.ownership import CHECKPOINTS
from hiddenflow.results.run import Run
from hiddenflow.results.storage import load, save_uncertainty, saved_settings
from hiddenflow.results.trust.uncertainty import estimate_spread

log = logging.getLogger(__name__)

_BUDGETS = ("train.max_seconds", "train.max_steps")
_CHANGEABLE = (
    *(*_BUDGETS, "train.device", "train.compile", "train.progress", "train.checkpoint_seconds"),
    *(
        "data.path",
        "data.reference",
        "prepare.mask",
        "export.enabled",
        "uncertainty.enabled",
        "uncertainty.max_seconds",
    ),
    *("instruments.NAME.path", "instruments.NAME.reference", "instruments.NAME.mask"),
)


def resume(
    folder: str | Path, *overrides: str, data: Any = None, config_dir: str | Path | None = None, **settings: Any
) -> Run:
    """Finish a fit that was stopped. A budget among the settings trains the run further, for that long.

    Arrays and `PDE` classes that the fit was given must be given again, as they were then.
    """
    return with_warning(resume_run(folder, overrides, data, config_dir, **settings))


def resume_run(
    folder: str | Path,
    overrides: Sequence[str] = (),
    data: Any = None,
    config_dir: str | Path | None = None,
    **settings: Any,
) -> Run:
    path, keywords = Path(folder).expanduser(), Keywords.of(settings)
    changes = [*keywords.overrides, *overrides]
    checkpoints = Checkpoints(path / CHECKPOINTS)
    plan = checkpoints.read("plan")
    if not folders.is_unfinished(path) and (plan or not (path / "run.json").exists()):
        raise HiddenflowError(f"{path} holds neither a run nor a checkpoint; start the fit again")
    run = None if plan else load(path)
    has_budget = any(key_of(change) in _BUDGETS for change in changes)
    if run and not has_budget:
        log.info("%s is finished; give train.max_seconds or train.max_steps to train it further.", path)
        return run
    if has_budget:
        changes = [*(f"{key}=null" for key in _BUDGETS), *changes]
    again = _settings_again(path, saved_settings(path) if run else plan["settings"], changes, keywords, config_dir)
    with teamwork(again.train.device) as team, folders.claimed(path) if team.leads else nullcontext():
        if folders.is_unfinished(path) != bool(plan):
            raise HiddenflowError(f"{path} was changed by another fit just now; try again")
        folders.require_room(path)
        problem = _pose_again(path, again, data, keywords, run.diagnostics.fingerprint if run else plan["fingerprint"])
        if plan and not set(problem.experiment.physics.scales.unit) <= set(plan["scales"]["unit"]):
            raise _other_equations(path)
        team.from_leader("every rank has read the folder")
        if has_budget and team.leads:
            _plan_extension(path, problem, run, plan, checkpoints)
        return follow_plan(path, problem, team)


def add_uncertainty(
    folder: str | Path, *overrides: str, data: Any = None, config_dir: str | Path | None = None, **settings: Any
) -> Run:
    """Estimate the uncertainty of a finished run, and keep it there. `uncertainty.max_seconds` bounds the cost."""
    run, keywords = load(folder), Keywords.of(settings)
    if run.diagnostics.effort.ended_by == "interruption":
        raise HiddenflowError(f"{run.path} is not finished; resume it first")
    with folders.claimed(run.path):
        changes = [*keywords.overrides, *overrides]
        again = _settings_again(run.path, saved_settings(run.path), changes, keywords, config_dir)
        problem = _as_in(run, _pose_again(run.path, again, data, keywords, run.diagnostics.fingerprint))
        run.spread = estimate_spread(run, problem.experiment, problem.recipe, again.uncertainty.max_seconds)
        save_uncertainty(run)
    return run


def _settings_again(
    folder: Path, saved: State, changes: list[str], keywords: Keywords, config_dir: str | Path | None
) -> Settings:
    keys = {re.sub(r"^instruments\.[\w-]+\.", "instruments.NAME.", key_of(change)) for change in changes}
    if fixed := keys - set(_CHANGEABLE):
        raise HiddenflowError(f"{min(fixed)} cannot change after a fit has begun; these can: {', '.join(_CHANGEABLE)}")
    settings = configure(changes, config_dir, settings_of_format_3(saved))
    if new := set(keywords.classes) - set(settings.classes):
        raise HiddenflowError(
            f"{folder} was not fitted with equations.{min(new)}, but with {', '.join(settings.classes)}"
        )
    settings.equations |= keywords.classes
    if config_dir is None:
        require_own_equations(settings.equations.values(), folder)
    return settings


def _pose_again(folder: Path, settings: Settings, data: Any, keywords: Keywords, fingerprint: Any) -> Problem:
    if data is not None:
        settings.data.path = None
    arrays = {*keywords.arrays, *([] if data is None else [SHORT_FORM])}
    had_short_form = isinstance(fingerprint, dict) and f"{SHORT_FORM}.x" in fingerprint
    for name, entry in instrument_settings(settings, had_short_form or data is not None).items():
        if entry.path is None and name not in arrays:
            key = "data.path" if name == SHORT_FORM else f"instruments.{name}.path"
            raise HiddenflowError(f"{folder} was fitted to arrays; give them again, as `data` or in a file as {key}")
    problem = pose(settings, data, keywords.arrays)
    if changed := fingerprint and first_difference(fingerprint, problem.experiment.instruments):
        label = settings.data.path if settings.data.path and not settings.instruments else "the data"
        raise HiddenflowError(f"{label} is not what {folder} was fitted to: it differs in {changed}")
    return problem


def _as_in(run: Run, problem: Problem) -> Problem:
    if (problem.system.fields, list(problem.system.equations)) != (run.system.fields, list(run.system.equations)):
        raise _other_equations(run.path)
    return replace(problem, experiment=problem.experiment.with_scales(run.scales))


def _other_equations(folder: Path) -> HiddenflowError:
    return HiddenflowError(f"the data now calls for other equations than those of {folder}; fit it anew")


def _plan_extension(folder: Path, problem: Problem, run: Run | None, plan: State, checkpoints: Checkpoints) -> None:
    """Every window starts again from the field it has, whether that is a finished run's or a checkpoint's."""
    starts: list[Start | None]
    if run:
        folders.remove_checkpoints(folder)
        problem, diagnostics = _as_in(run, problem), run.diagnostics
        spans = [(first, stop) for first, stop in diagnostics.spans or [[0, len(problem.experiment.times)]]]
        earlier = {key: getattr(diagnostics.effort, key) for key in ("steps", "seconds", "history")}
        blurs = {name: facts.blur for name, facts in diagnostics.instruments.items() if facts.blur}
        starts = [Start(window.field.state(), run.coefficients, blurs) for window in run.field.windows]
    else:
        spans, earlier = plan["spans"], plan.get("earlier") or {"steps": 0, "seconds": 0.0, "history": []}
        states = [WindowState.from_plain(checkpoints.read(number)) for number in range(len(spans))]
        starts = [state.outcome.learnt if state.outcome else state.start for state in states]
        for key in ("steps", "seconds"):
            earlier[key] += sum(getattr(state.outcome.effort, key) for state in states if state.outcome)
    for number, start in enumerate(starts):
        if start:
            checkpoints.write(number, WindowState(start=start).as_plain())
    kept = {key: plan[key] for key in ("scales", "old_logs") if key in plan}
    write_plan(folder, problem, spans, earlier=earlier, extends_run=bool(run), **kept)
