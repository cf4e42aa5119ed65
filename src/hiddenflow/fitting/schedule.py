"""When training ends, and the learning rate on the way there."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

_WARM_UP_STEPS = 100  # without them short fits gain a little, but a nonlinear instrument's may go astray
_FULL_RATE_STEPS = 3000  # longer fits are limited by the noise of their batches, which a lower rate averages
_LONGEST_SEARCH = 60_000  # steps; a fit with no budget that has not settled by then is wound down


@dataclass(frozen=True)
class Budget:
    """Either limit may be None. With neither, training ends by itself."""

    seconds: float | None = None
    steps: int | None = None

    def multiple_of(self, other: "Budget") -> float:
        pairs = ((self.seconds, other.seconds), (self.steps, other.steps))
        return min((mine / theirs for mine, theirs in pairs if mine and theirs), default=math.inf)


@dataclass
class Schedule:
    """The rate follows `shape` over the budget. With none, it falls to zero only after `wind_down`."""

    peak: float
    shape: str
    max_seconds: float | None
    max_steps: int | None
    started: float = field(default_factory=time.monotonic)
    stepping_since: float | None = None
    first_falling_step: int = 0
    sharing_start: int = 1  # windows, each with this budget, among which the cost of starting is divided

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def open_ended(self) -> bool:
        return self.max_seconds is None and self.max_steps is None

    def begin_stepping(self) -> None:
        """Spread the schedule over the time that preparation has left."""
        self.stepping_since = self.elapsed
        if self.max_seconds is not None:
            self.max_seconds += self.stepping_since * (1 - 1 / self.sharing_start)

    def wind_down(self, step: int) -> None:
        self.first_falling_step, self.max_steps = step, step + step // 2

    def progress(self, step: int) -> float:
        """The share of the budget that is spent."""
        if self.open_ended and step >= _LONGEST_SEARCH:
            self.wind_down(step)
        spent = [0.0]
        if self.max_steps is not None:
            spent.append((step - self.first_falling_step) / (self.max_steps - self.first_falling_step))
        if self.max_seconds is not None and self.stepping_since is not None:
            left = self.max_seconds - self.stepping_since
            spent.append((self.elapsed - self.stepping_since) / left if left > 0 else 1.0)
        return min(1.0, max(spent))

    def state(self) -> dict[str, Any]:
        return vars(self) | {"started": -self.elapsed}

    def restore(self, state: dict[str, Any]) -> None:
        """The clock goes on from where it stood."""
        for name in vars(self):
            setattr(self, name, state[name])
        self.started += time.monotonic()

    def rate(self, step: int, progress: float) -> float:
        if self.shape == "decay":
            warm_up = min(_WARM_UP_STEPS, (self.max_steps or 10**9) / 10)
            cooling = (_FULL_RATE_STEPS / (step + 1)) ** 0.3
            return self.peak * min(1, (step + 1) / warm_up, cooling) * (1 - progress)
        return self.peak * (0.1 ** min(2, int(3 * progress)) if self.shape == "thirds" else 1)
