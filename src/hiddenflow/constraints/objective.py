"""The whole loss: every constraint, fed by at most two passes through the network."""

from collections.abc import Callable

import torch
from torch import Tensor

from hiddenflow.constraints.base import Constraint
from hiddenflow.constraints.interior import PointwiseInteriorConstraint
from hiddenflow.model.network import FieldNetwork


class Objective(torch.nn.Module):
    """`on_values` need the fields alone. `on_jets` need derivatives, and `interior` holds at their points as well."""

    def __init__(
        self,
        network: FieldNetwork,
        on_values: list[Constraint],
        interior: PointwiseInteriorConstraint | None,
        on_jets: list[Constraint],
    ) -> None:
        super().__init__()
        self.network, self.interior = network, interior
        self.on_values, self.on_jets = on_values, on_jets
        self.sampling_jets = [*on_jets, interior] if interior else []
        self.constraints = torch.nn.ModuleList([*on_values, *self.sampling_jets])
        self.names = [name for constraint in (*on_values, *self.sampling_jets) for name in constraint.names]
        self.inputs = network.layers[0].shape[1] - 1
        self.evaluate: Callable[..., Tensor] = Objective.losses  # a bound method would keep `self` alive

    def forward(self) -> Tensor:
        """The losses `names` on a fresh batch."""
        value_rows = [constraint.draw() for constraint in self.on_values]
        jet_rows = [constraint.draw() for constraint in self.sampling_jets]
        values = self.network.jets(self._points(value_rows))
        jets = self.network.jets(self._points(jet_rows), self.interior.residuals.channels) if self.interior else None
        return self.evaluate(self, value_rows, values, jet_rows, jets)

    def losses(self, value_rows: list[Tensor], values: Tensor, jet_rows: list[Tensor], jets: Tensor | None) -> Tensor:
        losses = _each(self.on_values, value_rows, values)
        if self.interior is not None and jets is not None:
            losses += [*_each(self.on_jets, jet_rows, jets), self.interior(self._points(jet_rows), jets)]
        return torch.cat(losses)

    def _points(self, batches: list[Tensor]) -> Tensor:
        return torch.cat([rows[:, : self.inputs] for rows in batches])


def _each(constraints: list[Constraint], batches: list[Tensor], outputs: Tensor) -> list[Tensor]:
    parts = outputs.split([len(rows) for rows in batches], dim=1)
    return [constraint(rows, part) for constraint, rows, part in zip(constraints, batches, parts, strict=False)]
