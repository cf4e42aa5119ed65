"""The conditions on a face or a solid."""

import numpy as np
from torch import Tensor

from hiddenflow.fields import VALUES
from hiddenflow.fitting.residuals import Residuals
from hiddenflow.fitting.terms import weights
from hiddenflow.fitting.terms.stage import Stage
from hiddenflow.fitting.terms.term import Term, batch_of
from hiddenflow.physics.boundaries import Boundary

_SHARE = 0.0625  # of the residual points, for each surface; a surface has a dimension less than the fluid
_TIMES = 16  # for each of a surface's positions


class BoundaryTerm(Term):
    """A row is a point and the normal there."""

    weights: Tensor

    def __init__(self, stage: Stage, boundary: Boundary) -> None:
        physics, conditions = stage.physics, boundary.conditions
        positions, normals = (np.repeat(each, _TIMES, axis=0) for each in (boundary.positions, boundary.normals))
        rows = np.column_stack([stage.experiment.at_random_times(positions, stage.rng), normals])
        names = [f"boundary_{boundary.name}_{name}" for name in conditions.equations]
        super().__init__(stage, names, rows, batch_of(stage.batch * _SHARE))
        self.needs_derivatives = bool(conditions.derivatives)
        self.normal = [f"n_{axis}" for axis in conditions.space]
        self.equations = stage.residuals if physics.inferred else None
        coefficients = dict.fromkeys(self.normal, 0.0) | physics.coefficients
        channels = stage.channels if self.needs_derivatives else VALUES
        self.conditions = Residuals(conditions, physics.scales, coefficients, channels)
        has_slope = [any("__" in symbol.name for symbol in each.free_symbols) for each in conditions.equations.values()]
        self.hold(weights=np.where(has_slope, weights.BOUNDARY_SLOPE, weights.BOUNDARY_VALUE))

    def forward(self, rows: Tensor, jets: Tensor) -> Tensor:
        points, normals = rows.split([rows.shape[1] - len(self.normal), len(self.normal)], dim=1)
        given = dict(zip(self.normal, normals.unbind(1), strict=True))
        given |= self.equations.coefficients() if self.equations else {}
        return self.weights[:, None] * self.conditions(points, jets, given).square()


def boundary_term(boundary: Boundary, stage: Stage) -> list[Term]:
    return [BoundaryTerm(stage, boundary)]
