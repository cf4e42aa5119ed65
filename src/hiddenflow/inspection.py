"""What `hiddenflow inspect` finds: the data as understood, what a fit still needs, and a command that runs."""

import glob
import re
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.configure import as_overrides, configure
from hiddenflow.errors import HiddenflowError
from hiddenflow.fluids import properties
from hiddenflow.measurements import Measurements
from hiddenflow.names import FLOW_FIELDS, OPTICAL, STRESSES, quantity
from hiddenflow.preparation.pipeline import prepare
from hiddenflow.preparation.regime import is_turbulent_mean, judge
from hiddenflow.preparation.summary import describe, summarise
from hiddenflow.preparation.temperature import check_ambient, optical_needs
from hiddenflow.settings import Settings
from hiddenflow.shells import command_line


def inspect(files: list[str], overrides: list[str], picture: Path | None = None) -> dict[str, Any]:
    """`overrides` are those of a fit. `picture` is where to draw the middle frame.

    Until the needs are met, the command is for a lesser case that runs without them, or None if there is none.
    """
    case = [override for override in overrides if override.startswith("case=")]
    others = [override for override in overrides if override not in case]
    settings = configure([*others, *(case or ["case=mlp"])])
    record = prepare(files, settings.data.fields or [*FLOW_FIELDS, *STRESSES], settings)
    data = record.survey()
    added = _evident_settings(data, settings)
    settings = configure([*others, *added, *(case or ["case=mlp"])])
    findings, obstacles = _findings(data, record.times, settings)
    needs = _needs(data, record.times, settings)

    if not needs and not obstacles:
        chosen = case or ["case=piv" if data.has_velocity else "case=bos"]
    else:
        chosen = ["case=piv_continuity" if data.has_velocity and not obstacles else "case=mlp"]
    words = ["hiddenflow", "fit", *chosen, *added, _path_setting(files), *others]
    can_run = not optical_needs(data, properties(settings.fluid), settings.data.depth)
    if picture:
        _draw(data, picture)
    return summarise(record, data) | {
        "findings": findings,
        "needs": list(dict.fromkeys(needs + obstacles)),
        "command": command_line(words) if can_run else None,
    }


def as_text(found: dict[str, Any]) -> str:
    lines = [*describe(found), *found["findings"]]
    if found["needs"]:
        lines.append(f"still needed for the hidden fields: {'; '.join(found['needs'])}")
        lines.append("Inspect again with those." + (" This runs without them:" if found["command"] else ""))
    return "\n".join([*lines, found["command"]] if found["command"] else lines)


def _is_thermal(data: Measurements) -> bool:
    return bool(set(data.fields) & {"T", *OPTICAL}) and not data.has_velocity


def _evident_settings(data: Measurements, settings: Settings) -> list[str]:
    """Temperature is taken to be that of air, and a field with Reynolds stresses and no times to be a mean."""
    added = []
    if _is_thermal(data) and not properties(settings.fluid) and not set(OPTICAL) & set(data.fields):
        added.append("fluid=air")
    if set(STRESSES) & set(data.fields) and len(data.times) < 2 and not settings.data.steady:
        added.append("data.steady=true")
    return added


def _findings(data: Measurements, times: np.ndarray, settings: Settings) -> tuple[list[str], list[str]]:
    """What limits a fit, and what stands in the way of even continuity."""
    if not data.has_velocity:
        return [], [] if _is_thermal(data) else ["every component of the velocity, or the temperature"]
    try:
        regime = judge(data, times, settings.data)
    except HiddenflowError as error:
        return [], [str(error)]
    findings = []
    if regime.not_planar:
        findings.append(f"the flow is not planar, as {regime.not_planar}; a fit returns the velocity")
    if regime.separate_frames:
        findings.append(f"time is not resolved, as {regime.separate_frames}; a fit takes each frame by itself")
    return findings, []


def _needs(data: Measurements, times: np.ndarray, settings: Settings) -> list[str]:
    is_thermal, fluid = _is_thermal(data), properties(settings.fluid)
    used = {quantity(name) for name in (*data.axes, *data.fields)} | ({"y_axis"} if is_thermal else set())
    needs = [need for kind, need in data.origin.needs.items() if kind in used]
    needs += optical_needs(data, fluid, settings.data.depth)
    if len(times) < 2 and not settings.data.steady:
        needs.append("data.steady=true if the flow is steady, or else more frames")
    wanted = ("nu", "rho", "alpha", "beta", "ambient") if is_thermal else ("nu", "rho")
    if lacking := [f"fluid.{name}" for name in wanted if name not in fluid]:
        needs.append(", ".join(lacking) if fluid else "fluid=air or fluid=water")
    try:
        if not is_thermal and settings.data.steady:
            is_turbulent_mean(data, settings)
        elif is_thermal and not needs:
            check_ambient(data, settings.fluid)
    except HiddenflowError as error:
        needs.append(str(error))
    if is_thermal and "T" in data.fields and np.nanmin(data.fields["T"]) == np.nanmax(data.fields["T"]):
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


def _draw(data: Measurements, path: Path) -> None:
    from hiddenflow.drawing import draw_measurements

    if path.exists():
        raise HiddenflowError(f"{path} already exists; choose another name for the picture")
    time = data.times[len(data.times) // 2] if len(data.times) else np.nan
    draw_measurements(data, time).savefig(path, dpi=110)
