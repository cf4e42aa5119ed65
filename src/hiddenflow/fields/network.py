"""The field as a multilayer perceptron."""

import math
from itertools import pairwise
from typing import Any, Self

import numpy as np
import physicsnemo
import torch
from torch import Tensor

from hiddenflow.fields.activations import ACTIVATIONS
from hiddenflow.fields.field import State, TrainableField, register
from hiddenflow.fields.jets import Kernels, Pass, seed
from hiddenflow.physics.channels import VALUES, Channels

_CHUNK = 2048  # points whose jets stay in a CPU's cache


@register("mlp")
class FieldNetwork(physicsnemo.Module, TrainableField):
    """A multilayer perceptron from ([t,] x, y[, z]) to the fields, all in the network's units.

    The first layer is multiplied by `frequency`. Each layer is one matrix with the bias as its last column, so that
    SOAP preconditions weights and biases together. A unit of time moves the point that the layers see by `drift`, which
    lets them work in a moving frame, and by a slower clock.
    """

    frame: Tensor

    def __init__(
        self,
        inputs: int,
        outputs: int,
        layers: int,
        width: int,
        activation: str,
        frequency: float,
        drift: list[float] | None = None,
    ) -> None:
        super().__init__(meta=physicsnemo.ModelMetaData(cuda_graphs=True))
        self.architecture: dict[str, Any] = {
            **{"inputs": inputs, "outputs": outputs, "layers": layers, "width": width},
            **{"activation": activation, "frequency": frequency, "drift": drift},
        }
        frame = torch.eye(inputs + 1)
        if drift:
            frame[:-1, 0] = torch.tensor(drift)
        self.register_buffer("frame", frequency * frame)
        self.inputs, self.width, self.activation, self.frequency = inputs, width, activation, frequency
        self.kernels = Kernels()
        sizes = [inputs, *[width] * layers, outputs]
        self.layers = torch.nn.ParameterList(torch.zeros(after, before + 1) for before, after in pairwise(sizes))

    def start_as_xavier(self) -> Self:
        for layer in self.layers:
            torch.nn.init.xavier_normal_(layer[:, :-1])
        return self

    @torch.no_grad()
    def start_from_waves(self, spread: list[float]) -> Self:
        """Plane waves of random phase, with wavenumbers of about `frequency * spread`, and an output near zero."""
        first, *hidden, last = self.layers
        first[:, :-1].normal_().mul_(torch.tensor(spread))
        first[:, -1].uniform_(-math.pi, math.pi).div_(self.frequency)
        for layer, gain in [*((layer, 1.0) for layer in hidden), (last, 0.1)]:
            layer[:, :-1].normal_(std=gain / math.sqrt(layer.shape[1] - 1))
        return self

    def state(self) -> State:
        weights = [layer.detach().cpu().numpy().copy() for layer in self.layers]
        return {"kind": self.kind, "architecture": self.architecture, "weights": weights}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state["architecture"]).holding(state)

    def holding(self, state: State) -> Self:
        weights = state["weights"]
        self.layers.load_state_dict({str(depth): torch.as_tensor(layer) for depth, layer in enumerate(weights)})
        return self

    def describe(self) -> str:
        return f"{self.architecture['layers']} x {self.width}, {self.activation}"

    def forward(self, points: Tensor) -> Tensor:
        """The fields by ordinary operations, which autograd can differentiate to any order."""
        values = points
        *hidden, last = self._matrices()
        for layer in hidden:
            values = ACTIVATIONS[self.activation](values @ layer[:, :-1].T + layer[:, -1])[0]
        return values @ last[:, :-1].T + last[:, -1]

    def jets(self, points: Tensor, channels: Channels = VALUES) -> Tensor:
        """The fields and their derivatives, shaped (channel, point, field), in one forward pass."""
        return self._propagate(points, channels, self.kernels.propagate, self._matrices())

    @torch.no_grad()
    def infer(self, points: Tensor, channels: Channels = VALUES) -> Tensor:
        """`jets` for any number of points, without gradients, in chunks that stay in the cache."""
        layers = [layer.detach() for layer in self._matrices()]
        chunks = points.split(_CHUNK if points.is_cpu else 16 * _CHUNK)
        return torch.cat([self._propagate(chunk, channels, self.kernels.infer, layers) for chunk in chunks], dim=1)

    def evaluate(self, points: np.ndarray, channels: Channels = VALUES) -> np.ndarray:
        """`infer` for NumPy arrays."""
        if not len(points):
            return self.evaluate(np.zeros((1, points.shape[1])), channels)[:, :0]
        return self.infer(torch.as_tensor(points).to(self.layers[0]), channels).cpu().numpy()

    def _propagate(self, points: Tensor, channels: Channels, through: Pass, layers: list[Tensor]) -> Tensor:
        return through(seed(points, channels), self.activation, channels, layers)

    def _matrices(self) -> list[Tensor]:
        first, *others = self.layers
        return [(first[:, :, None] * self.frame).sum(dim=1), *others]  # a matrix product might be rounded to TF32
