"""Choose the device, and size the network and the batch to it and to the problem."""

from dataclasses import dataclass

import torch

from hiddenflow.model.network import FieldNetwork
from hiddenflow.problem import Problem
from hiddenflow.training.schedule import Budget

FREQUENCY = 4.0
HIDDEN_FREQUENCY = 2.0
# (layers, width, batch) by the number of space dimensions; the GPU's are for 128 multiprocessors.
_CPU_SIZES = {2: (4, 64, 1024), 3: (4, 192, 1024)}
_GPU_SIZES = {2: (4, 128, 4096), 3: (5, 384, 4096)}


@dataclass
class Sizes:
    layers: int
    width: int
    batch: int
    pool: int

    @property
    def learning_rate(self) -> float:
        return 0.01 * min(1.0, 64 / self.width) ** 0.5


def choose_sizes(problem: Problem, device: torch.device, budget: Budget) -> Sizes:
    model, train = problem.settings.model, problem.settings.train
    layers, width, batch = (_GPU_SIZES if device.type == "cuda" else _CPU_SIZES)[problem.domain.dim]
    if device.type == "cuda":
        processors = torch.cuda.get_device_properties(device).multi_processor_count
        batch = 1024 * max(1, round(batch / 1024 * processors / 128))
    batch = train.batch or batch
    steps = budget.steps or 25 * (budget.seconds or 2**22)  # a short fit does not wait for points it will not use
    pool = int(min(max(batch * 512, 2**20), 2**22, max(batch * steps, 2**14)))
    return Sizes(model.layers or layers, model.width or width, batch, pool)


def new_network(problem: Problem, sizes: Sizes) -> FieldNetwork:
    """A velocity that must be inferred starts smoother than a measured one, as the start is all that guides it
    where the data says little."""
    model, system = problem.settings.model, problem.system
    shape = (len(system.axes), len(system.fields), sizes.layers, sizes.width, model.activation)
    if model.init == "xavier":
        return FieldNetwork(*shape, frequency=1.0).start_as_xavier()
    frequency = model.frequency or (HIDDEN_FREQUENCY if problem.velocity_is_hidden else FREQUENCY)
    spread = dict.fromkeys(system.axes, 1.0)
    if len(times := problem.data.times) > 1:  # and no faster in time than the frames can follow
        frame_rate = (len(times) - 1) * problem.scales.unit["t"] / (times[-1] - times[0])
        spread["t"] = min(0.5 if problem.velocity_is_hidden else 1.0, float(frame_rate) / (3 * frequency))
    return FieldNetwork(*shape, frequency).start_from_waves(list(spread.values()))
