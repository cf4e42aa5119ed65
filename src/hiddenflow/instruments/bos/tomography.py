"""From the cameras' frames to the refractive index on a grid, and from an index back to what they would see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import ndimage

from hiddenflow.data import Measurements
from hiddenflow.geometry import Domain
from hiddenflow.instruments.bos.arrangement import Arrangement, own_times
from hiddenflow.instruments.bos.camera import Camera, is_measured
from hiddenflow.instruments.bos.extents import Volume
from hiddenflow.instruments.bos.inversion import Inversion, View
from hiddenflow.instruments.bos.lens import Lens
from hiddenflow.instruments.bos.rays import Rays

_FINEST_FEATURE = 2.0  # voxels; a shorter one would make the prior white
_BRIDGED = 5  # vectors across a gap that the smoothness of the index fills


@dataclass
class Tomography:
    """An index is less that of the surroundings, at the voxels' nodes, and shaped ([z,] y, x, frame)."""

    arrangement: Arrangement

    def __post_init__(self) -> None:
        arrangement = self.arrangement
        self.voxels, self.extent = arrangement.voxels, arrangement.extent
        self.cameras = list(zip(arrangement.cameras, arrangement.lenses, strict=True))
        self.inversion = Inversion(self.voxels, max(arrangement.feature, _FINEST_FEATURE * self.voxels.spacing))

    @cached_property
    def rays(self) -> list[Rays]:
        return [
            Rays(lens, each.columns, each.rows, each.window, self.extent, self.voxels) for each, lens in self.cameras
        ]

    def frames(self, times: np.ndarray) -> list[Measurements]:
        """Each camera's."""
        return [camera.record.select(own_times(camera, times)) for camera, _ in self.cameras]

    def views(self, frames: list[Measurements]) -> list[View]:
        """Without the vectors that are held out."""
        return [
            View.of(rays, camera.displacements(data), camera.weights(data) * is_usable * ~camera.held_out(data))
            for (camera, _), rays, data, is_usable in zip(self.cameras, self.rays, frames, self.usable, strict=True)
        ]

    def index(self, views: list[View]) -> np.ndarray:
        return self.voxels.values(self.inversion(views).numpy())

    def index_and_deviation(self, views: list[View]) -> tuple[np.ndarray, np.ndarray]:
        """With the standard deviation that noise gives it."""
        found = self.inversion(views)
        return self.voxels.values(found.numpy()), self.inversion.deviation(views, found).numpy()

    def corrected(self, views: list[View], index: np.ndarray) -> np.ndarray:
        """The nearest to `index` that the cameras agree with."""
        return self.voxels.values(self.inversion.corrected(views, self._coefficients(index)).numpy())

    def seen(self, index: np.ndarray) -> list[np.ndarray]:
        """Each camera's displacements through `index`."""
        coefficients = self._coefficients(index)
        return [rays(coefficients).numpy() for rays in self.rays]

    def is_shown(self, frames: list[Measurements]) -> np.ndarray:
        """Where an index rests on vectors: those of one camera, or in a volume those of two."""
        count = np.zeros((np.prod(self.voxels.shape), max(1, len(frames[0].times))), np.uint16)
        for data, vectors in zip(frames, self._vectors_at_nodes, strict=True):
            is_known = is_measured(data)
            for closing in (ndimage.maximum_filter, ndimage.minimum_filter):
                is_known = closing(is_known, _BRIDGED, axes=(0, 1))
            is_known = np.pad(is_known.reshape(-1, is_known.shape[-1]), [(0, 1), (0, 0)])
            count += is_known[vectors].any(axis=0)
        return count.reshape(*self.voxels.shape, -1) >= self.extent.dim - 1

    def within(self, domain: Domain) -> list[np.ndarray]:
        """Each camera's usable vectors, less those that look at a part of a 2-D flow which is not in `domain`."""
        if self.extent.dim == 3:
            return self.usable
        return [
            is_usable & domain.touches(self.extent.own(self._middles(camera, lens))).reshape(is_usable.shape)
            for (camera, lens), is_usable in zip(self.cameras, self.usable, strict=True)
        ]

    @cached_property
    def usable(self) -> list[np.ndarray]:
        """Each camera's vectors whose rays stay among the voxels, where the flow goes on beyond those."""
        return [self._usable(camera, lens)[..., None] for camera, lens in self.cameras]

    def _coefficients(self, index: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(self.voxels.coefficients(index), dtype=torch.float32)

    def _usable(self, camera: Camera, lens: Lens) -> np.ndarray:
        if not isinstance(extent := self.extent, Volume):
            return np.ones((len(camera.rows), len(camera.columns)), bool)
        middles = self._middles(camera, lens)
        is_inside = (middles >= extent.box.lower) & (middles <= extent.box.upper)
        return is_inside[:, extent.through].all(axis=1).reshape(len(camera.rows), -1)

    def _middles(self, camera: Camera, lens: Lens) -> np.ndarray:
        """Of each vector's way through the flow."""
        steps = lens.rays(camera.columns, camera.rows)
        return lens.position + np.mean(self.extent.chords(lens.position, steps), axis=0)[:, None] * steps

    @cached_property
    def _vectors_at_nodes(self) -> list[np.ndarray]:
        """For each camera, the flat index of the vector that looks at each place of each node; -1 if none does."""
        found = []
        for camera, lens in self.cameras:
            pixels = np.array([lens.pixels(places) for places in self.extent.places(self.voxels.nodes())])
            column, row = (_nearest(axis, pixels[..., i]) for i, axis in enumerate((camera.columns, camera.rows)))
            found.append(np.where((column < 0) | (row < 0), -1, row * len(camera.columns) + column))
        return found


def _nearest(axis: np.ndarray, values: np.ndarray) -> np.ndarray:
    """-1 for a value that is more than a node beyond the axis."""
    step = axis[1] - axis[0]
    is_within = (values >= axis[0] - step) & (values <= axis[-1] + step)
    return np.where(is_within, np.searchsorted((axis[1:] + axis[:-1]) / 2, values), -1)
