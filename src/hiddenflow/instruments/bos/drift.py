"""Find a camera's shake and the pattern's slow drift in its frames, from the parts of them that show no flow.

Those parts are known by their evenness, which neither a shift nor a slight stretch of the picture disturbs.
"""

import numpy as np

_BLOCKS, _LARGEST_BLOCK = (
    16,
    4,
)  # across a frame at least, and vectors across one; their means tell faint flow from noise
_QUIET = 0.05  # of the blocks, whose unevenness is taken as noise; a larger share would need more still surroundings
_TOLERANCE = 2.5  # times the usual, beyond which a block's unevenness or its misfit soon makes it count for nothing
_PASSES = 5
_SIGNIFICANCE = 6.0  # standard errors, from which a stretch is believed; the flow's faint edges fake a smaller one


def drift_of(moved: np.ndarray) -> np.ndarray:
    """The part of displacements (2, row, column, frame) that is linear across each frame, and no flow's."""
    rows, columns = moved.shape[1:3]
    down, across = np.meshgrid(*(np.linspace(-0.5, 0.5, count) for count in (rows, columns)), indexing="ij")
    basis = np.stack([np.ones_like(down), across, down], axis=-1).astype(np.float32)
    block = int(np.clip(min(rows, columns) // _BLOCKS, 1, _LARGEST_BLOCK))
    places, means = _block_means(basis[None], block)[0].astype(float), _block_means(moved, block).astype(float)
    planes = [_plane(means[..., frame], places) for frame in range(moved.shape[-1])]
    return basis @ np.array(planes, np.float32).T[:, None]


def _block_means(arrays: np.ndarray, block: int) -> np.ndarray:
    """Over the rows and columns of (array, row, column, frame); NaN for a block that is mostly gap."""
    count, rows, columns, frames = arrays.shape
    whole = arrays[:, : rows // block * block, : columns // block * block]
    whole = whole.reshape(count, rows // block, block, columns // block, block, frames)
    known = np.isfinite(whole).sum(axis=2).sum(axis=3)
    return np.nan_to_num(whole).sum(axis=2).sum(axis=3) / np.where(2 * known > block**2, known, np.nan)


def _plane(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The coefficients (3, component) of `places` (row, column, 3) that suit the even parts of `values`."""
    from scipy import ndimage

    slopes = np.array(np.gradient(values, axis=(1, 2)))
    if not (is_known := np.isfinite(slopes + values).all(axis=(0, 1))).any():
        return np.zeros((3, 2))
    slopes -= np.median(slopes[..., is_known], axis=-1)[..., None, None]
    unevenness = ndimage.uniform_filter(np.nan_to_num(slopes**2).sum(axis=(0, 1)), 3)[is_known]
    evenness = _trust(unevenness, np.quantile(unevenness, _QUIET))
    values, places, weights = values[:, is_known].T, places[is_known], evenness
    for _ in range(_PASSES):
        inverse = np.linalg.pinv((weights * places.T) @ places)
        plane = inverse @ (weights * places.T) @ values
        squares = ((values - places @ plane) ** 2).sum(axis=1)
        weights = evenness * _trust(squares, usual := np.average(squares, weights=weights))
    doubt = _SIGNIFICANCE**2 * usual / 2 * inverse.diagonal()[1:, None]
    plane[1:] *= plane[1:] ** 4 / (plane[1:] ** 4 + doubt**2 + 1e-40)
    plane[0] = np.average(values - places[:, 1:] @ plane[1:], axis=0, weights=weights)
    return plane


def _trust(squares: np.ndarray, usual: float) -> np.ndarray:
    return 1 / (1 + (squares / (_TOLERANCE * usual + 1e-14)) ** 2) ** 2
