"""Mark where the measurements bear on the hidden fields."""

from collections.abc import Callable

import numpy as np

from hiddenflow.fields import Blend, Channels
from hiddenflow.geometry import Mask
from hiddenflow.physics.physics import Physics

# The mask's resolution. A finer one follows thin plumes better, and takes longer to find after every fit.
_NODES = {2: 64, 3: 24}
_TIMES_PER_WINDOW = {2: 12, 3: 6}
# The gradient that shows motion. Lower limits call more of the flow determined, and more of that wrongly.
_LEAST_SLOPE = 0.1  # in the network's units
_SLOPE_PER_MISFIT = 15.0

Shown = Callable[[np.ndarray, float | None], np.ndarray]  # whether positions were measured at a time, or ever


def informed_region(
    physics: Physics, field: Blend, clues: dict[str, float], shown: Shown | None = None, moving: Shown | None = None
) -> Mask:
    """What was `shown`. If the velocity is hidden, only near where a scalar has a clear gradient, or where an
    instrument saw the fluid `moving`.

    `clues` has the RMS misfit of each scalar that the velocity is inferred from. Without a gradient, moving the fluid
    changes nothing that is seen.
    """
    from scipy import ndimage

    system, scales, box, dim = physics.system, physics.scales, physics.domain.box, physics.domain.dim
    axes = list(np.linspace(box.lower, box.upper, _NODES[dim]).T)
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, dim)
    ends = np.array([field.windows[0].start, field.windows[-1].end])
    count = _TIMES_PER_WINDOW[dim] * len(field.windows) if clues and np.ptp(ends) else 1
    times, shape = np.linspace(ends[0], ends[1], count), tuple(map(len, axes))
    frames = np.tile(shown(nodes, None) if shown else np.ones(len(nodes), bool), (count, 1)).reshape(count, *shape)
    channels = Channels(tuple(map(system.axes.index, system.space)))
    least = [max(_LEAST_SLOPE, _SLOPE_PER_MISFIT * misfit / scales.unit[name]) for name, misfit in clues.items()]
    for frame, time in zip(frames, times, strict=True) if clues else ():
        points = np.column_stack([np.full(len(nodes), time), scales.to_network(system.space, nodes)])
        slopes = np.linalg.norm(field.evaluate(points[:, -len(system.axes) :], channels)[1:], axis=0)
        is_clear = (slopes[:, list(map(system.fields.index, clues))] > least).any(axis=1).reshape(shape)
        frame &= ndimage.binary_dilation(is_clear, iterations=max(1, _NODES[dim] // 24))
        if moving:
            frame |= moving(nodes, scales.to_user(["t"], time).item() if "t" in system.axes else None).reshape(shape)
    if "t" not in system.axes:
        return Mask(np.concatenate(axes), frames[0])
    return Mask(np.concatenate([scales.to_user(["t"], times), *axes]), frames)
