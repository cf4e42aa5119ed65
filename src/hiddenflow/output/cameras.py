"""Draw BOS cameras: the displacements in each one's middle frame, and how they stand around the flow."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from hiddenflow.instruments.bos.arrangement import Arrangement
from hiddenflow.instruments.bos.extents import Column, Slab
from hiddenflow.output.drawing import colours, draw_map, finish_map, label, panels


def draw_cameras(arrangement: Arrangement) -> Figure:
    cameras = arrangement.cameras
    columns = 2 * min(2, len(cameras))
    rows = -(-2 * len(cameras) // columns)
    figure, grid = panels(rows, columns + arrangement.is_calibrated, *cameras[0].size)
    free = list(grid[:, :columns].ravel())
    for camera in cameras:
        moved = camera.surveyed
        moved = moved[..., moved.shape[-1] // 2]
        for name, values in zip(("dx", "dy"), moved, strict=True):
            image = draw_map(axes := free.pop(0), camera.columns, camera.rows, values, colours(name, moved))
            finish_map(axes, image, camera.name, "px", label(name, "px"))
            axes.invert_yaxis()
    for axes in (*free, *grid[:, columns:].ravel()):
        axes.remove()
    if arrangement.is_calibrated:
        _draw_plan(figure.add_subplot(grid[0, 0].get_gridspec()[:, -1]), arrangement)
    figure.suptitle("Without shake and drift; grey: not measured")
    return figure


def _draw_plan(axes: Axes, arrangement: Arrangement) -> None:
    """Seen from above: each camera's view as far as its pattern, and the flow."""
    for camera, lens in zip(arrangement.cameras, arrangement.lenses, strict=True):
        pattern = lens.position + lens.background * lens.rays(camera.columns[[0, -1]], lens.center[1:])
        [view] = axes.fill(*np.vstack([lens.position, pattern])[:, ::2].T, alpha=0.25, linewidth=0)
        axes.plot(*pattern[:, ::2].T, color=view.get_facecolor(), alpha=1, linewidth=2)
        axes.annotate(camera.name, tuple(lens.position[::2]), fontsize=8, ha="center", parse_math=False)
    extent, (x, *others) = arrangement.extent, (axis[[0, -1]] for axis in arrangement.voxels.axes)
    z = others[-1]
    if isinstance(extent, Column):
        x = z = np.array([-extent.radius, extent.radius])
    elif isinstance(extent, Slab):
        z = np.array([-extent.depth, extent.depth]) / 2
    axes.add_patch(Rectangle((x[0], z[0]), np.ptp(x), np.ptp(z), fill=False, edgecolor="k"))
    axes.set(xlabel="x [m]", ylabel="z [m]", title="The rig from above")
    axes.set_aspect("equal")
    axes.margins(0.2)
    axes.invert_yaxis()
