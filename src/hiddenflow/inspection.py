"""What `hiddenflow inspect` finds: the data as understood, what a fit still needs, and a command that runs."""

import glob
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import FLOW_FIELDS, OPTICAL, STRESSES, quantity
from hiddenflow.base.settings import Settings
from hiddenflow.base.shells import command_line
from hiddenflow.configure import configure
from hiddenflow.configure.instruments import instrument_settings
from hiddenflow.configure.overrides import as_overrides, is_experiment_file, key_of
from hiddenflow.data import Measurements
from hiddenflow.data.preparation.summary import describe_all, summarise
from hiddenflow.data.preparation.support import is_turbulent_mean, judge
from hiddenflow.data.preparation.temperature import optical_needs
from hiddenflow.instruments import Instrument
from hiddenflow.instruments.advice import addressed_to
from hiddenflow.instruments.bos.arrangement import Arrangement, arrange
from hiddenflow.instruments.bos.rig import velocity_needs
from hiddenflow.instruments.opening import open_cameras, open_instruments, shared_times
from hiddenflow.physics.ambient import shown_ambient
from hiddenflow.physics.fluids import properties


def inspect(files: list[str], overrides: list[str], picture: Path | None = None) -> dict[str, Any]:
    """`files` are measurements or an experiment file, and `overrides` those of a fit. `picture` is where to draw the
    largest instrument's middle frame.

    Until the needs are met, the command is for a lesser case that runs without them, or None if there is none.
    """
    experiment = [name for name in files if is_experiment_file(name)]
    files = [name for name in files if name not in experiment]
    sources = [*experiment, _path_setting(files)] if files else experiment
    settings = configure([*sources, *overrides], will_fit=False)
    entries, fluid = instrument_settings(settings), properties(settings.fluid)
    cameras = open_cameras(entries, {})
    arrangement = arrange(cameras, settings.geometry) if cameras else None
    axis = arrangement.axis if arrangement else settings.geometry.axis or 0.0
    instruments = open_instruments(entries, {}, [*FLOW_FIELDS, *STRESSES], fluid, axis)
    if arrangement:
        return _of_cameras(arrangement, instruments, settings, [*sources, *overrides], picture)
    added = _evident_settings(instruments, settings)
    settings = configure([*sources, *overrides, *added], will_fit=False)
    entries, fluid = instrument_settings(settings), properties(settings.fluid)
    instruments = [replace(each, settings=entries[each.name]) for each in instruments]
    findings, obstacles = _findings(instruments, settings.geometry.axisymmetric)
    needs = _needs(instruments, settings)

    stated = [word for word in overrides if key_of(word) == "case"]
    all_velocity = all(each.data.velocity for each in instruments)
    if needs or obstacles:
        case = ["case=piv_continuity" if all_velocity and not obstacles else "case=mlp"]
    elif "case" in map(key_of, settings.given):
        case = stated
    else:
        case = ["case=bos" if any(_is_thermal(each.data) for each in instruments) else "case=piv"]
    words = ["hiddenflow", "fit", *experiment, *case, *added, *sources[len(experiment) :]]
    words += [word for word in overrides if word not in stated]
    can_run = not any(optical_needs(each.data, fluid, each.settings.depth) for each in instruments)
    if picture:
        _draw(instruments[0].data, _new(picture))
    summaries = {each.name: summarise(each.record, each.data) for each in instruments}
    return (summaries[instruments[0].name] if len(instruments) == 1 else {}) | {
        "instruments": summaries,
        "findings": findings,
        "needs": list(dict.fromkeys(needs + obstacles)),
        "command": command_line(words) if can_run else None,
    }


def _of_cameras(
    arrangement: Arrangement, others: list[Instrument], settings: Settings, words: list[str], picture: Path | None
) -> dict[str, Any]:
    """Nothing is reconstructed yet. The command runs whatever is missing, and then gives no velocity."""
    cameras, fluid = arrangement.cameras, properties(settings.fluid)
    findings = [f"{each.name}: {each.describe()}" for each in cameras] + arrangement.describe()
    needs = velocity_needs(arrangement, fluid, is_alone=not others)
    if picture:
        from hiddenflow.output.cameras import draw_cameras

        draw_cameras(arrangement).savefig(_new(picture), dpi=110)
    summaries = {each.name: summarise(each.record, each.data) for each in cameras}
    summaries |= {each.name: summarise(each.record, each.data) for each in others}
    case = [] if "case" in map(key_of, settings.given) else ["case=bos"]
    return (next(iter(summaries.values())) if len(summaries) == 1 else {}) | {
        "instruments": summaries,
        "findings": findings,
        "needs": needs,
        "command": None if needs and others else command_line(["hiddenflow", "fit", *words, *case]),
    }


