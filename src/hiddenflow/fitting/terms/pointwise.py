"""An instrument's misfit."""

import numpy as np
import torch
from torch import Tensor

from hiddenflow.base.names import ACCELERATION, STRESSES, VELOCITY
from hiddenflow.fitting.terms import weights
from hiddenflow.fitting.terms.stage import Stage
from hiddenflow.fitting.terms.term import Term, batch_of
from hiddenflow.instruments import Instrument
from hiddenflow.instruments.noise import noise_bound
from hiddenflow.instruments.samples import Samples
from hiddenflow.physics.scales import amplitude

_CHECKED_SAMPLES = 4096  # give a misfit to a few percent, in less time than a step
_DISTRUSTED = 9  # times the median given variance; such samples would decide every check


class PointwiseConstraint(Term):
    """The weighted squared misfit of what an instrument would see of the field to what it recorded.

    A sample's weight is 1 / (tolerance + noise_gain * variance). Its variance is the larger of the one given with it
    and `noise[0] + noise[1] * (value - zero)**2`: `noise` is for a solver to estimate, and `zero` is the value at
    which proportional noise vanishes. A misfit beyond `outlier`, which a solver sets for the `robust` quantities,
    counts ever less. The term is not given `held_out`, and `seen` are as many of the samples that it is given.
    """

    tolerance: Tensor
    noise_gain: Tensor
    noise: Tensor
    zero: Tensor
    outlier: Tensor

    def __init__(
        self, stage: Stage, instrument: Instrument, samples: Samples, weights: weights.OfData, batch: int
    ) -> None:
        self.labels = list(map(instrument.label, instrument.recorded))
        super().__init__(stage, [f"data_{label}" for label in self.labels], _rows(samples[~samples.held]), batch)
        self.instrument, self.sight = instrument.name, stage.sights[instrument.name]
        self.needs_derivatives, self.looks = bool(self.sight.channels.first), self.sight.looks
        stage.taken += batch * self.looks if self.needs_derivatives else 0  # the equations then hold at its points too
        self.length = stage.physics.scales.length
        offsets, self.units = instrument.scaling(stage.physics)
        zero = -offsets / self.units * np.isin(instrument.recorded, VELOCITY)
        self.robust = weights.is_robust & np.isin(instrument.recorded, (*VELOCITY, *STRESSES, *ACCELERATION))
        is_screened = instrument.data.gridded and not instrument.is_probe  # so its extremes are the flow's own
        self.size = max(1.0, amplitude(np.nan_to_num(samples.targets[:, self.robust]))) if is_screened else 1.0
        self.hold(tolerance=weights.tolerance, noise_gain=weights.noise_gain, zero=zero)
        self.hold(noise=np.zeros((2, len(self.labels))), outlier=np.full(len(self.labels), np.inf))
        self.most_noise = np.inf if instrument.data.gridded else noise_bound(samples.points, samples.targets)
        self.seen, self.held_out = (_for_checks(samples, rows) for rows in (~samples.held, samples.held))

    def points(self, rows: Tensor) -> Tensor:
        return self.sight.points(self._columns(rows)[0])

    def forward(self, rows: Tensor, jets: Tensor) -> Tensor:
        places, frames, targets, share, given = self._columns(rows)
        values = self.sight(jets, places, frames[:, 0].long())
        variance = torch.maximum(given, self.noise[0] + self.noise[1] * (values.detach() - self.zero) ** 2)
        trust = 1 / (1 + ((values.detach() - targets) / self.outlier) ** 2)
        return (share * trust * (values - targets) ** 2 / (self.tolerance + self.noise_gain * variance)).T

    def learnt(self) -> dict[str, float]:
        is_learnt = self.sight.blur.requires_grad
        return {f"blur/{self.instrument}": self.length * self.sight.deviation().item()} if is_learnt else {}

    def _columns(self, rows: Tensor) -> tuple[Tensor, ...]:
        count = len(self.labels)
        return rows.split([rows.shape[1] - 1 - 3 * count, 1, count, count, count], dim=1)


def adaptive_misfit(name: str, data_weight: float | None, stage: Stage) -> list[Term]:
    """Weighted by its noise unless `data_weight` is given, and checked on samples that are held out."""
    if not (instrument := stage.experiment.named(name)):
        return []
    samples = instrument.samples(stage.physics, stage.pool, stage.interest(name), True, stage.rng)
    chosen = weights.fixed(instrument, data_weight) if data_weight else weights.of_data(stage, instrument)
    batch = stage.batch * stage.data_share * weights.share_of(stage.experiment, instrument) ** 0.5
    looks = stage.sights[name].looks
    batch /= looks**0.33 if instrument.blurs else looks  # a mean over a window costs more, and scatters less
    batch /= weights.sparsity_of(stage, instrument) ** 0.33
    chosen = chosen._replace(is_robust=instrument.settings.reject_outliers)
    return [PointwiseConstraint(stage, instrument, samples, chosen, batch_of(batch))] if len(samples.points) else []


def plain_misfit(name: str, data_weight: float | None, stage: Stage) -> list[Term]:
    if not (instrument := stage.experiment.named(name)):
        return []
    samples = instrument.samples(stage.physics, stage.pool, None, False, stage.rng)
    chosen = weights.fixed(instrument, data_weight or 1)
    return [PointwiseConstraint(stage, instrument, samples, chosen, stage.batch)] if len(samples.points) else []


def _rows(samples: Samples) -> np.ndarray:
    measured = np.isfinite(samples.targets)
    share = measured / np.sqrt(np.maximum(measured.mean(axis=0), 1e-6))  # a rarely measured field counts for more
    known = [np.where(measured, samples.targets, 0), share, np.where(measured, samples.variances, 0)]
    return np.concatenate([samples.places, samples.frames[:, None], *known], axis=1, dtype=np.float32)


def _for_checks(samples: Samples, rows: np.ndarray) -> Samples:
    usual = np.ma.median(np.ma.masked_invalid(samples.variances[:_CHECKED_SAMPLES]), axis=0).filled(0)
    chosen = samples[np.flatnonzero(rows)[:_CHECKED_SAMPLES]]
    chosen.targets = np.where(chosen.variances > _DISTRUSTED * usual, np.nan, chosen.targets)
    return chosen
