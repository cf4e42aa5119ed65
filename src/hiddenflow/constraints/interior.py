"""The governing equations, at points of the fluid."""

import numpy as np
from torch import Tensor

from hiddenflow.constraints.base import Constraint
from hiddenflow.model.residuals import Residuals


class PointwiseInteriorConstraint(Constraint):
    """The mean square of each equation's residual, relative to the size of its terms."""

    weights: Tensor

    def __init__(self, residuals: Residuals, points: np.ndarray, weights: list[float], batch: int) -> None:
        super().__init__(residuals.names, points, batch)
        self.residuals = residuals
        self.hold(weights=weights)

    def forward(self, points: Tensor, jets: Tensor) -> Tensor:
        relative = self.residuals(points, jets) / self.residuals.magnitudes[:, None]
        return self.weights * relative.square().mean(dim=1)
