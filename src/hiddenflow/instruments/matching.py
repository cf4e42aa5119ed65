"""Check each instrument against the equations and against the others, and keep of its record what they involve."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import quantity
from hiddenflow.base.settings import LEARN
from hiddenflow.data import Measurements
from hiddenflow.data.preparation.temperature import optical_needs
from hiddenflow.instruments.advice import advising
from hiddenflow.instruments.instrument import Instrument
from hiddenflow.instruments.offsets import has_offset_by_frame
from hiddenflow.physics.physics import Scope
from hiddenflow.physics.system import System

_FAR_APART = 5  # times the spread of a scalar's values; no flow lies between two records that far apart


def check_read(instrument: Instrument, fluid: dict[str, float]) -> None:
    data, settings, source = instrument.data, instrument.settings, _source(instrument)
    with advising(instrument.name):
        if needs := optical_needs(data, fluid, settings.depth):
            why = "; planar BOS is a sum along the line of sight, and holds only for a 2-D flow"
            advice = f"set {' and '.join(needs)}{why if 'data.depth' in needs else ''}"
            raise HiddenflowError(f"{source}: to get T from {', '.join(data.fields)}, {advice}")
        if absent := set(settings.fields or []) - set(data.fields):
            raise HiddenflowError(f"data.fields names {min(absent)}, which {source} lacks")


def matched_to(system: System, scope: Scope, instrument: Instrument, gravity: list[float]) -> Instrument:
    """With the quantities that the equations involve, in their order."""
    if system.coordinates.is_round and "ww" in system.fields and {"uu", "ww"} & set(instrument.recorded) == {"uu"}:
        instrument = instrument.changed(_with_hoop_stress)
    derived = [name for name in instrument.derived if instrument.can_compare(name, system)]
    used = [name for name in (*system.fields, *derived) if name in instrument.recorded]
    unused = [name for name in instrument.recorded if name not in used]
    with advising(instrument.name):
        if system.parameters or ("t",) in system.derivatives:
            _require_calibration(system, instrument, used, gravity)
        if "w" in unused and not instrument.settings.planar:
            advice = "if the flow is 2-D, say so with data.planar=true"
            raise HiddenflowError(f"{_source(instrument)} has w in a single plane; {advice}")
        if not used or set(unused) & set(instrument.settings.fields or ()):
            hint = "; case=bos uses temperature" if "T" in unused else "".join(f". {n}" for n in scope.notes[:1])
            raise HiddenflowError(
                f"{_source(instrument)} has {', '.join(unused)}, which these equations do not involve{hint}"
            )

    def involved(data: Measurements) -> Measurements:
        std = {name: values for name, values in data.std.items() if name in used}
        kept = replace(data, fields={name: data.fields[name] for name in used}, std=std)
        return kept.noting(ignored=(*data.origin.ignored, *unused))

    return instrument.changed(involved)


def check_levels(instruments: list[Instrument]) -> None:
    """Records of one scalar must share their zero, and a single offset can be learnt only against another record."""
    for one, other in combinations(instruments, 2):
        for name in set(one.scalars) & set(other.scalars):
            ranges = np.array(
                [[np.nanmin(each.data.fields[name]), np.nanmax(each.data.fields[name])] for each in (one, other)]
            )
            if (
                ranges[:, 0].max() - ranges[:, 1].min() > _FAR_APART * np.ptp(ranges, axis=1).max() > 0
                and not one.is_probe
            ):
                theirs, own = (f"{low:.6g} to {high:.6g}" for low, high in ranges)
                with advising(other.name):
                    raise HiddenflowError(
                        f"its {name} runs from {own}, and that of {one.name} from {theirs}; check data.units, or "
                        "state the difference of their zeros as data.offset"
                    )
    for each in instruments:
        if each.settings.offset != LEARN or has_offset_by_frame(each.record, each.is_probe):
            continue
        if not any(other.settings.offset != LEARN and each.scalars[0] in other.recorded for other in instruments):
            with advising(each.name):
                raise HiddenflowError(
                    "data.offset can be learnt only for a series of dense frames, or beside another instrument that "
                    "gives the level"
                )


def _source(instrument: Instrument) -> str:
    return str(instrument.settings.path or "the data")


def _with_hoop_stress(data: Measurements) -> Measurements:
    remark = "The stress around the axis, ww, was not measured, and is taken to equal the radial one."
    return replace(data, fields=data.fields | {"ww": data.fields["uu"]}).remarking(remark)


def _require_calibration(system: System, instrument: Instrument, used: list[str], gravity: list[float]) -> None:
    data = instrument.data
    kinds = {quantity(name) for name in (*data.axes, *used)}
    is_gravity_stated = any(gravity[::2]) and not gravity[1]
    kinds |= {"y_axis"} if "g_y" in system.parameters and not is_gravity_stated else set()
    if needs := list(dict.fromkeys(need for kind, need in data.origin.needs.items() if kind in kinds)):
        otherwise = "; case=piv_continuity runs without, and gives no pressure" if data.has_velocity else ""
        if data.has_velocity and "T" in system.fields and "px" in data.origin.units.values():
            otherwise += "; if these are a BOS camera's displacements, set data.kind=bos"
        lack = f"{_source(instrument)} does not say all that the equations need"
        raise HiddenflowError(f"{lack}: set {'; '.join(needs)}{otherwise}")
