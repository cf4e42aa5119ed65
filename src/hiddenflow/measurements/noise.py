"""Estimate the noise of gridded frames, and make two denoised copies whose remaining errors are independent."""

import math

import numpy as np
from scipy import fft, ndimage

_BLOCK_FRAMES = 4
_BLOCK_NODES = {2: 12, 3: 6}  # by the number of space dimensions
_SHIFTS = {2: 24, 3: 6}
_THRESHOLD = 3.0
_DIFFERENCE_ORDER = 4
_QUIET_SHARE = 0.2
_MAX_VALUES = 2**22


def noise_spectrum(frames: np.ndarray) -> np.ndarray:
    """The noise's standard deviation in each cosine mode of a spatial block of frames (t, ...).

    Noise is independent between frames, so a high difference in time keeps it, with its spatial correlation, and
    removes what the frames resolve. The quietest blocks leave out the rest. A few frames can only give white noise.
    """
    frames = frames[: max(2 * _DIFFERENCE_ORDER, _MAX_VALUES // frames[0].size)]
    edges = _block_edges(frames.shape)[1:]
    in_time = len(frames) > _DIFFERENCE_ORDER
    rough = frames
    for axis in [0] if in_time else range(1, frames.ndim):
        rough = np.diff(rough, _DIFFERENCE_ORDER, axis) / math.comb(2 * _DIFFERENCE_ORDER, _DIFFERENCE_ORDER) ** 0.5
    tile = [min(edge, size) for edge, size in zip(edges, rough.shape[1:], strict=True)]
    whole = rough[(slice(None), *(slice(n // edge * edge) for n, edge in zip(rough.shape[1:], tile, strict=True)))]
    blocks = _quiet(_blocks(whole, [1, *tile]).reshape(-1, *tile))
    if not in_time or not blocks.any():
        return np.full(edges, np.sqrt(np.mean(blocks**2)))
    power = np.mean(fft.dctn(blocks, axes=range(1, blocks.ndim), norm="ortho") ** 2, axis=0)
    return np.exp(ndimage.gaussian_filter(np.log(power + 1e-6 * power.mean()), 0.7, mode="nearest") / 2)


def _quiet(blocks: np.ndarray) -> np.ndarray:
    """The blocks that hold noise alone, with zeros in their gaps and rescaled to make up for them."""
    within = tuple(range(1, blocks.ndim))
    present = np.isfinite(blocks).mean(axis=within, keepdims=True)
    blocks = (np.nan_to_num(blocks) / np.sqrt(np.maximum(present, 1e-3)))[present.ravel() >= present.max() / 2]
    energy = (blocks**2).sum(axis=within)
    level = np.quantile(energy, _QUIET_SHARE)
    for _ in range(3):
        level = np.median(energy[energy <= 2 * level])
    return blocks[energy <= 2 * level]


def denoised_twins(frames: np.ndarray, spectrum: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Add fresh noise to one copy, subtract it from the other, and denoise both.

    With noise n and fresh noise z of the same spectrum, n + z and n - z are uncorrelated.
    """
    fresh = fresh_noise(frames.shape, spectrum, rng)
    return [denoise(frames + sign * fresh, np.sqrt(2) * spectrum, rng) for sign in (1, -1)]


def fresh_noise(shape: tuple[int, ...], spectrum: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shaping = spectrum
    for axis, size in enumerate(shape[1:]):
        shaping = shaping.take(np.rint(np.arange(size) * spectrum.shape[axis] / size).astype(int), axis, mode="clip")
    modes = (shaping * rng.standard_normal(shape, np.float32)).astype(np.float32)
    return fft.idctn(modes, axes=range(1, len(shape)), norm="ortho")


def denoise(frames: np.ndarray, spectrum: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shrink the cosine modes of overlapping space-time blocks: by a threshold, then by the Wiener gain it implies."""
    variance = (spectrum**2).astype(np.float32) + np.finfo(np.float32).tiny
    first = _filter_blocks(frames, None, variance, rng)
    return _filter_blocks(frames, first, variance, rng)


def _filter_blocks(
    frames: np.ndarray, guide: np.ndarray | None, variance: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    edges = _block_edges(frames.shape)
    within = tuple(range(frames.ndim, 2 * frames.ndim))
    count = _SHIFTS[frames.ndim - 1]
    total, weights = np.zeros_like(frames), np.zeros_like(frames)
    for shift in np.stack([rng.permutation(np.arange(count) % edge) for edge in edges], axis=1):
        tiling, owner = zip(*map(_tiling, frames.shape, edges, shift), strict=True)
        tiled = _take(frames, tiling)
        modes = fft.dctn(_blocks(tiled, edges), axes=within, norm="ortho")
        if guide is None:
            gain = (modes**2 > _THRESHOLD**2 * variance).astype(np.float32)
        else:
            power = fft.dctn(_blocks(_take(guide, tiling), edges), axes=within, norm="ortho") ** 2
            gain = power / (power + variance)
        gain[(..., *[0] * frames.ndim)] = 1  # a block keeps its mean
        weight = 1 / (gain**2).sum(axis=within, keepdims=True)
        _blocks(tiled, edges)[:] = weight * fft.idctn(gain * modes, axes=within, norm="ortho")
        total += _take(tiled, owner)
        _blocks(tiled, edges)[:] = weight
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


def _block_edges(shape: tuple[int, ...]) -> list[int]:
    return [min(_BLOCK_FRAMES, shape[0]), *(min(_BLOCK_NODES[len(shape) - 1], size) for size in shape[1:])]


def _blocks(array: np.ndarray, edges: list[int]) -> np.ndarray:
    """A view indexed by block, then by position within the block."""
    split = array.reshape([n for size, edge in zip(array.shape, edges, strict=True) for n in (size // edge, edge)])
    return split.transpose([*range(0, split.ndim, 2), *range(1, split.ndim, 2)])
