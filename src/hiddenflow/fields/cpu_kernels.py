"""The chain rule of `jets.activate`, fused for a CPU in single precision.

Numba builds these kernels without a C++ compiler and caches them. One build serves every shape and thread count.
"""

import math
from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from numpy import float32
from torch import Tensor

from hiddenflow.fields.activations import ACTIVATIONS, LEAK
from hiddenflow.fields.channels import Channels

_BLOCK = 1024  # values of each channel that are worked on together; they stay in the first-level cache
_SIN, _TANH, _RELU = map(list(ACTIVATIONS).index, ("sin", "tanh", "relu"))
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
_ONE, _TWO = float32(1), float32(2)
_PI_HEAD = 3.140625  # has so few bits that its multiples are exact
_SIN_TERMS = tuple(float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(6, -1, -1))
_COS_TERMS = tuple(float32((-1) ** n / math.factorial(2 * n)) for n in range(6, -1, -1))


def activate(jets: Tensor, activation: str, channels: Channels) -> Tensor:
    return _apply(torch.empty_like(jets), jets, activation, channels, backward=False)


def activate_backward(gradient: Tensor, jets: Tensor, activation: str, channels: Channels) -> Tensor:
    """Overwrites `gradient`, since memory traffic limits the step."""
    return _apply(gradient, jets, activation, channels, backward=True)


def _apply(out: Tensor, jets: Tensor, activation: str, channels: Channels, backward: bool) -> Tensor:
    out = out.contiguous()
    arrays = (tensor.detach().contiguous().flatten(1).numpy() for tensor in (jets, out))
    _in_blocks(*arrays, list(ACTIVATIONS).index(activation), _products(channels), backward)
    return out


@cache
def _products(channels: Channels) -> np.ndarray:
    """Rows of a second-order channel and two first-order ones whose product enters it."""
    sums = enumerate(channels.second, 1 + len(channels.first))
    return np.array([(channel, 1 + i, 1 + j) for channel, pairs in sums for i, j in pairs], np.int64).reshape(-1, 3)


@numba.njit(**_OPTIONS)
def _derivatives(z: np.ndarray, kind: int) -> np.ndarray:
    """The activation and three derivatives. Polynomials vectorise, which the library's sine and tanh do not."""
    f = np.empty((4, len(z)), float32)
    if kind == _SIN:
        for k in range(len(z)):
            half_turns = np.rint(z[k] * float32(1 / math.pi))
            angle = z[k] - half_turns * float32(_PI_HEAD) - half_turns * float32(math.pi - _PI_HEAD)
            sign = _ONE - _TWO * (half_turns - _TWO * np.floor(half_turns / _TWO))
            sin = cos = float32(0)
            for n in range(len(_SIN_TERMS)):
                sin, cos = sin * (angle * angle) + _SIN_TERMS[n], cos * (angle * angle) + _COS_TERMS[n]
            sin, cos = sign * angle * sin, sign * cos
            f[0, k], f[1, k], f[2, k], f[3, k] = sin, cos, -sin, -cos
    elif kind == _TANH:
        for k in range(len(z)):
            quarter = (math.copysign(float32(10), z[k]) if abs(z[k]) > float32(10) else z[k]) / float32(4)
            above, below = float32(13), _ONE  # Lambert's continued fraction, from its end
            for odd in range(11, 0, -2):
                above, below = float32(odd) * above + quarter * quarter * below, above
            above, below = quarter * below, above
            for _ in range(2):  # tanh of twice the argument
                above, below = _TWO * above * below, above * above + below * below
            value = above / below
            slope = _ONE - value * value
            f[0, k], f[1, k], f[2, k] = value, slope, -_TWO * value * slope
            f[3, k] = slope * (float32(4) - float32(6) * slope)
    else:
        for k in range(len(z)):
            slope = _ONE if z[k] > 0 else float32(0 if kind == _RELU else LEAK)
            f[0, k], f[1, k], f[2, k], f[3, k] = slope * z[k], slope, 0, 0
    return f


@numba.njit(**_OPTIONS)
def _forward(jets: np.ndarray, out: np.ndarray, f: np.ndarray, products: np.ndarray, start: np.uint64) -> None:
    count = np.uint64(f.shape[1])
    for k in range(count):
        out[0, start + k] = f[0, k]
    for channel in range(1, len(jets)):
        for k in range(count):
            out[channel, start + k] = f[1, k] * jets[channel, start + k]
    for row in range(len(products)):
        channel, i, j = products[row, 0], products[row, 1], products[row, 2]
        for k in range(count):
            out[channel, start + k] += f[2, k] * jets[i, start + k] * jets[j, start + k]


@numba.njit(**_OPTIONS)
def _backward(jets: np.ndarray, gradient: np.ndarray, f: np.ndarray, products: np.ndarray, start: np.uint64) -> None:
    """In place, so each channel is changed only after its last use."""
    count = np.uint64(f.shape[1])
    for k in range(count):
        gradient[0, start + k] *= f[1, k]
    for channel in range(1, len(jets)):
        for k in range(count):
            gradient[0, start + k] += f[2, k] * gradient[channel, start + k] * jets[channel, start + k]
    first_sum = products[0, 0] if len(products) else len(jets)
    for channel in range(1, first_sum):
        for k in range(count):
            gradient[channel, start + k] *= f[1, k]
    for row in range(len(products)):
        channel, i, j = products[row, 0], products[row, 1], products[row, 2]
        for k in range(count):
            gradient[0, start + k] += f[3, k] * gradient[channel, start + k] * jets[i, start + k] * jets[j, start + k]
        for one, other in ((i, j), (j, i)):
            for k in range(count):
                gradient[one, start + k] += f[2, k] * gradient[channel, start + k] * jets[other, start + k]
    for channel in range(first_sum, len(jets)):
        for k in range(count):
            gradient[channel, start + k] *= f[1, k]


@numba.njit(parallel=True, **_OPTIONS)
def _in_blocks(jets: np.ndarray, out: np.ndarray, kind: int, products: np.ndarray, backward: bool) -> None:
    """On arrays (channel, value). Unsigned indices cannot wrap around, which lets the loops vectorise."""
    for block in numba.prange(-(-jets.shape[1] // _BLOCK)):
        start = block * _BLOCK
        f = _derivatives(jets[0, start : start + _BLOCK], kind)
        if backward:
            _backward(jets, out, f, products, np.uint64(start))
        else:
            _forward(jets, out, f, products, np.uint64(start))
