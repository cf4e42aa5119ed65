"""The whole loss: every term, fed by at most two passes through the field."""

from collections.abc import Callable

import torch
from torch import Tensor

from hiddenflow.fields import Channels, TrainableField
from hiddenflow.fitting.terms.term import Term


class Objective(torch.nn.Module):
    """`on_values` need the fields alone, and `on_jets` the derivatives `channels` as well."""

    def __init__(self, field: TrainableField, terms: list[Term], channels: Channels) -> None:
        super().__init__()
        self.field, self.channels = field, channels
        self.on_values = [term for term in terms if not term.needs_derivatives]
        self.on_jets = [term for term in terms if term.needs_derivatives]
        self.terms = torch.nn.ModuleList([*self.on_values, *self.on_jets])
        self.names = [name for term in (*self.on_values, *self.on_jets) for name in term.names]
        self.evaluate: Callable[..., Tensor] = Objective.losses  # a bound method would keep `self` alive

    def forward(self) -> Tensor:
        """The losses `names` on a fresh batch."""
        value_rows, jet_rows = ([term.draw() for term in terms] for terms in (self.on_values, self.on_jets))
        value_points, jet_points = self._points(self.on_values, value_rows), self._points(self.on_jets, jet_rows)
        values = self.field.jets(torch.cat(value_points)) if value_points else None
        jets = self.field.jets(torch.cat(jet_points), self.channels) if jet_points else None
        return self.evaluate(self, (value_rows, value_points, values), (jet_rows, jet_points, jets))

    def losses(self, *passes: tuple[list[Tensor], list[Tensor], Tensor | None]) -> Tensor:
        losses = []
        for terms, (batches, points, outputs) in zip((self.on_values, self.on_jets), passes, strict=True):
            parts = () if outputs is None else outputs.split([len(each) for each in points], dim=1)
            for term, rows, part in zip(terms, batches, parts, strict=True):
                losses.append(term(torch.cat(points), outputs) if term.holds_everywhere else term(rows, part))
        return torch.cat(losses)

    def learnt(self) -> dict[str, float]:
        return {name: value for term in (*self.on_values, *self.on_jets) for name, value in term.learnt().items()}

    def _points(self, terms: list[Term], batches: list[Tensor]) -> list[Tensor]:
        return [term.points(rows[:, : self.field.inputs]) for term, rows in zip(terms, batches, strict=True)]
