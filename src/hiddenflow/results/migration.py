"""Bring what earlier formats hold into the present one."""

import json
from typing import Any

import numpy as np

from hiddenflow.base.names import SI
from hiddenflow.base.settings import SHORT_FORM
from hiddenflow.data.arrays import Arrays
from hiddenflow.fitting.outcome import network_state
from hiddenflow.physics.coordinates import CARTESIAN


def from_format_1(saved: dict[str, Any], weights: Arrays) -> tuple[dict[str, Any], Arrays]:
    """To format 2. It had one window, and SI units."""
    times, scales = saved["times"], saved["scales"]
    ends = [(times[i] - scales["offset"]["t"]) / scales["unit"]["t"] for i in (0, -1)] if times else [0.0, 0.0]
    added = {"windows": [ends], "units": dict(SI), "fluid": saved["coefficients"], "regime": {}}
    return saved | added, {f"0.{depth}": layer for depth, layer in weights.items()}


def from_format_2(saved: dict[str, Any], weights: Arrays) -> dict[str, Any]:
    """To format 3, with the arrays in the field's state."""
    regime = saved["regime"]
    scope = {
        "resolves_time": not regime.get("separate_frames"),
        "approximate": ["p"] if regime.get("approximate_pressure") else [],
        "notes": regime.get("notes", []),
    }
    field = _blend(saved["windows"], saved["network"], weights)
    return saved | {"coordinates": CARTESIAN.state(), "scope": scope, "field": field}


def settings_of_format_3(saved: dict[str, Any]) -> dict[str, Any]:
    """Up to then, a plane of a 3-D flow had its pressure only on request."""

    def current(source: Any) -> Any:
        return source and {key: value for key, value in source.items() if key != "approximate_pressure"}

    instruments = {name: current(own) for name, own in saved.get("instruments", {}).items()}
    return saved | {"data": current(saved.get("data", {})), "instruments": instruments}


def sample_of_format_2(arrays: Arrays) -> Arrays:
    return {f"{SHORT_FORM}.{name}": values for name, values in arrays.items()}


def spread_of_format_2(spans: list[list[float]], arrays: Arrays) -> dict[str, Any]:
    return _blend(spans, json.loads(str(arrays["network"])), arrays)


def _blend(spans: list[list[float]], architecture: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
    """Arrays were named `window.layer`, and `window.detail` with its axes `window.axis0` and so on."""
    windows = []
    for number, (start, end) in enumerate(spans):
        weights = [arrays[f"{number}.{depth}"] for depth in range(architecture["layers"] + 1)]
        values = arrays.get(f"{number}.detail", np.empty(0))
        detail = {"axes": [arrays[f"{number}.axis{i}"] for i in range(values.ndim - 1)], "values": values}
        windows.append([start, end, network_state(architecture, weights, detail if values.size else None)])
    return {"kind": "blend", "windows": windows}
