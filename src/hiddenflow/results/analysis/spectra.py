"""The spectrum of the flow at a point."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.results.analysis.quadrature import at_time
from hiddenflow.results.run import Run

_FEWEST_FRAMES = 8
_FEWEST_PERIODS = 1.5
_PADDING = 32


def probe_spectrum(
    run: Run, position: Sequence[float], length: float | None = None, speed: float | None = None
) -> dict[str, Any]:
    """The `series` and one-sided `power` density of each field, and the strongest `peak_frequency` of the velocity.

    With a `length` and a `speed`, that frequency is also given as a `strouhal` number. Both are None if the record
    holds too few periods of it.
    """
    from scipy.signal import periodogram

    if len(run.times) < _FEWEST_FRAMES or not run.physics.scope.resolves_time:
        raise HiddenflowError(f"a spectrum needs at least {_FEWEST_FRAMES} frames that resolve time")
    if len(position) != run.domain.dim or not run.domain.contains(np.array([position], float))[0]:
        raise HiddenflowError(f"the probe {list(position)} is not a point of the measured fluid")
    if (length is None) != (speed is None) or not all(0 < value < np.inf for value in (length or 1, speed or 1)):
        raise HiddenflowError("a Strouhal number needs both a length and a speed, each positive")
    times = np.linspace(run.times[0], run.times[-1], len(run.times))
    found = run.diagnose(at_time(run, times, np.tile(position, (len(times), 1))), ())
    series = {name: found[name] for name in run.system.fields}
    rate, values = 1 / (times[1] - times[0]), np.array(list(series.values()))
    frequency, power = periodogram(values, rate, "hann")
    is_velocity = np.isin(run.system.fields, run.system.velocity)
    fine, padded = periodogram(
        values[is_velocity] if is_velocity.any() else values, rate, "hann", _PADDING * len(times)
    )
    peak = float(fine[padded.sum(axis=0).argmax()])
    is_resolved = peak * np.ptp(times) >= _FEWEST_PERIODS
    result = {"t": times, "series": series, "frequency": frequency, "power": dict(zip(series, power, strict=True))}
    strouhal = peak * length / speed if is_resolved and length and speed else None
    return result | {"peak_frequency": peak if is_resolved else None, "strouhal": strouhal}
