"""Size the field and the batch to the device and to the experiment."""

from dataclasses import dataclass

import torch

from hiddenflow.base.settings import ModelSettings
from hiddenflow.fields import AxisymmetricNetwork, FieldNetwork, TrainableField
from hiddenflow.fitting.schedule import Budget
from hiddenflow.instruments.experiment import Experiment

# The first layer's wavenumbers. Higher ones fit detail sooner, and leave ripples where the data says little.
FREQUENCY = 4.0
HIDDEN_FREQUENCY = 2.0
# (layers, width, batch) by the number of space dimensions; the GPU's are for 128 multiprocessors. Larger ones end
# more accurate, and take longer to get there.
_CPU_SIZES = {2: (4, 64, 1024), 3: (4, 192, 1024)}
_GPU_SIZES = {2: (4, 128, 4096), 3: (5, 384, 4096)}


@dataclass
class Sizes:
    layers: int
    width: int
    batch: int
    pool: int


def learning_rate(field: TrainableField) -> float:
    """A wider layer moves further for the same step of each weight."""
    return 0.01 * min(1.0, 64 / field.width) ** 0.5


def choose_sizes(
    dim: int, model: ModelSettings, stated_batch: int | None, device: torch.device, budget: Budget
) -> Sizes:
    layers, width, batch = (_GPU_SIZES if device.type == "cuda" else _CPU_SIZES)[dim]
    if device.type == "cuda":
        processors = torch.cuda.get_device_properties(device).multi_processor_count
        batch = 1024 * max(1, round(batch / 1024 * processors / 128))
    batch = stated_batch or batch
    steps = budget.steps or 25 * (budget.seconds or 2**22)  # a short fit does not wait for points it will not use
    pool = int(min(max(batch * 512, 2**20), 2**22, max(batch * steps, 2**14)))
    return Sizes(model.layers or layers, model.width or width, batch, pool)


def new_field(experiment: Experiment, model: ModelSettings, sizes: Sizes) -> FieldNetwork:
    """A velocity that must be inferred starts smoother than a measured one, as the start is all that guides it
    where the data says little."""
    system, is_hidden = experiment.physics.system, experiment.velocity_is_hidden
    frequency = 1.0 if model.init == "xavier" else model.frequency or (HIDDEN_FREQUENCY if is_hidden else FREQUENCY)
    shape = (len(system.axes), len(system.fields), sizes.layers, sizes.width, model.activation, frequency)
    odd = [i for i, name in enumerate(system.fields) if system.coordinates.is_odd(name)]
    network = AxisymmetricNetwork(*shape, odd=odd) if experiment.physics.domain.is_round else FieldNetwork(*shape)
    if model.init == "xavier":
        return network.start_as_xavier()
    spread = dict.fromkeys(system.axes, 1.0)
    if len(times := experiment.lead.data.times) > 1:  # and no faster in time than the frames can follow
        frame_rate = (len(times) - 1) * experiment.physics.scales.unit["t"] / (times[-1] - times[0])
        spread["t"] = min(0.5 if is_hidden else 1.0, float(frame_rate) / (3 * frequency))
    return network.start_from_waves(list(spread.values()))
