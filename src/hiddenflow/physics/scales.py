"""The conversion between the user's units and the network's."""

import math
from dataclasses import dataclass

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import SPACE, STRESSES, VELOCITY
from hiddenflow.base.settings import ScaleSettings
from hiddenflow.data import Measurements
from hiddenflow.data.eddies import change_in_stream
from hiddenflow.data.texture import apparent_speed
from hiddenflow.geometry import Box
from hiddenflow.physics.coefficients import buoyancy_per_kelvin
from hiddenflow.physics.system import System

_SAMPLE = 2**20  # values that give a field's scale as well as any number would
_WEAK = 0.25  # of a stream's speed; stronger eddies gain nothing from a frame that moves with it


@dataclass
class Scales:
    """An axis or field is `offset[name] + unit[name] * value`, where `value` is the network's, of order one.

    If a `stream` carries the flow's pattern along, the pattern itself changes at only `pace` times the usual rate.
    """

    length: float
    velocity: float
    offset: dict[str, float]
    unit: dict[str, float]
    stream: list[float] | None = None
    pace: float = 1.0

    def to_network(self, names: list[str], values: np.ndarray) -> np.ndarray:
        """Convert columns of the quantities `names`."""
        return (values - np.array([self.offset[n] for n in names])) / np.array([self.unit[n] for n in names])

    def to_user(self, names: list[str], values: np.ndarray) -> np.ndarray:
        return values * np.array([self.unit[n] for n in names]) + np.array([self.offset[n] for n in names])

    def unit_of(self, symbol: str) -> float:
        """The unit of an axis, a field or a derivative such as `u__x__x`."""
        name, *axes = symbol.split("__")
        return self.unit[name] / math.prod(self.unit[axis] for axis in axes)

    def numbers(self, coefficients: dict[str, float]) -> dict[str, float]:
        """The Reynolds, Peclet and Richardson numbers, where the equations have them."""
        diffusivities = {number: coefficients.get(name) for number, name in (("Re", "nu"), ("Pe", "alpha"))}
        numbers = {number: self.velocity * self.length / value for number, value in diffusivities.items() if value}
        if "T" in self.unit and (buoyancy := math.hypot(*buoyancy_per_kelvin(coefficients))):
            numbers["Ri"] = buoyancy * self.unit["T"] * self.length / self.velocity**2
        return numbers


