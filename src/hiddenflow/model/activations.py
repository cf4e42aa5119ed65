"""Activations, each returned with its first three derivatives."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor


def sine(z: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    fast = torch.compiler.is_compiling() and z.is_cpu and z.dtype == torch.float32
    sin, cos = polynomial_sin_cos(z) if fast else (z.sin(), z.cos())
    return sin, cos, -sin, -cos


def tanh(z: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    value = 2 / (1 + torch.exp(-2 * z)) - 1 if torch.compiler.is_compiling() else z.tanh()
    slope = 1 - value * value
    return value, slope, -2 * value * slope, slope * (4 - 6 * slope)


def rectifier(z: Tensor, leak: float) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """It has no curvature, so the equations' second derivatives vanish."""
    slope = leak + (1 - leak) * (z > 0).to(z.dtype)
    return slope * z, slope, torch.zeros_like(z), torch.zeros_like(z)


def polynomial_sin_cos(z: Tensor) -> tuple[Tensor, Tensor]:
    """Sine and cosine to single precision. Compiled for a CPU, this is several times faster than the library's."""
    half_turns = torch.round(z * (1 / math.pi))
    angle = z - half_turns * 3.140625 - half_turns * (math.pi - 3.140625)  # the first product is exact
    sign = 1 - 2 * (half_turns - 2 * torch.floor(half_turns / 2))
    square = angle * angle
    sin = cos = torch.ones_like(z)
    for n in range(12, 0, -2):
        sin = 1 - sin * square * (1 / (n * (n + 1)))
        cos = 1 - cos * square * (1 / (n * (n - 1)))
    return sign * angle * sin, sign * cos


ACTIVATIONS: dict[str, Callable[[Tensor], tuple[Tensor, Tensor, Tensor, Tensor]]] = {
    "sin": sine,
    "tanh": tanh,
    "relu": partial(rectifier, leak=0.0),
    "leaky_relu": partial(rectifier, leak=0.01),
}
