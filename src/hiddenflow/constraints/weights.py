"""The weights of the loss, in the network's units, in which a momentum equation has the weight 1.

A tolerance is the reciprocal of a field's weight where its data is free of noise. docs/method.md gives the reasons.
"""

from typing import NamedTuple

import numpy as np

from hiddenflow.constraints.frames import Frames
from hiddenflow.names import STRESSES, VELOCITY
from hiddenflow.problem import Problem

FLOW_TOLERANCE = 0.01
CONTINUITY = 2.0
AMBIENT = 1e-3
NOISE_SAMPLES = 1e5  # with this many samples, noise lowers a weight to the reciprocal of its variance
APPROXIMATE_MOMENTUM = 0.1  # enough to give a pressure, and too little to bend the measured velocity
_OF_FLOW = (*VELOCITY, "p", *STRESSES)
_MAX_NOISE_GAIN = 40.0
_SCALAR_NOISE_SHARE = 0.1


class ScalarWeights(NamedTuple):
    tolerance: float
    transport: float


# The network's own scalar and its transport equation count for more, the less else shows the velocity.
SUPPORTING = ScalarWeights(3e-3, 0.1)
BESIDE_NOISY_PATHS = ScalarWeights(5e-4, 20.0)
ONLY_CLUE = ScalarWeights(1e-4, 300.0)


def tolerance(problem: Problem, name: str, frames: dict[str, Frames]) -> float:
    if _is_fixed(problem):
        return 1 / (problem.settings.train.data_weight or 1)
    if name in STRESSES:  # as much flux of momentum as the velocity's own tolerance stands for
        return (
            FLOW_TOLERANCE * (2 * problem.scales.velocity * problem.scales.unit["u"] / problem.scales.unit[name]) ** 2
        )
    return FLOW_TOLERANCE if name in _OF_FLOW else _of_scalar(problem, name, frames).tolerance


def noise_gain(problem: Problem, name: str) -> float:
    """How much a field's noise variance adds to its tolerance: less, the more samples there are to average."""
    if _is_fixed(problem):
        return 0.0
    gain = min(_MAX_NOISE_GAIN, NOISE_SAMPLES / int(np.isfinite(problem.data.fields[name]).sum()))
    return gain if name in _OF_FLOW else gain * _SCALAR_NOISE_SHARE


def of_equations(problem: Problem, frames: dict[str, Frames]) -> list[float]:
    chosen = {}
    if problem.settings.train.method == "auto":
        transported = problem.system.transported().items()
        chosen = {equation: _of_scalar(problem, name, frames).transport for name, (equation, _) in transported}
        chosen["continuity"] = CONTINUITY
    usual = APPROXIMATE_MOMENTUM if problem.regime.approximate_pressure else 1.0
    return [chosen.get(name, usual) for name in problem.system.equations]


def _of_scalar(problem: Problem, name: str, frames: dict[str, Frames]) -> ScalarWeights:
    if name not in problem.data.fields or not problem.velocity_is_hidden:
        return SUPPORTING
    if name not in frames:
        return ONLY_CLUE
    return BESIDE_NOISY_PATHS if frames[name].noisy else SUPPORTING


def _is_fixed(problem: Problem) -> bool:
    train = problem.settings.train
    return train.method == "plain" or train.data_weight is not None
