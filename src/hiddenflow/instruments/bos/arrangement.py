"""How the cameras stand to the flow and to each other, and so what they can show. Importing this needs no PyTorch."""

from dataclasses import dataclass, field, replace

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import GeometrySettings
from hiddenflow.geometry import Box
from hiddenflow.instruments.advice import addressed_to, advising
from hiddenflow.instruments.bos.camera import Camera
from hiddenflow.instruments.bos.extents import Column, Extent, Sheet, Slab, Volume
from hiddenflow.instruments.bos.lens import Lens
from hiddenflow.instruments.bos.symmetry import mirror_of
from hiddenflow.instruments.bos.voxels import Voxels

_MOST_NODES = {2: 2**16, 3: 160_000}  # more resolve a finer flow, and take a larger part of the budget
_IN_STEP = 0.1  # of a frame interval, within which cameras took one frame
_LOOKS_ALONG = 0.5  # the least cosine between an optical axis and a direction that it looks along
_LEAST_ANGLE = 0.17  # radians between two cameras' axes, for them to see depth
_MARGIN = 2  # nodes beyond a view, as the splines flatten at the end of their grid
_SHAPE = "data.depth for a 2-D flow, geometry.axisymmetric=true for a round one, or more cameras"


@dataclass
class Arrangement:
    """`lenses` are in the run's coordinates, in which a round flow's `axis` has become x = 0.

    `times` are the frames that every camera has, by the first one's clock. `needs` are the settings that would turn
    a sum along the rays into the index itself.
    """

    cameras: list[Camera]
    lenses: list[Lens]
    extent: Extent
    voxels: Voxels
    times: np.ndarray
    axis: float = 0.0
    needs: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def is_calibrated(self) -> bool:
        return self.cameras[0].lens is not None

    @property
    def feature(self) -> float:
        """The length in the flow over which the displacements change."""
        middle = self.extent.places(np.array([[axis.mean() for axis in self.voxels.axes]]))[0]
        pairs = zip(self.cameras, self.lenses, strict=True)
        sizes = [camera.spectrum.feature * lens.distances(middle)[0] / lens.focal[0] for camera, lens in pairs]
        return float(np.median(sizes))

    def describe(self) -> list[str]:
        count = f"{len(self.cameras)} cameras see" if len(self.cameras) > 1 else "One camera sees"
        grid = " x ".join(str(nodes.stop - nodes.start) for nodes in self.voxels.shown[::-1])
        spacing = f"{self.voxels.spacing:.3g} {'m' if self.is_calibrated else 'px'}"
        return [f"{count} {self.extent.describe()}, which is sought on {grid} nodes {spacing} apart.", *self.remarks]


def own_times(camera: Camera, times: np.ndarray) -> np.ndarray:
    """The camera's frames that are nearest to `times`."""
    own = camera.record.times
    return own[np.searchsorted((own[1:] + own[:-1]) / 2, times)] if len(times) else times


def arrange(cameras: list[Camera], geometry: GeometrySettings) -> Arrangement:
    first, times = cameras[0], _shared_times(cameras)
    needs = [addressed_to(each.name, need) for each in cameras for need in each.needs]
    depths = list({each.settings.depth for each in cameras if each.settings.depth})
    if needs and len(cameras) > 1:
        raise HiddenflowError(f"several cameras can be combined only if each is calibrated: set {', '.join(needs)}")
    if len(depths) + geometry.axisymmetric > 1:
        raise HiddenflowError("a flow has one depth or is axisymmetric, so state only one of those")
    if not depths and not geometry.axisymmetric and len(cameras) == 1:
        needs.append(addressed_to(first.name, _SHAPE))
    lenses, axis, is_round = [each.lens or Lens.in_pixels(each.size) for each in cameras], 0.0, geometry.axisymmetric
    remarks: list[str] = []
    extent: Extent = Sheet() if needs else Slab(depths[0]) if depths else Column(radius=0.0)
    if is_round and not needs:
        lenses, axis, remarks = _on_axis(cameras, lenses, geometry.axis)
    if needs or depths or is_round:
        box = _view_of_plane(cameras, lenses, extent)
    else:
        extent, box, remarks = _volume(cameras, lenses, geometry)
    voxels = _voxels(cameras, lenses, extent, box)
    extent = Column(voxels.axes[0][-1]) if isinstance(extent, Column) else extent
    return Arrangement(cameras, lenses, extent, voxels, times, axis, needs, remarks)


