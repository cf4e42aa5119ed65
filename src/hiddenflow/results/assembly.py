"""Make a `Run` of trained windows."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from hiddenflow.fitting.campaign import Campaign
from hiddenflow.fitting.effort import combined
from hiddenflow.fitting.outcome import Outcome
from hiddenflow.instruments import Instrument
from hiddenflow.instruments.experiment import Experiment
from hiddenflow.instruments.views import Coverage
from hiddenflow.results.diagnostics import Diagnostics, InstrumentFacts
from hiddenflow.results.gauge import fix_gauge
from hiddenflow.results.informed import Shown, informed_region
from hiddenflow.results.run import Run
from hiddenflow.results.trust.through_plane import unseen_pressure

_MAX_TIMES = 10_000  # that a run lists; scattered samples may each have their own
_SCATTERED_NODES = {2: 2**14, 3: 2**17}  # of an export, for data that has no resolution of its own


def as_learnt(campaign: Campaign) -> Experiment:
    """The experiment with its coefficients and nuisances as learnt, to the end of the last trained window."""
    outcomes, experiment = campaign.outcomes(), campaign.experiment
    learnt = {
        name: float(np.mean([each.learnt.coefficients[name] for each in outcomes]))
        for name in experiment.physics.inferred
    }
    instruments = [_with_nuisances(instrument, outcomes) for instrument in experiment.instruments]
    times = experiment.times[: campaign.spans[len(outcomes) - 1][1]]
    return replace(experiment.with_coefficients(learnt), instruments=instruments, times=times)


def finish(campaign: Campaign, folder: Path) -> Run:
    """The run that the campaign has made so far, not yet saved."""
    outcomes, experiment = campaign.outcomes(), as_learnt(campaign)
    physics, times, field = experiment.physics, experiment.times, campaign.blend(outcomes)
    if len(times) > _MAX_TIMES and physics.scope.resolves_time:
        times = np.linspace(times[0], times[-1], _MAX_TIMES)
    effort = combined([outcome.effort for outcome in outcomes])
    effort.seconds /= campaign.team.size / campaign.partners.size  # ranks work side by side
    effort.ended_by = effort.ended_by if campaign.is_done() else "interruption"
    facts = {name: own for instrument in experiment.instruments for name, own in _facts(instrument).items()}
    diagnostics = Diagnostics(
        effort,
        physics.scales.numbers(physics.coefficients),
        facts,
        data=next(iter(facts.values())).data,
        terms=campaign.recipe.labels,
        windows=len(outcomes),
        spans=list(map(list, campaign.spans)),
        ranks=campaign.team.size,
        share_of_samples=outcomes[0].share_of_samples,
    )
    run = Run(
        folder,
        physics,
        field,
        fix_gauge(experiment, field),
        diagnostics,
        observed=experiment.observed,
        times=times,
        spacing=_spacing(experiment),
        informed=informed_region(physics, field, _clues(experiment, diagnostics), *_regions(experiment)),
    )
    run.unseen_pressure = unseen_pressure(run.trained)
    return run


def _with_nuisances(instrument: Instrument, outcomes: list[Outcome]) -> Instrument:
    blurs = [each.learnt.blurs[instrument.name] for each in outcomes if instrument.name in each.learnt.blurs]
    offsets = {time: offset for each in outcomes for time, offset in each.offsets.get(instrument.name, [])}
    return replace(instrument, blur=float(np.mean(blurs)) if blurs else instrument.blur, offsets=offsets)


def _facts(instrument: Instrument) -> dict[str, InstrumentFacts]:
    offsets = [
        [time, removed + instrument.offsets.get(time, 0.0)]
        for time, removed in instrument.removed.items()
        if not instrument.offsets or time in instrument.offsets
    ]
    return {
        name: InstrumentFacts(summary, instrument.is_probe, instrument.blur or None, offsets or None)
        for name, summary in instrument.summaries().items()
    }


def _clues(experiment: Experiment, diagnostics: Diagnostics) -> dict[str, float]:
    """The scalars whose motion shows a hidden velocity, with their misfits."""
    clues: dict[str, float] = {}
    for instrument in experiment.instruments if experiment.velocity_is_hidden else ():
        for name in set(instrument.scalars) & set(experiment.mapped) - {"p"}:
            misfit = diagnostics.effort.misfits.get(instrument.label(name))
            clues.setdefault(name, (misfit and misfit.seen) or 0.0)
    return clues


def _regions(experiment: Experiment) -> tuple[Shown, Shown]:
    """Where and when any instrument showed the flow, and where one measured its velocity."""
    coverage, is_round = Coverage(experiment.instruments), experiment.physics.domain.is_round
    with_velocity = [each for each in experiment.instruments if each.data.velocity]
    return partial(coverage.near, experiment.instruments, is_round), partial(coverage.near, with_velocity, is_round)


def _spacing(experiment: Experiment) -> np.ndarray:
    lead, box, dim = experiment.lead, experiment.physics.domain.box, experiment.physics.domain.dim
    if lead.data.gridded:
        whole = next(lead.record.chunks(lead.record.times))
        steps = {axis: np.ptp(whole.coords[axis]) / (len(whole.coords[axis]) - 1) for axis in whole.extended}
        return np.array([steps.get(axis, max(steps.values())) for axis in whole.space])
    return np.full(dim, (np.prod(box.upper - box.lower) / _SCATTERED_NODES[dim]) ** (1 / dim))
