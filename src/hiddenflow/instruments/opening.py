"""Read an experiment's instruments, and bring them into one space and onto one clock."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import ACCELERATION, position_label
from hiddenflow.base.settings import LEARN, InstrumentSettings
from hiddenflow.data import Measurements, open_record
from hiddenflow.data.arrays import to_arrays
from hiddenflow.data.preparation.pipeline import prepare
from hiddenflow.data.preparation.support import Shortfall, judge
from hiddenflow.data.record import without_z
from hiddenflow.geometry import Shape
from hiddenflow.instruments.advice import advising
from hiddenflow.instruments.bos.camera import Camera, open_camera
from hiddenflow.instruments.instrument import KINDS, Instrument
from hiddenflow.instruments.offsets import first_offsets, has_offset_by_frame, less_offsets, level_wanders
from hiddenflow.instruments.tracers import Tracers, has_short_steps

_FEWEST_POSITIONS = 100  # of a view; fewer are probes, and a body's taps are seldom more
_LONGEST_PAUSE = 10  # frame intervals between two instruments' records, beyond which their clocks must differ


def open_cameras(settings: Mapping[str, InstrumentSettings], arrays: Mapping[str, Any]) -> list[Camera]:
    """Those among the instruments. `arrays` are the sources that are in memory."""
    cameras = []
    for name, own in settings.items():
        if own.kind == "bos":
            with advising(name):
                cameras.append(open_camera(name, own, _source(name, own, arrays)))
    return cameras


def open_instruments(
    settings: Mapping[str, InstrumentSettings],
    arrays: Mapping[str, Any],
    fields: Collection[str],
    fluid: dict[str, float],
    axis: float = 0.0,
    rig: Instrument | None = None,
) -> list[Instrument]:
    """The cameras' `rig` and all but the cameras. Views come first, from the largest, and `axis` becomes x = 0."""
    instruments = [rig] if rig else []
    for name, own in settings.items():
        if own.kind != "bos":
            with advising(name):
                source = _source(name, own, arrays)
                instruments.append(_open(name, own, source, fields, fluid, axis, is_alone=len(settings) == 1))
    if len(instruments) < 2:
        return instruments
    instruments = sorted(_in_one_space(instruments), key=lambda each: (each.is_probe, -each.record.size))
    _require_one_clock(instruments)
    return instruments


def _source(name: str, settings: InstrumentSettings, arrays: Mapping[str, Any]) -> Any:
    if (name in arrays) == (settings.path is not None):
        raise HiddenflowError("give the measurements once, as in data.path=temperature.npz")
    return arrays.get(name, settings.path)


def shared_times(instruments: list[Instrument]) -> np.ndarray:
    """The frames of the experiment: the first view's, and those of other views before and after them."""
    views = [each for each in instruments if not each.is_probe] or instruments
    times = views[0].record.times
    for own in (each.record.times for each in views[1:] if len(times)):
        slack = 1e-6 * np.ptp(times)
        times = np.concatenate([own[own < times[0] - slack], times, own[own > times[-1] + slack]])
    return times


def shortfall_of(instruments: list[Instrument], solids: list[Shape], is_round: bool) -> Shortfall:
    """The flow is not planar if any view shows that, and its time is resolved if any view resolves it."""
    found = []
    for each in [each for each in instruments if not each.is_probe]:
        with advising(each.name):
            if not (clear := each.clear_of(solids, is_round)).measured.any():
                raise HiddenflowError("geometry: no fluid is left: the solids fill the measured region")
            found.append(judge(clear, each.record.times, each.settings, is_round))
            if len(instruments) > 1 and len(each.record.times) < 2 and not each.settings.steady:
                found[-1].separate_frames = "it is one snapshot"
    separate = [each.separate_frames for each in found]
    strongest = max(found, key=lambda each: each.crossing, default=Shortfall())
    return replace(strongest, separate_frames=separate[0] if found and all(separate) else "")


def _open(
    name: str,
    settings: InstrumentSettings,
    source: Any,
    fields: Collection[str],
    fluid: dict[str, float],
    axis: float,
    is_alone: bool,
) -> Instrument:
    kind = KINDS[settings.kind or "points"]
    record = open_record(source, settings.fields or [*fields, *kind.derived], settings, is_alone)
    first = next(record.chunks(record.times))
    if kind is Instrument and (first.ends or set(ACCELERATION) & set(first.fields)):
        kind = Tracers
    if has_short_steps(first):
        record = record.map(lambda data: replace(data, ends={}))
    if axis:
        record = record.map(lambda data: data.moved("x", -axis))
    is_probe = not is_alone and _is_probe(first)
    if is_probe:
        record = record.map(_as_rows)
    record = prepare(record, settings, fluid, is_view=not is_probe)
    blur = 0.0 if settings.blur == LEARN else settings.blur or 0.0
    instrument = kind(name, settings, record, record.survey(), is_alone, is_probe, blur=blur)
    if settings.noise is not None:
        instrument = _with_stated_noise(instrument)
    may_wander = settings.offset is None and instrument.scalars == ["T"] and has_offset_by_frame(record, is_probe)
    if may_wander and level_wanders(instrument.data, "T"):
        instrument = replace(instrument, settings=replace(settings, offset=LEARN))
    return instrument if instrument.settings.offset is None else _without_offsets(instrument)


