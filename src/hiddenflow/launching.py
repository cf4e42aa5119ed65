"""A fit from start to finish: pose the problem, train, judge, save and export."""

import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import LEARN, Settings, as_yaml
from hiddenflow.base.shells import command_line
from hiddenflow.configure import configure
from hiddenflow.configure.experiment_file import as_experiment
from hiddenflow.configure.instruments import instrument_settings
from hiddenflow.configure.keywords import Keywords
from hiddenflow.configure.overrides import is_experiment_file
from hiddenflow.data.displacements.pictures import is_input
from hiddenflow.data.readers.formats import is_readable
from hiddenflow.data.readers.series import find_files
from hiddenflow.fitting.campaign import Campaign
from hiddenflow.fitting.checkpoints import Checkpoints, State
from hiddenflow.fitting.effort import Effort, combined
from hiddenflow.fitting.interruption import Interrupted
from hiddenflow.fitting.progress import Progress
from hiddenflow.fitting.team import Team
from hiddenflow.fitting.windows import plan_windows
from hiddenflow.output.overview import draw_overview
from hiddenflow.output.request import export
from hiddenflow.physics.scales import Scales
from hiddenflow.plan import portable, write_plan
from hiddenflow.problem import Problem, pose
from hiddenflow.results import folders, ownership
from hiddenflow.results.assembly import as_learnt, finish
from hiddenflow.results.kept import keep_samples
from hiddenflow.results.run import Run
from hiddenflow.results.storage import load, save, save_uncertainty
from hiddenflow.results.trust.uncertainty import estimate_spread
from hiddenflow.results.trust.verdict import judge_run, verdict_lines

log = logging.getLogger(__name__)


def fit(data: Any = None, *overrides: str, config_dir: str | Path | None = None, **settings: Any) -> Run:
    """Fit a flow to `data`: an experiment file; or a path, folder or glob, named arrays, or an xarray object.

    Settings are the command line's, as strings (`"train.max_seconds=60"`) or as keywords
    (`case="bos", train={"max_seconds": 60}`). Those under `data.` are strings, as `data` is taken.
    `equations` may be `PDE` classes, and an entry of `instruments` may have `data` in memory in place of a `path`.
    """
    if isinstance(data, str | Path) and is_experiment_file(str(data)):
        overrides, data = (str(data), *overrides), None
    if isinstance(data, str | Path | list):
        settings, data = {"data.path": data} | settings, None
    keywords = Keywords.of(settings)
    places = [f"equations.{key}=null" for key in keywords.classes]  # so that a file's import paths are not needed
    composed = configure([*keywords.overrides, *places, *overrides], config_dir)
    keywords.add_classes(composed)
    return with_warning(fit_settings(composed, data, keywords.arrays))


def with_warning(run: Run) -> Run:
    """For the functions that users call, whose log may not be shown."""
    if (verdict := run.diagnostics.verdict) and not verdict.passed:
        warnings.warn(f"{verdict.headline} {verdict.objections}", stacklevel=3)
    return run


def fit_settings(settings: Settings, data: Any = None, others: Mapping[str, Any] | None = None) -> Run:
    """`data` and `others` are sources in memory, as for `pose`."""
    folder = folders.run_folder(settings.run.dir, settings.run.overwrite)
    with teamwork(settings.train.device) as team:
        folder = Path(team.from_leader(str(folder)))
        _protect_input(folder, settings)
        problem = pose(settings, data, others)
        log.info("\n".join(problem.describe()))
        spans = plan_windows(problem.experiment, problem.recipe.train.windows, problem.recipe.budget, team.size)
        with folders.claimed(folder) if team.leads else nullcontext():
            if team.leads:
                folders.run_folder(str(folder), settings.run.overwrite)  # another fit may have got here first
                folders.remove_checkpoints(folder)
                write_plan(folder, problem, spans, old_logs=[path.name for path in ownership.own_logs(folder)])
            return follow_plan(folder, problem, team)


