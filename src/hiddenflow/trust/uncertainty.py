"""Estimate a run's error from how far perturbed refits land from it."""

import logging
import math
import time
from dataclasses import replace

import numpy as np
import torch

from hiddenflow.constraints.assembly import follows_paths
from hiddenflow.constraints.frames import NEGLIGIBLE_NOISE
from hiddenflow.errors import naming
from hiddenflow.measurements.noise import fresh_noise, noise_spectrum
from hiddenflow.model.network import FieldNetwork
from hiddenflow.model.timeline import Timeline, Window
from hiddenflow.problem import Problem
from hiddenflow.run.assembly import finish
from hiddenflow.run.result import Run
from hiddenflow.training.campaign import Campaign
from hiddenflow.training.schedule import Budget

log = logging.getLogger(__name__)

_LARGEST_SHARE = 0.4  # of the fit's steps, for one refit
_HIDDEN_STEPS = 4000, 16_000  # a refit's steps and the fit's, for a window
_FEWEST_REFITS, _MOST_REFITS = 3, 6
_SHRINKAGE = 0.75  # of log(sigma) towards its mean, as the extremes of a few refits overstate those of the error
_STRAY = 2.0  # a refit counts for at most this many times the median squared distance
_COST = 2.0  # times the fit's, at most
_FOR_REFITS = 0.92  # of the time; the rest is for pooling them
_FRESH_NOISE = 1.5  # times the data's own, to show the bias of denoising as well as what it leaves
_ROUGH_START = 6.0
_POINTS = 2**15
_SPREAD_SHAPE = {"layers": 3, "width": 32, "activation": "sin", "frequency": 2.0}
_SPREAD_STEPS, _SPREAD_BATCH = 500, 1024


def estimate_spread(run: Run, problem: Problem, seconds: float | None) -> Timeline:
    """Each refit has other noise or half the samples, fewer steps, and a rough start where velocity is hidden.

    So it differs from the run by what the noise, the budget and the smoothness of the network each decide.
    """
    began, metrics = time.monotonic(), run.metrics
    allowed = _FOR_REFITS * (seconds or _COST * metrics["seconds"])
    is_timed = bool(seconds or not problem.settings.train.max_steps)  # a fit by steps stays repeatable
    spans = [(first, stop) for first, stop in metrics.get("spans", [(0, len(problem.record.times))])]
    steps = len(spans) * _refit_steps(metrics["steps"] / len(spans), problem.velocity_is_hidden)
    budget = Budget(allowed / _FEWEST_REFITS if is_timed else None, steps)
    points = [_points(run, window, number) for number, window in enumerate(run.timeline.windows)]
    own = [_values(run, each) for each in points]
    squares: list[list[np.ndarray]] = [[] for _ in own]
    for done in range(_MOST_REFITS):
        spent = (time.monotonic() - began) / allowed if is_timed else done * steps / (_COST * metrics["steps"])
        if done >= _FEWEST_REFITS and spent * (done + 1) / done > 1:
            break
        log.info("Uncertainty: refit %d", done + 1)
        campaign = Campaign(_refit_problem(problem, run, done), spans, budget, alter=_perturbed)
        with naming("a refit for the uncertainty, within uncertainty.max_seconds"):
            campaign.run()
        refit = finish(campaign, run.path)
        for found, where, values in zip(squares, points, own, strict=True):
            found.append(((_values(refit, where) - values) ** 2).astype(np.float32))
    windows = zip(run.timeline.windows, points, map(_pooled, squares), strict=True)
    with torch.random.fork_rng(devices=[]):
        return Timeline([_smooth_spread(run, *each) for each in windows])


def _refit_steps(steps: float, is_hidden: bool) -> int:
    """The error of a hidden velocity falls far more slowly with the steps than a rough start is forgotten."""
    reference, at = _HIDDEN_STEPS
    return math.ceil(min(_LARGEST_SHARE * steps, reference * (steps / at) ** 0.25 if is_hidden else math.inf))


def _refit_problem(problem: Problem, run: Run, number: int) -> Problem:
    settings, shape = problem.settings, run.timeline.windows[0].network.architecture
    frequency = _ROUGH_START if problem.velocity_is_hidden else settings.model.frequency
    model = replace(settings.model, layers=shape["layers"], width=shape["width"], frequency=frequency)
    train = replace(settings.train, seed=(settings.train.seed + 1_000_003 * (number + 1)) % 2**62)
    return replace(problem, settings=replace(settings, model=model, train=train))


def _perturbed(problem: Problem) -> Problem:
    """Either change makes a refit stray from the fit about as far as noise makes the fit stray from the truth."""
    data, rng = problem.data, np.random.default_rng([problem.settings.train.seed, 1])
    dropped, fields = rng.random(data.shape) < 0.5, {}
    for name, values in data.fields.items():
        if name not in follows_paths(problem):
            fields[name] = np.where(dropped, np.nan, values)
            continue
        frames = data.frames(name) - problem.scales.offset[name]
        spectrum = noise_spectrum(frames)
        is_noisy = np.sqrt(np.mean(spectrum**2)) > NEGLIGIBLE_NOISE * problem.scales.unit[name]
        fields[name] = (
            values + fresh_noise(frames.shape, _FRESH_NOISE * spectrum, rng).reshape(data.shape) if is_noisy else values
        )
    return replace(problem, data=replace(data, fields=fields))


def _points(run: Run, window: Window, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    positions = run.domain.sample_interior(_POINTS // (8 if run.regime.separate_frames else 1), rng)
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
