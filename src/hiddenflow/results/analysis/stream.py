"""The undisturbed stream, to which coefficients refer."""

from typing import NamedTuple

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.results.analysis.quadrature import at_time
from hiddenflow.results.gauge import even_positions, free_stream
from hiddenflow.results.run import Run

_UPSTREAM_SHARE = 0.25  # of the fluid; further on, a body has sped the stream up, and its wake makes it unsteady


class Stream(NamedTuple):
    """`positions` lie in it. `direction` is a unit vector, and `head` the dynamic pressure."""

    positions: np.ndarray
    direction: np.ndarray
    speed: float
    head: float

    @classmethod
    def of(cls, run: Run, times: np.ndarray, speed: float | None) -> "Stream":
        """Where the velocity varies least at the view's upstream end. Its `speed` is measured, unless it is given."""
        require_positive(speed=speed)
        positions = even_positions(run.domain)
        downstream = positions @ _mean_velocity(run, times, positions)
        positions = positions[downstream <= np.quantile(downstream, _UPSTREAM_SHARE)]
        positions = free_stream(run.physics, run.field, run.times, positions)
        velocity = _mean_velocity(run, times, positions)
        measured = float(np.linalg.norm(velocity)) or np.nan
        speed = speed or measured
        return cls(positions, velocity / measured, speed, run.coefficients["rho"] * speed**2 / 2)

    def pressure(self, run: Run, time: float) -> float:
        """By Bernoulli's law, what it would be where the fluid has the stream's own speed."""
        found = run.diagnose(at_time(run, time, self.positions), ())
        square = sum(found[name] ** 2 for name in "uvw" if name in found)
        return float(np.mean(found["p"] + run.coefficients["rho"] * square / 2)) - self.head


def _mean_velocity(run: Run, times: np.ndarray, positions: np.ndarray) -> np.ndarray:
    found = (run.diagnose(at_time(run, time, positions), ()) for time in times)
    velocity = np.mean([[each[name].mean() for name in run.system.velocity] for each in found], axis=0)
    velocity[0] *= not run.domain.is_round
    return velocity


def require_positive(**numbers: float | None) -> None:
    for name, number in numbers.items():
        if number is not None and not 0 < number < np.inf:
            raise HiddenflowError(f"the {name} must be positive, not {number}")
