"""Fit the detail that a network leaves out of a dense plane of vectors that continuity does not constrain.

The misfit is taken for a random field with its own spectrum. That fills its gaps, and tells it from white noise.
"""

import numpy as np
from scipy import fft, ndimage

from hiddenflow.data.texture import fill_gaps
from hiddenflow.fields import Field, Spline
from hiddenflow.instruments import Instrument
from hiddenflow.instruments.experiment import Experiment
from hiddenflow.physics.physics import Physics

_LEAST_FILL = 0.2  # of the grid; a network holds all that sparser vectors show
# A trial on part of the record says whether the detail is real. A larger one would say much the same.
_TRIAL_FRAMES, _TRIAL_NODES = 16, 128
_TRIAL_SHARE = 0.05  # of the values singly, and as much again in blocks
_TRIAL_BLOCK = 3  # nodes; gaps come both singly and in patches
_LEAST_GAIN = 0.1  # of the error on withheld values; for less, the network's smoother derivatives are worth more
_POOLED_MODES = (0, 1, 2, 2)  # by field, time, y and x; more give a surer spectrum, and blur its peaks
_WHITE_SHARE = 0.05  # of the modes, whose power is taken for the level of white noise
_ROUNDS, _ITERATIONS = 3, 40  # of spectrum and filling, and within a filling; only wide gaps gain from more


def fit_detail(experiment: Experiment, field: Field) -> tuple[Spline, dict[str, float]] | None:
    """The detail of the first fields, and the RMS error with it on withheld values, by label.

    None if the misfit is only noise, or if another view could contradict it.
    """
    instrument, physics = experiment.lead, experiment.physics
    data, scales = instrument.clear_of(physics.domain.solids, physics.domain.is_round), physics.scales
    has_rival = any(not each.is_probe for each in experiment.instruments[1:])
    if has_rival or not data.gridded or data.measured.mean() <= _LEAST_FILL:
        return None
    seen = instrument.reading(field.evaluate, physics, data.points(np.arange(data.size)))
    names = [name for name, own in zip(physics.system.fields, instrument.recorded, strict=False) if name == own]
    misfit = [(data.fields[name].ravel() - seen[:, i]) / scales.unit[name] for i, name in enumerate(names)]
    frames = np.array(misfit, np.float32).reshape(len(names), max(1, len(data.times)), *data.shape[-2:])
    sizes = zip(frames.shape[1:], (_TRIAL_FRAMES, _TRIAL_NODES, _TRIAL_NODES), strict=True)
    middle = [slice(max(0, (n - most) // 2), (n + most) // 2) for n, most in sizes]
    if (
        not names
        or _is_mostly_noise(frames, names, instrument, physics)
        or (errors := _trial(frames[:, *middle])) is None
    ):
        return None
    detail = np.concatenate([_likeliest(each[None]) for each in frames])
    axes = [scales.to_network([axis], data.coords[axis]) for axis in data.axes if len(data.coords[axis]) > 1]
    by_label = {instrument.label(name): float(errors[i]) * scales.unit[name] for i, name in enumerate(names)}
    return Spline(axes, detail.transpose(1, 3, 2, 0).reshape(*map(len, axes), -1)), by_label


def _is_mostly_noise(frames: np.ndarray, names: list[str], instrument: Instrument, physics: Physics) -> bool:
    """Overlapping windows share their noise, which then predicts withheld values as well as real detail does."""
    noise = np.mean([np.square(instrument.noise_spectrum(name, physics)).mean() for name in names])
    return bool(np.nanmean(frames**2) < 2 * noise)


def _trial(frames: np.ndarray) -> np.ndarray | None:
    """Half of the withheld values say whether the detail helps, and the other half give each field's error with it."""
    frame, row, column = np.ix_(*map(np.arange, frames.shape[1:]))
    singly, blocks, halves = np.random.default_rng(0).random((3, *frames.shape[1:]))
    block = frame, row // _TRIAL_BLOCK, column // _TRIAL_BLOCK
    withheld = ((singly < _TRIAL_SHARE) | (blocks[block] < _TRIAL_SHARE)) & np.isfinite(frames)
    choosing, checking = withheld & (halves[block] < 0.5), withheld & (halves[block] >= 0.5)
    errors = np.abs(_likeliest(np.where(withheld, np.nan, frames)) - frames)
    if not errors[choosing].sum() < (1 - _LEAST_GAIN) * np.abs(frames[choosing]).sum():
        return None
    return np.sqrt((errors**2).sum(axis=(1, 2, 3), where=checking) / checking.sum(axis=(1, 2, 3)).clip(1))


def _likeliest(fields: np.ndarray) -> np.ndarray:
    """Fields (field, t, y, x) with their gaps filled, and without white noise."""
    gaps, filled = np.isnan(fields), fill_gaps(fields.reshape(-1, *fields.shape[2:])).reshape(fields.shape)
    for _ in range(_ROUNDS if gaps.any() else 0):
        filled = _refilled(filled, gaps, 1 / _power(filled))
    power = _power(filled)
    noise = np.quantile(power, _WHITE_SHARE, axis=(1, 2, 3), keepdims=True).astype(power.dtype)
    return _filtered(filled, np.maximum(0, 1 - noise / power))


def _refilled(fields: np.ndarray, gaps: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """With the values in the gaps that make the penalised squares of the cosine modes least."""
    from scipy.sparse.linalg import LinearOperator, cg

    def placed(values: np.ndarray) -> np.ndarray:
        (whole := np.zeros_like(fields))[gaps] = values
        return whole

    count = int(gaps.sum())
    system = LinearOperator((count, count), lambda v: _filtered(placed(v), penalty)[gaps], dtype=np.float32)
    change = cg(system, -_filtered(fields, penalty)[gaps], rtol=1e-4, maxiter=_ITERATIONS)[0]
    return fields + placed(change)


def _power(fields: np.ndarray) -> np.ndarray:
    power = ndimage.gaussian_filter(fft.dctn(fields, axes=(1, 2, 3), norm="ortho") ** 2, _POOLED_MODES)
    return power + 1e-8 * power.mean() + 1e-20


def _filtered(fields: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return fft.idctn(gain * fft.dctn(fields, axes=(1, 2, 3), norm="ortho"), axes=(1, 2, 3), norm="ortho")
