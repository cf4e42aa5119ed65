"""Choose the device, and size the network and the batch to it and to the problem."""

from dataclasses import dataclass

import torch

from hiddenflow.errors import HiddenflowError
from hiddenflow.model.network import FieldNetwork
from hiddenflow.problem import Problem

FREQUENCY = 4.0
HIDDEN_FREQUENCY = 2.0
# (layers, width, batch) by the number of space dimensions; the GPU's are for 128 multiprocessors.
_CPU_SIZES = {2: (4, 64, 1024), 3: (5, 128, 1024)}
_GPU_SIZES = {2: (5, 128, 8192), 3: (6, 256, 16384)}


@dataclass
class Sizes:
    layers: int
    width: int
    batch: int
    pool: int


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise HiddenflowError("train.device=cuda, but PyTorch finds no CUDA device")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def choose_sizes(problem: Problem, device: torch.device) -> Sizes:
    model, train = problem.settings.model, problem.settings.train
    layers, width, batch = (_GPU_SIZES if device.type == "cuda" else _CPU_SIZES)[problem.domain.dim]
    if device.type == "cuda":
        processors = torch.cuda.get_device_properties(device).multi_processor_count
        batch = 1024 * max(1, round(batch / 1024 * processors / 128))
    batch = train.batch or batch
    pool = min(max(batch * 512, 2**20), 2**22, max(batch * (train.max_steps or 2**22), 2**14))
    return Sizes(model.layers or layers, model.width or width, batch, pool)


def new_network(problem: Problem, sizes: Sizes) -> FieldNetwork:
    model, system = problem.settings.model, problem.system
    frequency = HIDDEN_FREQUENCY if problem.velocity_is_hidden else FREQUENCY
    frequency = frequency if model.init == "data" else 1.0
    network = FieldNetwork(len(system.axes), len(system.fields), sizes.layers, sizes.width, model.activation, frequency)
    network.initialise(model.init)
    return network
