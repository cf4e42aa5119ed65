"""Make two denoised copies of gridded frames, whose remaining errors are independent."""

import numpy as np
from scipy import fft

from hiddenflow.instruments.noise import as_blocks, block_edges, fresh_noise

_SHIFTS = {2: 24, 3: 6}  # tilings that are averaged, by the dimensions of space; more hide their seams, and take longer
_THRESHOLD = 3.0  # standard deviations; lower keeps fainter structure, and more noise


def denoised_twins(frames: np.ndarray, spectrum: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Add fresh noise to one copy, subtract it from the other, and denoise both.

    With noise n and fresh noise z of the same spectrum, n + z and n - z are uncorrelated.
    """
    fresh = fresh_noise(frames.shape, spectrum, rng)
    return [denoise(frames + sign * fresh, np.sqrt(2) * spectrum, rng) for sign in (1, -1)]


def denoise(frames: np.ndarray, spectrum: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shrink the cosine modes of overlapping space-time blocks: by a threshold, then by the Wiener gain it implies."""
    variance = (spectrum**2).astype(np.float32) + np.finfo(np.float32).tiny
    first = _filter_blocks(frames, None, variance, rng)
    return _filter_blocks(frames, first, variance, rng)


def _filter_blocks(
    frames: np.ndarray, guide: np.ndarray | None, variance: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    edges = block_edges(frames.shape)
    within = tuple(range(frames.ndim, 2 * frames.ndim))
    count = _SHIFTS[frames.ndim - 1]
    total, weights = np.zeros_like(frames), np.zeros_like(frames)
    for shift in np.stack([rng.permutation(np.arange(count) % edge) for edge in edges], axis=1):
        tiling, owner = zip(*map(_tiling, frames.shape, edges, shift), strict=True)
        tiled = _take(frames, tiling)
        modes = fft.dctn(as_blocks(tiled, edges), axes=within, norm="ortho")
        if guide is None:
            gain = (modes**2 > _THRESHOLD**2 * variance).astype(np.float32)
        else:
            power = fft.dctn(as_blocks(_take(guide, tiling), edges), axes=within, norm="ortho") ** 2
            gain = power / (power + variance)
        gain[(..., *[0] * frames.ndim)] = 1  # a block keeps its mean
        weight = 1 / (gain**2).sum(axis=within, keepdims=True)
        as_blocks(tiled, edges)[:] = weight * fft.idctn(gain * modes, axes=within, norm="ortho")
        total += _take(tiled, owner)
        as_blocks(tiled, edges)[:] = weight
        weights += _take(tiled, owner)
    return total / weights


def _tiling(size: int, edge: int, shift: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes of blocks laid end to end along an axis, and where each node is found among them.

    End blocks slide inwards. Mirroring the data to fill them would show a flow that stops at the boundary.
    """
    starts = np.arange(-shift, size, edge).clip(0, size - edge)
    nodes = (starts[:, None] + np.arange(edge)).ravel()
    block = (np.arange(size) + shift) // edge
    return nodes, block * edge + np.arange(size) - starts[block]


def _take(array: np.ndarray, indices: tuple[np.ndarray, ...]) -> np.ndarray:
    for axis, index in enumerate(indices):
        array = array.take(index, axis)
    return array
