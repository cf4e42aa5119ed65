"""A prior for a hidden temperature, of whose level layers the velocity says almost nothing."""

import torch
from torch import Tensor

from hiddenflow.fitting.terms import weights
from hiddenflow.fitting.terms.stage import Stage
from hiddenflow.fitting.terms.term import Term, batch_of


class AmbientTerm(Term):
    """A weak pull towards ambient, strong only against small departures."""

    def __init__(self, stage: Stage) -> None:
        positions = stage.physics.domain.sample_interior(stage.pool, stage.rng)
        super().__init__(["ambient"], stage.experiment.at_random_times(positions, stage.rng), batch_of(stage.batch / 4))
        self.column = stage.physics.system.fields.index("T")

    def forward(self, rows: Tensor, jets: Tensor) -> Tensor:
        return weights.AMBIENT * torch.sqrt(jets[0, :, self.column] ** 2 + 1e-4).mean()[None]


def ambient_term(stage: Stage) -> list[Term]:
    return [AmbientTerm(stage)]
