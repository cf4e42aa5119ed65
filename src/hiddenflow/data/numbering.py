"""The times of files that hold none, from their names.

The digits that differ between the names may count frames, or give a decimal time, or a time of day. A reading that
leaves fewer files missing is the likelier. Where the names and `data.dt` leave a choice, the series is refused.
"""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import DataSettings
from hiddenflow.data.units import parse_unit

_DECIMAL = re.compile(r"((?<=[_=])-)?(\d+(?:[.,p]\d+)?(?:e[-+]\d+)?)(?:_?([muµ]?s)(?![a-z]))?")
_CLOCK = re.compile(
    r"(?<!\d)(?:(\d{4})[-_.]?(\d\d)[-_.]?(\d\d)[-_ T]{0,3})?"
    r"([01]\d|2[0-3])[-_.:h]?([0-5]\d)[-_.:m]?([0-5]\d)(?:[-_.,s]?(\d{1,6}))?(?!\d)"
)
_AGREEMENT = 0.05  # of an interval, for times that were rounded
_SECONDS = (1.0, 1e-3, 1e-6)


@dataclass
class Timing:
    """`need` is the setting that would turn `unit` into seconds."""

    times: np.ndarray
    unit: str = "s"
    need: str = ""
    remark: str = ""


@dataclass
class _Reading:
    """`seconds` is the length of one unit of `values`, if the names show it."""

    kind: str
    values: np.ndarray
    seconds: float | None = None

    @property
    def step(self) -> float:
        return float(np.diff(np.sort(self.values)).min())

    @property
    def missing(self) -> int:
        return int((np.rint(np.diff(np.sort(self.values)) / self.step) - 1).sum())


def time_files(names: list[str], settings: DataSettings) -> Timing:
    """Counted from the earliest."""
    dt, readings = settings.dt, _readings(names, settings.numbering)
    if len(names) == 1:
        return counted(np.zeros(1), dt)
    if settings.numbering == "order":
        return counted(np.argsort(np.argsort(readings[0].values)) if readings else np.arange(len(names)), dt)
    if not readings:
        raise HiddenflowError(
            "files that hold no time need a frame number or a time each, as the last number that differs between "
            "their names; if they are evenly spaced in the order of their names, set data.numbering=order"
        )
    counter = next((reading for reading in readings if reading.kind == "frames"), None)
    if timed := next((reading for reading in readings if reading is not counter), None):
        seconds = timed.seconds or (settings.units.time and parse_unit(settings.units.time, "time").factor)
        agreeing = [unit for unit in ([seconds] if seconds else _SECONDS) if dt and _agrees(timed.step * unit, dt)]
        if agreeing and (not counter or counter.step > 1):
            return _in_seconds(timed, agreeing[0], dt)
        if seconds and (not dt or dt == seconds != 1) and (not counter or timed.kind == "decimal"):
            return _in_seconds(timed, seconds, None)
        if not counter and not dt:
            return Timing(timed.values - timed.values.min(), "", "data.units.time", _remark_on(timed))
        if not counter:
            raise HiddenflowError(_contradiction(timed, dt))
    assert counter
    return counted(counter.values - counter.values.min(), dt)


def _readings(names: list[str], chosen: str | None) -> list[_Reading]:
    """The likeliest, with a time before a counter."""
    frames, decimal, clock = _frames(names), _decimal(names), _clock(names)
    if chosen in ("frames", "decimal", "clock"):
        return [reading for reading in (frames, decimal, clock) if reading and reading.kind == chosen]
    if frames and decimal and (frames.step > 1 or decimal.seconds or not _in_one_order(frames, decimal)):
        frames = frames if frames.step == 1 and frames.missing < decimal.missing and not decimal.seconds else None
    found = [reading for reading in (clock, decimal, frames) if reading]
    return [reading for reading in found if reading.missing == min(other.missing for other in found)]