def _is_probe(data: Measurements) -> bool:
    if len(data.extended) < 2:
        return True
    if data.gridded:
        return int(data.measured.reshape(-1, len(data.positions())).any(axis=0).sum()) < _FEWEST_POSITIONS
    return len(np.unique(data.positions()[:: 1 + data.size // 2**16], axis=0)) < _FEWEST_POSITIONS


def _as_rows(data: Measurements) -> Measurements:
    """Probes may happen to fill half of a lattice."""
    columns = {name: values[data.measured.ravel()] for name, values in to_arrays(data, flat=True).items()}
    coords, fields = ({name: columns[name] for name in names} for names in (data.coords, data.fields))
    return Measurements(coords, fields, {name: columns[f"{name}_std"] for name in data.std}, data.origin)


def _with_stated_noise(instrument: Instrument) -> Instrument:
    stated = instrument.settings.noise
    direct = [name for name in instrument.recorded if name not in ACCELERATION]
    levels = stated if isinstance(stated, dict) else dict.fromkeys(direct, stated)
    if absent := set(levels) - set(instrument.recorded):
        raise HiddenflowError(f"data.noise names {min(absent)}, which is not among {', '.join(instrument.recorded)}")
    if not isinstance(stated, dict) and instrument.scalars and len(direct) > 1:
        example = ",".join(f"{name}:{stated:g}" for name in direct)
        raise HiddenflowError(f"its quantities differ in their units, so give each its noise: data.noise={{{example}}}")

    def with_noise(data: Measurements) -> Measurements:
        return replace(
            data, std={name: np.full(data.shape, level, np.float32) for name, level in levels.items()} | data.std
        )

    return instrument.changed(with_noise)


def _without_offsets(instrument: Instrument) -> Instrument:
    if len(instrument.scalars) != 1:
        raise HiddenflowError("data.offset is that of one scalar; choose it by data.fields")
    [name], times = instrument.scalars, instrument.record.times
    offsets = first_offsets(instrument.record, name, instrument.settings.offset, instrument.is_probe)
    instrument = instrument.changed(partial(less_offsets, name=name, times=times, offsets=offsets))
    return replace(instrument, removed=dict(zip(times.tolist() or [0.0], offsets.tolist(), strict=True)))


def _in_one_space(instruments: list[Instrument]) -> list[Instrument]:
    """A volume if the instruments have more than one z among them, and otherwise a plane."""
    depths = [[z.min(), z.max()] for each in instruments if (z := each.data.coords.get("z")) is not None]
    size = max(each.data.view_size() for each in instruments)
    if not depths or np.ptp(depths) <= 1e-6 * size:
        flat = [
            each.changed(partial(without_z, like=each.data)) if "z" in each.data.coords else each
            for each in instruments
        ]
        return [each.changed(_as_rows) if each.is_probe else each for each in flat]
    for each in instruments:
        if "z" not in each.data.coords:
            with advising(each.name):
                raise HiddenflowError("it has no z, and the experiment is a volume; place it by data.position.z")
    return instruments


def _require_one_clock(instruments: list[Instrument]) -> None:
    for one, other in combinations(instruments, 2):
        if bool(len(one.record.times)) != bool(len(other.record.times)):
            timed, untimed = (one, other) if len(one.record.times) else (other, one)
            raise HiddenflowError(
                f"{untimed.name} has no times, unlike {timed.name}; give it a time, or set data.steady=true if the "
                "flow is steady"
            )
        units = one.data.origin.units, other.data.origin.units
        for kind in set(units[0]) & set(units[1]):
            if units[0][kind] != units[1][kind]:
                unknown = one if kind in one.data.origin.needs else other
                with advising(unknown.name):
                    need = unknown.data.origin.needs.get(kind, f"data.units.{kind}")
                    raise HiddenflowError(f"its {kind} is not in the other instruments' unit; set {need}")
    _require_overlap(instruments)


def _require_overlap(instruments: list[Instrument]) -> None:
    """Each record must meet one of those before it, or follow on from it."""
    if not len(instruments[0].record.times):
        return
    first, last = instruments[0].record.times[[0, -1]]
    pause = _LONGEST_PAUSE * np.diff(instruments[0].record.times).max(initial=0)
    for each in sorted(instruments[1:], key=lambda each: (each.is_probe, abs(each.record.times[0] - first))):
        times, slack = each.record.times, 1e-6 * (last - first) if each.is_probe else pause
        if not ((times >= first - slack) & (times <= last + slack)).any():
            own, others = (" to ".join(map(position_label, ends)) for ends in (times[[0, -1]], (first, last)))
            with advising(each.name):
                raise HiddenflowError(f"its times are {own}, and the others' {others}; shift them by data.time_offset")
        if not each.is_probe:
            first, last = min(first, times[0]), max(last, times[-1])