def _shared_times(cameras: list[Camera]) -> np.ndarray:
    first, times = cameras[0], cameras[0].record.times
    slack = _IN_STEP * np.diff(times).min(initial=np.inf) if len(times) > 1 else np.inf
    for each in cameras[1:]:
        own = each.record.times
        is_shared = np.abs(own_times(each, times) - times) <= slack if len(own) else np.zeros(len(times), bool)
        if bool(len(own)) != bool(len(times)) or is_shared.sum() < min(len(times), len(own)) / 2:
            with advising(each.name):
                raise HiddenflowError(
                    f"its frames are not at the times of {first.name}'s, and cameras must be in step; check data.dt "
                    "and data.time_offset"
                )
        times = times[is_shared]
    return times


def _on_axis(cameras: list[Camera], lenses: list[Lens], stated: float | None) -> tuple[list[Lens], float, list[str]]:
    """An axis that is not stated is found from one camera, if that sees both of its sides."""
    lens, is_free = lenses[0], stated is None and len(cameras) == 1 and abs(lenses[0].forward[2]) > _LOOKS_ALONG
    if not (mirror := is_free and mirror_of(cameras[0])):
        remark = "The displacements are not mirrored about any line, so the axis is taken at x = 0."
        moved = [each.relative_to(np.array([stated or 0, 0, 0]), np.eye(3)) for each in lenses]
        return moved, stated or 0.0, [remark] if is_free else []
    steps = np.concatenate(
        [lens.rays(np.array([mirror.column + mirror.lean * i]), np.array([mirror.row + i])) for i in (0, 1)]
    )
    on_axis, further = lens.position - lens.position[2] / steps[:, 2:] * steps
    lean = np.arctan((further - on_axis)[0] / (further - on_axis)[1]) if mirror.lean else 0.0
    turn = np.array([[np.cos(lean), np.sin(lean), 0], [-np.sin(lean), np.cos(lean), 0], [0, 0, 1]])
    remark = f"The axis was found at column {mirror.column:.1f}, which is x = {on_axis[0]:.4g} m"
    remark += f", and leans by {np.degrees(lean):.2f} degrees." if lean else "."
    return [lens.relative_to(on_axis - on_axis[1] * turn[:, 1], turn)], float(on_axis[0]), [remark]


def _corners(camera: Camera, lens: Lens) -> np.ndarray:
    return lens.rays(camera.columns[[0, -1]], camera.rows[[0, -1]])


def _view_of_plane(cameras: list[Camera], lenses: list[Lens], extent: Extent) -> Box:
    """What the cameras see of the plane z = 0; for a round flow, of the plane through its axis that each faces."""
    seen = []
    for camera, lens in zip(cameras, lenses, strict=True):
        normal = lens.forward * [1, 0, 1] if isinstance(extent, Column) else np.array([0, 0, lens.forward[2]])
        steps = _corners(camera, lens)
        with advising(camera.name):
            if np.linalg.norm(normal) < _LOOKS_ALONG or not (lens.position @ normal < 0 < (steps @ normal).min()):
                raise HiddenflowError("it does not face the flow; check data.camera.rotation and its translation")
        seen.append(lens.position - (lens.position @ normal) / (steps @ normal)[:, None] * steps)
    own = extent.own(np.concatenate(seen))
    box = Box(own.min(axis=0), own.max(axis=0))
    if isinstance(extent, Column):
        box.lower[0] = 0
    return box


