"""Say in plain words whether a fit can be believed, and what to do if not."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from hiddenflow.preparation.temperature import AMBIENT_TOLERANCE
from hiddenflow.problem import Problem
from hiddenflow.run.result import Run
from hiddenflow.trust.evidence import Evidence, gather
from hiddenflow.trust.trials import TIME_FACTOR, trial_losses

log = logging.getLogger(__name__)

_FEWEST_STEPS, _STEPS_FOR_TRIALS = 200, 500
_DOUBTFUL, _POOR = 0.1, 0.25  # of a relative residual or an unexplained misfit
_BETTER_TRIAL = 0.9
_COLLAPSED, _FORCED = 0.1, 2.5  # of the speed that buoyancy would give
_LONGEST_STRIDE = 0.25  # of the length scale, in a frame interval
_TRAIN_LONGER = "Train further with `hiddenflow resume RUN train.max_seconds=...`"


class Finding(NamedTuple):
    """A `serious` one means that the hidden fields should not be used. Others limit what the run gives."""

    name: str
    text: str
    advice: str
    serious: bool = True


def judge_run(run: Run, problem: Problem) -> dict[str, Any]:
    evidence = gather(run, problem.data)
    findings = [*_of_fit(run, problem, evidence), *_of_data(run, problem, evidence)]
    units = {name: run.unit(name) for name in run.observed}
    verdict = {"passed": not any(finding.serious for finding in findings), "findings": [f._asdict() for f in findings]}
    return verdict | asdict(evidence) | {"units": units, "outlier_share": run.metrics.get("outlier_share", 0.0)}


def _trouble(run: Run, evidence: Evidence) -> float:
    """The worst sign of a poor fit. A scalar's own equation counts half, as paths and not it carry the velocity."""
    scalar_equations = {equation for equation, _ in run.system.transported().values()}
    signs = [value / (2 if name in scalar_equations else 1) for name, value in evidence.residuals.items()]
    signs = [] if run.regime.approximate_pressure else signs
    return max(0.0, *signs, *(each["unexplained"] or 0 for each in evidence.misfits.values()))


def _of_fit(run: Run, problem: Problem, evidence: Evidence) -> Iterator[Finding]:
    metrics, trouble = run.metrics, _trouble(run, evidence)
    steps = metrics["steps"] / metrics["windows"]
    if metrics["ended_by"] == "interruption":
        yield Finding("not_converged", "The fit was stopped before its end.", "Finish it with `hiddenflow resume RUN`.")
        return
    is_brief = steps < _FEWEST_STEPS and metrics["ended_by"] == "budget"
    if is_brief or (steps < _STEPS_FOR_TRIALS and trouble > _POOR):
        yield Finding("not_converged", f"The fit has not converged in {metrics['steps']} steps.", f"{_TRAIN_LONGER}.")
        return
    if problem.velocity_is_hidden and evidence.speed < _COLLAPSED * evidence.free_fall:
        text = f"The fit has collapsed to no flow: {evidence.speed:.2g} where buoyancy gives {evidence.free_fall:.2g}."
        yield Finding("collapsed", text, "Check the frame interval and fluid.alpha, and that the pattern moves.")
    is_unlike_convection = evidence.buoyant_work < 0 or evidence.speed > _FORCED * evidence.free_fall > 0
    is_doubtful = trouble > _DOUBTFUL or (problem.velocity_is_hidden and is_unlike_convection)
    train = problem.settings.train
    can_try = problem.hidden and train.diagnose and train.method == "auto" and not run.regime.not_planar
    if is_doubtful and can_try and steps >= _STEPS_FOR_TRIALS and (slip := _slip(run, problem)):
        yield slip
    elif trouble > _POOR:
        is_flat = run.domain.dim == 2 and not run.regime.not_planar and problem.data.has_velocity
        causes = "the units and the fluid" + ", and whether the flow is planar (data.planar=false)" * is_flat
        text = "The fit has not converged: it does not meet both the measurements and the equations."
        yield Finding("not_converged", text, f"{_TRAIN_LONGER}. If that does not help, check {causes}.")


