"""Size the field and the batch to the device and to the experiment."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from hiddenflow.base.settings import ModelSettings
from hiddenflow.data.eddies import wavenumber
from hiddenflow.fields import AxisymmetricNetwork, FieldNetwork, TrainableField
from hiddenflow.fitting.schedule import Budget
from hiddenflow.instruments.experiment import Experiment

# The first layer's wavenumbers. Higher ones fit detail sooner, and leave ripples where the data says little.
FREQUENCY = 4.0
HIDDEN_FREQUENCY = DEEP_FREQUENCY = 2.0
# (layers, width, batch) by the number of space dimensions; the GPU's are for 128 multiprocessors. Larger ones end
# more accurate, and take longer to get there.
_CPU_SIZES = {2: (4, 64, 1024), 3: (4, 192, 1024)}
_GPU_SIZES = {2: (4, 128, 4096), 3: (5, 384, 4096)}
# Measured vectors of many eddies get a deeper network, whose width is a factor times the fourth root of their number.
_DEEP_LAYERS, _WIDTH_FACTORS = 6, {2: 20, 3: 40}
_WIDTH_STEP, _NARROWEST, _WIDEST = 32, 96, 256  # the kernels work in whole steps; wider layers outgrow a CPU's cache
_SECONDS_AT_NARROWEST = 45  # of a window's budget, which must grow with the width's square to leave enough steps
# A misfit's points, for each residual point. More lower its scatter, and slow the step.
_DATA_SHARE, _DEEP_DATA_SHARE = 0.375, 0.75


@dataclass
class Sizes:
    layers: int
    width: int
    batch: int
    pool: int
    data_share: float = _DATA_SHARE
    frequency: float = FREQUENCY


def learning_rate(field: TrainableField) -> float:
    """A wider layer moves further for the same step of each weight."""
    return 0.01 * min(1.0, 64 / field.width) ** 0.5


def choose_sizes(
    experiment: Experiment, model: ModelSettings, stated_batch: int | None, device: torch.device, budget: Budget
) -> Sizes:
    layers, width, batch = (_GPU_SIZES if device.type == "cuda" else _CPU_SIZES)[experiment.physics.domain.dim]
    share, frequency = _DATA_SHARE, HIDDEN_FREQUENCY if experiment.velocity_is_hidden else FREQUENCY
    if needed := _width_for_eddies(experiment, budget):
        layers, width = _DEEP_LAYERS, max(needed, width) if device.type == "cuda" else needed
        share, frequency = _DEEP_DATA_SHARE, DEEP_FREQUENCY
    if device.type == "cuda":
        processors = torch.cuda.get_device_properties(device).multi_processor_count
        batch = 1024 * max(1, round(batch / 1024 * processors / 128))
    batch = stated_batch or batch
    steps = budget.steps or 25 * (budget.seconds or 2**22)  # a short fit does not wait for points it will not use
    pool = int(min(max(batch * 512, 2**20), 2**22, max(batch * steps, 2**14)))
    return Sizes(model.layers or layers, model.width or width, batch, pool, share, model.frequency or frequency)


def _width_for_eddies(experiment: Experiment, budget: Budget) -> int | None:
    """None if the usual network will do, or if the data cannot tell."""
    physics = experiment.physics
    views = [each for each in experiment.instruments if each.data.has_velocity and not each.is_probe]
    views = [each for each in views if each.data.extended == physics.system.space]
    if experiment.velocity_is_hidden or not views or not physics.system.momentum:
        return None
    data, dim = views[0].clear_of(physics.domain.solids, physics.domain.is_round), physics.domain.dim
    passage = np.ptp(experiment.times) * physics.scales.velocity * physics.scales.pace if len(data.times) else 0.0
    across = wavenumber(data)
    eddies = np.prod(across * (physics.domain.box.upper - physics.domain.box.lower)) * (1 + across * passage)
    affordable = _NARROWEST * math.sqrt((budget.seconds or math.inf) / _SECONDS_AT_NARROWEST)
    width = _WIDTH_STEP * round(min(_WIDTH_FACTORS[dim] * eddies**0.25, affordable, _WIDEST) / _WIDTH_STEP)
    return max(width, _NARROWEST) if width >= _NARROWEST or (eddies and dim == 3) else None


def new_field(experiment: Experiment, model: ModelSettings, sizes: Sizes) -> FieldNetwork:
    """A velocity that must be inferred starts smoother than a measured one, as the start is all that guides it
    where the data says little."""
    system, is_hidden = experiment.physics.system, experiment.velocity_is_hidden
    frequency = 1.0 if model.init == "xavier" else sizes.frequency
    shape = (len(system.axes), len(system.outputs), sizes.layers, sizes.width, model.activation, frequency)
    scales = experiment.physics.scales
    drift = scales.stream and [scales.pace, *(-each / scales.velocity for each in scales.stream)]
    odd = [i for i, name in enumerate(system.fields) if system.coordinates.is_odd(name)]
    network = (
        AxisymmetricNetwork(*shape, odd=odd) if experiment.physics.domain.is_round else FieldNetwork(*shape, drift)
    )
    if model.init == "xavier":
        return network.start_as_xavier()
    spread = dict.fromkeys(system.axes, 1.0)
    if len(times := experiment.lead.data.times) > 1:  # and no faster in time than the frames can follow
        frame_rate = (len(times) - 1) * scales.unit["t"] / (times[-1] - times[0])
        spread["t"] = scales.pace * min(0.5 if is_hidden else 1.0, float(frame_rate) / (3 * frequency))
    return network.start_from_waves(list(spread.values()))