def choose_scales(
    mapped: dict[str, Measurements],
    glimpsed: dict[str, Measurements],
    times: np.ndarray,
    box: Box,
    system: System,
    coefficients: dict[str, float],
    given: ScaleSettings,
) -> Scales:
    """Scales from the data and the fluid, except those that are `given`. `times` are the whole record's.

    `mapped` has the source of each field that is measured over most of the flow. Those that are only `glimpsed` are
    scaled as if hidden where the equations allow, since a few places need not be typical.
    """
    is_round = system.coordinates.is_round
    if is_round:
        box = Box(np.array([-box.upper[0], box.lower[1]]), box.upper)
    length = given.length or float(np.mean(box.upper - box.lower)) / 2
    buoyancy = math.hypot(*buoyancy_per_kelvin(coefficients))
    scaled_by_equations = {*VELOCITY, "p", *(["T"] if buoyancy else [])}
    sources = {name: data for name, data in glimpsed.items() if name not in scaled_by_equations} | mapped
    samples = {name: _sample(data.fields[name]) for name, data in sources.items()}
    offset = {name: 0.0 if system.coordinates.is_odd(name) else float(np.median(samples[name])) for name in samples}
    unit = {name: amplitude(values - offset[name]) or abs(offset[name]) or 1.0 for name, values in samples.items()}
    if "p" in glimpsed:
        offset["p"] = float(np.median(_sample(glimpsed["p"].fields["p"])))
    if given.temperature:
        unit["T"] = given.temperature

    moving = VELOCITY if is_round else system.velocity
    if components := [samples[name] for name in moving if name in samples]:
        speed = math.sqrt(sum(np.mean(values**2) for values in components))
        swing = max((np.abs(samples[name]).mean() for name in STRESSES if name in samples), default=0.0) ** 0.5
        variation = max(float(np.mean([values.std() for values in components])), float(swing)) or speed
    else:
        free_fall = math.sqrt(buoyancy * unit.get("T", 0.0) * length) / 2
        speed = variation = max(free_fall, _pattern_speed(mapped))
    if given.velocity:
        speed = variation = given.velocity
    if not speed and system.equations:
        raise HiddenflowError("the data shows no motion to take a speed from; give a typical one as scales.velocity")
    speed = speed or 1.0
    stream, pace = (None, 1.0) if given.velocity else _carrying_stream(mapped, samples, system, speed)

    unit |= dict.fromkeys(set(VELOCITY) & {*system.unknowns, *samples}, variation or speed)
    unit |= dict.fromkeys(set(STRESSES) & set(unit), max(unit.get(name, 0.0) for name in STRESSES))
    if buoyancy and "T" not in samples:
        offset["T"] = coefficients.get("ambient", 0.0)
        unit.setdefault("T", 4 * speed * variation / (buoyancy * length))
    lift = buoyancy * unit["T"] * length / 4 if buoyancy and components else 0.0  # decides in a slow, viscous flow
    unit.setdefault("p", coefficients.get("rho", 1.0) * max(pace * speed * variation, lift))
    offset = {name: offset.get(name, 0.0) for name in system.unknowns}
    unit = {name: unit.get(name, 1.0) for name in system.unknowns}

    offset |= dict(zip(system.space, ((box.lower + box.upper) / 2).tolist(), strict=True))
    unit |= dict.fromkeys(SPACE if system.coordinates.is_slab else system.space, length)
    if "t" in system.axes:
        first, last = times[[0, -1]].tolist()
        offset["t"] = (first + last) / 2
        unit["t"] = length / speed if ("t",) in system.derivatives else _frame_time(times, length / speed)
    return Scales(length, speed, offset, unit, stream, pace)


def _carrying_stream(
    mapped: dict[str, Measurements], samples: dict[str, np.ndarray], system: System, speed: float
) -> tuple[list[float] | None, float]:
    """The pressure of eddies that drift with a stream is as small as they are, however fast the stream."""
    data = mapped.get("u")
    is_free = bool(system.momentum) and ("t",) in system.derivatives and not system.coordinates.is_round
    if not (is_free and data and data.has_velocity and data.extended == system.space):
        return None, 1.0
    stream = np.array([samples[name].mean() for name in system.velocity])
    own_speed = math.hypot(
        *(amplitude(samples[name] - mean) for name, mean in zip(system.velocity, stream, strict=True))
    )
    if not 0 < own_speed < _WEAK * speed or (change := change_in_stream(data, stream)) == 1:
        return None, 1.0
    return stream.tolist(), max(own_speed / speed, change)


def _pattern_speed(mapped: dict[str, Measurements]) -> float:
    name = min(mapped, key=lambda name: name == "p", default=None)
    return apparent_speed(mapped[name], name) if name else 0.0


def _frame_time(times: np.ndarray, passage: float) -> float:
    """A time unit where no equation ties time to speed, so that the data may be uncalibrated."""
    if len(times) < 2:
        return passage
    duration = float(np.ptp(times))
    return float(np.clip(passage, min(4 * duration / (len(times) - 1), duration / 2), duration / 2))


def _sample(values: np.ndarray) -> np.ndarray:
    values = values[np.isfinite(values)]
    if len(values) > _SAMPLE:
        values = np.random.default_rng(0).choice(values, _SAMPLE)
    return values.astype(float)


def amplitude(excess: np.ndarray) -> float:
    """The size of `excess` where it is large, however little of the domain that is."""
    return math.sqrt(np.sum(excess**4) / np.sum(excess**2)) if excess.any() else 0.0
