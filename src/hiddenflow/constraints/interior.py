"""The governing equations, at points of the fluid."""

import numpy as np
import torch
from torch import Tensor

from hiddenflow.constraints.base import Constraint
from hiddenflow.model.network import FieldNetwork
from hiddenflow.model.residuals import Residuals

FOCUS = 0.0
POWER = 1.0
_CANDIDATE_BATCHES = 64


class PointwiseInteriorConstraint(Constraint):
    """The mean square of each equation's residual, relative to the size of its terms."""

    weights: Tensor
    even: Tensor

    def __init__(self, residuals: Residuals, points: np.ndarray, weights: list[float], batch: int) -> None:
        super().__init__(residuals.names, points, batch)
        self.residuals = residuals
        self.hold(weights=weights, even=points.copy())

    def forward(self, points: Tensor, jets: Tensor) -> Tensor:
        return self._squares(points, jets).mean(dim=1)

    @torch.no_grad()
    def refocus(self, network: FieldNetwork) -> None:
        """Draw part of the pool anew, more densely where the residuals are large."""
        if not FOCUS:
            return
        picks = torch.randint(len(self.even), (_CANDIDATE_BATCHES * self.batch,), device=self.even.device)
        points = self.even[picks]
        size = self._squares(points, network.infer(points, self.residuals.channels)).sum(dim=0) ** (POWER / 2)
        count = int(FOCUS * len(self.rows))
        edges = size.double().cumsum(0)
        chosen = torch.searchsorted(edges, torch.linspace(0, 1, count, device=edges.device).double() * edges[-1])
        self.rows[:count] = points[chosen.clamp(max=len(points) - 1)]

    def _squares(self, points: Tensor, jets: Tensor) -> Tensor:
        return self.weights[:, None] * (self.residuals(points, jets) / self.residuals.magnitudes[:, None]) ** 2
