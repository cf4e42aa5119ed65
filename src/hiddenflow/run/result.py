"""The fitted flow."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from hiddenflow.errors import HiddenflowError
from hiddenflow.geometry import Box, Domain, Mask
from hiddenflow.measurements import Measurements
from hiddenflow.model.channels import Channels
from hiddenflow.model.residuals import Residuals
from hiddenflow.model.timeline import Timeline
from hiddenflow.names import SI, unit_label
from hiddenflow.physics.system import System
from hiddenflow.preparation.regime import Regime
from hiddenflow.run.derived import QUANTITIES, Arrays, LocalFlow
from hiddenflow.run.gauge import Gauge
from hiddenflow.scales import Scales

_CHUNK = 2**16
_LONGEST_GAP = 4  # in usual frame intervals
_RESIDUAL_UNITS = {"continuity": "1/s", "momentum": "m/s^2", "heat": "K/s"}


@dataclass(repr=False)
class Run:
    """A flow that can be evaluated anywhere.

    `times` are the measured ones, and `spacing` the data's resolution. `fluid` has all that is known of the fluid, and
    `coefficients` what the equations use of it. `sample` is a bounded part of the measurements. `informed` marks the
    points ([t,] x, y[, z]) at which they bear on the hidden fields. `spread` gives the logarithm of each field's
    standard deviation, in the network's units.
    """

    path: Path
    system: System
    coefficients: dict[str, float]
    scales: Scales
    domain: Domain
    timeline: Timeline
    gauge: Gauge
    observed: list[str]
    times: np.ndarray
    spacing: np.ndarray
    metrics: dict[str, Any]
    units: dict[str, str]
    fluid: dict[str, float]
    regime: Regime
    informed: Mask
    sample: Measurements | None = None
    spread: Timeline | None = None

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r}: {', '.join(self.system.fields)} of {', '.join(self.system.axes)})"

    def predict(self, quantities: Collection[str] = (), **coordinates: ArrayLike) -> Arrays:
        """The fields in the user's units at `t`, `x`, `y` and `z`, which broadcast against each other.

        Values are finite everywhere. `valid` is true in the measured fluid, within the measured period, and
        `determined` where the hidden fields rest on data as well. A run with uncertainty adds `u_std` and so on.
        `quantities` are further ones, from `Run.quantities`.
        """
        if set(coordinates) != set(self.system.axes):
            given = ", ".join(coordinates) or "nothing"
            raise HiddenflowError(f"this run is a function of {', '.join(self.system.axes)}, but got {given}")
        columns = np.broadcast_arrays(*(np.asarray(coordinates[axis], float) for axis in self.system.axes))
        result: Arrays = {}
        for start in range(0, max(1, columns[0].size), _CHUNK):
            points = np.stack([column.flat[start : start + _CHUNK] for column in columns], axis=1)
            if not np.isfinite(points).all():
                raise HiddenflowError("coordinates must be finite")
            for name, chunk in self.diagnose(points, quantities).items():
                if name not in result:
                    result[name] = np.empty(columns[0].shape, chunk.dtype)
                result[name].reshape(-1)[start : start + _CHUNK] = chunk
        return result

    def diagnose(self, points: np.ndarray, quantities: Collection[str] | None = None) -> Arrays:
        """`predict` at rows of ([t,] x, y[, z]); by default with the vorticity and the residuals."""
        chosen = self.check_quantities(quantities)
        flow = self.local_flow(points, self._channels(chosen))
        result = dict(flow.fields)
        for name in chosen:
            result |= self._residual_values(points, flow) if name == "residuals" else QUANTITIES[name].compute(flow)
        return result

    @cached_property
    def quantities(self) -> list[str]:
        """The derived quantities that this run can give."""
        is_calibrated = all(self.units.get(kind, SI[kind]) == SI[kind] for kind in ("time", "length", "velocity"))
        has_time = not self.regime.separate_frames and is_calibrated
        known = {*self.system.fields, *self.fluid, *["time"] * has_time}
        names = [name for name, each in QUANTITIES.items() if known >= {*each.needs, *self.system.velocity}]
        return names + ["residuals"] * bool(self.system.equations)

    def check_quantities(self, names: Collection[str] | None) -> list[str]:
        if names is None:
            return [name for name in ("vorticity", "residuals") if name in self.quantities]
        names = [names] if isinstance(names, str) else list(names)
        if unknown := set(names) - {*self.quantities, "all"}:
            raise HiddenflowError(
                f"this run cannot give {min(unknown)}; it gives {', '.join(self.quantities) or 'none'}"
            )
        return self.quantities if "all" in names else names

    def unit(self, name: str) -> str:
        """The unit of an axis, or of anything that `predict` returns; empty if it has none or it is not known."""
        name = name.removesuffix("_approximate")
        if name.startswith("residual_"):
            unit = _RESIDUAL_UNITS.get(name.split("_")[1], "")
        elif derived := QUANTITIES.get(name) or QUANTITIES.get(name[:-2]):
            unit = derived.unit
        else:
            return unit_label(name, self.units)
        length, _, per = self.units.get("velocity", "m/s").partition("/")
        return unit.replace("/s", f"/{per}") if per and length == self.units["length"] else ""

    def section(self, axis: str, position: float) -> Box:
        """The domain's box, flattened onto a plane across `axis`."""
        if axis not in self.system.space:
            raise HiddenflowError(f"a plane lies across one of {', '.join(self.system.space)}, not {axis}")
        i, lower, upper = self.system.space.index(axis), self.domain.box.lower.copy(), self.domain.box.upper.copy()
        if not lower[i] <= position <= upper[i]:
            raise HiddenflowError(f"{axis}={position} is outside the domain, {lower[i]:g} to {upper[i]:g}")
        lower[i] = upper[i] = position
        return Box(lower, upper)

    def local_flow(self, points: np.ndarray, channels: Channels | None = None) -> LocalFlow:
        """The fields and their derivatives; by default, the first along every axis."""
        channels = channels or Channels(tuple(range(len(self.system.axes))))
        scaled = self.scales.to_network(self.system.axes, points)
        jets = self.timeline.evaluate(scaled, channels)
        names = self.system.fields
        fields = {
            name: self.scales.offset[name] + self.scales.unit[name] * jets[0, :, i].astype(float)
            for i, name in enumerate(names)
        }
        self.gauge.apply(fields, points)
        fields |= self._trust(points)
        if self.spread:
            deviations = np.exp(self.spread.evaluate(scaled)[0].astype(float))
            deviations = np.where(fields["valid"][:, None], deviations, np.maximum(deviations, 1))
            fields |= {f"{name}_std": self.scales.unit[name] * deviations[:, i] for i, name in enumerate(names)}
        return LocalFlow(self.system, self.scales, self.fluid, fields, jets, channels)

    def _trust(self, points: np.ndarray) -> Arrays:
        valid = self.domain.contains(points[:, -self.domain.dim :])
        determined = self.informed.contains(points)
        if len(times := self.times):
            slack = 1e-6 * (np.ptp(times) or abs(times[0]))
            valid &= (points[:, 0] >= times[0] - slack) & (points[:, 0] <= times[-1] + slack)
        if len(times) > 1 and (self.regime.separate_frames or np.diff(times).max() > 2 * self._reach):
            after = np.searchsorted(times, points[:, 0]).clip(1, len(times) - 1)
            distance = np.minimum(np.abs(points[:, 0] - times[after - 1]), np.abs(times[after] - points[:, 0]))
            valid &= (distance <= slack) | (not self.regime.separate_frames)
            determined &= distance <= self._reach
        return {"valid": valid, "determined": valid & determined}

    @cached_property
    def _reach(self) -> float:
        """How far into a gap in the record the flow is still determined."""
        return max(_LONGEST_GAP / 2 * float(np.median(np.diff(self.times))), 0.05 * self.scales.unit["t"])

    def _channels(self, quantities: list[str]) -> Channels:
        axes = self.system.axes if "acceleration" in quantities else self.system.space if quantities else []
        if "residuals" in quantities:
            return self.residuals.channels
        return Channels(tuple(map(self.system.axes.index, axes)))

    def _residual_values(self, points: np.ndarray, flow: LocalFlow) -> Arrays:
        scaled = torch.as_tensor(self.scales.to_network(self.system.axes, points))
        rows = self.residuals(scaled, torch.as_tensor(flow.jets).double()).numpy()
        return {f"residual_{name}": row for name, row in zip(self.system.equations, rows, strict=True)}

    @cached_property
    def residuals(self) -> Residuals:
        channels = Channels.for_system(self.system, also=tuple(self.system.axes))
        return Residuals(self.system, self.scales, self.coefficients, channels)
