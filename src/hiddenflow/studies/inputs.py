"""A study's data: the user's or a simulated stand-in, and what each row keeps of it."""

import hashlib
import json
import logging
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import DataSettings
from hiddenflow.configure import configure
from hiddenflow.configure.instruments import instrument_settings
from hiddenflow.data import Measurements, Record, open_record, read
from hiddenflow.data.record import every
from hiddenflow.instruments.opening import open_instruments
from hiddenflow.physics.fluids import properties
from hiddenflow.simulate.writing import simulate
from hiddenflow.studies.design import Row, Study

log = logging.getLogger(__name__)

_OTHER_DAY = {"excess": 40.0}  # the paper's PIV was taken in a room 5 K warmer
_PIV_NOISE = 0.005


@dataclass
class Inputs:
    """`measured` is the data before a row thins or spoils it."""

    measured: Record
    truth: Record | None
    piv: Measurements | None


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:12]


def gather_inputs(study: Study, folder: Path) -> Inputs:
    fields = ["u", "v", "p"] if study.flow == "wake" else ["T"]
    if not study.is_simulated:
        settings = configure([*study.fit, *study.overrides])
        if study.compare_with_piv and not study.piv:
            raise HiddenflowError("this study needs your planar PIV as well, as piv=FILES")
        piv = read(study.piv, ["u", "v"]) if study.piv else None
        if piv and (not piv.gridded or "z" in piv.coords or {"length", "velocity"} & set(piv.origin.needs)):
            raise HiddenflowError(f"{study.piv} must be a plane of vectors on a grid, with its units in the file")
        lead, *_ = open_instruments(instrument_settings(settings), {}, fields, properties(settings.fluid))
        return Inputs(lead.record, _record(study.truth) if study.truth else None, piv)
    options = study.sizes[study.size]["simulation"] | study.simulation
    stand_in = _simulated(study.flow, options, folder)
    truth = _record(stand_in / "truth.npz")
    measured = truth if study.flow == "wake" else _record(stand_in / "temperature.npz")
    if study.simulated_as_measured:
        return Inputs(spoil(measured, Row(**study.simulated_as_measured), seed=1), None, None)
    return Inputs(measured, truth, _piv(study, options, folder) if study.compare_with_piv else None)


def _record(path: str | Path) -> Record:
    return open_record(path, ["u", "v", "w", "p", "T"], DataSettings())


def _simulated(flow: str, options: dict[str, Any], folder: Path) -> Path:
    options = {name: value for name, value in options.items() if value is not None}
    target = folder / "data" / f"{flow}-{digest(options)}"
    if not target.exists():
        log.info("Simulating the %s: the papers' own data is not available.", flow)
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".simulating-", dir=target.parent) as scratch:
            simulate(flow, draft := Path(scratch) / target.name, **options)
            draft.rename(target)
    return target


def _piv(study: Study, options: dict[str, Any], folder: Path) -> Measurements:
    """The middle plane of another simulation, with noise."""
    record = _record(_simulated(study.flow, options | _OTHER_DAY, folder) / "truth.npz")
    volume = record.select(record.times[::4])
    volume = volume.take("z", slice(len(volume.coords["z"]) // 2, len(volume.coords["z"]) // 2 + 1))
    rng = np.random.default_rng(0)
    fields = {name: rng.normal(volume.fields[name][:, 0], _PIV_NOISE) for name in "uv"}
    return Measurements({axis: volume.coords[axis] for axis in "tyx"}, fields)


def spoil(record: Record, row: Row, seed: int = 0) -> Record:
    """What a row's fit is given."""

    def step(data: Measurements) -> Measurements:
        rng = np.random.default_rng([seed, int(np.searchsorted(record.times, data.times[:1]).sum())])
        data = replace(data, fields={name: a for name, a in data.fields.items() if name in (row.fields or data.fields)})
        data = every(data, row.nodes)
        if row.share < 1:
            x, y = (np.meshgrid if data.gridded else np.broadcast_arrays)(data.coords["x"], data.coords["y"])
            dropped = ~is_kept(x, y, row)
            data = data.without(dropped) if data.gridded else data.take("x", ~dropped)
        if row.noise or row.proportional_noise:
            spread = {name: np.hypot(row.noise, row.proportional_noise * a) for name, a in data.fields.items()}
            data = replace(
                data, fields={name: rng.normal(a, np.nan_to_num(spread[name])) for name, a in data.fields.items()}
            )
        return data

    return replace(record, times=kept_times(record, row)).map(step)


def kept_times(record: Record, row: Row) -> np.ndarray:
    if not row.interval or len(record.times) < 2:
        return record.times
    return record.times[:: max(1, round(row.interval / np.median(np.diff(record.times))))]


def is_kept(x: np.ndarray, y: np.ndarray, row: Row) -> np.ndarray:
    """A draw that depends on the position alone, so that every frame keeps the same points."""
    bits = x.astype(float).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + y.astype(float).view(np.uint64)
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return bits / 2.0**64 < row.share
