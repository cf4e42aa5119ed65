"""Fit the detail that a network leaves out of a dense plane of vectors that continuity does not constrain."""

import itertools

import numpy as np
from scipy import fft

from hiddenflow.data.texture import fill_gaps
from hiddenflow.fields import Field, Spline
from hiddenflow.instruments.experiment import Experiment

_LEAST_FILL = 0.2  # of the grid; a network holds all that sparser vectors show
# The smoothing is chosen by trials on part of the view. More of either would take longer, and choose much the same.
_TRIAL_NODES = 128
_TRIAL_SHARE = 0.05  # of the values singly, and as much again in blocks
_TRIAL_BLOCK = 3  # nodes; gaps come both singly and in patches
_STIFFNESSES = (1e-3, 0.1, 10.0, 1e3)
_ORDERS = (2, 3)  # of the derivatives that are penalised; the lower suits noisier data
_TIME_COUPLINGS = (0.0, 0.1)
_REACH = 10.0  # nodes; deeper into a gap the network alone is left
_ITERATIONS = 200  # at most; only wide gaps need as many


def fit_detail(experiment: Experiment, field: Field) -> tuple[Spline, dict[str, float]] | None:
    """The misfit, smoothed as much as best predicts values that are withheld, and the RMS error on those by label.

    None if the misfit is only noise, or if another view could contradict it.
    """
    instrument, physics = experiment.lead, experiment.physics
    data, scales, names = instrument.data, physics.scales, physics.system.fields
    has_rival = any(not each.is_probe for each in experiment.instruments[1:])
    if has_rival or not data.gridded or data.measured.mean() <= _LEAST_FILL:
        return None
    seen = instrument.reading(field.evaluate, physics, data.points(np.arange(data.size)))
    misfit = np.zeros((len(names), data.size), np.float32)
    for name, values in zip(instrument.recorded, seen.T, strict=True):
        if name in names:
            misfit[names.index(name)] = (data.fields[name].ravel() - values) / scales.unit[name]
    frames = misfit.reshape(len(names), -1, *data.shape[-2:])
    middle = (slice(max(0, (n - _TRIAL_NODES) // 2), (n + _TRIAL_NODES) // 2) for n in frames.shape[2:])
    if not (best := _best_smoothing(frames[:, :4, *middle])):
        return None
    choice, errors = best
    smooth = np.concatenate([_smoothed(field[None], *choice) for field in frames])
    axes = [scales.to_network([axis], data.coords[axis]) for axis in data.axes if len(data.coords[axis]) > 1]
    in_user_units = {name: float(error) * scales.unit[name] for name, error in zip(names, errors, strict=True)}
    by_label = {instrument.label(name): error for name, error in in_user_units.items() if name in data.fields}
    return Spline(axes, smooth.transpose(1, 3, 2, 0).reshape(*map(len, axes), -1)), by_label


def _best_smoothing(frames: np.ndarray) -> tuple[tuple[float, float, int], np.ndarray] | None:
    frame, row, column = np.ix_(*map(np.arange, frames.shape[1:]))
    singly, blocks = np.random.default_rng(0).random((2, *frames.shape[1:])) < _TRIAL_SHARE
    withheld = (singly | blocks[frame, row // _TRIAL_BLOCK, column // _TRIAL_BLOCK]) & np.isfinite(frames)
    given = np.where(withheld, np.nan, frames)
    choices = itertools.product(_STIFFNESSES, _TIME_COUPLINGS[: frames.shape[1]], _ORDERS)
    errors = {choice: np.where(withheld, np.abs(_smoothed(given, *choice) - frames), 0) for choice in choices}
    best = min(errors, key=lambda choice: errors[choice].sum())
    if not errors[best].sum() < 0.98 * np.abs(frames[withheld]).sum():
        return None
    return best, np.sqrt((errors[best] ** 2).sum(axis=(1, 2, 3)) / withheld.sum(axis=(1, 2, 3)).clip(1))


def _smoothed(fields: np.ndarray, stiffness: float, coupling: float, order: int) -> np.ndarray:
    """Least squares on (field, t, y, x) with a penalty on derivatives, which is diagonal in cosine modes."""
    from scipy.sparse.linalg import LinearOperator, cg

    t, y, x = np.ix_(*(2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in fields.shape[1:]))
    penalty = (stiffness * (_REACH**-2 + coupling * t + y + x) ** order).astype(np.float32)
    known = np.isfinite(fields).ravel()

    def filtered(values: np.ndarray, gain: np.ndarray) -> np.ndarray:
        modes = fft.dctn(values.reshape(fields.shape), axes=(1, 2, 3), norm="ortho")
        return fft.idctn(gain * modes, axes=(1, 2, 3), norm="ortho").ravel()

    shape, diagonal = (fields.size, fields.size), known + penalty.mean()
    system = LinearOperator(shape, lambda v: known * v + filtered(v, penalty), dtype=np.float32)
    scaling = LinearOperator(
        shape, lambda v: v / diagonal if stiffness < 1 else filtered(v, 1 / (1 + penalty)), dtype=np.float32
    )
    start = fill_gaps(fields.reshape(-1, *fields.shape[2:])).ravel()
    return cg(system, np.nan_to_num(fields).ravel(), start, rtol=1e-5, maxiter=_ITERATIONS, M=scaling)[0].reshape(
        fields.shape
    )
