"""What `hiddenflow inspect` finds: the data as understood, what a fit still needs, and the command to run."""

import glob
import re
import shlex
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.configure import as_overrides, configure
from hiddenflow.errors import HiddenflowError
from hiddenflow.fluids import properties
from hiddenflow.measurements import Measurements
from hiddenflow.names import FLOW_FIELDS, OPTICAL, STRESSES, quantity
from hiddenflow.preparation.pipeline import prepare
from hiddenflow.preparation.regime import Regime, judge
from hiddenflow.preparation.summary import describe, summarise
from hiddenflow.preparation.temperature import optical_needs


def inspect(files: list[str], overrides: list[str], picture: Path | None = None) -> dict[str, Any]:
    """`overrides` are those of a fit. `picture` is where to draw the middle frame."""
    case = [override for override in overrides if override.startswith("case=")]
    settings = configure([*overrides, *["case=mlp"] * (not case)])
    record = prepare(files, settings.data.fields or [*FLOW_FIELDS, *STRESSES], settings)
    data = record.survey()
    findings = []
    try:
        regime = judge(data, record.times, settings.data)
    except HiddenflowError as error:
        regime, findings = Regime(), [str(error)]
    if regime.not_planar:
        findings.append(f"the flow is not planar, as {regime.not_planar}; a fit returns the velocity")
    if regime.separate_frames:
        findings.append(f"time is not resolved, as {regime.separate_frames}; a fit takes each frame by itself")

    is_thermal = bool(set(data.fields) & {"T", *OPTICAL}) and not data.has_velocity
    used = {quantity(name) for name in (*data.axes, *data.fields)} | ({"y_axis"} if is_thermal else set())
    needs = [need for kind, need in data.origin.needs.items() if kind in used]
    needs += optical_needs(data, properties(settings.fluid), settings.data.depth)
    if len(record.times) < 2 and not settings.data.steady:
        needs.append("data.steady=true if the flow is steady, or else more frames")
    has_fluid = any(override.startswith("fluid") for override in overrides)
    if is_thermal:
        chosen = ["case=bos", *["fluid=air"] * (not has_fluid)]
    else:
        needs += ["fluid=air or fluid=water"] * (not has_fluid)
        chosen = ["case=piv_continuity" if needs else "case=piv"]
    path = f"data.path={files[0]}" if len(files) == 1 else as_overrides({"data.path": _shortened(files)})[0]
    command = shlex.join(["hiddenflow", "fit", *chosen[bool(case) :], path, *overrides])
    if picture:
        _draw(data, picture)
    return summarise(record, data) | {"findings": findings, "needs": list(dict.fromkeys(needs)), "command": command}


def as_text(found: dict[str, Any]) -> str:
    purpose = "a pressure, by case=piv" if "case=piv_continuity" in found["command"] else "the fit"
    needs = [f"still needed for {purpose}: {'; '.join(found['needs'])}"] * bool(found["needs"])
    return "\n".join([*describe(found), *found["findings"], *needs, found["command"]])


def _shortened(files: list[str]) -> str | list[str]:
    """The glob that the shell expanded, if one is found that gives exactly these files."""
    pieces = zip(*(re.split(r"(\d+)", glob.escape(name)) for name in files), strict=False)
    pattern = "".join(column[0] if len(set(column)) == 1 else "*" for column in pieces)
    return pattern if sorted(glob.glob(pattern)) == sorted(files) else files  # noqa: PTH207


def _draw(data: Measurements, path: Path) -> None:
    from hiddenflow.drawing import draw_measurements

    if path.exists():
        raise HiddenflowError(f"{path} already exists; choose another name for the picture")
    time = data.times[len(data.times) // 2] if len(data.times) else np.nan
    draw_measurements(data, time).savefig(path, dpi=110)
