"""Divide a record into windows of time, each of which one network can hold."""

import math

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data.record import VALUES_IN_MEMORY
from hiddenflow.fitting.schedule import Budget
from hiddenflow.instruments.experiment import Experiment

# A window's own share of the record, in the network's time. Shorter windows are fitted more closely, and
# each gets less of the budget. Velocity is harder to infer than to interpolate.
_SPAN_IF_HIDDEN, _SPAN_IF_MEASURED = 1.3, 5.0
_LONGEST_IF_HIDDEN, _LONGEST_IF_MEASURED = 4.0, 7.5  # a record up to this long stays whole
_OVERLAP = 0.12  # of a window; more hides a seam better, and fits more frames twice
_FEWEST_SHARED, _FEWEST_FRAMES = 4, 12  # for a fade, and for a window whose middle is clear of its ends
_LEAST_BUDGET = Budget(seconds=20, steps=700)  # a window with less is fitted worse than it would be as part of another
_SAMPLES_PER_SECOND, _SAMPLES_PER_STEP = 100_000, 4_000  # more would take longer to prepare than they could be drawn
_FEWEST_SAMPLES = 2**21  # are prepared in about a second


def plan_windows(experiment: Experiment, stated: int | None, budget: Budget, ranks: int = 1) -> list[tuple[int, int]]:
    """Ranges of frames, as (first, one past the last). Unless their number is `stated`, they are as short as the
    budget can pay for."""
    frames = len(experiment.times)
    if not experiment.physics.scope.resolves_time and frames > 1:
        if budget.steps and budget.steps < frames:
            raise HiddenflowError(f"train.max_steps is fewer than the {frames} frames, which are fitted one by one")
        return [(number, number + 1) for number in range(frames)]
    count = stated or 1
    if not stated and frames > _FEWEST_FRAMES:
        span = np.ptp(experiment.times) / experiment.physics.scales.unit["t"]
        is_hidden = experiment.velocity_is_hidden
        is_long = span > (_LONGEST_IF_HIDDEN if is_hidden else _LONGEST_IF_MEASURED)
        by_time = round(span / (_SPAN_IF_HIDDEN if is_hidden else _SPAN_IF_MEASURED)) if is_long else 1
        held = max(_FEWEST_FRAMES, VALUES_IN_MEMORY // experiment.frame_size)
        by_size = math.ceil(frames / (held - max(_FEWEST_SHARED, math.ceil(_OVERLAP * held)))) if frames > held else 1
        count = int(min(max(by_time, by_size), budget.multiple_of(_LEAST_BUDGET) * ranks))
    count = max(1, min(count, (frames - _FEWEST_SHARED) // (_FEWEST_FRAMES - _FEWEST_SHARED), budget.steps or count))
    if count == 1:
        return [(0, frames)]
    shared = max(_FEWEST_SHARED, round(_OVERLAP * frames / count))
    length = math.ceil((frames + (count - 1) * shared) / count)
    return [(start, start + length) for start in np.linspace(0, frames - length, count).round().astype(int).tolist()]


def sample_limit(budget: Budget) -> float:
    """How many samples a window keeps: what fits in memory, and no more than its budget could learn from."""
    affordable = min((budget.seconds or math.inf) * _SAMPLES_PER_SECOND, (budget.steps or math.inf) * _SAMPLES_PER_STEP)
    return min(VALUES_IN_MEMORY, max(_FEWEST_SAMPLES, affordable))
