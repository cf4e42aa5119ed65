"""The whole loss: every term, fed by at most two passes through the field."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from hiddenflow.fields import VALUES, Channels, TrainableField
from hiddenflow.fitting.terms.sampler import Batch
from hiddenflow.fitting.terms.term import Term


class Pass(NamedTuple):
    """Some terms, with a batch and its points for each. `jets` are the field's at all of those points."""

    terms: list[Term]
    batches: list[Batch]
    points: list[Tensor]
    jets: Tensor


class Losses(NamedTuple):
    """One term's. `by_row` is what each row of its batch adds to any term's loss, before it is weighted."""

    by_name: Tensor
    by_row: Tensor


class Objective(torch.nn.Module):
    """`on_values` need the fields alone, and `on_jets` the derivatives `channels` as well."""

    def __init__(self, field: TrainableField, terms: list[Term], channels: Channels) -> None:
        super().__init__()
        self.field, self.channels = field, channels
        self.on_values = [term for term in terms if not term.needs_derivatives]
        self.on_jets = [term for term in terms if term.needs_derivatives]
        self.terms = torch.nn.ModuleList([*self.on_values, *self.on_jets])
        self.names = [name for term in (*self.on_values, *self.on_jets) for name in term.names]
        self.samplers = [term.sampler for term in (*self.on_values, *self.on_jets)]
        self.evaluate: Callable[..., list[Losses]] = Objective.losses  # which a trainer may compile

    def forward(self) -> Tensor:
        """The losses `names` on fresh batches."""
        groups = ((self.on_values, VALUES), (self.on_jets, self.channels))
        passes = [self._pass(terms, channels) for terms, channels in groups if terms]
        losses, batches = self.evaluate(passes), [batch for each in passes for batch in each.batches]
        for sampler, batch, found in zip(self.samplers, batches, losses, strict=True):
            sampler.note(batch, found.by_row)
        return torch.cat([found.by_name for found in losses])

    @staticmethod
    def losses(passes: list[Pass]) -> list[Losses]:
        return [found for each in passes for found in _losses(*each)]

    def learnt(self) -> dict[str, float]:
        return {name: value for term in (*self.on_values, *self.on_jets) for name, value in term.learnt().items()}

    def _pass(self, terms: list[Term], channels: Channels) -> Pass:
        batches = [term.draw() for term in terms]
        points = [term.points(batch.rows) for term, batch in zip(terms, batches, strict=True)]
        return Pass(terms, batches, points, self.field.jets(torch.cat(points), channels))


def _losses(terms: list[Term], batches: list[Batch], points: list[Tensor], jets: Tensor) -> list[Losses]:
    counts = [len(each) for each in points]
    at_points = torch.cat([batch.weights.repeat(term.looks) for term, batch in zip(terms, batches, strict=True)])
    by_name, by_row, by_point = [], [], torch.zeros_like(at_points)
    for term, batch, part in zip(terms, batches, jets.split(counts, dim=1), strict=True):
        if term.holds_everywhere:
            found, weights = term(torch.cat(points), jets), at_points
            by_point = by_point + _parts_of_mean(found)
            by_row.append(torch.zeros_like(batch.weights))
        else:
            found, weights = term(batch.rows, part), batch.weights
            by_row.append(_parts_of_mean(found))
        by_name.append((found * weights).mean(dim=1))
    return [
        Losses(losses, own + shared.view(term.looks, -1).sum(dim=0))
        for term, losses, own, shared in zip(terms, by_name, by_row, by_point.split(counts), strict=True)
    ]


def _parts_of_mean(losses: Tensor) -> Tensor:
    """A loss that is the product of two noisy residuals may be negative."""
    return losses.detach().abs().sum(dim=0) / losses.shape[1]
