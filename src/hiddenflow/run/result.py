"""The fitted flow."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from hiddenflow.errors import HiddenflowError
from hiddenflow.geometry import Domain
from hiddenflow.model.channels import Channels
from hiddenflow.model.network import FieldNetwork
from hiddenflow.model.residuals import Residuals
from hiddenflow.physics.system import System
from hiddenflow.run.gauge import Gauge
from hiddenflow.scales import Scales

_CHUNK = 2**16


@dataclass(repr=False)
class Run:
    """A flow that can be evaluated anywhere. `times` are the measured ones, and `spacing` the data's resolution."""

    path: Path
    system: System
    coefficients: dict[str, float]
    scales: Scales
    domain: Domain
    network: FieldNetwork
    gauge: Gauge
    observed: list[str]
    times: np.ndarray
    spacing: np.ndarray
    metrics: dict[str, Any]

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r}: {', '.join(self.system.fields)} of {', '.join(self.system.axes)})"

    def predict(self, **coordinates: ArrayLike) -> dict[str, np.ndarray]:
        """The fields in the user's units at `t`, `x`, `y` and `z`, which broadcast against each other.

        Values are finite everywhere. `valid` is true in the measured fluid, within the measured period.
        """
        if set(coordinates) != set(self.system.axes):
            given = ", ".join(coordinates) or "nothing"
            raise HiddenflowError(f"this run is a function of {', '.join(self.system.axes)}, but got {given}")
        columns = np.broadcast_arrays(*(np.asarray(coordinates[axis], float) for axis in self.system.axes))
        result = {name: np.empty(columns[0].shape) for name in self.system.fields}
        result["valid"] = np.empty(columns[0].shape, bool)
        for start in range(0, columns[0].size, _CHUNK):
            points = np.stack([column.flat[start : start + _CHUNK] for column in columns], axis=1)
            if not np.isfinite(points).all():
                raise HiddenflowError("coordinates must be finite")
            values = self.network.evaluate(self.scales.to_network(self.system.axes, points))[0]
            for name, chunk in self._fields(points, values).items():
                result[name].reshape(-1)[start : start + _CHUNK] = chunk
        return result

    def diagnose(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """The fields, `valid`, the vorticity's components and each residual, at rows of ([t,] x, y[, z])."""
        system = self.system
        scaled = self.scales.to_network(system.axes, points)
        jets = self.network.evaluate(scaled, self._channels)
        result = self._fields(points, jets[0])
        if set(system.velocity) <= set(system.fields):
            index = self._channels.index(system.axes)
            component = dict(zip(system.space, system.velocity, strict=True))

            def slope(of: str, along: str) -> np.ndarray:
                unit = self.scales.unit_of(f"{component[of]}__{along}")
                return unit * jets[index[(along,)], :, system.fields.index(component[of])]

            for axis, a, b in ("xyz", "yzx", "zxy") if "z" in system.space else ("zxy",):
                result[f"vorticity_{axis}"] = slope(b, a) - slope(a, b)
        if system.equations:
            residuals = self._residuals(torch.as_tensor(scaled), torch.as_tensor(jets).double()).numpy()
            result |= {f"residual_{name}": row for name, row in zip(system.equations, residuals, strict=True)}
        return result

    def _fields(self, points: np.ndarray, values: np.ndarray) -> dict[str, np.ndarray]:
        fields = dict(zip(self.system.fields, self.scales.to_user(self.system.fields, values).T, strict=True))
        self.gauge.apply(fields, points)
        fields["valid"] = self.domain.contains(points[:, -self.domain.dim :])
        if len(self.times):
            slack = 1e-6 * (np.ptp(self.times) or abs(self.times[0]))
            fields["valid"] &= (points[:, 0] >= self.times[0] - slack) & (points[:, 0] <= self.times[-1] + slack)
        return fields

    @cached_property
    def _channels(self) -> Channels:
        return Channels.for_system(self.system, also=tuple(self.system.space))

    @cached_property
    def _residuals(self) -> Residuals:
        return Residuals(self.system, self.scales, self.coefficients, self._channels)
