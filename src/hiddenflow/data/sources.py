"""Open files, folders, globs or arrays as one record."""

import os
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError, naming
from hiddenflow.base.names import FLOW_FIELDS
from hiddenflow.base.settings import DataSettings, UnitSettings
from hiddenflow.data.arrays import join, repeated_axis, same_grid
from hiddenflow.data.clocks import require_distinct_frames
from hiddenflow.data.container import Measurements
from hiddenflow.data.interpretation import Interpreter
from hiddenflow.data.numbering import time_files
from hiddenflow.data.readers.formats import Item, in_memory, items
from hiddenflow.data.readers.series import find_files
from hiddenflow.data.record import Part, Record, without_z

STREAM_ABOVE = 2**25
PART_SIZE = 2**21
_FILES_AT_ONCE = 16
_SEVERAL = "give each instrument its own entry, as in instruments.piv.path=FILES instruments.probes.path=FILES"


@dataclass
class _Piece:
    """Frames of one item. `load` reads them, and `held` has them unless they had to make room."""

    name: str
    times: np.ndarray
    size: int
    load: Callable[[], Measurements]
    one_grid: bool
    held: Measurements | None = None


def read(source: Any, fields: Collection[str] = FLOW_FIELDS, **settings: Any) -> Measurements:
    """All of `source` in memory. `settings` are those under `data.`."""
    units = UnitSettings(**settings.pop("units", {}))
    columns = {name: None if label is None else str(label) for name, label in settings.pop("columns", {}).items()}
    record = open_record(source, fields, DataSettings(units=units, columns=columns, **settings))
    return record.select(record.times)


def open_record(source: Any, fields: Collection[str], settings: DataSettings, is_alone: bool = True) -> Record:
    """`source` is a path, folder or glob, a list of those, named arrays, an xarray object, or what has been read.

    A record that `is_alone` must span a plane or a volume, and loses a z that does not vary.
    """
    record = _open(source, fields, settings, is_alone)
    return record.delayed(settings.time_offset) if settings.time_offset and len(record.times) else record


def _open(source: Any, fields: Collection[str], settings: DataSettings, is_alone: bool) -> Record:
    if isinstance(source, Measurements | Record):
        record = source if isinstance(source, Record) else Record.holding(source)
        return record.map(lambda data: replace(data, fields={n: a for n, a in data.fields.items() if n in fields}))
    roles = {label: name for name, label in settings.columns.items() if label}
    if isinstance(source, str | os.PathLike | list | tuple):
        found = [item for path in find_files(source) for item in items(path, roles)]
    else:
        found = [Item("data", partial(in_memory, source, roles))]
    label = f"{found[0].name}{' and the other files' if len(found) > 1 else ''}" if found else str(source)
    pieces, first = _index(found, fields, settings)
    with naming(label):
        if first is None:
            raise HiddenflowError("there are no measurements; OpenPTV links need the next frame's file as well")
        pieces = sorted(_timed(pieces, first, settings), key=lambda piece: piece.times[:1].tolist())
        times, size = np.unique(np.concatenate([piece.times for piece in pieces])), sum(p.size for p in pieces)
        if size <= STREAM_ABOVE or len(pieces) == 1:
            _check_one_instrument(pieces)
            whole = join([piece.held or piece.load() for piece in pieces])
            if not settings.steady:
                require_distinct_frames(whole)
            whole = _without_empty_fields(whole)
            return Record.holding(_flattened(whole, whole) if is_alone else whole)
        if first.gridded and len(times) < sum(len(piece.times) for piece in pieces):
            raise repeated_axis("t")
        record = Record([Part(piece.times, piece.load) for piece in pieces], times, size / len(times))
        return record.map(partial(_flattened, like=first)) if is_alone else record


def _index(
    found: list[Item], fields: Collection[str], settings: DataSettings
) -> tuple[list[_Piece], Measurements | None]:
    """Read each file once, to check it and learn its times, and keep what fits in memory."""
    pieces: list[_Piece] = []
    first, total = None, 0
    for piece in _all_pieces(found, partial(_pieces, fields=fields, settings=settings)):
        if piece.held:
            first = first or piece.held
            with naming(piece.name):
                _check_match(piece.held, first, (pieces or [piece])[0].name, piece.one_grid)
        total += piece.size
        if total > STREAM_ABOVE:
            for each in pieces if total - piece.size <= STREAM_ABOVE else ():
                each.held = None
            piece.held = None
        pieces.append(piece)
    return pieces, first


def _all_pieces(found: list[Item], pieces_of: Callable[[Item], list[_Piece]]) -> Iterator[_Piece]:
    """Text is parsed in threads. The other formats' libraries are not all safe in them."""
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        for start in range(0, len(found), _FILES_AT_ONCE):
            batch = found[start : start + _FILES_AT_ONCE]
            for pieces in (pool.map if start and all(item.is_text for item in batch) else map)(pieces_of, batch):
                yield from pieces


