"""Mark where the measurements bear on the hidden fields."""

import numpy as np

from hiddenflow.geometry import Box, Mask
from hiddenflow.model.channels import Channels
from hiddenflow.model.timeline import Timeline
from hiddenflow.physics.system import System
from hiddenflow.scales import Scales

_NODES = {2: 64, 3: 24}
_TIMES_PER_WINDOW = {2: 12, 3: 6}
_LEAST_SLOPE = 0.1  # in the network's units
_SLOPE_PER_MISFIT = 15.0


def informed_region(
    system: System, scales: Scales, box: Box, timeline: Timeline, misfits: dict[str, float], covered: Mask | None
) -> Mask:
    """The `covered` region and, if the velocity is hidden, only near where a measured scalar has a clear gradient.

    `misfits` has each observed field's RMS misfit. Without a gradient, moving the fluid changes nothing that is seen.
    """
    from scipy import ndimage

    dim = len(system.space)
    axes = list(np.linspace(box.lower, box.upper, _NODES[dim]).T)
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, dim)
    inside = (
        np.ones(len(nodes), bool) if covered is None else covered.contains(nodes) & covered.bounds(dim).contains(nodes)
    )
    scalars = [name for name in misfits if name != "p"] if set(system.velocity).isdisjoint(misfits) else []
    ends = np.array([timeline.windows[0].start, timeline.windows[-1].end])
    count = _TIMES_PER_WINDOW[dim] * len(timeline.windows) if scalars and np.ptp(ends) else 1
    times = np.linspace(ends[0], ends[1], count)
    frames = np.tile(inside, (count, 1)).reshape(count, *map(len, axes))
    for frame, time in zip(frames, times, strict=True) if scalars else ():
        points = np.column_stack([np.full(len(nodes), time), scales.to_network(system.space, nodes)])
        channels = Channels(tuple(map(system.axes.index, system.space)))
        slopes = np.linalg.norm(timeline.evaluate(points[:, -len(system.axes) :], channels)[1:], axis=0)
        least = [max(_LEAST_SLOPE, _SLOPE_PER_MISFIT * misfits[name] / scales.unit[name]) for name in scalars]
        is_clear = (slopes[:, list(map(system.fields.index, scalars))] > least).any(axis=1).reshape(frame.shape)
        frame &= ndimage.binary_dilation(is_clear, iterations=max(1, _NODES[dim] // 24))
    if "t" not in system.axes:
        return Mask(np.concatenate(axes), frames[0])
    return Mask(np.concatenate([scales.to_user(["t"], times), *axes]), frames)
