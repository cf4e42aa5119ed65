"""The cameras' refractive index as frames of the flow's own fields, and back."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data import Measurements, Provenance, Record
from hiddenflow.data.arrays import join
from hiddenflow.data.preparation.refraction import Gas, Refraction
from hiddenflow.data.record import VALUES_IN_MEMORY, Part, spread_evenly
from hiddenflow.instruments.bos.extents import Column
from hiddenflow.instruments.bos.tomography import Tomography
from hiddenflow.instruments.instrument import Flow
from hiddenflow.physics.physics import Physics

_FRAMES_AT_ONCE = 8  # share each pass through the rays' matrix; more would delay the start
_SURVEYED_PARTS = 3
_IMPOSSIBLE_SHARE = 1e-3  # of the nodes, which noise may carry beyond what the fluid can be


class _FirstFrames(NamedTuple):
    """Some frames from the cameras alone, and their index at every node."""

    data: Measurements
    everywhere: np.ndarray


@dataclass
class Reconstruction:
    """Gives the fields `names` on the voxels, in the user's units. A round flow is given on both sides of its axis."""

    tomography: Tomography
    refraction: Refraction | None
    names: list[str]
    origin: Provenance
    times: np.ndarray

    def __post_init__(self) -> None:
        size = _FRAMES_AT_ONCE * int(np.prod(self.tomography.voxels.shape))
        self._first_frames = lru_cache(max(_SURVEYED_PARTS, 2 * VALUES_IN_MEMORY // size))(self._from_cameras)

    def record(self) -> tuple[Record, Measurements]:
        """With a survey of it. Frames are reconstructed as they are read, and two windows' worth are kept."""

        def load(start: int) -> Measurements:
            return self._first_frames(start).data

        times, starts = self.times, np.arange(0, max(1, len(self.times)), _FRAMES_AT_ONCE)
        parts = [Part(times[start : start + _FRAMES_AT_ONCE], partial(load, start)) for start in starts.tolist()]
        survey = join(list(map(load, spread_evenly(starts, _SURVEYED_PARTS).tolist())))
        return Record(parts, times, survey.size / max(1, len(survey.times))), survey

    def revised(self, data: Measurements, flow: Flow, physics: Physics) -> Measurements:
        """The frames of `data` again: those of `flow`, corrected by what the cameras find wrong with them."""
        tomography, frames = self.tomography, []
        for start in range(0, max(1, len(data.times)), _FRAMES_AT_ONCE):
            times = data.times[start : start + _FRAMES_AT_ONCE]
            index = tomography.corrected(
                tomography.views(tomography.frames(times)), self.index_of(flow, physics, times)
            )
            frames.append(self._measurements(times, index))
        whole = join(frames)
        for axis in data.space:  # a window may have been thinned
            whole = whole.take(axis, np.isin(whole.coords[axis], data.coords[axis]))
        return replace(data, fields=whole.without(~data.measured).fields)

    def index_of(self, flow: Flow, physics: Physics, times: np.ndarray) -> np.ndarray:
        """That of a fit. Beyond its fluid it is that of the first frames, shifted to meet the nearest fluid's."""
        from scipy import ndimage

        voxels, system, scales = self.tomography.voxels, physics.system, physics.scales
        is_fluid = physics.domain.contains(nodes := voxels.nodes())
        first = self._first_index(times)
        index = np.zeros((len(nodes), max(1, len(times))), np.float32)
        for frame, time in zip(index.T, times if len(times) else [0.0], strict=True):
            points = np.column_stack([np.full(is_fluid.sum(), time), nodes[is_fluid]])[:, -len(system.axes) :]
            values = scales.to_user(system.fields, flow(scales.to_network(system.axes, points))[0])
            values = values[:, system.fields.index(self.names[0])]
            frame[is_fluid] = self.refraction.index(values) if self.refraction and self.names == ["T"] else values
        nearest = ndimage.distance_transform_edt(
            ~is_fluid.reshape(voxels.shape), return_distances=False, return_indices=True
        )
        return first + (index.reshape(first.shape) - first)[*nearest]

    def _first_index(self, times: np.ndarray) -> np.ndarray:
        numbers = np.searchsorted(self.times, times).tolist() or [0]
        places = (divmod(number, _FRAMES_AT_ONCE) for number in numbers)
        return np.stack(
            [self._first_frames(part * _FRAMES_AT_ONCE).everywhere[..., frame] for part, frame in places], -1
        )

    def _from_cameras(self, start: int) -> _FirstFrames:
        times = self.times[start : start + _FRAMES_AT_ONCE]
        frames = self.tomography.frames(times)
        whole, deviation = self.tomography.index_and_deviation(self.tomography.views(frames))
        index = np.where(self.tomography.is_shown(frames), whole, np.nan)
        known = index[np.isfinite(index)]
        if (
            self.refraction
            and "T" in self.names
            and (~self.refraction.is_possible(known)).sum() > _IMPOSSIBLE_SHARE * len(known)
        ):
            raise HiddenflowError(
                "no temperature of this fluid would bend the light as far as the cameras saw; check the fluid, and "
                "their calibration, background and depth, which are in metres"
            )
        data, moved = (self._measurements(times, each) for each in (index, index + deviation))
        std = {  # with the rounding, so that none is zero
            name: np.hypot(moved.fields[name] - values, np.spacing(values)) for name, values in data.fields.items()
        }
        return _FirstFrames(replace(data, std=std), whole)

    def _measurements(self, times: np.ndarray, index: np.ndarray) -> Measurements:
        voxels = self.tomography.voxels
        index = np.moveaxis(index[*voxels.shown[::-1]], -1, 0).astype(float)
        coords = {name: axis[nodes] for name, axis, nodes in zip("xyz", voxels.axes, voxels.shown, strict=False)}
        if isinstance(self.tomography.extent, Column):
            coords["x"] = np.concatenate([-coords["x"][:0:-1], coords["x"]])
            index = np.concatenate([index[..., :0:-1], index], axis=-1)
        fields = {
            name: self._as_field(name, index if len(times) else index[0]).astype(np.float32) for name in self.names
        }
        return Measurements(({"t": times} if len(times) else {}) | coords, fields, origin=self.origin)

    def _as_field(self, name: str, index: np.ndarray) -> np.ndarray:
        if name == "T" and self.refraction:
            return self.refraction.temperature(index)
        return self.refraction.density(index) if name == "density" and isinstance(self.refraction, Gas) else index
