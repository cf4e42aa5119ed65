"""Say in plain words whether a fit can be believed, and what to do if not."""

import logging
from collections.abc import Iterator

import numpy as np

from hiddenflow.fitting.recipe import Recipe
from hiddenflow.instruments.advice import addressed_to
from hiddenflow.instruments.experiment import Experiment
from hiddenflow.physics.ambient import AMBIENT_TOLERANCE
from hiddenflow.results.diagnostics import Evidence, Finding, Verdict
from hiddenflow.results.run import Run
from hiddenflow.results.trust.disagreement import disagreements
from hiddenflow.results.trust.evidence import gather
from hiddenflow.results.trust.trials import TIME_FACTOR, trial_losses

log = logging.getLogger(__name__)

# Each of these trades a sound fit that is failed against an unsound one that is passed.
_FEWEST_STEPS, _STEPS_FOR_TRIALS = 200, 500  # a window; a shorter fit is no better than its trials
_DOUBTFUL, _POOR = 0.1, 0.25  # of a relative residual or an unexplained misfit
_BETTER_TRIAL = 0.9  # of the loss; trials of one assumption differ by a few percent
_COLLAPSED, _FORCED = 0.1, 2.5  # of the speed that buoyancy would give
_LONGEST_STRIDE = 0.25  # of the length scale, in a frame interval
_TRAIN_LONGER = "Train further with `hiddenflow resume RUN train.max_seconds=...`"


def judge_run(run: Run, experiment: Experiment, recipe: Recipe) -> Verdict:
    evidence = gather(run, experiment)
    return Verdict([*_of_fit(run, experiment, recipe, evidence), *_of_data(run, experiment, evidence)], evidence)


def _trouble(run: Run, evidence: Evidence) -> float:
    """The worst sign of a poor fit. A scalar's own equation counts half, as paths and not it carry the velocity.

    So do a slab's, as what they leave is counted in the pressure's interval.
    """
    system = run.system
    lenient = (
        system.equations if system.coordinates.is_slab else [each.equation for each in system.transported.values()]
    )
    signs = [value / (2 if name in lenient else 1) for name, value in evidence.residuals.items()]
    return max(0.0, *signs, *(each.unexplained for each in evidence.misfits.values()))


def _of_fit(run: Run, experiment: Experiment, recipe: Recipe, evidence: Evidence) -> Iterator[Finding]:
    effort, trouble = run.diagnostics.effort, _trouble(run, evidence)
    steps = effort.steps / len(run.field.windows)
    if effort.ended_by == "interruption":
        yield Finding("not_converged", "The fit was stopped before its end.", "Finish it with `hiddenflow resume RUN`.")
        return
    if doubts := [Finding(*doubt) for each in experiment.instruments for doubt in each.doubts]:
        yield from doubts
        return
    is_brief = steps < _FEWEST_STEPS and effort.ended_by == "budget"
    if is_brief or (steps < _STEPS_FOR_TRIALS and trouble > _POOR):
        yield Finding("not_converged", f"The fit has not converged in {effort.steps} steps.", f"{_TRAIN_LONGER}.")
        return
    if at_odds := disagreements(run, experiment, recipe, evidence):
        yield from at_odds
        return
    if experiment.velocity_is_hidden and evidence.speed < _COLLAPSED * evidence.free_fall:
        text = f"The fit has collapsed to no flow: {evidence.speed:.2g} where buoyancy gives {evidence.free_fall:.2g}."
        yield Finding("collapsed", text, "Check the frame interval and fluid.alpha, and that the pattern moves.")
    is_unlike_convection = evidence.buoyant_work < 0 or evidence.speed > _FORCED * evidence.free_fall > 0
    is_doubtful = trouble > _DOUBTFUL or (experiment.velocity_is_hidden and is_unlike_convection)
    can_try = recipe.train.diagnose and run.system.momentum and set(run.system.fields) - set(experiment.mapped)
    if is_doubtful and can_try and steps >= _STEPS_FOR_TRIALS and (slip := _slip(run, experiment, recipe)):
        yield slip
    elif trouble > _POOR:
        causes = "the units and the fluid"
        is_taken_as_planar = run.domain.dim == 2 and not run.system.coordinates.is_slab
        if is_taken_as_planar and run.system.continuity and not experiment.velocity_is_hidden:
            causes += ", and whether the flow is planar (data.planar=false)"
        if _is_seen_in_depth(experiment):
            causes += ", and whether the flow is the same all along the line of sight"
        text = "The fit has not converged: it does not meet both the measurements and the equations."
        yield Finding("not_converged", text, f"{_TRAIN_LONGER}. If that does not help, check {causes}.")