def as_text(found: dict[str, Any]) -> str:
    lines = [*describe_all(found["instruments"]), *found["findings"]]
    if found["needs"]:
        lines.append(f"still needed for the hidden fields: {'; '.join(found['needs'])}")
        lines.append("Inspect again with those." + (" This runs without them:" if found["command"] else ""))
    return "\n".join([*lines, found["command"]] if found["command"] else lines)


def _is_thermal(data: Measurements) -> bool:
    return bool(set(data.fields) & {"T", *OPTICAL}) and not data.has_velocity


def _evident_settings(instruments: list[Instrument], settings: Settings) -> list[str]:
    """Temperature is taken to be that of air, and a field with Reynolds stresses and no times to be a mean."""
    lead, added = instruments[0], []
    if _is_thermal(lead.data) and not properties(settings.fluid) and not set(OPTICAL) & set(lead.recorded):
        added.append("fluid=air")
    if set(STRESSES) & set(lead.recorded) and len(lead.record.times) < 2 and not lead.settings.steady:
        added.append("data.steady=true")
    return added


def _findings(instruments: list[Instrument], is_round: bool) -> tuple[list[str], list[str]]:
    """What limits a fit, and what stands in the way of even continuity."""
    findings, obstacles = [], []
    if not any(each.data.has_velocity or _is_thermal(each.data) for each in instruments):
        obstacles.append("every component of the velocity, or the temperature")
    for each in [each for each in instruments if not each.is_probe]:
        try:
            shortfall = judge(each.data, each.record.times, each.settings, is_round)
        except HiddenflowError as error:
            obstacles.append(addressed_to(each.name, str(error)))
            continue
        if shortfall.not_planar:
            findings.append(f"the flow is not planar, as {shortfall.not_planar}; its pressure will be less certain")
        if shortfall.separate_frames and each.is_alone:
            findings.append(f"time is not resolved, as {shortfall.separate_frames}; a fit takes each frame by itself")
    return findings, obstacles


def _needs(instruments: list[Instrument], settings: Settings) -> list[str]:
    is_thermal, fluid, lead = (
        any(_is_thermal(each.data) for each in instruments),
        properties(settings.fluid),
        instruments[0],
    )
    needs = []
    for each in instruments:
        data = each.data
        used = {quantity(name) for name in (*data.axes, *data.fields)} | ({"y_axis"} if is_thermal else set())
        own = [need for kind, need in data.origin.needs.items() if kind in used]
        needs += [addressed_to(each.name, need) for need in (*own, *optical_needs(data, fluid, each.settings.depth))]
    if len(shared_times(instruments)) < 2 and not lead.settings.steady:
        needs.append("data.steady=true if the flow is steady, or else more frames")
    wanted = ("nu", "rho", "alpha", "beta", "ambient") if is_thermal else ("nu", "rho")
    if lacking := [f"fluid.{name}" for name in wanted if name not in fluid]:
        needs.append(", ".join(lacking) if fluid else "fluid=air or fluid=water")
    try:
        if not is_thermal and lead.settings.steady:
            is_turbulent_mean(lead.data, lead.settings, fluid)
        elif _is_thermal(lead.data) and not needs:
            shown_ambient(lead.data, settings.fluid)
    except HiddenflowError as error:
        needs.append(addressed_to(lead.name, str(error)))
    if (
        _is_thermal(lead.data)
        and "T" in lead.recorded
        and np.nanmin(lead.data.fields["T"]) == np.nanmax(lead.data.fields["T"])
    ):
        needs.append("a temperature that varies")
    return needs


def _path_setting(files: list[str]) -> str:
    """With the glob that the shell expanded, if one is found that gives exactly these files."""
    pieces = zip(*(re.split(r"(\d+)", glob.escape(name)) for name in files), strict=False)
    pattern = "".join(column[0] if len(set(column)) == 1 else "*" for column in pieces)
    if len(files) > 1 and sorted(glob.glob(pattern)) != sorted(files):  # noqa: PTH207
        return as_overrides({"data.path": files})[0]
    path = pattern if len(files) > 1 else files[0]
    return f"data.path={path}" if re.match(r"[^\['\"]", path) and path != "null" else f"data.path=./{path}"


def _new(path: Path) -> Path:
    if path.exists():
        raise HiddenflowError(f"{path} already exists; choose another name for the picture")
    return path


def _draw(data: Measurements, path: Path) -> None:
    from hiddenflow.output.drawing import draw_measurements

    time = data.times[len(data.times) // 2] if len(data.times) else np.nan
    draw_measurements(data, time).savefig(path, dpi=110)
