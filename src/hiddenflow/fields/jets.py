"""Carry values and derivatives through a multilayer perceptron together, with one matrix product a layer.

A jet is a tensor (channel, point, feature) laid out as `Channels` says. The backward pass is written out, so that
each layer is one fused kernel.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hiddenflow.fields.activations import ACTIVATIONS
from hiddenflow.fields.products import apply_weight, weight_gradient
from hiddenflow.physics.channels import Channels


def activate(jets: Tensor, activation: str, channels: Channels) -> Tensor:
    """The chain rule to second order."""
    value, f1, f2, _ = ACTIVATIONS[activation](jets[0])
    first, second = _split(jets, channels)
    curved = [
        f1 * curvature + f2 * sum(first[i] * first[j] for i, j in pairs)
        for curvature, pairs in zip(second, channels.second, strict=True)
    ]
    return torch.stack([value, *(f1 * slope for slope in first), *curved])


def activate_backward(gradient: Tensor, jets: Tensor, activation: str, channels: Channels) -> Tensor:
    """The gradient of `activate` with respect to `jets`."""
    _, f1, f2, f3 = ACTIVATIONS[activation](jets[0])
    first, second = _split(jets, channels)
    by_first, by_second = _split(gradient, channels)
    to_value = f1 * gradient[0] + f2 * sum(g * d for g, d in zip(by_first + by_second, first + second, strict=True))
    to_first = [f1 * g for g in by_first]
    for g, pairs in zip(by_second, channels.second, strict=True):
        for i, j in pairs:
            to_value = to_value + f3 * g * first[i] * first[j]
            to_first[i] = to_first[i] + f2 * g * first[j]
            to_first[j] = to_first[j] + f2 * g * first[i]
    return torch.stack([to_value, *to_first, *(f1 * g for g in by_second)])


def _split(jets: Tensor, channels: Channels) -> tuple[tuple[Tensor, ...], tuple[Tensor, ...]]:
    derivatives = jets.unbind(0)[1:]
    return derivatives[: len(channels.first)], derivatives[len(channels.first) :]


class Kernels(NamedTuple):
    """The passes through a network, with the two pointwise kernels, which a trainer may replace by compiled ones."""

    forward: Callable[..., Tensor] = activate
    backward: Callable[..., Tensor] = activate_backward

    def propagate(self, jets: Tensor, activation: str, channels: Channels, layers: list[Tensor]) -> Tensor:
        return Propagate.apply(jets, activation, channels, self, *layers)

    def infer(self, jets: Tensor, activation: str, channels: Channels, layers: list[Tensor]) -> Tensor:
        """For any number of points, whereas a kernel is compiled for one shape."""
        return Propagate.apply(jets, activation, channels, Kernels(), *layers)


Pass = Callable[[Tensor, str, Channels, list[Tensor]], Tensor]  # either of those


def seed(points: Tensor, channels: Channels) -> Tensor:
    """The jets of the coordinates themselves."""
    jets = points.new_zeros(channels.count, *points.shape)
    jets[0] = points
    for channel, column in enumerate(channels.first, 1):
        jets[channel, :, column].fill_(1)
    return jets


class Propagate(torch.autograd.Function):
    """Jets of the outputs from jets of the inputs. A layer is one matrix, whose last column is the bias."""

    @staticmethod
    def forward(
        ctx: Any, jets: Tensor, activation: str, channels: Channels, kernels: Kernels, *layers: Tensor
    ) -> Tensor:
        ctx.setup = activation, channels, kernels
        ctx.layers = []
        for depth, layer in enumerate(layers, 1):
            weight = layer[:, :-1].contiguous()
            inputs, jets = jets, apply_weight(jets, weight)
            jets[0].add_(layer[:, -1].contiguous())
            is_hidden = depth < len(layers)
            if any(ctx.needs_input_grad):
                ctx.layers.append((inputs, weight, jets if is_hidden else None))
            if is_hidden:
                jets = kernels.forward(jets, activation, channels)
        return jets

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        activation, channels, kernels = ctx.setup
        gradient = gradient.contiguous()
        by_layer = []
        while ctx.layers:
            inputs, weight, products = ctx.layers.pop()
            if products is not None:
                gradient = kernels.backward(gradient, products, activation, channels)
            by_layer.append(torch.cat([weight_gradient(gradient, inputs), gradient[0].sum(0)[:, None]], dim=1))
            if ctx.layers:
                gradient = apply_weight(gradient, weight.T)
        return None, None, None, None, *reversed(by_layer)
