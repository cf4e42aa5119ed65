"""Activations, each returned with its first three derivatives."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

LEAK = 0.01


def sine(z: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    sin, cos = z.sin(), z.cos()
    return sin, cos, -sin, -cos


def tanh(z: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    value = z.tanh()
    slope = 1 - value * value
    return value, slope, -2 * value * slope, slope * (4 - 6 * slope)


def rectifier(z: Tensor, leak: float) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """It has no curvature, so the equations' second derivatives vanish."""
    slope = leak + (1 - leak) * (z > 0).to(z.dtype)
    return slope * z, slope, torch.zeros_like(z), torch.zeros_like(z)


ACTIVATIONS: dict[str, Callable[[Tensor], tuple[Tensor, Tensor, Tensor, Tensor]]] = {
    "sin": sine,
    "tanh": tanh,
    "relu": partial(rectifier, leak=0.0),
    "leaky_relu": partial(rectifier, leak=LEAK),
}