def _volume(cameras: list[Camera], lenses: list[Lens], geometry: GeometrySettings) -> tuple[Volume, Box, list[str]]:
    """With the box that a result covers. The volume is that box, unless rays that pass it by show flow too."""
    seen = _seen_by_all(cameras, lenses)
    box = Box(seen.lower.copy(), seen.upper.copy())
    for i, axis in enumerate("xyz"):
        if (limits := getattr(geometry.bounds, axis)) is not None:
            if len(limits) != 2 or not max(limits[0], seen.lower[i]) < min(limits[1], seen.upper[i]):
                view = f"{seen.lower[i]:.3g} to {seen.upper[i]:.3g}"
                raise HiddenflowError(
                    f"geometry.bounds.{axis} must be [lower,upper] and meet the cameras' view, {view}"
                )
            box.lower[i], box.upper[i] = limits
    through = np.abs([lens.forward for lens in lenses]).max(axis=0) < _LOOKS_ALONG
    bounded = Volume(box, through)
    lower, upper = np.minimum(box.lower, seen.lower), np.maximum(box.upper, seen.upper)
    whole = Volume(Box(np.where(through, box.lower, lower), np.where(through, box.upper, upper)), through)
    for camera, lens in zip(cameras, lenses, strict=True):
        steps = lens.rays(camera.columns, camera.rows)
        in_bounds, in_whole = (np.less(*each.chords(lens.position, steps)) for each in (bounded, whole))
        if camera.shows_flow_at((in_whole & ~in_bounds).reshape(len(camera.rows), -1)):
            return whole, box, ["The flow goes on beyond geometry.bounds, so the nodes cover all that the cameras see."]
    return bounded, box, []


def _seen_by_all(cameras: list[Camera], lenses: list[Lens]) -> Box:
    """Around the point that they look at."""
    forwards = np.array([lens.forward for lens in lenses])
    if np.linalg.norm(np.cross(forwards[:, None], forwards), axis=2).max() < _LEAST_ANGLE:
        raise HiddenflowError("the cameras look along one line, so they show no depth; state a 2-D flow's data.depth")
    across = np.eye(3) - forwards[:, :, None] * forwards[:, None]
    positions = np.array([lens.position for lens in lenses])
    target = np.linalg.solve(across.sum(axis=0), np.einsum("cij,cj->i", across, positions))
    pairs = list(zip(cameras, lenses, strict=True))
    reach = max(max(camera.size) / lens.focal[0] * abs(lens.distances(target)) for camera, lens in pairs)
    points = target + reach * (np.indices([65] * 3).reshape(3, -1).T / 32 - 1)
    for camera, lens in pairs:
        picture = Box(*np.column_stack([camera.columns[[0, -1]], camera.rows[[0, -1]]]))
        points = points[picture.contains(lens.pixels(points))]
        if len(points) < 8:
            with advising(camera.name):
                raise HiddenflowError(
                    "it sees nothing that the other cameras see; check data.camera, which is in metres"
                )
    return Box(points.min(axis=0), points.max(axis=0))


def _voxels(cameras: list[Camera], lenses: list[Lens], extent: Extent, box: Box) -> Voxels:
    """As fine as the vectors, within a limit, and with margins that hold the rays which slant out of the view."""
    outer, finest, slant = extent.box if isinstance(extent, Volume) else box, np.inf, np.zeros(3)
    extent = replace(extent, radius=box.upper[0]) if isinstance(extent, Column) else extent
    middle = extent.places((box.lower + box.upper)[None] / 2)[0][0]
    for camera, lens in zip(cameras, lenses, strict=True):
        distance = float(lens.distances(middle))
        near, far = (each.item() for each in extent.chords(lens.position, (middle - lens.position)[None] / distance))
        with advising(camera.name):
            if not 0 < distance < lens.background:
                raise HiddenflowError(
                    f"the flow is {distance:.4g} m away and the pattern {lens.background:.4g} m; data.background is "
                    "measured from the camera, and the flow must lie between them"
                )
        step = max(camera.window / 2, np.median(np.diff(camera.columns)))
        finest = min(finest, step * distance / lens.focal[0])
        slant = np.maximum(slant, np.abs(_corners(camera, lens)).max(axis=0) * (far - near) / 2)
    spacing = max(finest, (np.prod(outer.upper - outer.lower) / _MOST_NODES[extent.dim]) ** (1 / extent.dim))
    margins = np.tile((slant + _MARGIN * spacing)[: extent.dim, None], 2)
    if isinstance(extent, Volume):
        beyond = np.column_stack([box.lower - outer.lower, outer.upper - box.upper])
        margins = beyond + (slant * extent.through)[:, None]
    if isinstance(extent, Column):
        margins[0] = 0, _MARGIN * spacing
    return Voxels.over(box, spacing, margins)
