"""The region that measurements cover: small gaps belong to it, and holes that were never measured do not."""

import numpy as np

from hiddenflow.geometry.shapes import Box, Mask

_NEIGHBOURS = 12  # more bridge wider gaps between scattered points, and blur a body's outline
_VOXELS = 2**16  # of a region that has no grid of its own
_MAX_POSITIONS = 200_000  # several for each voxel


def cover_grid(axes: list[np.ndarray], measured: np.ndarray) -> Mask:
    """The region around the nodes of the (x, y[, z]) grid `axes` at which `measured` is true."""
    from scipy import ndimage

    if measured.all():
        return Mask(np.concatenate(axes), measured)
    closed = ndimage.minimum_filter(ndimage.maximum_filter(measured, 3), 3)
    if measured.sum() > 0.85 * closed.sum() and ndimage.minimum_filter(measured, 3).any():
        return Mask(np.concatenate(axes), closed)
    return cover_points(np.stack([axis[i] for axis, i in zip(axes, np.nonzero(measured), strict=True)], axis=1))


def cover_all(regions: list[Mask], box: Box) -> Mask:
    """What any of the regions covers within `box`. Views that nearly meet are joined."""
    from scipy import ndimage

    dim = len(box.lower)
    axes = list(np.linspace(box.lower, box.upper, round(_VOXELS ** (1 / dim))).T)
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, dim)
    inside = np.logical_or.reduce([region.contains(nodes) & region.bounds(dim).contains(nodes) for region in regions])
    reach = 1 + 2 * max(1, len(axes[0]) // 50)
    closed = ndimage.minimum_filter(ndimage.maximum_filter(inside.reshape(*map(len, axes)), reach), reach)
    return Mask(np.concatenate(axes), closed)


def cover_points(positions: np.ndarray) -> Mask:
    """The region around scattered positions, each reaching as far as its neighbours lie, so density may vary."""
    from scipy.spatial import KDTree

    dim = positions.shape[1]
    lower, upper = positions.min(axis=0), positions.max(axis=0)
    axes = list(np.linspace(lower, upper, round(_VOXELS ** (1 / dim))).T)
    if len(positions) > _MAX_POSITIONS:
        positions = positions[np.random.default_rng(0).choice(len(positions), _MAX_POSITIONS, replace=False)]
    tree = KDTree(np.unique(positions, axis=0))
    neighbours = min(_NEIGHBOURS, tree.n - 1)
    reach = tree.query(tree.data, [neighbours + 1])[0][:, 0]
    distance, nearest = tree.query(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1), [1, 2])
    return Mask(np.concatenate(axes), (distance <= reach[nearest]).any(axis=-1))
