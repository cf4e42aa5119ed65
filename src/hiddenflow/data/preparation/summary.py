"""What was understood of a record, for people and for scripts."""

from typing import Any

import numpy as np

from hiddenflow.base.names import position_label, unit_label
from hiddenflow.data import Measurements, Record
from hiddenflow.data.preparation.temperature import far_field_temperature, hot_temperature


def summarise(record: Record, survey: Measurements) -> dict[str, Any]:
    """The ranges and counts of a streamed record are those of its survey."""
    origin = survey.origin

    def extent(name: str, values: np.ndarray) -> dict[str, Any]:
        low, high = float(np.fmin.reduce(values, None)), float(np.fmax.reduce(values, None))
        return {"min": low, "max": high, "unit": unit_label(name, origin.units)}

    coords = {axis: record.times if axis == "t" else np.unique(survey.coords[axis]) for axis in survey.axes}
    summary = {
        "format": origin.format,
        "gridded": survey.gridded,
        "shape": [len(coords[axis]) for axis in survey.grid_axes] if survey.gridded else [record.size],
        "frames": max(1, len(record.times)),
        "frames_surveyed": max(1, len(survey.times)),
        "frame_interval": float(np.median(np.diff(record.times))) if len(record.times) > 1 else None,
        "pulse_separation": origin.pulse,
        "taken_as_si": origin.is_plain,
        "y_axis": origin.y_axis,
        "axes": {axis: extent(axis, values) | {"count": len(values)} for axis, values in coords.items()},
        "fields": {name: extent(name, v) | {"missing": int(np.isnan(v).sum())} for name, v in survey.fields.items()},
        **{"samples_surveyed": survey.size, "flagged": origin.flagged, "rejected": origin.rejected},
        **{"ignored": list(origin.ignored), "remarks": list(origin.remarks)},
    }
    if "T" in survey.fields:
        summary |= {"hot_temperature": hot_temperature(survey), "far_field_temperature": far_field_temperature(survey)}
    return summary


def describe_all(summaries: dict[str, dict[str, Any]]) -> list[str]:
    """Of instruments by name."""
    if len(summaries) == 1:
        return describe(*summaries.values())
    return [line for name, each in summaries.items() for line in (f"{name}:", *(f"  {own}" for own in describe(each)))]


def describe(summary: dict[str, Any]) -> list[str]:
    axes, total = summary["axes"], summary["samples_surveyed"]
    size = " x ".join(map(str, summary["shape"]))
    layout = f"grid {size}" if summary["gridded"] else f"{size} scattered points"
    reading = "taken as SI units, with the axes as given" if summary["taken_as_si"] else f"y is {summary['y_axis']}"
    if summary["y_axis"] == "turned up":
        reading += " (y and v have changed sign)"
    lines = [f"{summary['format']}, {len(set(axes) - {'t'})}-D, {layout}; {reading}"]
    lines += [f"{name}: {_extent(about)}, {about['count']} values" for name, about in axes.items()]
    if summary["frame_interval"]:
        lines.append(f"frame interval: {summary['frame_interval']:.6g} {axes['t']['unit']}")
    if summary["pulse_separation"]:
        lines.append(f"pulse separation: {summary['pulse_separation']:.6g} s, which is not the frame interval")
    if summary["frames_surveyed"] < summary["frames"]:
        lines.append(f"what follows is from {summary['frames_surveyed']} of the frames")
    for name, about in summary["fields"].items():
        lines.append(f"{name}: {_extent(about)}, {about['missing'] / total:.1%} not measured")
    if summary["flagged"] or summary["rejected"]:
        lines.append(f"invalid in the file: {summary['flagged']:,}; rejected as spurious: {summary['rejected']:,}")
    if "hot_temperature" in summary:
        far = summary["far_field_temperature"]
        far_field = "no even far field" if far is None else f"far field {far:.6g}"
        lines.append(f"hot reference temperature {summary['hot_temperature']:.5g}; {far_field}")
    lines += summary["remarks"]
    return [*lines, f"ignored: {', '.join(summary['ignored'])}"] if summary["ignored"] else lines


def _extent(about: dict[str, Any]) -> str:
    return f"{position_label(about['min'])} to {position_label(about['max'])} {about['unit'] or '(unit unknown)'}"
