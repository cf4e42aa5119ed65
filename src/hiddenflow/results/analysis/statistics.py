"""Means over time, and Reynolds stresses."""

from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import ArrayLike

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import VELOCITY
from hiddenflow.results.analysis.quadrature import at_time, sampling_times
from hiddenflow.results.run import Run


def time_statistics(run: Run, positions: ArrayLike, times: ArrayLike | None = None) -> dict[str, np.ndarray]:
    """At rows of (x, y[, z]): each field's mean, and the covariances `uu`, `uv`, ... of the velocity.

    `valid` and `determined` hold if they do at most times. A `_std` is the RMS over time, which bounds the mean's.
    """
    if len(run.times) < 2:
        raise HiddenflowError("this run has one time at most, so it has no statistics")
    where, when = np.atleast_2d(np.array(positions, float)), sampling_times(run, times)
    pairs = list(combinations_with_replacement([name for name in VELOCITY if name in run.system.fields], 2))
    means: dict[str, np.ndarray] = {}
    for time in when:
        found = run.diagnose(at_time(run, time, where), ())
        found = {name: values**2 if name.endswith("_std") else values for name, values in found.items()}
        for name, values in (found | {a + b: found[a] * found[b] for a, b in pairs}).items():
            means[name] = means.get(name, 0) + values / len(when)
    means |= {a + b: means[a + b] - means[a] * means[b] for a, b in pairs}
    means |= {name: np.sqrt(values) for name, values in means.items() if name.endswith("_std")}
    return means | {name: means[name] > 0.5 for name in ("valid", "determined")}