def _slip(run: Run, problem: Problem) -> Finding | None:
    log.info("The fit is in some doubt; trying other directions of gravity and frame intervals.")
    losses = trial_losses(problem, run.metrics["spans"][0])
    best = min(losses, key=losses.__getitem__)
    if not losses[best] < _BETTER_TRIAL * losses["stated"]:
        return None
    gain = f"a short trial has {1 - losses[best] / losses['stated']:.0%} less loss"
    if best == "gravity":
        text = f"Gravity is inconsistent with the data: {gain} with it reversed."
        return Finding("gravity", text, "Check data.y_axis and fluid.gravity.")
    text = f"The time scale is inconsistent with the data: {gain} with a frame interval {TIME_FACTOR:g} times {best}."
    return Finding("time_scale", text, "Check data.dt, which is not the pulse separation, and the units.")


def _of_data(run: Run, problem: Problem, evidence: Evidence) -> Iterator[Finding]:
    regime, far = run.regime, problem.summary.get("far_field_temperature")
    if regime.not_planar:
        text = f"The flow is not planar: {regime.not_planar}."
        pressure = "the pressure is only approximate" if regime.approximate_pressure else "a pressure needs a volume"
        yield Finding("not_planar", text, f"Use the velocity; {pressure}.", serious=False)
    if regime.separate_frames:
        text = f"Time is not resolved, as {regime.separate_frames}, so there is no pressure."
        yield Finding("time_not_resolved", text, "Use the velocity at the measured times only.", serious=False)
    elif len(run.times) > 1 and ("t",) in run.system.derivatives:
        stride = evidence.speed * float(np.median(np.diff(problem.record.times))) / run.scales.length
        gaps = [
            (m["held_frames"] or 0) / max(m["held_points"] or np.inf, 0.05 * run.scales.unit[n])
            for n, m in evidence.misfits.items()
        ]
        if max(gaps) > 3 or (problem.velocity_is_hidden and stride > _LONGEST_STRIDE):
            text = f"The frames are too far apart: the fluid moves {stride / 2:.0%} of the view between them."
            yield Finding("frames_too_far_apart", text, "Record faster, or use every frame.")
    if far and abs(far - (ambient := run.coefficients.get("ambient", far))) > AMBIENT_TOLERANCE:
        text = f"The far field is at {far:.5g} but fluid.ambient is {ambient:.5g}, which tilts the pressure."
        yield Finding("ambient", text, "Set fluid.ambient to the temperature of the surroundings.", serious=False)


def headline(verdict: dict[str, Any]) -> str:
    if not verdict["passed"]:
        return "Do not rely on this fit."
    return "The fit passes its checks" + (", within the limits below." if verdict["findings"] else ".")


def evidence_lines(verdict: dict[str, Any]) -> list[str]:
    lines = []
    for name, misfit in verdict["misfits"].items():
        kinds = {"held_points": "held-out points", "held_frames": "held-out frames"}
        errors = " and ".join(f"{misfit[key]:.2g} on {words}" for key, words in kinds.items() if misfit[key])
        unit = f" ({verdict['units'][name]})" * bool(verdict["units"][name])
        lines.append(f"{name}{unit}: RMS error {errors or 'not checked'}; the noise is about {misfit['noise']:.2g}")
    if verdict["outlier_share"] > 0.001:
        lines.append(f"{verdict['outlier_share']:.1%} of the vectors lie far from the fit, and counted for little")
    if residuals := ", ".join(f"{name} {value:.1%}" for name, value in verdict["residuals"].items()):
        lines.append(f"residuals, relative to each equation's largest term: {residuals}")
    return [*lines, f"the fields are determined in {verdict['determined']:.0%} of the measured fluid"]


def verdict_lines(verdict: dict[str, Any]) -> list[str]:
    findings = [f"[{finding['name']}] {finding['text']} {finding['advice']}" for finding in verdict["findings"]]
    return [f"Verdict: {headline(verdict)}", *(f"  {line}" for line in (*findings, *evidence_lines(verdict)))]
