"""Every estimate of an instrument's noise: from its frames alone, and from its misfit."""

import math

import numpy as np

# Larger blocks resolve the noise's spectrum more finely, and fewer of them hold noise alone.
_BLOCK_FRAMES = 4
_BLOCK_NODES = {2: 12, 3: 6}  # by the number of space dimensions
_DIFFERENCE_ORDER = 4  # a higher one removes more of the flow, and needs more frames
_QUIET_SHARE = 0.2  # of the blocks, that are at first taken to hold noise alone
_MAX_VALUES = 2**22  # enough for a spectrum, and quick
NEGLIGIBLE_NOISE = 1e-3  # of a field's scale; denoising less would only blur the frames
_FEWEST_MISFITS = 20  # fewer would give an erratic weight
_SEARCHED, _PAIRED = 2**17, 2**12  # samples; more would tighten a bound on their noise, and delay the fit
_OUTLIER_QUANTILE, _OUTLIER_FACTOR = 0.8, 4.0  # together 5 standard deviations, with up to a fifth of outliers
_LEAST_OUTLIER = 0.5  # of a field's size: a smaller misfit may be a feature that is not yet learnt


def frames_needed(frame_size: int) -> int:
    """For `noise_spectrum`."""
    return max(2 * _DIFFERENCE_ORDER, _MAX_VALUES // frame_size)


def noise_spectrum(frames: np.ndarray) -> np.ndarray:
    """The noise's standard deviation in each cosine mode of a spatial block of frames (t, ...).

    Noise is independent between frames, so a high difference in time keeps it, with its spatial correlation, and
    removes what the frames resolve. The quietest blocks leave out the rest. A few frames can only give white noise.
    """
    from scipy import fft, ndimage

    edges = block_edges(frames.shape)[1:]
    in_time = len(frames) > _DIFFERENCE_ORDER
    rough = frames
    for axis in [0] if in_time else range(1, frames.ndim):
        rough = np.diff(rough, _DIFFERENCE_ORDER, axis) / math.comb(2 * _DIFFERENCE_ORDER, _DIFFERENCE_ORDER) ** 0.5
    tile = [min(edge, size) for edge, size in zip(edges, rough.shape[1:], strict=True)]
    whole = rough[(slice(None), *(slice(n // edge * edge) for n, edge in zip(rough.shape[1:], tile, strict=True)))]
    blocks = _quiet(as_blocks(whole, [1, *tile]).reshape(-1, *tile))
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


def fresh_noise(shape: tuple[int, ...], spectrum: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    from scipy import fft

    shaping = spectrum
    for axis, size in enumerate(shape[1:]):
        shaping = shaping.take(np.rint(np.arange(size) * spectrum.shape[axis] / size).astype(int), axis, mode="clip")
    modes = (shaping * rng.standard_normal(shape, np.float32)).astype(np.float32)
    return fft.idctn(modes, axes=range(1, len(shape)), norm="ortho")


def outlier_limit(*misfits: np.ndarray, size: float = 1.0) -> np.ndarray:
    """For each column of misfits in the network's units, the size beyond which one is an outlier.

    The set with the largest misfits decides, as a network that fits noise has none on what it has seen. `size` is that
    of the field's strongest features.
    """
    sizes = [[np.abs(column[np.isfinite(column)]) for column in each.T] for each in misfits]
    typical = [[np.quantile(column, _OUTLIER_QUANTILE) if len(column) else 0.0 for column in each] for each in sizes]
    return np.maximum(_LEAST_OUTLIER * size, _OUTLIER_FACTOR * np.max(typical, axis=0))


def variance_model(misfit: np.ndarray, values: np.ndarray) -> np.ndarray | None:
    """The a and b of variance = a + b * value**2 that fit one field's held-out misfits; None if there are too few."""
    from scipy.optimize import nnls

    known = np.isfinite(misfit)
    if known.sum() < _FEWEST_MISFITS:
        return None
    model = nnls(np.column_stack([np.ones(known.sum()), values[known] ** 2]), misfit[known] ** 2)[0]
    model[0] = max(model[0], 0.05 * (np.nansum(misfit**2) / known.sum()))  # no value is free of noise
    return model


def noise_bound(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The most variance that the noise of scattered samples can have: half the squared difference of nearest ones.

    A field that cannot resolve the flow misses samples by far more, and must not take that for noise.
    """
    from scipy.spatial import KDTree

    if len(points) < _FEWEST_MISFITS:
        return np.full(values.shape[1], np.inf)
    pairs = values[KDTree(points[:_SEARCHED], balanced_tree=False).query(points[:_PAIRED], 2)[1]]
    return np.ma.masked_invalid(np.diff(pairs, axis=1)[:, 0] ** 2 / 2).mean(axis=0).filled(np.inf)


def split_misfit(points: np.ndarray, misfit: np.ndarray) -> tuple[float, float]:
    """The RMS of the misfit that neighbouring samples do not share, which is noise, and of the part that they do."""
    from scipy.spatial import KDTree

    if len(misfit) < 2:
        return 0.0, 0.0
    limit = outlier_limit(misfit[:, None])[0]
    misfit = np.clip(misfit, -limit, limit)
    products = misfit[KDTree(points).query(points, 2)[1]].prod(axis=1)
    shared = max(0.0, products.mean() - 2 * products.std() / np.sqrt(len(products)))
    return float(max(0.0, np.mean(misfit**2) - max(0.0, products.mean())) ** 0.5), float(shared**0.5)


def rms(values: np.ndarray | float) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def block_edges(shape: tuple[int, ...]) -> list[int]:
    return [min(_BLOCK_FRAMES, shape[0]), *(min(_BLOCK_NODES[len(shape) - 1], size) for size in shape[1:])]


def as_blocks(array: np.ndarray, edges: list[int]) -> np.ndarray:
    """A view indexed by block, then by position within the block."""
    split = array.reshape([n for size, edge in zip(array.shape, edges, strict=True) for n in (size // edge, edge)])
    return split.transpose([*range(0, split.ndim, 2), *range(1, split.ndim, 2)])
