"""Make a `Run` of trained windows."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.fluids import properties
from hiddenflow.measurements import Record
from hiddenflow.model.timeline import Timeline
from hiddenflow.problem import Problem
from hiddenflow.region import covered_region
from hiddenflow.run.gauge import fix_gauge
from hiddenflow.run.informed import informed_region
from hiddenflow.run.result import Run
from hiddenflow.training.campaign import Campaign
from hiddenflow.training.checkpoints import State

_MAX_TIMES = 10_000
_MAX_HISTORY = 2_000
_SCATTERED_NODES = {2: 2**14, 3: 2**17}


def finish(campaign: Campaign, folder: Path) -> Run:
    """The run that the campaign has made so far, not yet saved. It ends where its last trained window does."""
    states, problem = campaign.results(), campaign.problem
    record = replace(problem.record, times=problem.record.times[: campaign.spans[len(states) - 1][1]])
    learnt = {name: float(np.mean([s["coefficients"][name] for s in states])) for name in problem.settings.infer}
    metrics = _metrics(states, campaign) | {"spans": list(map(list, campaign.spans))}
    if len(states) < len(campaign.spans) or not all(state.get("done") for state in states):
        metrics["ended_by"] = "interruption"
    return run_of(problem, record, campaign.timeline(states), problem.coefficients | learnt, metrics, folder)


def run_of(
    problem: Problem, record: Record, timeline: Timeline, coefficients: dict[str, float], metrics: dict, folder: Path
) -> Run:
    system, scales, times = problem.system, problem.scales, record.times
    if len(times) > _MAX_TIMES and not problem.regime.separate_frames:
        times = np.linspace(times[0], times[-1], _MAX_TIMES)
    gauge = fix_gauge(replace(problem, record=record), timeline, coefficients)
    misfits = {name: metrics.get(f"misfit_seen/{name}", 0.0) for name in problem.data.fields}
    informed = informed_region(system, scales, problem.domain.box, timeline, misfits, covered_region(problem.data))
    is_calibrated = not {"length", "velocity"} & set(problem.data.origin.needs)
    fluid = properties(problem.settings.fluid) | coefficients if is_calibrated else coefficients
    units = problem.data.origin.units
    hidden = {"velocity": "m/s"} if problem.velocity_is_hidden and system.equations else {}
    hidden |= {
        kind: si for name, kind, si in (("p", "pressure", "Pa"), ("T", "temperature", "K")) if name in problem.hidden
    }
    metrics = metrics | scales.numbers(coefficients) | {"data": problem.summary}
    return Run(
        *(folder, system, coefficients, scales, problem.domain, timeline, gauge, list(problem.data.fields), times),
        *(_spacing(problem), metrics, hidden | units, fluid, problem.regime, informed),
    )


def _metrics(states: list[State], campaign: Campaign) -> dict[str, Any]:
    """The windows' counts added, and their misfits as one RMS. Ranks work side by side, so their times do not add."""
    summaries = [state["summary"] for state in states]
    metrics = summaries[0] | {"windows": len(states), "ranks": campaign.team.size}
    metrics |= in_sequence([state["summary"] | {"history": state["history"]} for state in states])
    offered = campaign.problem.record.frame_size * max(1, campaign.spans[0][1] - campaign.spans[0][0])
    metrics["share_of_samples"] = min(1.0, metrics.pop("samples") / offered)
    metrics["rollbacks"] = sum(summary["rollbacks"] for summary in summaries)
    metrics["seconds"] /= campaign.team.size / campaign.partners.size
    for key in {key for summary in summaries for key in summary if key.startswith("misfit")}:
        metrics[key] = float(np.sqrt(np.mean([summary[key] ** 2 for summary in summaries if key in summary])))
    if "outlier_share" in metrics:
        metrics["outlier_share"] = float(np.mean([summary["outlier_share"] for summary in summaries]))
    return metrics


def in_sequence(stages: list[dict[str, Any]]) -> dict[str, Any]:
    """The steps, seconds and history of stages that followed each other."""
    history, steps, seconds = [], 0, 0.0
    for stage in stages:
        history += [e | {"step": e["step"] + steps, "seconds": e["seconds"] + seconds} for e in stage["history"]]
        steps, seconds = steps + stage["steps"], seconds + stage["seconds"]
    return {"steps": steps, "seconds": seconds, "history": history[:: -1 - len(history) // _MAX_HISTORY][::-1]}


def _spacing(problem: Problem) -> np.ndarray:
    data, box = problem.data, problem.domain.box
    if data.gridded:
        whole = next(problem.record.chunks(problem.record.times))
        return np.array([np.ptp(whole.coords[axis]) / (len(whole.coords[axis]) - 1) for axis in data.space])
    dim = problem.domain.dim
    return np.full(dim, (np.prod(box.upper - box.lower) / _SCATTERED_NODES[dim]) ** (1 / dim))
