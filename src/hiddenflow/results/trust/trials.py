"""Short fits under other assumptions, which show whether a slip in the settings explains a poor fit."""

import math
from dataclasses import replace

import numpy as np
import torch

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.fitting.recipe import Recipe
from hiddenflow.fitting.schedule import Budget
from hiddenflow.fitting.solver import STEPS_BEFORE_NOISE
from hiddenflow.instruments.experiment import Experiment
from hiddenflow.physics.coefficients import buoyancy_per_kelvin

TIME_FACTOR = 5.0  # a smaller slip changes a short trial's loss by less than its scatter
_STEPS = STEPS_BEFORE_NOISE - 10  # before the data's weight adapts to the misfit, so that the losses can be compared
# Larger trials tell slips apart more surely, and add more seconds to a fit that is already in doubt.
_FEWEST_SAMPLES, _SAMPLES = 5000, 2**18
_FRAMES = 24
_LAYERS, _WIDTH, _BATCH = 3, 48, 384


def trial_losses(experiment: Experiment, recipe: Recipe, span: list[int]) -> dict[str, float]:
    """The final loss on the first frames, about those of `span`: as stated, with gravity reversed, and with
    the frames further apart or closer."""
    frames = max(min(span[1], _FRAMES), math.ceil(_FEWEST_SAMPLES / experiment.frame_size))
    window = experiment.window(
        experiment.times[: frames if experiment.lead.data.gridded else max(frames, span[1])], _SAMPLES
    )
    window = replace(window, physics=replace(window.physics, inferred=()))
    model = replace(recipe.model, layers=_LAYERS, width=_WIDTH)
    recipe = replace(recipe, model=model, train=replace(recipe.train, batch=_BATCH, learning_rate=None))
    trials, coefficients = {"stated": window.retimed(1.0)}, experiment.physics.coefficients
    if any(buoyancy_per_kelvin(coefficients)) and "T" in experiment.mapped:
        turned = {name: -value for name, value in coefficients.items() if name.startswith("g_")}
        trials["gravity"] = trials["stated"].with_coefficients(turned)
    if ("t",) in experiment.physics.system.derivatives:
        trials |= {"longer": window.retimed(TIME_FACTOR), "shorter": window.retimed(1 / TIME_FACTOR)}
    with torch.random.fork_rng(devices=[]):
        return {name: _final_loss(trial, recipe) for name, trial in trials.items()}


def _final_loss(experiment: Experiment, recipe: Recipe) -> float:
    try:
        solver = recipe.solver(experiment, Budget(steps=_STEPS))
        *_, last = solver.train()
    except HiddenflowError:
        return np.inf
    # A scalar is matched under any assumption.
    skipped = solver.misfits[0].names if experiment.velocity_is_hidden else []
    return sum(abs(last[f"loss/{name}"]) for name in solver.objective.names if name not in skipped)
