"""Estimate the noise of gridded frames, and make two denoised copies whose remaining errors are independent."""

import numpy as np
from scipy import fft, ndimage, special

_BLOCK = {2: 12, 3: 12, 4: 6}  # edge of a denoising block, by its number of dimensions
_SHIFTS = {2: 48, 3: 24, 4: 6}
_THRESHOLD = 3.0
_DIFFERENCE_ORDER = 4
_QUIET_SHARE = 0.2
_MAX_CORRELATION = 12.0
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
        rough = np.diff(rough, _DIFFERENCE_ORDER, axis) / np.sqrt(special.comb(2 * _DIFFERENCE_ORDER, _DIFFERENCE_ORDER))
    if not in_time:
        return np.full(edges, _quiet_level(rough.ravel()))
    gaps = np.isnan(rough)
    if gaps.any():  # leave out blocks that lie in holes, and make up for the scattered gaps of the others
        present = ndimage.uniform_filter(1 - gaps.astype(np.float32), [1, *edges])
        rough = np.where(present > 0.5, np.nan_to_num(rough) / np.sqrt(np.maximum(present, 0.5)), np.nan)
    whole = rough[(slice(None), *(slice(n // edge * edge) for n, edge in zip(rough.shape[1:], edges, strict=True)))]
    blocks = _blocks(whole, [1, *edges]).reshape(-1, *edges)
    spectrum = _quiet_level(fft.dctn(blocks, axes=range(1, blocks.ndim), norm="ortho"))
    return np.minimum(spectrum, _MAX_CORRELATION**2 * np.median(spectrum))


def _quiet_level(samples: np.ndarray) -> np.ndarray:
    """The standard deviation of Gaussian noise, from the smallest magnitudes along the first axis."""
    samples = samples[np.isfinite(samples).reshape(len(samples), -1).all(axis=1)]
    if not len(samples):
        return np.zeros(samples.shape[1:])
    return np.quantile(np.abs(samples), _QUIET_SHARE, axis=0) / special.ndtri(0.5 + _QUIET_SHARE / 2)


def denoised_twins(frames: np.ndarray, spectrum: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Add fresh noise to one copy, subtract it from the other, and denoise both.

    With noise n and fresh noise z of the same spectrum, n + z and n - z are uncorrelated.
    """
    shaping = spectrum
    for axis, size in enumerate(frames.shape[1:]):
        shaping = shaping.take(np.rint(np.arange(size) * spectrum.shape[axis] / size).astype(int), axis, mode="clip")
    modes = (shaping * rng.standard_normal(frames.shape, np.float32)).astype(np.float32)
    fresh = fft.idctn(modes, axes=range(1, frames.ndim), norm="ortho")
    return [denoise(frames + sign * fresh, np.sqrt(2) * spectrum, rng) for sign in (1, -1)]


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
    count = _SHIFTS[frames.ndim - (len(frames) == 1)]
    total, weights = np.zeros_like(frames), np.zeros_like(frames)
    for shift in np.stack([rng.permutation(np.arange(count) % edge) for edge in edges], axis=1):
        pad = [(s, (-n - s) % edge) for s, n, edge in zip(shift, frames.shape, edges, strict=True)]
        crop = tuple(slice(s, s + n) for s, n in zip(shift, frames.shape, strict=True))
        padded = np.pad(frames, pad, "symmetric")
        modes = fft.dctn(_blocks(padded, edges), axes=within, norm="ortho", workers=-1)
        if guide is None:
            gain = (modes**2 > _THRESHOLD**2 * variance).astype(np.float32)
        else:
            power = fft.dctn(_blocks(np.pad(guide, pad, "symmetric"), edges), axes=within, norm="ortho", workers=-1)
            gain = power**2 / (power**2 + variance)
        gain[(..., *[0] * frames.ndim)] = 1  # a block keeps its mean
        weight = 1 / (gain**2).sum(axis=within, keepdims=True)
        _blocks(padded, edges)[:] = weight * fft.idctn(gain * modes, axes=within, norm="ortho", workers=-1)
        total += padded[crop]
        _blocks(padded, edges)[:] = weight
        weights += padded[crop]
    return total / weights


def _block_edges(shape: tuple[int, ...]) -> list[int]:
    return [min(_BLOCK[len(shape) - (shape[0] == 1)], size) for size in shape]


def _blocks(array: np.ndarray, edges: list[int]) -> np.ndarray:
    """A view indexed by block, then by position within the block."""
    split = array.reshape([n for size, edge in zip(array.shape, edges, strict=True) for n in (size // edge, edge)])
    return split.transpose([*range(0, split.ndim, 2), *range(1, split.ndim, 2)])