def _slip(run: Run, experiment: Experiment, recipe: Recipe) -> Finding | None:
    log.info("The fit is in some doubt; trying other directions of gravity and frame intervals.")
    assert run.diagnostics.spans
    losses = trial_losses(experiment, recipe, run.diagnostics.spans[0])
    best = min(losses, key=losses.__getitem__)
    if not losses[best] < _BETTER_TRIAL * losses["stated"]:
        return None
    gain = f"a short trial has {1 - losses[best] / losses['stated']:.0%} less loss"
    if best == "gravity" and (rig := next((each for each in experiment.instruments if each.is_reconstructed), None)):
        text = f"The displacements have the wrong sign, since fluid that they show as cold rises: {gain} without that."
        advice = (
            "If the reference and the pictures were swapped, set data.reversed=true; or else check which way is up."
        )
        return Finding("sign", text, addressed_to(rig.recorders[0].name, advice) if len(rig.recorders) == 1 else advice)
    if best != "gravity" and _is_seen_in_depth(experiment):
        text = f"The flow is not 2-D as stated: its buoyancy does not suit its speed, and {gain} at another."
        advice = (
            "A round flow needs geometry.axisymmetric=true, and any other more cameras. If it is 2-D, check its depth "
            "and its frame interval."
        )
        return Finding("not_two_dimensional", text, advice)
    if best == "gravity":
        text = f"Gravity is inconsistent with the data: {gain} with it reversed."
        return Finding("gravity", text, "Check data.y_axis and fluid.gravity.")
    text = f"The time scale is inconsistent with the data: {gain} with a frame interval {TIME_FACTOR:g} times {best}."
    return Finding("time_scale", text, "Check data.dt, which is not the pulse separation, and the units.")


def _is_seen_in_depth(experiment: Experiment) -> bool:
    """Whether its temperature is a mean along the line of sight."""
    return any(each.settings.depth and "T" in each.recorded for each in experiment.instruments)


def _of_data(run: Run, experiment: Experiment, evidence: Evidence) -> Iterator[Finding]:
    yield from (Finding(*limit, serious=False) for limit in run.physics.scope.limits)
    lead = experiment.lead
    if run.physics.scope.resolves_time and len(run.times) > 1 and ("t",) in run.system.derivatives:
        stride = evidence.speed * float(np.median(np.diff(experiment.times))) / run.scales.length
        gaps = [
            (misfit.held_frames or 0) / max(misfit.held_points or np.inf, 0.05 * unit)
            for name, unit in zip(lead.recorded, lead.scaling(run.physics)[1], strict=True)
            if (misfit := evidence.misfits.get(lead.label(name)))
        ]
        if max(gaps, default=0) > 3 or (experiment.velocity_is_hidden and stride > _LONGEST_STRIDE):
            text = f"The frames are too far apart: the fluid moves {stride / 2:.0%} of the view between them."
            yield Finding("frames_too_far_apart", text, "Record faster, or use every frame.")
    far = (run.diagnostics.data or {}).get("far_field_temperature")
    if far and abs(far - (ambient := run.coefficients.get("ambient", far))) > AMBIENT_TOLERANCE:
        text = f"The far field is at {far:.5g} but fluid.ambient is {ambient:.5g}, which tilts the pressure."
        yield Finding("ambient", text, "Set fluid.ambient to the temperature of the surroundings.", serious=False)


def evidence_lines(evidence: Evidence) -> list[str]:
    lines = []
    for label, misfit in evidence.misfits.items():
        kinds = {"held-out points": misfit.held_points, "held-out frames": misfit.held_frames}
        errors = " and ".join(f"{error:.2g} on {words}" for words, error in kinds.items() if error)
        unit = f" ({evidence.units[label]})" if evidence.units[label] else ""
        lines.append(f"{label}{unit}: RMS error {errors or 'not checked'}; the noise is about {misfit.noise:.2g}")
    if evidence.outlier_share > 0.001:
        lines.append(f"{evidence.outlier_share:.1%} of the vectors lie far from the fit, and counted for little")
    if residuals := ", ".join(f"{name} {value:.1%}" for name, value in evidence.residuals.items()):
        lines.append(f"residuals, relative to each equation's largest term: {residuals}")
    return [*lines, f"the fields are determined in {evidence.determined:.0%} of the measured fluid"]


def verdict_lines(verdict: Verdict) -> list[str]:
    return [*verdict.lines(), *(f"  {line}" for line in evidence_lines(verdict.evidence))]
