"""A run on the plane that its pictures show."""

from dataclasses import dataclass

import numpy as np

from hiddenflow.base.names import position_label
from hiddenflow.results.run import Run

_NODES = 150


@dataclass
class Plane:
    """The view, in 3-D at the middle z. `arrays` are shaped (y, x), with NaN outside the measured fluid."""

    x: np.ndarray
    y: np.ndarray
    arrays: dict[str, np.ndarray]
    caption: str

    @classmethod
    def of(cls, run: Run, time: float | None = None, quantities: list[str] | None = None) -> "Plane":
        """At `time`, or by default in the middle of the record."""
        box = run.domain.box
        size = (box.upper - box.lower)[:2]
        x, y = (np.linspace(box.lower[i], box.upper[i], max(24, round(_NODES * size[i] / size.max()))) for i in (0, 1))
        fixed = {"t": run.times[len(run.times) // 2] if time is None else time} if len(run.times) else {}
        fixed |= {"z": (box.lower[2] + box.upper[2]) / 2} if run.domain.dim == 3 else {}
        found = run.predict(quantities or (), x=x, y=y[:, None], **fixed)
        arrays = {name: np.where(found["valid"], values, np.nan) for name, values in found.items()}
        return cls(
            x,
            y,
            arrays,
            ", ".join(f"{axis} = {position_label(value)} {run.unit(axis)}" for axis, value in fixed.items()),
        )


def role(run: Run, name: str) -> str:
    """What a field is, for its title."""
    if name in run.observed:
        return f"{name}: measured, as fitted"
    return f"{name}: {'APPROXIMATE' if name in run.physics.scope.approximate else 'inferred'}"
