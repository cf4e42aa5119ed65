"""What the fit of one window has given so far, and its form in a checkpoint."""

import dataclasses
from dataclasses import dataclass, replace
from typing import Any

from hiddenflow.fitting.checkpoints import State
from hiddenflow.fitting.effort import Effort
from hiddenflow.instruments.experiment import Experiment


@dataclass
class Start:
    """A field to begin with: that of an earlier fit of the same flow, or of the window before.

    `blurs` are those that were learnt, by instrument.
    """

    field: State
    coefficients: dict[str, float]
    blurs: dict[str, float] = dataclasses.field(default_factory=dict)
    is_same_flow: bool = False

    def applied_to(self, experiment: Experiment) -> Experiment:
        instruments = [replace(each, blur=self.blurs.get(each.name, each.blur)) for each in experiment.instruments]
        return replace(experiment.with_coefficients(self.coefficients), instruments=instruments)


@dataclass
class Outcome:
    """`offsets` has, for each instrument that learns them, rows of a time and its offset.

    `share_of_samples` is the part of the window's samples that was in memory.
    """

    learnt: Start
    effort: Effort
    offsets: dict[str, list[list[float]]] = dataclasses.field(default_factory=dict)
    share_of_samples: float = 1.0


@dataclass
class WindowState:
    """Until it is done, `solver` continues it. One that is being extended has the earlier field as `start`."""

    outcome: Outcome | None = None
    is_done: bool = False
    solver: State | None = None
    start: Start | None = None

    def as_plain(self) -> State:
        plain: State = {"done": self.is_done, "solver": self.solver, "start": self.start and vars(self.start)}
        if outcome := self.outcome:
            plain |= vars(outcome.learnt) | {"summary": outcome.effort.as_plain()}
            plain |= {"offsets": outcome.offsets, "share_of_samples": outcome.share_of_samples}
        return plain

    @classmethod
    def from_plain(cls, plain: State) -> "WindowState":
        state = cls(None, plain.get("done", False), plain.get("solver"))
        if start := plain.get("start"):
            state.start = replace(_start(start), is_same_flow=True)
        if "summary" in plain:
            effort = Effort.from_plain({"history": plain.get("history")} | plain["summary"])
            state.outcome = Outcome(_start(plain), effort, plain.get("offsets", {}), plain.get("share_of_samples", 1.0))
            if "field" not in plain and not state.is_done:  # an earlier solver's state; its field is trained further
                state.solver, state.start = None, replace(state.outcome.learnt, is_same_flow=True)
        return state


def _start(plain: State) -> Start:
    found = plain.get("field") or network_state(plain["architecture"], plain["weights"], plain.get("detail"))
    return Start(found, plain["coefficients"], plain.get("blurs", {}))


def network_state(architecture: dict[str, Any], weights: list[Any], detail: dict[str, Any] | None) -> State:
    """The state of a field from before fields had kinds: a network, and perhaps a spline's axes and values."""
    network = {"kind": "mlp", "architecture": architecture, "weights": weights}
    return {"kind": "sum", "parts": [network, {"kind": "spline", **detail}]} if detail else network
