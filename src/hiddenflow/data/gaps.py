"""Values that stand for a gap although nothing in the file says so."""

import re
from dataclasses import replace

import numpy as np

from hiddenflow.base.names import OPTICAL
from hiddenflow.data.container import Measurements

_NINES = re.compile(r"9{2,}(\.9*|\.25)?|9\.9+e\+\d+")
_LIMITS_OF_INTEGERS = (32767, 32768, 65535)
_HUGE = 1e9
_NEVER_ZERO = ("T", "p", *OPTICAL)  # if all their other values lie far from it


def without_sentinels(name: str, values: np.ndarray) -> np.ndarray:
    """With NaN for a value such as -999 or 1e30 that lies beyond all others, and well apart from them."""
    for _ in range(4):  # there may be several
        low, high = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
        suspects = [end for end in (low, high) if _is_marker(end) or (end == 0 and name in _NEVER_ZERO)]
        sentinel = next((value for value in suspects if _stands_apart(value, values, suspects)), None)
        if sentinel is None:
            break
        values = np.where(values == sentinel, np.nan, values)
    return values


def _is_marker(value: float) -> bool:
    size = abs(value)
    return bool(_HUGE <= size < np.inf or size in _LIMITS_OF_INTEGERS or _NINES.fullmatch(f"{size:.7g}"))


def _stands_apart(value: float, values: np.ndarray, suspects: list[float]) -> bool:
    """Zero and 99 are ordinary numbers too, so they must lie further off."""
    others = values[np.isfinite(values) & ~np.isin(values, suspects)].astype(float)
    if not len(others):
        return bool(abs(value) >= 999)
    gap, spread = np.abs(others - float(value)).min(), np.ptp(others)
    if abs(value) < 999:
        return bool(gap > spread > 0 and (value == 0 or gap > abs(value) / 2))
    return bool(gap > max(spread, abs(value)) / 4)


def without_zero_patches(data: Measurements) -> Measurements:
    """A frame that is zero throughout has no velocity, but may have other fields."""
    if (patches := _zero_patches(data)) is None:
        return data
    is_blank = patches.all(axis=tuple(range(-len(data.space), 0)), keepdims=True)
    velocity = {name: np.where(patches, np.nan, data.fields[name]) for name in data.velocity}
    masked = data.without(patches & ~is_blank)
    masked = replace(masked, fields=masked.fields | velocity).noting(flagged=data.origin.flagged + int(patches.sum()))
    return masked.remarking("Patches of vectors that are exactly zero are taken as masked.")


def _zero_patches(data: Measurements) -> np.ndarray | None:
    """The blocks of a grid in which a frame's vectors are exactly zero, as PIV software writes a mask.

    A line of zeros is kept, as it may be a wall. So is a block with a rim at the last digit, as in fluid at rest.
    """
    if not data.gridded or not data.has_velocity or not (data.fields["u"] == 0).any():
        return None
    components = [data.frames(name) for name in data.velocity]
    is_zero = np.logical_and.reduce([values == 0 for values in components[: len(data.space)]])
    if not is_zero.any():
        return None
    from scipy import ndimage

    patches, block = np.zeros_like(is_zero), np.ones([min(2, size) for size in is_zero.shape[1:]])
    for number in np.flatnonzero(is_zero.reshape(len(is_zero), -1).sum(axis=1) >= block.size):
        patch = ndimage.binary_propagation(ndimage.binary_opening(is_zero[number], block), mask=is_zero[number])
        sizes = np.nan_to_num(np.abs([values[number] for values in components]))
        rim = sizes.max(axis=0)[ndimage.binary_dilation(patch) & ~patch]
        last_digit = sizes[sizes > 0].min(initial=np.inf)
        if not rim.any() or np.median(rim[rim > 0]) > 2.5 * last_digit or not _is_rounded(sizes, last_digit):
            patches[number] = patch
    return patches.reshape(data.shape) if patches.any() else None


def _is_rounded(sizes: np.ndarray, last_digit: float) -> bool:
    """Whether values of many sizes are all multiples of the least."""
    multiples = sizes[(sizes > 0) & (sizes < 100 * last_digit)] / last_digit
    return bool(multiples.max() > 2.5 and np.allclose(multiples, multiples.round(), rtol=0, atol=0.01))