def _frames(names: list[str]) -> _Reading | None:
    varying = _varying([[int(digits) for digits in re.findall(r"\d+", name)] for name in names])
    if not varying or len(set(varying[0])) < len(names):
        return None
    numbers, *others = ([value - min(column) for value in column] for column in varying)
    if any((np.diff(np.array(other, float)[np.argsort(numbers)]) < 0).any() for other in others):
        return None
    return _Reading("frames", np.array(numbers, float))


def _decimal(names: list[str]) -> _Reading | None:
    """Only where a point, an exponent or a unit makes the number more than a count."""
    varying = _varying([_DECIMAL.findall(name) for name in names])
    if not varying or all(digits.isdigit() and not sign and not unit for sign, digits, unit in varying[0]):
        return None
    scales = [parse_unit(unit, "time").factor if unit else None for _, _, unit in varying[0]]
    values = np.array([float(sign + re.sub("[,p]", ".", digits)) for sign, digits, _ in varying[0]])
    if not all(scales):
        return _distinct(_Reading("decimal", values))
    least = min(filter(None, scales))
    return _distinct(_Reading("decimal", values * np.array(scales) / least, least))


def _clock(names: list[str]) -> _Reading | None:
    def seconds(year: str, month: str, day: str, *time: str) -> float:
        days = date(int(year), int(month), int(day)).toordinal() - date(2000, 1, 1).toordinal() if year else 0
        return ((days * 24 + int(time[0])) * 60 + int(time[1])) * 60 + float(f"{time[2]}.{time[3]}")

    varying = _varying([_CLOCK.findall(name) for name in names])
    try:
        return (
            _distinct(_Reading("clock", np.array([seconds(*found) for found in varying[0]]), 1.0)) if varying else None
        )
    except ValueError:  # the date is none
        return None


def _varying(found: list[list[Any]]) -> list[tuple[Any, ...]]:
    """Of what was found in each name, the columns that differ, from the last."""
    return [column for column in zip(*(each[::-1] for each in found), strict=False) if len(set(column)) > 1]


def _distinct(reading: _Reading) -> _Reading | None:
    return reading if np.isfinite(reading.values).all() and len(set(reading.values)) == len(reading.values) else None


def _in_one_order(one: _Reading, other: _Reading) -> bool:
    return np.array_equal(np.argsort(one.values), np.argsort(other.values))


def _agrees(step: float, dt: float) -> bool:
    return abs(step / dt - 1) <= _AGREEMENT


def counted(numbers: np.ndarray, dt: float | None) -> Timing:
    step, remark = int(np.diff(np.sort(numbers)).min()) if len(numbers) > 1 else 1, ""
    if step > 1:
        apart = f", so the files are {step * dt:g} s apart" if dt else ""
        remark = (
            f"The numbers in the files' names go up by {step}, and data.dt is the time for one number{apart}. "
            "If it is the time between files, set data.numbering=order."
        )
    return Timing(numbers * dt, remark=remark) if dt else Timing(numbers * 1.0, "frame", "data.dt", remark)


def _in_seconds(reading: _Reading, unit: float, dt: float | None) -> Timing:
    """Multiples of `dt` restore the digits that the names have lost."""
    times = np.round((reading.values - reading.values.min()) * unit, 9 if reading.kind == "decimal" else 6)
    if dt and np.abs(times / dt - np.rint(times / dt)).max() <= _AGREEMENT:
        times = dt * np.rint(times / dt)
    return Timing(times, remark=_remark_on(reading))


def _remark_on(reading: _Reading) -> str:
    return f"The times are the {'times of day' if reading.kind == 'clock' else 'decimals'} in the files' names."


def _contradiction(reading: _Reading, dt: float | None) -> str:
    found = f"times of day, {reading.step:g} s" if reading.kind == "clock" else f"decimal times, {reading.step:g}"
    return (
        f"the files' names read as {found} apart, but data.dt is {dt:g}; leave it out to use those times, or set "
        "data.numbering=order if it is the time between files, or data.numbering=frames if the names count frames"
    )