def _pieces(item: Item, fields: Collection[str], settings: DataSettings) -> list[_Piece]:
    def again() -> Measurements:
        with naming(item.name):
            return Interpreter(item.read(), fields, settings).read()  # type: ignore[arg-type]

    def some(frames: slice) -> Measurements:
        with naming(item.name):
            return interpreter.read(frames)

    with naming(item.name):
        if (contents := item.read()) is None:
            return []
        interpreter = Interpreter(contents, fields, settings)
        if interpreter.field.size <= STREAM_ABOVE or not interpreter.frames or "track" in interpreter.arrays:
            data = interpreter.read()
            return [_Piece(item.name, data.times, data.size, again, contents.one_grid, data)]
        times, per_frame = interpreter.times(), interpreter.field.size // interpreter.frames
        step = max(1, PART_SIZE // per_frame)
        spans = [slice(start, start + step) for start in range(0, len(times), step)]
        pieces = [
            _Piece(item.name, np.sort(times[s]), len(times[s]) * per_frame, partial(some, s), True) for s in spans
        ]
        pieces[0].held = interpreter.read(spans[0])
        return pieces


def _check_match(data: Measurements, first: Measurements, name: str, one_grid: bool) -> None:
    if (data.axes, set(data.fields), set(data.std)) != (first.axes, set(first.fields), set(first.std)):
        raise HiddenflowError(f"its axes or fields differ from those of {name}; if that is meant, {_SEVERAL}")
    if data.origin.format != first.origin.format:
        raise HiddenflowError(f"it is {data.origin.format}, unlike {name}; {_SEVERAL}")
    if (data.origin.units, data.origin.y_axis) != (first.origin.units, first.origin.y_axis):
        raise HiddenflowError(f"its units or the direction of its y differ from those of {name}")
    if one_grid and (data.gridded or first.gridded) and not same_grid(data, first):
        raise HiddenflowError(f"its grid differs from that of {name}")


def _check_one_instrument(pieces: list[_Piece]) -> None:
    """Samples that are not on a series' grid are another instrument's."""
    largest = max(pieces, key=lambda piece: piece.size)
    if not (largest.held and largest.held.gridded):
        return
    for piece in pieces:
        is_among = len(largest.times) > 1 or len(piece.times) > 1
        if is_among and piece.held and not same_grid(piece.held, largest.held):
            raise HiddenflowError(f"{piece.name} is not on the grid of {largest.name}; {_SEVERAL}")


def _timed(pieces: list[_Piece], first: Measurements, settings: DataSettings) -> list[_Piece]:
    """Files without a time of their own get one from their names."""
    dt, is_series = settings.dt, len({piece.name for piece in pieces}) > 1
    stamps = np.unique(np.concatenate([piece.times for piece in pieces]))
    if is_series and first.origin.counts_frames and 1 < len(stamps) == len(first.times) and first.gridded:
        raise HiddenflowError("each holds several frames and no time, so their order is not known; add a time to each")
    if len(stamps) > 1 or (len(stamps) and (first.origin.is_plain or not is_series)):
        _, files_at = np.unique([piece.times[0] for piece in pieces if len(piece.times) == 1], return_counts=True)
        if len(set(files_at)) > 1 and not settings.steady:  # as many at every time may be the parts of one frame
            raise repeated_axis("t")
        _check_interval(stamps, first, dt)
        return pieces
    if not is_series and not dt:
        return pieces
    timing, origin = time_files([piece.name for piece in pieces], settings), first.origin
    units = origin.units | {"time": timing.unit}
    needs = {key: need for key, need in (origin.needs | {"time": timing.need}).items() if need}

    def stamp(data: Measurements, time: float) -> Measurements:
        stamped = data.at_time(time).noting(units=units, needs=needs)
        return stamped.remarking(timing.remark) if timing.remark else stamped

    def timed(piece: _Piece, time: float) -> _Piece:
        held = piece.held and stamp(piece.held, time)
        return replace(piece, times=np.array([time]), held=held, load=lambda: stamp(piece.load(), time))

    return list(map(timed, pieces, timing.times.tolist()))


def _check_interval(stamps: np.ndarray, first: Measurements, dt: float | None) -> None:
    if not dt or len(stamps) < 2:
        return
    steps = np.diff(stamps) / dt
    if not first.origin.counts_frames and ("time" in first.origin.needs or abs(steps.min() - 1) > 0.05):
        raise HiddenflowError(
            f"the data's own times are {np.diff(stamps).min():g} {first.origin.units['time']} apart, but data.dt is "
            f"{dt:g}; leave it out, or ignore those times by data.columns.t=null"
        )


def _without_empty_fields(data: Measurements) -> Measurements:
    fields = {name: values for name, values in data.fields.items() if not np.isnan(values).all()}
    if not fields:
        raise HiddenflowError("every value is missing, flagged, or a vector of exact zeros")
    return replace(data, fields=fields, std={name: std for name, std in data.std.items() if name in fields})


def _flattened(data: Measurements, like: Measurements) -> Measurements:
    """Without a z that does not vary in `like`."""
    for name in "xy":
        if name not in like.extended:
            raise HiddenflowError(f"{name} does not vary; a plane has the axes x and y, so map others by data.columns")
    return data if "z" in like.extended else without_z(data, like)
