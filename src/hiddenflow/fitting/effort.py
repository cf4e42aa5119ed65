"""How a field came about, and how well it meets its measurements."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np

_MAX_HISTORY = 2_000  # entries; enough for a picture


class Misfit(NamedTuple):
    """RMS errors in the user's units: on samples seen and held out, and of those on blocks and on whole frames."""

    seen: float | None = None
    held_out: float | None = None
    held_points: float | None = None
    held_frames: float | None = None


@dataclass
class Effort:
    """Of one window, or of a whole fit. `misfits` are by the instruments' labels. The oldest runs lack the rest."""

    steps: int
    seconds: float
    ended_by: str
    device: str
    history: list[dict[str, float]]
    misfits: dict[str, Misfit] = field(default_factory=dict)
    seconds_before_stepping: float | None = None
    batch: int | None = None
    compiled: bool | None = None
    cuda_graph: bool | None = None
    rollbacks: int | None = None
    outlier_share: float | None = None

    def as_plain(self) -> dict[str, Any]:
        plain = {key: value for key, value in vars(self).items() if value is not None and key != "misfits"}
        return plain | flat_misfits(self.misfits)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Effort":
        labels = [key.partition("/")[2] for key in plain if key.startswith("misfit_")]
        misfits = {label: Misfit(*(plain.get(f"misfit_{kind}/{label}") for kind in Misfit._fields)) for label in labels}
        own: dict[str, Any] = {"ended_by": "", "device": ""}  # an earlier stage may have only its counts
        own |= {key.name: plain[key.name] for key in fields(cls) if key.name in plain}
        return cls(**own, misfits=misfits)

    def after(self, earlier: "Effort") -> "Effort":
        """With the steps, seconds and history of an earlier stage before its own."""
        shifted = [
            e | {"step": e["step"] + earlier.steps, "seconds": e["seconds"] + earlier.seconds} for e in self.history
        ]
        history = [*earlier.history, *shifted]
        return replace(self, steps=earlier.steps + self.steps, seconds=earlier.seconds + self.seconds, history=history)


def flat_misfits(misfits: dict[str, Misfit], kinds: tuple[str, ...] = Misfit._fields) -> dict[str, float]:
    pairs = ((f"misfit_{kind}/{label}", getattr(misfit, kind)) for kind in kinds for label, misfit in misfits.items())
    return {key: error for key, error in pairs if error is not None}


def combined(windows: list[Effort]) -> Effort:
    """The windows' counts added, their misfits as one RMS, and their history thinned."""

    def rms(*errors: float | None) -> float | None:
        known = [error for error in errors if error is not None]
        return float(np.sqrt(np.mean(np.square(known)))) if known else None

    steps, seconds, history = 0, 0.0, []
    for each in windows:
        history += each.after(Effort(steps, seconds, "", "", [])).history
        steps, seconds = steps + each.steps, seconds + each.seconds
    labels = dict.fromkeys(label for each in windows for label in each.misfits)
    shares = [each.outlier_share for each in windows if each.outlier_share is not None]
    return replace(
        windows[0],
        steps=steps,
        seconds=seconds,
        history=history[:: -1 - len(history) // _MAX_HISTORY][::-1],
        misfits={
            label: Misfit(*map(rms, *(each.misfits.get(label, Misfit()) for each in windows))) for label in labels
        },
        rollbacks=sum(each.rollbacks or 0 for each in windows),
        outlier_share=float(np.mean(shares)) if shares else None,
    )
