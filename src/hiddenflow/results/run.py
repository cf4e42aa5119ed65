"""The fitted flow."""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import SI, unit_label
from hiddenflow.fields import Blend, Channels
from hiddenflow.fitting.residuals import Residuals
from hiddenflow.geometry import Domain, Mask
from hiddenflow.physics.physics import Physics
from hiddenflow.physics.scales import Scales
from hiddenflow.physics.system import System
from hiddenflow.results.derived import QUANTITIES, Arrays, LocalFlow
from hiddenflow.results.diagnostics import Diagnostics
from hiddenflow.results.gauge import Gauge
from hiddenflow.results.kept import Sample

_CHUNK = 2**16  # points at once; their derivatives take a few tens of megabytes
_LONGEST_GAP = 4  # in usual frame intervals; a field that bridges more is a guess


@dataclass(repr=False)
class Run:
    """A flow that can be evaluated anywhere.

    `times` are the measured ones, and `spacing` the data's resolution. `informed` marks the points ([t,] x, y[, z]) at
    which the measurements bear on the hidden fields, and `samples` are a bounded part of each instrument's. `spread`
    gives the logarithm of each field's standard deviation, in the network's units. `unseen_pressure` is the deviation
    that a plane of a 3-D flow leaves in its pressure, however well it is fitted.
    """

    path: Path
    physics: Physics
    field: Blend
    gauge: Gauge
    diagnostics: Diagnostics
    observed: list[str]
    times: np.ndarray
    spacing: np.ndarray
    informed: Mask
    samples: dict[str, Sample] = dataclasses.field(default_factory=dict)
    spread: Blend | None = None
    unseen_pressure: float = 0.0

    @property
    def system(self) -> System:
        return self.physics.system

    @property
    def scales(self) -> Scales:
        return self.physics.scales

    @property
    def domain(self) -> Domain:
        return self.physics.domain

    @property
    def coefficients(self) -> dict[str, float]:
        """What the equations use of the fluid, with any that were learnt."""
        return self.physics.coefficients

    @property
    def fluid(self) -> dict[str, float]:
        return self.physics.fluid

    @property
    def metrics(self) -> dict[str, Any]:
        """The diagnostics as plain data."""
        return self.diagnostics.as_plain()

    @property
    def trained(self) -> "Run":
        """Without any detail that was added to the networks, and that the equations were not asked to hold for."""
        return dataclasses.replace(self, field=self.field.trained)

    def __repr__(self) -> str:
        title = f"Run({str(self.path)!r}: {', '.join(self.system.fields)} of {', '.join(self.system.axes)})"
        return "\n".join([title, *(verdict.lines() if (verdict := self.diagnostics.verdict) else ())])

    def predict(self, quantities: Collection[str] = (), **coordinates: ArrayLike) -> Arrays:
        """The fields in the user's units at `t`, `x`, `y` and `z`, which broadcast against each other.

        Values are finite everywhere. `valid` is true in the measured fluid, within the measured period, and
        `determined` where the hidden fields rest on data as well. A run with uncertainty adds `u_std` and so on,
        and a plane of a 3-D flow always has `p_std`.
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
            result |= self._residual_values(flow) if name == "residuals" else QUANTITIES[name].compute(flow)
        return result

    @cached_property
    def quantities(self) -> list[str]:
        """The derived quantities that this run can give."""
        is_calibrated = all(
            self.physics.units.get(kind, SI[kind]) == SI[kind] for kind in ("time", "length", "velocity")
        )
        known = {*self.system.fields, *self.fluid}
        if is_calibrated and self.physics.scope.resolves_time:
            known.add("time")
        names = [name for name, each in QUANTITIES.items() if known >= {*each.needs, *self.system.velocity}]
        return [*names, "residuals"] if self.system.equations else names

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
        name, units = name.removesuffix("_approximate"), self.physics.units
        if name.startswith("residual_") and (equation := name.removeprefix("residual_")) in self.system.equations:
            unit = self.system.residual_unit(equation)
        elif derived := QUANTITIES.get(name) or QUANTITIES.get(name[:-2]):
            unit = derived.unit
        else:
            return unit_label(name, units)
        length, _, per = units.get("velocity", "m/s").partition("/")
        return unit.replace("/s", f"/{per}") if per and length == units["length"] else ""

    def local_flow(self, points: np.ndarray, channels: Channels | None = None) -> LocalFlow:
        """The fields and their derivatives; by default, the first along every axis."""
        channels = channels or Channels(tuple(range(len(self.system.axes))))
        scaled = self.scales.to_network(self.system.axes, points)
        scaled = self.system.coordinates.regular(scaled) if channels.first else scaled
        jets = self.field.evaluate(scaled, channels)
        names = self.system.fields
        fields = {
            name: self.scales.offset[name] + self.scales.unit[name] * jets[0, :, i].astype(float)
            for i, name in enumerate(names)
        }
        self.gauge.apply(fields, points)
        fields |= self._trust(points)
        if self.spread:
            deviations = np.exp(
                self.spread.evaluate(self.scales.to_network(self.system.axes, self._folded(points)))[0].astype(float)
            )
            deviations = np.where(fields["valid"][:, None], deviations, np.maximum(deviations, 1))
            fields |= {f"{name}_std": self.scales.unit[name] * deviations[:, i] for i, name in enumerate(names)}
        if self.unseen_pressure:
            fields["p_std"] = np.hypot(fields.get("p_std", np.zeros(len(points))), self.unseen_pressure)
        return LocalFlow(self.physics, fields, scaled, jets, channels)

    def _folded(self, points: np.ndarray) -> np.ndarray:
        dim = self.domain.dim
        return (
            np.column_stack([points[:, :-dim], self.domain.folded(points[:, -dim:])])
            if self.domain.is_round
            else points
        )

    def _trust(self, points: np.ndarray) -> Arrays:
        valid = self.domain.contains(points[:, -self.domain.dim :])
        determined = self.informed.contains(self._folded(points))
        if len(times := self.times):
            slack = 1e-6 * (np.ptp(times) or abs(times[0]))
            valid &= (points[:, 0] >= times[0] - slack) & (points[:, 0] <= times[-1] + slack)
        resolves_time = self.physics.scope.resolves_time
        if len(times) > 1 and (not resolves_time or np.diff(times).max() > 2 * self._reach):
            after = np.searchsorted(times, points[:, 0]).clip(1, len(times) - 1)
            distance = np.minimum(np.abs(points[:, 0] - times[after - 1]), np.abs(times[after] - points[:, 0]))
            valid &= (distance <= slack) | resolves_time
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

    def _residual_values(self, flow: LocalFlow) -> Arrays:
        rows = self.residuals(torch.as_tensor(flow.points), torch.as_tensor(flow.jets).double()).numpy()
        return {f"residual_{name}": row for name, row in zip(self.system.equations, rows, strict=True)}

    @cached_property
    def residuals(self) -> Residuals:
        channels = Channels.for_system(self.system, also=tuple(self.system.axes))
        return Residuals(self.system, self.scales, self.coefficients, channels)
