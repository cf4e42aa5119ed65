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
from hiddenflow.readers.series import find_files
from hiddenflow.run import folders, ownership
from hiddenflow.run.assembly import finish, in_sequence
from hiddenflow.run.plan import portable, write_plan
from hiddenflow.run.result import Run
from hiddenflow.run.sample import keep_sample
from hiddenflow.run.storage import load, save, save_uncertainty
from hiddenflow.scales import Scales
from hiddenflow.settings import Settings
from hiddenflow.shells import command_line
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
    with teamwork(settings.train.device) as team:
        folder = Path(team.from_leader(str(folder)))
        _protect_input(folder, settings)
        problem = pose(settings, data)
        log.info("\n".join(problem.describe()))
        spans = plan_windows(problem, Budget(settings.train.max_seconds, settings.train.max_steps), team.size)
        with folders.claimed(folder) if team.leads else nullcontext():
            if team.leads:
                folders.run_folder(str(folder), settings.run.overwrite)  # another fit may have got here first
                folders.remove_checkpoints(folder)
                write_plan(folder, problem, spans, old_logs=[path.name for path in ownership.own_logs(folder)])
            return follow_plan(folder, problem, team)


def _protect_input(folder: Path, settings: Settings) -> None:
    if settings.data.path is not None and (replaced := {path.resolve() for path in ownership.replaceable(folder)}):
        for path in find_files(settings.data.path):
            if path.resolve() in replaced:
                raise HiddenflowError(f"{path} is part of the run that this fit would replace; choose another run.dir")


@contextmanager
def teamwork(device: str) -> Iterator[Team]:
    """Only the leader speaks."""
    team, level = Team.assemble(device), log.level
    log.setLevel(level if team.leads else logging.WARNING)
    try:
        yield team
    finally:
        log.setLevel(level)


def follow_plan(folder: Path, problem: Problem, team: Team) -> Run:
    """Train what is left to train, and write the run."""
    team.from_leader("the plan is written")
    checkpoints, train = Checkpoints(folder / ownership.CHECKPOINTS), problem.settings.train
    plan = checkpoints.read("plan")
    problem = replace(problem, scales=Scales(**plan["scales"]))
    spans = [(first, stop) for first, stop in plan["spans"]]
    campaign = Campaign(problem, spans, Budget(train.max_seconds, train.max_steps), checkpoints, team=team)
    with campaign.interruption.listening():
        try:
            _train(campaign, folder, plan)
            team.from_leader("every window is trained")
            run = _conclude(campaign, folder, plan) if team.leads else None
        except Interrupted:
            if team.leads:
                _save_interrupted(campaign, folder, plan)
            raise
        except OSError as error:
            advice = "; mend that, then `hiddenflow resume` it" if folders.is_unfinished(folder) else ""
            raise HiddenflowError(f"{folder}: {error.strerror or error}{advice}") from error
    team.from_leader("the run is saved")
    return run or load(folder)


def _train(campaign: Campaign, folder: Path, plan: State) -> None:
    """A fit that fails before it has anything to keep leaves the folder as it found it."""
    if not campaign.team.leads:
        return campaign.run()
    earlier_logs, is_visible = ownership.own_logs(folder), campaign.problem.settings.train.progress
    try:
        with closing(Progress(folder / ownership.LOGS, ownership.LOG_SUFFIX, is_visible)) as campaign.progress:
            campaign.run()
    except Exception:
        if not campaign.results() and (plan.get("extends_run") or not folders.has_progress(folder)):
            folders.remove_checkpoints(folder)
            ownership.remove(folder, *set(ownership.own_logs(folder)) - set(earlier_logs))
        raise


def _save_interrupted(campaign: Campaign, folder: Path, plan: State) -> None:
    """A finished run in the folder stays until the new fit has finished."""
    is_taken = ownership.is_run(folder) and load(folder).metrics["ended_by"] != "interruption"
    if campaign.results() and not is_taken:
        _save(campaign, folder, plan)
        log.info("The run so far is in %s.", folder)
    log.info("To continue: %s", command_line(["hiddenflow", "resume", folder]))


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
    ownership.remove(folder, *(path for path in ownership.own_logs(folder) if path.name in plan.get("old_logs", [])))
    log.info("\n".join(_outcome(run, settings)))
    with ownership.drafting(folder) as draft:
        draw_overview(run, draft / "overview.png")
        log.info("picture: %s", ownership.add(folder, draft / "overview.png"))
    try:
        if settings.uncertainty.enabled:
            run.spread = estimate_spread(run, campaign.problem, settings.uncertainty.max_seconds)
            save_uncertainty(run)
        if settings.export.enabled:
            with ownership.drafting(folder) as draft:
                series = export(run, draft / "vtk")
                log.info("ParaView: %s", ownership.add(folder, series.parent) / series.name)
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
