"""The weights of the loss, in the network's units, in which the flow's equations have the weight 1.

A tolerance is the reciprocal of a quantity's weight where its data is free of noise. A smaller one trusts the data
more, and the equations less.
"""

from typing import NamedTuple

import numpy as np

from hiddenflow.base.names import STRESSES, VELOCITY
from hiddenflow.fitting.terms.stage import Stage
from hiddenflow.instruments import Instrument
from hiddenflow.instruments.advection import AdvectedSight
from hiddenflow.instruments.experiment import Experiment

FLOW_TOLERANCE = 0.01  # of velocity and pressure
BESIDE_PATHS = 1e-3  # of a velocity that is measured in part of the flow, where it must count as much as the paths
BEHIND_BLUR = 0.02  # of that: a window passes so little of a peak that a looser fit would lose it
ADVECTED = 0.3  # of that too: a step of a track stands for a velocity and an acceleration
TRACKED_SAMPLES, MOST_SPARSITY = 2e5, 20.0  # fewer samples of tracks loosen their fit, by up to that factor
LEVEL = 1.0  # of a slab's pull towards 2-D; more distorts the measured velocity, and less frees the pressure
LEVEL_WITH_W = 0.1  # stereo shows much of what that pull must otherwise guess
WITH_W = 3.0  # of a slab's equations with stereo; more suits a wake's pressure, and less that of turbulence
WHERE_CALM = 10.0  # is added to a slab's weights where the fluid does not turn; more slows the fit of its eddies
BRIEFEST = 0.01  # of a slab's weights in a short record; with less, its pressure would take too long to form
FROZEN = 0.01  # more would deny a carried pattern its own change
BESIDE_A_PATCH = 3.0  # of the flow's equations, which carry the patch outwards; with none, more would slow the flow
AMBIENT = 1e-3  # more would flatten a true plume
CALM = 0.03  # more would hold back the fluid that a plume draws in
BOUNDARY_VALUE = 1 / FLOW_TOLERANCE  # a stated value counts as a measured one
BOUNDARY_SLOPE = BOUNDARY_VALUE / 16  # and a slope as that over the wavenumber of a network's start
NOISE_SAMPLES = 1e5  # with this many samples, noise lowers a weight to the reciprocal of its variance
MAX_NOISE_GAIN = 40.0  # with more, the equations would overrule a few samples and still the flow
SCALAR_NOISE_SHARE = 0.1  # a scalar is the only clue to the flow, so its noise costs it less weight


class ScalarWeights(NamedTuple):
    tolerance: float
    transport: float


# The network's own scalar and its transport equation count for more, the less else shows the velocity.
SUPPORTING = ScalarWeights(3e-3, 0.1)
BESIDE_NOISY_PATHS = ScalarWeights(5e-4, 20.0)
ONLY_CLUE = ScalarWeights(1e-4, 300.0)


class OfData(NamedTuple):
    """For each quantity that an instrument records. The gain is how much its noise's variance adds to its tolerance."""

    tolerance: list[float]
    noise_gain: list[float]
    is_robust: bool = False


def fixed(instrument: Instrument, weight: float) -> OfData:
    return OfData([1 / weight] * len(instrument.recorded), [0.0] * len(instrument.recorded))


def of_data(stage: Stage, instrument: Instrument) -> OfData:
    """Noise counts for less, the more samples there are to average."""
    share, chosen = share_of(stage.experiment, instrument), OfData([], [])
    for name, values in instrument.data.fields.items():
        field = instrument.derived.get(name, (name,))[0]
        gain = min(MAX_NOISE_GAIN / share, NOISE_SAMPLES / max(1, int(np.isfinite(values).sum())))
        is_of_flow = field in (*VELOCITY, "p", *STRESSES)
        tolerance = _flow_tolerance(stage, field) if is_of_flow else _of_scalar(stage, field).tolerance
        tolerance *= BEHIND_BLUR if is_of_flow and instrument.blurs else 1
        tolerance *= ADVECTED if is_of_flow and isinstance(stage.sights[instrument.name], AdvectedSight) else 1
        chosen.tolerance.append(tolerance * sparsity_of(stage, instrument) / share)
        chosen.noise_gain.append(gain if is_of_flow else gain * SCALAR_NOISE_SHARE)
    return chosen


def sparsity_of(stage: Stage, instrument: Instrument) -> float:
    """Between few tracks, only the equations show the flow, so they must hold more tightly than the tracks are met."""
    if not stage.sights[instrument.name].channels.first:  # only tracks are seen through derivatives
        return 1.0
    return float(np.clip(TRACKED_SAMPLES / instrument.data.size, 1, MOST_SPARSITY))


def brevity(experiment: Experiment) -> float:
    """A short record hardly shows how the flow changes, and a slab's momentum would invent a change that suits it."""
    if len(experiment.times) < 2:
        return 1.0
    return float(np.clip((np.ptp(experiment.times) / experiment.physics.scales.unit["t"]) ** 2, BRIEFEST, 1))


def share_of(experiment: Experiment, instrument: Instrument) -> float:
    """How much an instrument counts: as the part of the flow that it shows, or else by its samples.

    A term is a mean over its samples, so without this three probes would weigh as much as a camera.
    """
    by_samples = (instrument.record.size / max(each.record.size for each in experiment.instruments)) ** 0.5
    return max(instrument.coverage, by_samples)


def of_equations(stage: Stage) -> list[float]:
    system = stage.physics.system
    chosen = {each.equation: _of_scalar(stage, name).transport for name, each in system.transported.items()}
    has_patch = stage.experiment.velocity_is_hidden and any(
        each.data.velocity for each in stage.experiment.instruments if not each.is_probe
    )
    has_stereo = system.coordinates.is_slab and "w" in system.fields
    usual = BESIDE_A_PATCH if has_patch else WITH_W if has_stereo else 1.0
    return [chosen.get(name, usual) for name in system.equations]


def _flow_tolerance(stage: Stage, name: str) -> float:
    scales = stage.physics.scales
    if name in STRESSES:  # as much flux of momentum as the velocity's own tolerance stands for
        return FLOW_TOLERANCE * (2 * scales.velocity * scales.unit["u"] / scales.unit[name]) ** 2
    return BESIDE_PATHS if name in VELOCITY and stage.experiment.velocity_is_hidden else FLOW_TOLERANCE * scales.pace


def _of_scalar(stage: Stage, name: str) -> ScalarWeights:
    if name not in stage.experiment.mapped or not stage.experiment.velocity_is_hidden:
        return SUPPORTING
    if not (frames := stage.frames_of(name)):
        return ONLY_CLUE
    return BESIDE_NOISY_PATHS if frames[0].noisy else SUPPORTING
