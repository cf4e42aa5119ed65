"""What the user says of the levels that the equations leave free: of a hidden temperature, and of a hidden pressure."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import AnchorSettings, is_number
from hiddenflow.geometry import Domain

FREE_STREAM = "free_stream"


@dataclass
class PressureReference:
    """The pressure is `value` at a point, or in the free stream, whose `speed` may be known."""

    at: list[float] | str
    value: float = 0.0
    speed: float | None = None


@dataclass
class References:
    """`free` are the fields that no measurement or boundary gives a level."""

    free: tuple[str, ...] = ()
    temperature: AnchorSettings | None = None
    pressure: PressureReference | None = None


def build_references(free: Collection[str], anchor: AnchorSettings, pressure: Any, domain: Domain) -> References:
    """`pressure` is the setting `boundaries.pressure`."""
    references = References(tuple(name for name in ("T", "p") if name in free))
    if anchor.at is not None:
        if "T" not in free:
            raise HiddenflowError("anchor.at fixes the level of a hidden temperature, and this fit has none")
        _require_in_fluid("anchor.at", anchor.at, domain)
        references.temperature = anchor
    if pressure is not None:
        if "p" not in free:
            raise HiddenflowError("boundaries.pressure fixes the level of a hidden pressure, and this fit has none")
        references.pressure = _pressure_reference(pressure, domain)
    return references


def _pressure_reference(entry: Any, domain: Domain) -> PressureReference:
    if not isinstance(entry, dict) or "at" not in entry or not set(entry) <= {"at", "value", "speed"}:
        raise HiddenflowError(f"boundaries.pressure needs at, a point or {FREE_STREAM}, and may have value and speed")
    reference = PressureReference(**entry)
    if not is_number(reference.value) or not is_number(reference.speed or 0):
        raise HiddenflowError("boundaries.pressure: value and speed must be numbers")
    if reference.at != FREE_STREAM:
        if reference.speed is not None:
            raise HiddenflowError(f"boundaries.pressure.speed goes with at={FREE_STREAM}")
        _require_in_fluid("boundaries.pressure.at", reference.at, domain)
    return reference


def _require_in_fluid(key: str, position: Any, domain: Domain) -> None:
    is_point = isinstance(position, list) and len(position) == domain.dim and all(map(is_number, position))
    if not is_point or not domain.touches(np.array([position], float))[0]:
        raise HiddenflowError(f"{key}={position} is not a point of the measured fluid")
