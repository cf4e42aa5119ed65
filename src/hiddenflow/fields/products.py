"""The matrix products of a layer, on jets shaped (channel, point, feature).

On a CPU they are written as 1 x 1 convolutions. PyTorch gives those to oneDNN, which uses the full vector width
on processors where its BLAS does not.
"""

import math

import torch
from torch import Tensor
from torch.nn.grad import conv2d_weight

_IMAGES = 16  # from this batch size up, PyTorch picks oneDNN even on one thread


def apply_weight(jets: Tensor, weight: Tensor) -> Tensor:
    """`jets @ weight.T`"""
    if not _as_convolution(jets):
        return jets @ weight.T
    product = torch.conv2d(_images(jets), weight.contiguous()[:, :, None, None])
    return product.permute(0, 2, 3, 1).reshape(*jets.shape[:2], -1)


def weight_gradient(gradient: Tensor, jets: Tensor) -> Tensor:
    """The gradient of `apply_weight` with respect to its weight."""
    if not _as_convolution(jets):
        return gradient.flatten(0, 1).T @ jets.flatten(0, 1)
    shape = (gradient.shape[2], jets.shape[2], 1, 1)
    return conv2d_weight(_images(jets), shape, _images(gradient))[:, :, 0, 0]


def _as_convolution(jets: Tensor) -> bool:
    return jets.is_cpu and jets.dtype == torch.float32


def _images(jets: Tensor) -> Tensor:
    return jets.reshape(math.gcd(jets.shape[1], _IMAGES), 1, -1, jets.shape[2]).permute(0, 3, 1, 2)
