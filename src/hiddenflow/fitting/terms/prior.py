"""Priors, for what the measurements say almost nothing of."""

import numpy as np
import torch
from torch import Tensor

from hiddenflow.fitting.terms import weights
from hiddenflow.fitting.terms.stage import Stage
from hiddenflow.fitting.terms.term import Term, batch_of


class AmbientTerm(Term):
    """A weak pull of a hidden T towards ambient, strong only against small departures such as level layers."""

    def __init__(self, stage: Stage) -> None:
        positions = stage.physics.domain.sample_interior(stage.pool, stage.rng)
        super().__init__(
            stage, ["ambient"], stage.experiment.at_random_times(positions, stage.rng), batch_of(stage.batch / 4)
        )
        self.column = stage.physics.system.fields.index("T")

    def forward(self, rows: Tensor, jets: Tensor) -> Tensor:
        return weights.AMBIENT * torch.sqrt(jets[0, :, self.column] ** 2 + 1e-4)[None]


class FrozenTerm(Term):
    """A weak pull towards a pattern that a stream carries along unchanged.

    It crosses the view so soon that the data hardly shows it change, and any change is balanced by a pressure.
    """

    needs_derivatives = holds_everywhere = True
    drift: Tensor

    def __init__(self, stage: Stage) -> None:
        system, scales = stage.physics.system, stage.physics.scales
        assert scales.stream
        super().__init__(stage, ["frozen"], np.zeros((1, len(system.axes))), 0)
        self.hold(drift=np.array([scales.velocity, *scales.stream]) / scales.velocity / scales.pace)

    def forward(self, points: Tensor, jets: Tensor) -> Tensor:
        axes = len(self.drift)
        change = (self.drift[:, None, None] * jets[1 : 1 + axes, :, : axes - 1]).sum(dim=0)
        return weights.FROZEN * change.square().mean(dim=1)[None]


def frozen_term(stage: Stage) -> list[Term]:
    return [FrozenTerm(stage)]


def ambient_term(stage: Stage) -> list[Term]:
    return [AmbientTerm(stage)]
