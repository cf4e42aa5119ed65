"""Watch a fit from outside its loss: on held-out measurements, and by how much its answer still changes."""

from typing import Any

import numpy as np
import torch
from scipy.optimize import nnls

from hiddenflow.constraints.assembly import Assembly, Samples
from hiddenflow.model.network import FieldNetwork
from hiddenflow.problem import Problem

_SMOOTHING = 0.3
_OUTLIER_QUANTILE, _OUTLIER_FACTOR = 0.8, 4.0
_LEAST_OUTLIER = 0.5  # in the network's units: a smaller misfit may be a feature that is not yet learnt
_PATIENCE = 30
_SETTLED_CHANGE = 0.01
_FIRST_WINDOW = 1000


class HeldOutWatch:
    """Estimates each field's noise from the held-out misfit, and notices a network that has begun to fit noise."""

    def __init__(self, assembly: Assembly) -> None:
        self.assembly, self.network = assembly, assembly.objective.network
        self.seen_error = self.held_out_error = np.full(len(assembly.measured.names), np.nan)
        self.best = (np.inf, np.inf, self.network.weights())
        self.least_error = np.full_like(self.seen_error, np.inf)
        self.worse_checks = 0

    def update(self, keep_best: bool = True) -> None:
        """Measure each field's mean squared misfit, and keep the weights that best predict the held-out samples."""
        seen_misfit = self._misfit(self.assembly.seen)[1]
        self.values, misfit = self._misfit(self.assembly.held_out)
        typical = np.maximum(_typical(seen_misfit), _typical(misfit))  # a network that fits noise has no seen misfit
        self.cut = np.where(self.assembly.robust, np.maximum(_LEAST_OUTLIER, _OUTLIER_FACTOR * typical), np.inf)
        self.outlier_share = float((np.abs(seen_misfit) > self.cut).any(axis=1).mean())
        seen_misfit, self.misfit = (np.where(np.abs(each) > self.cut, np.nan, each) for each in (seen_misfit, misfit))
        self.seen_error, self.held_out_error = self._mean_square(seen_misfit), self._mean_square(self.misfit)
        if not keep_best:
            return
        self.least_error = np.fmin(self.least_error, self.held_out_error)
        held_out, seen = np.nansum(self.held_out_error), np.nansum(self.seen_error)
        if held_out < self.best[0]:
            self.best = (held_out, seen, self.network.weights())
        is_worse = held_out > 1.05 * self.best[0] and seen < 0.95 * self.best[1]
        self.worse_checks = self.worse_checks + 1 if is_worse else 0

    def estimate_noise(self, smoothing: float = _SMOOTHING) -> None:
        """Fit variance = a + b * value**2 for each field, inflated as far as the fit favours what it has seen.

        Noise cannot exceed the least misfit so far. Without that bound a poor fit would lower its own data weight.
        """
        constraint = self.assembly.measured
        constraint.outlier.copy_(torch.as_tensor(self.cut))
        sizes = (self.values - constraint.zero.cpu().numpy()) ** 2
        for field, misfit in enumerate(self.misfit.T):
            known = np.isfinite(misfit)
            if known.sum() < 20:
                continue
            design = np.column_stack([np.ones(known.sum()), sizes[known, field]])
            model = nnls(design, misfit[known] ** 2)[0]
            model[0] = max(model[0], 0.05 * self.held_out_error[field])
            model *= min(1, self.least_error[field] / self.held_out_error[field])
            model *= np.clip(self.held_out_error[field] / (self.seen_error[field] + 1e-30), 1, 4)
            constraint.noise[:, field].lerp_(torch.as_tensor(model).to(constraint.noise), smoothing)

    def findings(self, problem: Problem) -> dict[str, float]:
        """The share of samples taken as outliers, and the RMS misfit on held-out blocks and on held-out frames."""
        found = {"outlier_share": self.outlier_share} if self.assembly.robust.any() else {}
        whole = self.assembly.in_held_frame
        for kind, rows in (("misfit_held_points", ~whole), ("misfit_held_frames", whole)):
            for name, error in zip(problem.data.fields, self._mean_square(self.misfit[rows]), strict=True):
                found |= {f"{kind}/{name}": float(error**0.5 * problem.scales.unit[name])} if error > 0 else {}
        return found

    def state(self) -> dict[str, Any]:
        measured = self.assembly.measured
        counters = {"best": self.best, "least_error": self.least_error, "worse_checks": self.worse_checks}
        return counters | {"noise": measured.noise, "outlier": measured.outlier}

    def restore(self, state: dict[str, Any]) -> None:
        self.best, self.least_error, self.worse_checks = state["best"], state["least_error"], state["worse_checks"]
        self.assembly.measured.noise.copy_(state["noise"])
        self.assembly.measured.outlier.copy_(state["outlier"])

    @property
    def fitting_noise(self) -> bool:
        return self.worse_checks >= _PATIENCE

    def restore_best(self) -> None:
        self.network.holding(self.best[2])
        self.update()

    def _misfit(self, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
        if not len(samples.points):
            return samples.targets, samples.targets
        values = self.network.evaluate(samples.points)[0][:, self.assembly.measured.columns]
        return values, values - samples.targets

    @staticmethod
    def _mean_square(misfit: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return np.nansum(misfit**2, axis=0) / np.isfinite(misfit).sum(axis=0)


def _typical(misfit: np.ndarray) -> np.ndarray:
    """For each field, a size of misfit that outliers do not affect."""
    sizes = (np.abs(field[np.isfinite(field)]) for field in misfit.T)
    return np.array([np.quantile(each, _OUTLIER_QUANTILE) if len(each) else 0.0 for each in sizes])


class ChangeWatch:
    """Averages the fields over windows of steps that grow by half, and compares each window with the one before."""

    def __init__(self, network: FieldNetwork, points: np.ndarray, columns: list[int]) -> None:
        self.network, self.points, self.columns = network, points, columns
        self.window_end = _FIRST_WINDOW
        self.sum, self.count = np.zeros((len(points), len(columns))), 0
        self.previous = self.sum.copy()

    def state(self) -> dict[str, Any]:
        return {"window_end": self.window_end, "sum": self.sum, "count": self.count, "previous": self.previous}

    def restore(self, state: dict[str, Any]) -> None:
        self.window_end, self.sum, self.count, self.previous = (state[name] for name in self.state())

    def settled(self, step: int) -> bool:
        self.sum += self.network.evaluate(self.points)[0][:, self.columns]
        self.count += 1
        if step < self.window_end:
            return False
        mean = self.sum / self.count
        change = np.abs(mean - self.previous).mean() / np.abs(mean - mean.mean(axis=0)).mean()
        self.previous, self.sum, self.count, self.window_end = mean, 0 * mean, 0, step + step // 2
        return bool(change < _SETTLED_CHANGE)
