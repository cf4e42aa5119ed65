"""Numbers that tell one data set from another, and survive rounding to another file format."""

from typing import Any

import numpy as np

from hiddenflow.base.names import AXES
from hiddenflow.data import Measurements, Record
from hiddenflow.instruments import Instrument

_TOLERANCE = 1e-3  # of an array's standard deviation; text with four digits stays within it
_ROUNDING = 2e-7  # of a field's level, as single precision leaves it
_PROJECTIONS = 3
_ROW = 4093  # a prime, so that rows do not line up with the data's own


def fingerprint(record: Record, survey: Measurements) -> dict[str, list[float]]:
    """For each axis and field: its size, mean and deviation, then projections that change if its values move."""
    arrays = survey.coords | survey.fields | {f"{name}_std": values for name, values in survey.std.items()}
    return {name: _summary(values) for name, values in (arrays | {"times": record.times}).items() if values.size}


def fingerprint_of(instruments: list[Instrument]) -> dict[str, list[float]]:
    """Of the records as they were read."""
    recorders = [recorder for each in instruments for recorder in each.recorders]
    return {
        name if len(recorders) == 1 else f"{each.name}.{name}": numbers
        for each in recorders
        for name, numbers in fingerprint(each.record, each.data).items()
    }


def first_difference(expected: Any, instruments: list[Instrument]) -> str | None:
    """What differs from the data that had the fingerprint `expected`."""
    if isinstance(expected, list):
        found = _moments(instruments[0].record, instruments[0].data)
        return None if len(found) == len(expected) and np.allclose(found, expected, 1e-3, 0) else "the values"
    now = fingerprint_of(instruments)
    for name in sorted({*now, *expected}):
        if name not in now or name not in expected or now[name][0] != expected[name][0]:
            return name
        _, mean, deviation, *_ = expected[name]
        is_axis = name.rpartition(".")[2] in (*AXES, "times")  # rounding at a clock's level would hide a shift
        allowed = _TOLERANCE * deviation + _ROUNDING * abs(mean) * (not is_axis or not deviation)
        if not np.allclose(now[name][1:], expected[name][1:], 0, allowed):
            return name
    return None


def _summary(values: np.ndarray) -> list[float]:
    known = np.isfinite(values).ravel()
    table = np.zeros(-(-values.size // _ROW) * _ROW)
    np.copyto(table[: values.size], values.ravel(), where=known)
    mean = table.sum() / max(1, known.sum())
    table[: values.size][known] -= mean
    rows = table.reshape(-1, _ROW)
    deviation = np.sqrt(np.einsum("ij,ij", rows, rows) / max(1, known.sum()))
    table[: values.size][~known] = deviation  # so that a gap counts too
    rng = np.random.RandomState(0)  # NumPy keeps this generator's stream the same in every release
    projections = [
        np.einsum("ij,i,j", rows, rng.choice([-1.0, 1.0], len(rows)), rng.choice([-1.0, 1.0], _ROW))
        for _ in range(_PROJECTIONS)
    ]
    return [float(values.size), float(mean), float(deviation), *(float(p / values.size**0.5) for p in projections)]


def _moments(record: Record, survey: Measurements) -> list[float]:
    """The fingerprint in runs of version 0.2, which cannot tell the order or the level of the values."""
    arrays = [*(survey.coords[axis] for axis in survey.axes), *survey.fields.values()]
    samples = [np.nan_to_num(a.ravel()[:: 1 + a.size // 2**18] - np.nanmin(a)).astype(float) for a in arrays]
    return [float(record.size), *(float(moment(each)) for each in samples for moment in (np.mean, np.std))]
