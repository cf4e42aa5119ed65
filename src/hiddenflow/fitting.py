"""A fit from start to finish: pose the problem, train, judge, save and export."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from hiddenflow.configure import as_overrides, configure
from hiddenflow.errors import HiddenflowError
from hiddenflow.output.overview import draw_overview
from hiddenflow.output.request import export
from hiddenflow.problem import Problem, pose
from hiddenflow.run import folders
from hiddenflow.run.assembly import finish, in_sequence
from hiddenflow.run.plan import portable, write_plan
from hiddenflow.run.result import Run
from hiddenflow.run.sample import keep_sample
from hiddenflow.run.storage import load, save, save_uncertainty
from hiddenflow.scales import Scales
from hiddenflow.settings import Settings
from hiddenflow.training.campaign import Campaign
from hiddenflow.training.checkpoints import Checkpoints, State
from hiddenflow.training.interruption import Interrupted
from hiddenflow.training.progress import Progress
from hiddenflow.training.schedule import Budget
from hiddenflow.training.team import Team
from hiddenflow.training.windows import plan_windows
from hiddenflow.trust.uncertainty import estimate_spread
from hiddenflow.trust.verdict import judge_run, verdict_lines

log = logging.getLogger(__name__)


def fit(data: Any = None, *overrides: str, config_dir: str | Path | None = None, **settings: Any) -> Run:
    """Fit a flow to `data`: a path, folder or glob, a mapping of named arrays, or an xarray object.

    Settings are the command line's, as strings (`"train.max_seconds=60"`) or as keywords
    (`case="bos", train={"max_seconds": 60}`). Those under `data.` are strings, as `data` is taken.
    """
    if isinstance(data, str | Path | list):
        settings, data = {"data.path": data} | settings, None
    return fit_settings(configure([*as_overrides(settings), *overrides], config_dir), data)


def fit_settings(settings: Settings, data: Any = None) -> Run:
    folder = folders.run_folder(settings.run.dir, settings.run.overwrite)
    with teamwork() as team:
        folder = Path(team.from_leader(str(folder)))
        problem = pose(settings, data)
        log.info("\n".join(problem.describe()))
        spans = plan_windows(problem, Budget(settings.train.max_seconds, settings.train.max_steps), team.size)
        with folders.claimed(folder) if team.leads else nullcontext():
            if team.leads:
                folders.run_folder(str(folder), settings.run.overwrite)  # another fit may have got here first
                folders.remove_checkpoints(folder)
                old_logs = [path.name for path in (folder / folders.LOGS).glob("*")]
                write_plan(folder, problem, spans, old_logs=old_logs)
            return follow_plan(folder, problem, team)


@contextmanager
def teamwork() -> Iterator[Team]:
    """Only the leader speaks."""
    team, level = Team.assemble(), log.level
    log.setLevel(level if team.leads else logging.WARNING)
    try:
        yield team
    finally:
        log.setLevel(level)


def follow_plan(folder: Path, problem: Problem, team: Team) -> Run:
    """Train what is left to train, and write the run."""
    team.from_leader("the plan is written")
    checkpoints, train = Checkpoints(folder / folders.CHECKPOINTS), problem.settings.train
    plan = checkpoints.read("plan")
    problem = replace(problem, scales=Scales(**plan["scales"]))
    spans = [(first, stop) for first, stop in plan["spans"]]
    campaign = Campaign(problem, spans, Budget(train.max_seconds, train.max_steps), checkpoints, team=team)
    try:
        with closing(Progress(folder / folders.LOGS, train.progress)) if team.leads else nullcontext() as progress:
            campaign.progress = progress
            campaign.run()
    except Interrupted:
        if team.leads:
            _save_interrupted(campaign, folder, plan)
        raise
    except HiddenflowError:
        if team.leads and not campaign.results():
            folders.remove_checkpoints(folder)
        raise
    team.from_leader("every window is trained")
    try:
        run = _conclude(campaign, folder, plan) if team.leads else None
    except OSError as error:
        raise HiddenflowError(f"{folder}: {error.strerror or error}; mend that, then `hiddenflow resume` it") from error
    team.from_leader("the run is saved")
    return run or load(folder)


def _save_interrupted(campaign: Campaign, folder: Path, plan: State) -> None:
    """A finished run in the folder stays until the new fit has finished."""
    is_taken = (folder / "run.json").exists() and load(folder).metrics["ended_by"] != "interruption"
    if campaign.results() and not is_taken:
        _save(campaign, folder, plan)
        log.info("The run so far is in %s.", folder)
    log.info("To continue: hiddenflow resume %s", folder)


def _save(campaign: Campaign, folder: Path, plan: State) -> Run:
    run, problem = finish(campaign, folder), campaign.problem
    if earlier := plan.get("earlier"):
        run.metrics |= in_sequence([earlier, run.metrics]) | {"extended": True}
    times = problem.record.times
    run.sample = keep_sample(problem.record, times[times <= run.times[-1]] if len(times) else times)
    run.metrics |= {"fingerprint": plan["fingerprint"], "verdict": judge_run(run, problem)}
    save(run, portable(problem.settings, folder).to_yaml())
    return run


def _conclude(campaign: Campaign, folder: Path, plan: State) -> Run:
    if len(campaign.results()) < len(campaign.spans):
        raise HiddenflowError(f"the other ranks' windows are not in {folder}; the ranks need a shared file system")
    run, settings = _save(campaign, folder, plan), campaign.problem.settings
    folders.remove(*(folder / folders.LOGS / Path(name).name for name in plan.get("old_logs", []) if name.strip(".")))
    log.info("\n".join(_outcome(run, settings)))
    draw_overview(run, folder / "overview.png")
    try:
        if settings.uncertainty.enabled:
            run.spread = estimate_spread(run, campaign.problem, settings.uncertainty.max_seconds)
            save_uncertainty(run)
        if settings.export.enabled:
            log.info("ParaView: %s", export(run, folder / "vtk"))
    except HiddenflowError:
        folders.remove_checkpoints(folder)
        raise
    folders.remove_checkpoints(folder)
    return run


def _outcome(run: Run, settings: Settings) -> list[str]:
    metrics = run.metrics
    windows = f" over {metrics['windows']} windows" * (metrics["windows"] > 1)
    effort = f"{metrics['steps']} steps{windows} in {metrics['seconds']:.0f} s on {metrics['device']}"
    learnt = [f"inferred {name} = {run.coefficients[name]:.5g}" for name in settings.infer]
    ending = f"{effort}, ended by {metrics['ended_by']}"
    if (share := metrics["share_of_samples"]) < 0.75:
        ending += f"; the data was thinned to {share:.0%} to suit the budget and the memory"
    return [ending, *learnt, *run.gauge.description, *verdict_lines(metrics["verdict"]), f"run: {run.path}"]
