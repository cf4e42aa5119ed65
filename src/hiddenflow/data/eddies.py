"""What measured vectors show of their eddies before any fit: how small they are, and whether a stream carries them."""

import numpy as np

from hiddenflow.data.container import Measurements
from hiddenflow.data.neighbours import NEIGHBOURS, some_times, vectors_at

# More of each would give surer scales, and delay every fit.
_FRAMES, _CENTERS = 4, 400
_CARRIED_FOR = 0.25  # of the view; over less, a pattern hardly moves, and over more, little of it stays in view
_LEAST_CHANGE = 0.25  # of that at fixed points; a pattern that changes more has a part that stands still


def wavenumber(data: Measurements) -> float:
    """The velocity's RMS slope along an axis, over its RMS variation; 0 if no frame can show it.

    The squared slopes are products from two halves of the samples, so that noise adds nothing.
    """
    rng, products, variances = np.random.default_rng(0), [], []
    for time in some_times(data, _FRAMES):
        if len((frame := vectors_at(data, time, rng)).positions) > 4 * NEIGHBOURS:
            one, other = (frame.part(slice(i, None, 2)).around(frame.positions[:_CENTERS])[1] for i in (0, 1))
            products += (one * other).mean(axis=(1, 2)).tolist()
            variances.append(frame.velocity.var(axis=0).mean())
    if not np.isfinite(products).any() or not any(variances):
        return 0.0
    return float(np.sqrt(max(0.0, np.nanmean(products)) / np.mean(variances)))


def change_in_stream(data: Measurements, stream: np.ndarray) -> float:
    """How much the velocity changes at points that drift with `stream`, over its change at fixed ones.

    It is 1 unless the stream plainly carries the pattern along.
    """
    if len(data.times) < 2 or not stream.any():
        return 1.0
    wanted = data.times[0] + _CARRIED_FOR * data.view_size() / np.linalg.norm(stream)
    times = data.times[[0, max(1, np.abs(data.times - wanted).argmin())]]
    first, later = (vectors_at(data, time, np.random.default_rng(0)) for time in times)
    if min(len(first.positions), len(later.positions)) < 4 * NEIGHBOURS:
        return 1.0
    centers = first.positions[:_CENTERS]
    before = first.around(centers)[0]
    squares = np.array([(later.around(centers + shift)[0] - before) ** 2 for shift in (stream * np.ptp(times), 0)])
    drifting, fixed = squares[:, np.isfinite(squares).all(axis=(0, 2))].sum(axis=(1, 2))
    return float(np.sqrt(drifting / fixed)) if drifting < _LEAST_CHANGE**2 * fixed else 1.0
