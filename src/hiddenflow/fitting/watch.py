"""Watch a fit from outside its loss: on held-out measurements, and by how much its answer still changes."""

from typing import Any

import numpy as np
import torch

from hiddenflow.fields import TrainableField
from hiddenflow.fitting.effort import Misfit
from hiddenflow.fitting.terms.pointwise import PointwiseConstraint
from hiddenflow.instruments.noise import outlier_limit, variance_model
from hiddenflow.instruments.samples import Samples

_WORSE = 0.05  # a change of the misfit that is more than its scatter
_PATIENCE = 30  # checks; fewer stop a fit on a passing rise
_SETTLED_CHANGE = 0.01  # less takes several times as long for a small gain
_FIRST_WINDOW = 1000  # steps; before that the fields change fast in any fit


class Check:
    """One instrument's mean squared misfits in the network's units, and the noise that they show."""

    def __init__(self, term: PointwiseConstraint, field: TrainableField) -> None:
        self.term, self.field = term, field
        self.seen_error = self.held_out_error = np.full(len(term.labels), np.nan)
        self.least_error = np.full_like(self.seen_error, term.most_noise)

    def update(self) -> None:
        seen_misfit = self._misfit(self.term.seen)[1]
        self.values, misfit = self._misfit(self.term.held_out)
        self.cut = np.where(self.term.robust, outlier_limit(seen_misfit, misfit, size=self.term.size), np.inf)
        self.outlier_share = float((np.abs(seen_misfit) > self.cut).any(axis=1).mean())
        seen_misfit, self.misfit = (np.where(np.abs(each) > self.cut, np.nan, each) for each in (seen_misfit, misfit))
        self.seen_error, self.held_out_error = _mean_square(seen_misfit), _mean_square(self.misfit)

    def estimate_noise(self) -> None:
        """Noise cannot exceed the least misfit so far. Without that bound a poor fit would lower its own weight."""
        term = self.term
        term.outlier.copy_(torch.as_tensor(self.cut))
        sizes = self.values - term.zero.cpu().numpy()
        for column, held_out in enumerate(self.held_out_error):
            if (model := variance_model(self.misfit[:, column], sizes[:, column])) is not None:
                model *= min(1, self.least_error[column] / held_out)
                term.noise[:, column].copy_(torch.as_tensor(model))

    def misfits(self) -> dict[str, Misfit]:
        whole = self.term.held_out.in_held_frame
        squares = [self.seen_error, self.held_out_error, *(_mean_square(self.misfit[rows]) for rows in (~whole, whole))]
        errors = np.sqrt(np.array(squares, float)) * self.term.units
        return {
            label: Misfit(*(float(error) if np.isfinite(error) else None for error in column))
            for label, column in zip(self.term.labels, errors.T, strict=True)
        }

    def _misfit(self, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
        if not len(samples.points):
            return samples.targets, samples.targets
        values = self.term.sight.read(self.field.evaluate, samples.places, samples.frames)
        return values, values - samples.targets


def _mean_square(misfit: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.nansum(misfit**2, axis=0) / np.isfinite(misfit).sum(axis=0)


class HeldOutWatch:
    """Keeps every instrument's noise up to date, and notices a field that has begun to fit noise."""

    def __init__(self, field: TrainableField, terms: list[PointwiseConstraint]) -> None:
        self.field, self.checks = field, [Check(term, field) for term in terms]
        self.best = (np.inf, np.inf, field.state())
        self.worse_checks = 0

    def update(self, keep_best: bool = True) -> None:
        """Measure the misfits, and keep the field that best predicts the held-out samples."""
        for check in self.checks:
            check.update()
        if not keep_best:
            return
        for check in self.checks:
            check.least_error = np.fmin(check.least_error, check.held_out_error)
        held_out = sum(np.nansum(check.held_out_error) for check in self.checks)
        seen = sum(np.nansum(check.seen_error) for check in self.checks)
        if held_out < self.best[0]:
            self.best = (held_out, seen, self.field.state())
        is_worse = held_out > (1 + _WORSE) * self.best[0] and seen < (1 - _WORSE) * self.best[1]
        self.worse_checks = self.worse_checks + 1 if is_worse else 0

    def estimate_noise(self) -> None:
        for check in self.checks:
            check.estimate_noise()

    def misfits(self) -> dict[str, Misfit]:
        return {label: misfit for check in self.checks for label, misfit in check.misfits().items()}

    def outlier_share(self) -> float | None:
        """Of the samples of the largest instrument whose outliers are left to the loss."""
        return next((check.outlier_share for check in self.checks if check.term.robust.any()), None)

    def state(self) -> dict[str, Any]:
        checks = [(check.least_error, check.term.noise, check.term.outlier) for check in self.checks]
        return {"best": self.best, "worse_checks": self.worse_checks, "checks": checks}

    def restore(self, state: dict[str, Any]) -> None:
        self.best, self.worse_checks = state["best"], state["worse_checks"]
        for check, (least_error, noise, outlier) in zip(self.checks, state["checks"], strict=True):
            check.least_error = least_error
            check.term.noise.copy_(noise)
            check.term.outlier.copy_(outlier)

    @property
    def fitting_noise(self) -> bool:
        return self.worse_checks >= _PATIENCE

    def restore_best(self) -> None:
        self.field.holding(self.best[2])
        self.update()


class ChangeWatch:
    """Averages the fields over windows of steps that grow by half, and compares each window with the one before."""

    def __init__(self, field: TrainableField, points: np.ndarray, columns: list[int]) -> None:
        self.field, self.points, self.columns = field, points, columns
        self.window_end = _FIRST_WINDOW
        self.sum, self.count = np.zeros((len(points), len(columns))), 0
        self.previous = self.sum.copy()

    def state(self) -> dict[str, Any]:
        return {"window_end": self.window_end, "sum": self.sum, "count": self.count, "previous": self.previous}

    def restore(self, state: dict[str, Any]) -> None:
        self.window_end, self.sum, self.count, self.previous = (state[name] for name in self.state())

    def settled(self, step: int) -> bool:
        self.sum += self.field.evaluate(self.points)[0][:, self.columns]
        self.count += 1
        if step < self.window_end:
            return False
        mean = self.sum / self.count
        change = np.abs(mean - self.previous).mean() / np.abs(mean - mean.mean(axis=0)).mean()
        self.previous, self.sum, self.count, self.window_end = mean, 0 * mean, 0, step + step // 2
        return bool(change < _SETTLED_CHANGE)
