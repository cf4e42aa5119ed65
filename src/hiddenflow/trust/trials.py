"""Short fits under other assumptions, which show whether a slip in the settings explains a poor fit."""

import math
from dataclasses import replace

import numpy as np
import torch

from hiddenflow.errors import HiddenflowError
from hiddenflow.measurements import Record
from hiddenflow.physics.coefficients import buoyancy_per_kelvin
from hiddenflow.problem import Problem
from hiddenflow.scales import choose_scales
from hiddenflow.training.schedule import Budget
from hiddenflow.training.solver import Solver

TIME_FACTOR = 5.0
_STEPS = 390  # before the data's weight adapts to the misfit, so that the losses can be compared
_FEWEST_SAMPLES, _SAMPLES = 5000, 2**18
_FRAMES = 24
_LAYERS, _WIDTH, _BATCH = 3, 48, 384


def trial_losses(problem: Problem, span: list[int]) -> dict[str, float]:
    """The final loss on the first frames, about those of `span`: as stated, with gravity reversed, and with
    the frames further apart or closer."""
    record = problem.record
    frames = max(min(span[1], _FRAMES), math.ceil(_FEWEST_SAMPLES / record.frame_size))
    window = problem.window(record.times[: frames if problem.data.gridded else max(frames, span[1])], _SAMPLES)
    settings = problem.settings
    train = replace(settings.train, batch=_BATCH, learning_rate=None)
    window.settings = replace(
        settings, model=replace(settings.model, layers=_LAYERS, width=_WIDTH), train=train, infer=[]
    )
    trials = {"stated": _retimed(window, 1.0)}
    if any(buoyancy_per_kelvin(problem.coefficients)) and "T" in problem.data.fields:
        turned = {name: -value for name, value in problem.coefficients.items() if name.startswith("g_")}
        trials["gravity"] = replace(trials["stated"], coefficients=problem.coefficients | turned)
    if ("t",) in problem.system.derivatives:
        trials |= {"longer": _retimed(window, TIME_FACTOR), "shorter": _retimed(window, 1 / TIME_FACTOR)}
    with torch.random.fork_rng(devices=[]):
        return {name: _final_loss(trial) for name, trial in trials.items()}


def _retimed(problem: Problem, factor: float) -> Problem:
    data = problem.data
    if "t" in data.coords:
        data = replace(data, coords=data.coords | {"t": factor * data.coords["t"]})
    given = problem.settings.scales
    scales = choose_scales(data, data.times, problem.domain.box, problem.system, problem.coefficients, given)
    return replace(problem, record=Record.holding(data), data=data, scales=scales)


def _final_loss(problem: Problem) -> float:
    try:
        *_, last = Solver(problem, Budget(steps=_STEPS)).train()
    except HiddenflowError:
        return np.inf
    skipped = "loss/data" if problem.velocity_is_hidden else "misfit"  # a scalar is matched under any assumption
    return sum(abs(v) for name, v in last.items() if name.startswith("loss/") and not name.startswith(skipped))
