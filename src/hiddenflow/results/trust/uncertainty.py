"""Estimate a run's error from how far perturbed refits land from it."""

import logging
import math
import time
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from hiddenflow.base.errors import naming
from hiddenflow.fields import Blend, FieldNetwork, Window
from hiddenflow.fitting.campaign import Campaign
from hiddenflow.fitting.recipe import Recipe
from hiddenflow.fitting.schedule import Budget
from hiddenflow.instruments.experiment import Experiment
from hiddenflow.results.assembly import finish
from hiddenflow.results.run import Run

log = logging.getLogger(__name__)

# Longer and more refits would stray less by chance, and cost more than the fit that they judge.
_LARGEST_SHARE = 0.4  # of the fit's steps, for one refit
_HIDDEN_STEPS = 4000, 16_000  # a refit's steps and the fit's, for a window
_FEWEST_REFITS, _MOST_REFITS = 3, 6
_SHRINKAGE = 0.75  # of log(sigma) towards its mean, as the extremes of a few refits overstate those of the error
_STRAY = 2.0  # a refit counts for at most this many times the median squared distance
_COST = 2.0  # times the fit's, at most
_FOR_REFITS = 0.92  # of the time; the rest is for pooling them
_ROUGH_START = 6.0  # a wavenumber; refits that share the fit's smoothness understate its error
# A larger network, on more points, would follow the scatter of the few refits.
_POINTS = 2**15
_SPREAD_SHAPE = {"layers": 3, "width": 32, "activation": "sin", "frequency": 2.0}
_SPREAD_STEPS, _SPREAD_BATCH = 500, 1024


def estimate_spread(run: Run, experiment: Experiment, recipe: Recipe, seconds: float | None) -> Blend:
    """Each refit has other noise or half the samples, fewer steps, and a rough start where velocity is hidden.

    So it differs from the run by what the noise, the budget and the smoothness of the network each decide.
    """
    began, effort = time.monotonic(), run.diagnostics.effort
    allowed = _FOR_REFITS * (seconds or _COST * effort.seconds)
    is_timed = bool(seconds or not recipe.train.max_steps)  # a fit by steps stays repeatable
    spans = [(first, stop) for first, stop in run.diagnostics.spans or [[0, len(experiment.times)]]]
    steps = len(spans) * _refit_steps(effort.steps / len(spans), experiment.velocity_is_hidden)
    budget = Budget(allowed / _FEWEST_REFITS if is_timed else None, steps)
    points = [_points(run, window, number) for number, window in enumerate(run.field.windows)]
    own = [_values(run, each) for each in points]
    squares: list[list[np.ndarray]] = [[] for _ in own]
    for done in range(_MOST_REFITS):
        spent = (time.monotonic() - began) / allowed if is_timed else done * steps / (_COST * effort.steps)
        if done >= _FEWEST_REFITS and spent * (done + 1) / done > 1:
            break
        log.info("Uncertainty: refit %d", done + 1)
        refit_recipe = _refit_recipe(recipe, run, experiment.velocity_is_hidden, done)
        campaign = Campaign(experiment, refit_recipe, spans, budget, alter=partial(_perturbed, recipe.followed))
        with naming("a refit for the uncertainty, within uncertainty.max_seconds"):
            campaign.run()
        refit = finish(campaign, run.path)
        for found, where, values in zip(squares, points, own, strict=True):
            found.append(((_values(refit, where) - values) ** 2).astype(np.float32))
    windows = zip(run.field.windows, points, map(_pooled, squares), strict=True)
    with torch.random.fork_rng(devices=[]):
        return Blend([_smooth_spread(run, *each) for each in windows])


def _refit_steps(steps: float, is_hidden: bool) -> int:
    """The error of a hidden velocity falls far more slowly with the steps than a rough start is forgotten."""
    reference, at = _HIDDEN_STEPS
    return math.ceil(min(_LARGEST_SHARE * steps, reference * (steps / at) ** 0.25 if is_hidden else math.inf))


def _refit_recipe(recipe: Recipe, run: Run, is_hidden: bool, number: int) -> Recipe:
    """At the size of the run's network, which another kind of device may have chosen."""
    shape = run.field.windows[0].field.trained.state()["architecture"]
    frequency = _ROUGH_START if is_hidden else recipe.model.frequency
    model = replace(recipe.model, layers=shape["layers"], width=shape["width"], frequency=frequency)
    return replace(recipe, model=model).with_seed((recipe.train.seed + 1_000_003 * (number + 1)) % 2**62)


def _perturbed(followed: tuple[tuple[str, str], ...], window: Experiment, seed: int) -> Experiment:
    rng, instruments = np.random.default_rng([seed, 1]), []
    for each in window.instruments:
        whole = [scalar for name, scalar in followed if name == each.name]
        instruments.append(each.perturbed(whole, window.physics, rng))
    return replace(window, instruments=instruments)


def _points(run: Run, window: Window, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    positions = run.domain.sample_interior(_POINTS // (1 if run.physics.scope.resolves_time else 8), rng)
    if not len(run.times):
        return positions
    return np.column_stack(
        [run.scales.to_user(["t"], rng.uniform(window.start, window.end, len(positions))), positions]
    )


def _values(run: Run, points: np.ndarray) -> np.ndarray:
    found = run.diagnose(points, ())
    return np.column_stack([found[name] / run.scales.unit[name] for name in run.system.fields])


def _pooled(squares: list[np.ndarray]) -> np.ndarray:
    """The mean over the refits, of which one that went astray must not decide the result."""
    overall = np.mean(squares, axis=1, keepdims=True) + 1e-30
    return np.mean(squares * np.minimum(1, _STRAY * np.median(overall, axis=0) / overall), axis=0)


def _smooth_spread(run: Run, window: Window, points: np.ndarray, squares: np.ndarray) -> Window:
    """A small network of log(sigma), by maximum likelihood. It pools neighbours, as a few refits alone are erratic."""
    torch.manual_seed(0)
    scaled = run.scales.to_network(run.system.axes, points)
    scaled[:, 0] -= (window.start + window.end) / 2
    inputs, level = torch.as_tensor(scaled).float(), squares.mean(axis=0) + 1e-20
    targets = torch.as_tensor(squares / level).float()
    network = FieldNetwork(inputs.shape[1], targets.shape[1], **_SPREAD_SHAPE)  # type: ignore[arg-type]
    network.start_from_waves([1.0] * inputs.shape[1])
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for step in range(_SPREAD_STEPS):
        optimizer.param_groups[0]["lr"] = 0.01 * (1 - step / _SPREAD_STEPS)
        rows = torch.randint(len(inputs), (_SPREAD_BATCH,))
        logarithm = network(inputs[rows])
        optimizer.zero_grad()
        (logarithm + targets[rows] * torch.exp(-2 * logarithm) / 2).mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
    with torch.no_grad():
        middle = network(inputs).mean(dim=0)
        network.layers[-1].mul_(_SHRINKAGE)
        network.layers[-1][:, -1] += (1 - _SHRINKAGE) * middle + torch.as_tensor(np.log(level) / 2).float()
    return Window(window.start, window.end, network)
