"""Known values of some fields at some points."""

import numpy as np
import torch
from torch import Tensor

from hiddenflow.constraints.base import Constraint


class PointwiseConstraint(Constraint):
    """The weighted squared misfit of the network's outputs `columns` to `targets`, where those are not NaN.

    A sample's weight is 1 / (tolerance + noise_gain * variance). Its variance is the larger of the one given with it
    and `noise[0] + noise[1] * (value - zero)**2`: `noise` is for a trainer to estimate, and `zero` is the value at
    which proportional noise vanishes. A misfit beyond `outlier`, which a trainer may also set, counts ever less.
    """

    tolerance: Tensor
    noise_gain: Tensor
    noise: Tensor
    zero: Tensor
    outlier: Tensor

    def __init__(
        self,
        names: list[str],
        columns: list[int],
        points: np.ndarray,
        targets: np.ndarray,
        batch: int,
        tolerance: list[float],
        noise_gain: list[float] | float = 0.0,
        variances: np.ndarray | float = 0.0,
        zero: list[float] | float = 0.0,
    ) -> None:
        measured = np.isfinite(targets)
        share = measured / np.sqrt(np.maximum(measured.mean(axis=0), 1e-6))  # a rarely measured field counts for more
        rows = [points, np.where(measured, targets, 0), share, np.where(measured, variances, 0)]
        super().__init__(names, np.concatenate(rows, axis=1, dtype=np.float32), batch)
        self.columns = columns
        self.hold(tolerance=tolerance, noise_gain=noise_gain, noise=np.zeros((2, len(names))), zero=zero)
        self.hold(outlier=np.full(len(names), np.inf))

    def forward(self, rows: Tensor, jets: Tensor) -> Tensor:
        targets, share, given = rows[:, -3 * len(self.columns) :].chunk(3, dim=1)
        values = torch.stack([jets[0, :, column] for column in self.columns], dim=1)
        variance = torch.maximum(given, self.noise[0] + self.noise[1] * (values.detach() - self.zero) ** 2)
        trust = 1 / (1 + ((values.detach() - targets) / self.outlier) ** 2)
        return (share * trust * (values - targets) ** 2 / (self.tolerance + self.noise_gain * variance)).mean(dim=0)


class AmbientConstraint(Constraint):
    """A weak pull of a hidden scalar towards its ambient value, strong only against small departures."""

    def __init__(self, name: str, column: int, points: np.ndarray, weight: float, batch: int) -> None:
        super().__init__([name], points, batch)
        self.column, self.weight = column, weight

    def forward(self, rows: Tensor, jets: Tensor) -> Tensor:
        return self.weight * torch.sqrt(jets[0, :, self.column] ** 2 + 1e-4).mean()[None]