def _protect_input(folder: Path, settings: Settings) -> None:
    replaced = {path.resolve() for path in ownership.replaceable(folder)}
    for entry in instrument_settings(settings).values() if replaced else ():
        is_wanted = is_input if entry.kind == "bos" else is_readable
        for path in find_files(entry.path, is_wanted) if entry.path is not None else ():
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
    checkpoints = Checkpoints(folder / ownership.CHECKPOINTS)
    plan = checkpoints.read("plan")
    experiment = problem.experiment.with_scales(Scales(**plan["scales"]))
    spans = [(first, stop) for first, stop in plan["spans"]]
    campaign = Campaign(experiment, problem.recipe, spans, problem.recipe.budget, checkpoints, team=team)
    with campaign.interruption.listening():
        try:
            _train(campaign, folder, plan)
            team.from_leader("every window is trained")
            run = _conclude(campaign, problem.settings, folder, plan) if team.leads else None
        except Interrupted:
            if team.leads:
                _save_interrupted(campaign, problem.settings, folder, plan)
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
    earlier_logs, is_visible = ownership.own_logs(folder), campaign.recipe.train.progress
    try:
        with closing(Progress(folder / ownership.LOGS, ownership.LOG_SUFFIX, is_visible)) as campaign.progress:
            campaign.run()
    except Exception:
        if not campaign.outcomes() and (plan.get("extends_run") or not folders.has_progress(folder)):
            folders.remove_checkpoints(folder)
            ownership.remove(folder, *set(ownership.own_logs(folder)) - set(earlier_logs))
        raise


def _save_interrupted(campaign: Campaign, settings: Settings, folder: Path, plan: State) -> None:
    """A finished run in the folder stays until the new fit has finished."""
    is_taken = ownership.is_run(folder) and load(folder).diagnostics.effort.ended_by != "interruption"
    if campaign.outcomes() and not is_taken:
        _save(campaign, settings, folder, plan)
        log.info("The run so far is in %s.", folder)
    log.info("To continue: %s", command_line(["hiddenflow", "resume", folder]))


def _save(campaign: Campaign, settings: Settings, folder: Path, plan: State) -> Run:
    run, experiment = finish(campaign, folder), as_learnt(campaign)
    diagnostics = run.diagnostics
    if earlier := plan.get("earlier"):
        diagnostics.effort, diagnostics.extended = (
            combined([diagnostics.effort.after(Effort.from_plain(earlier))]),
            True,
        )
    run.samples = keep_samples(experiment, run.field)
    diagnostics.fingerprint, diagnostics.verdict = plan["fingerprint"], judge_run(run, experiment, campaign.recipe)
    plain = portable(settings, folder)
    save(run, as_yaml(plain))
    if plain["given"]:  # the oldest runs do not say what they were given
        with ownership.drafting(folder) as draft:
            (draft / "experiment.yaml").write_text(as_experiment(plain), encoding="utf-8")
            ownership.add(folder, draft / "experiment.yaml")
    return run


def _conclude(campaign: Campaign, settings: Settings, folder: Path, plan: State) -> Run:
    if len(campaign.outcomes()) < len(campaign.spans):
        raise HiddenflowError(f"the other ranks' windows are not in {folder}; the ranks need a shared file system")
    run = _save(campaign, settings, folder, plan)
    ownership.remove(folder, *(path for path in ownership.own_logs(folder) if path.name in plan.get("old_logs", [])))
    log.info("\n".join(_outcome(run, campaign)))
    with ownership.drafting(folder) as draft:
        draw_overview(run, draft / "overview.png")
        log.info("picture: %s", ownership.add(folder, draft / "overview.png"))
    try:
        if settings.uncertainty.enabled:
            run.spread = estimate_spread(run, campaign.experiment, campaign.recipe, settings.uncertainty.max_seconds)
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


def _outcome(run: Run, campaign: Campaign) -> list[str]:
    diagnostics, effort, windows = run.diagnostics, run.diagnostics.effort, len(run.field.windows)
    steps = f"{effort.steps} steps over {windows} windows" if windows > 1 else f"{effort.steps} steps"
    ending = f"{steps} in {effort.seconds:.0f} s on {effort.device}, ended by {effort.ended_by}"
    if (share := diagnostics.share_of_samples or 1) < 0.75:
        ending += f"; the data was thinned to {share:.0%} to suit the budget and the memory"
    learnt = [f"inferred {name} = {run.coefficients[name]:.5g}" for name in run.physics.inferred]
    for each in campaign.experiment.instruments:
        if not (facts := diagnostics.instruments.get(each.name)):
            continue
        if each.settings.blur == LEARN:
            learnt.append(f"learnt {each.label('blur')} = {facts.blur:.3g}")
        if each.settings.offset == LEARN and facts.offsets:
            low, high = (f"{end(offset for _, offset in facts.offsets):.3g}" for end in (min, max))
            learnt.append(f"learnt {each.label('offset')} = {low if low == high else f'{low} to {high}'}")
    assert diagnostics.verdict
    return [ending, *learnt, *run.gauge.description, *verdict_lines(diagnostics.verdict), f"run: {run.path}"]
