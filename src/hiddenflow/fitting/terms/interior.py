"""The governing equations, at points of the fluid."""

import numpy as np
from torch import Tensor

from hiddenflow.fitting.residuals import Residuals, magnitudes
from hiddenflow.fitting.terms import weights
from hiddenflow.fitting.terms.peaks import points_near
from hiddenflow.fitting.terms.stage import Stage
from hiddenflow.fitting.terms.term import Term

_NEAR_PEAKS = 0.75  # of the points; the rest reach the gaps between the vectors


class PointwiseInteriorConstraint(Term):
    """The square of each equation's residual, relative to the size of its terms."""

    needs_derivatives = holds_everywhere = True
    weights: Tensor
    magnitudes: Tensor

    def __init__(self, stage: Stage, points: np.ndarray, weights: list[float]) -> None:
        physics = stage.physics
        super().__init__(stage, list(physics.system.equations), points, max(16, stage.batch - stage.taken))
        self.residuals: Residuals = stage.residuals
        self.inferred = physics.inferred
        self.hold(weights=weights, magnitudes=magnitudes(physics.system, physics.scales, physics.coefficients))

    def forward(self, points: Tensor, jets: Tensor) -> Tensor:
        relative = self.residuals(points, jets) / self.magnitudes[:, None]
        return self.weights[:, None] * relative.square()

    def learnt(self) -> dict[str, float]:
        return {f"inferred/{name}": self.residuals.coefficients()[name].item() for name in self.inferred}


def weighted_equations(stage: Stage) -> list[Term]:
    return [PointwiseInteriorConstraint(stage, weighted_points(stage), weights.of_equations(stage))]


def weighted_points(stage: Stage) -> np.ndarray:
    """An instrument that blurs draws its share of the points to where it may hide a peak."""
    points, start = _even_points(stage), 0
    for name, interest in stage.peaks.items():
        instrument = stage.experiment.named(name)
        assert instrument
        count = int(_NEAR_PEAKS * len(points) * instrument.coverage / len(stage.peaks))
        near = points_near(instrument, interest, count, stage.physics, stage.rng)
        points[start : start + len(near)] = near
        start += len(near)
    return points


def plain_equations(stage: Stage) -> list[Term]:
    return [PointwiseInteriorConstraint(stage, _even_points(stage), [1.0] * len(stage.physics.system.equations))]


def _even_points(stage: Stage) -> np.ndarray:
    return stage.experiment.at_random_times(stage.physics.domain.sample_interior(stage.pool, stage.rng), stage.rng)
