"""How an instrument sees: where it looks for each sample, and what it makes of the flow there."""

from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from hiddenflow.base.names import ACCELERATION
from hiddenflow.base.settings import LEARN
from hiddenflow.instruments.offsets import has_offset_by_frame
from hiddenflow.physics.channels import VALUES, Channels
from hiddenflow.physics.physics import Physics

if TYPE_CHECKING:
    from hiddenflow.instruments.instrument import Flow, Instrument

# The optimiser moves every parameter at one rate. These are its units: larger ones learn sooner, and jitter more.
_OFFSET_BY_FRAME, _ONE_OFFSET = 0.05, 0.5  # of the scalar's scale
_FIRST_BLUR = 0.7  # of the samples' spacing, which is also the blur's unit


class Sight(torch.nn.Module):
    """The flow averaged over a window and a Gaussian, plus an offset, in the network's units.

    The mean is taken at three points along each axis, placed and weighted so that it is exact for polynomials of the
    fifth degree. An instrument that `has_own_level` is all that measures its scalar, so its offsets have zero mean.
    """

    pattern: Tensor
    window: Tensor
    blur_unit: Tensor
    offset_unit: Tensor
    scaling: Tensor
    field_scaling: Tensor
    rates: Tensor

    def __init__(self, instrument: "Instrument", physics: Physics, has_own_level: bool) -> None:
        super().__init__()
        data, settings, scales = instrument.data, instrument.settings, physics.scales
        self.recorded, self.fields = instrument.recorded, physics.system.fields
        self.inputs, self.dim = len(data.axes), len(data.space)
        is_accelerating = not set(self.recorded).isdisjoint(ACCELERATION)
        self.channels = Channels(tuple(range(self.inputs))) if is_accelerating else VALUES
        self.observe = instrument.observe if set(instrument.derived) - set(ACCELERATION) else None
        self.blurs = instrument.blurs
        self.axes = data.extended if len(data.extended) == 2 and not instrument.is_probe else data.space
        steps = [(0, -1, 1) if self.blurs and axis in self.axes else (0,) for axis in data.axes]
        blur_unit = (instrument.spacing if not instrument.is_probe else 0.02 * scales.length) / scales.length
        blur = instrument.blur / scales.length / blur_unit or (_FIRST_BLUR if settings.blur == LEARN else 0.0)
        self.blur = torch.nn.Parameter(torch.tensor([blur]), requires_grad=settings.blur == LEARN)

        self.shifts, self.has_own_level = settings.offset == LEARN, has_own_level
        is_by_frame = self.shifts and has_offset_by_frame(instrument.record, instrument.is_probe)
        offset_unit = _OFFSET_BY_FRAME if is_by_frame and data.gridded else _ONE_OFFSET
        offsets = instrument.offsets_at(data.times if is_by_frame else np.zeros(1))
        if self.shifts:
            offsets /= offset_unit * instrument.scaling(physics)[1][self.recorded.index(instrument.scalars[0])]
        self.offset = torch.nn.Parameter(torch.as_tensor(offsets, dtype=torch.float32), requires_grad=self.shifts)
        for name, numbers in {
            "pattern": list(product(*steps)),
            "window": (settings.window or 0.0) / scales.length,
            "blur_unit": blur_unit,
            "offset_unit": [offset_unit * (name in instrument.scalars) for name in self.recorded],
            "rates": [1 / scales.unit[axis] for axis in data.axes],
            "scaling": instrument.scaling(physics),
            "field_scaling": [[each[name] for name in self.fields] for each in (scales.offset, scales.unit)],
        }.items():
            self.register_buffer(name, torch.as_tensor(np.array(numbers), dtype=torch.float32))

    @property
    def looks(self) -> int:
        """At how many points for each sample."""
        return len(self.pattern)

    def deviation(self) -> Tensor:
        """The Gaussian's standard deviation."""
        return self.blur_unit * self.blur[0].abs()

    def variance(self) -> Tensor:
        """Of the window and the Gaussian together, along one axis."""
        return self.window**2 / 12 + self.deviation() ** 2

    def offsets(self, frames: Tensor) -> Tensor:
        """Shaped (sample, quantity)."""
        offsets = self.offset - self.offset.mean() if self.has_own_level else self.offset
        return offsets.index_select(0, frames.clamp(max=len(offsets) - 1))[:, None] * self.offset_unit

    def points(self, places: Tensor) -> Tensor:
        """Where it looks, for samples at `Samples.places`."""
        if not self.blurs:
            return places
        return (places + self._reach() * self.pattern[:, None]).flatten(0, 1)

    def forward(self, jets: Tensor, places: Tensor, frames: Tensor | None = None) -> Tensor:
        """The recorded quantities of each sample, from the jets at its `points`. Without `frames`, no offsets."""
        seen = self._seen(jets, places)
        return seen + self.offsets(frames) if self.shifts and frames is not None else seen

    @torch.no_grad()
    def read(self, flow: "Flow", places: np.ndarray, frames: np.ndarray | None = None) -> np.ndarray:
        """The whole of it, on arrays."""
        where = torch.as_tensor(places, device=self.pattern.device)
        jets = torch.as_tensor(flow(self.points(where).cpu().numpy(), self.channels), device=where.device)
        numbers = None if frames is None else torch.as_tensor(frames, device=where.device).long()
        return self(jets, where, numbers).cpu().numpy()

    def _seen(self, jets: Tensor, places: Tensor) -> Tensor:
        values = jets[0, :, : len(self.fields)]
        columns = dict(zip(self.fields, values.unbind(1), strict=True))
        if self.channels.first:
            for name, found in zip(ACCELERATION, self._acceleration(jets).unbind(1), strict=False):
                if name in self.recorded:
                    columns[name] = found / self.scaling[1, self.recorded.index(name)]
        if self.observe:
            flow = (self.field_scaling[0] + self.field_scaling[1] * values).unbind(1)
            for name, found in self.observe(dict(zip(self.fields, flow, strict=True))).items():
                if name in self.recorded:
                    columns[name] = found / self.scaling[1, self.recorded.index(name)]
        seen = torch.stack([columns[name] for name in self.recorded], dim=1)
        if self.blurs:
            side, off_center = self.variance() / (2 * self._reach() ** 2), self.pattern.abs().sum(dim=1)
            weights = side**off_center * (1 - 2 * side) ** (len(self.axes) - off_center)
            seen = (weights[:, None, None] * seen.view(self.looks, -1, len(self.recorded))).sum(dim=0)
        return seen

    def _acceleration(self, jets: Tensor) -> Tensor:
        """Of the fluid, in the user's units, from jets that start with the derivatives along every axis."""
        offsets, units = self.field_scaling[:, : self.dim]
        velocity = offsets + units * jets[0, :, : self.dim]
        slopes = jets[1 : 1 + self.inputs, :, : self.dim] * self.rates[:, None, None]
        in_time, in_space = slopes[: -self.dim], slopes[-self.dim :]
        return units * (in_time.sum(dim=0) + (velocity.T[:, :, None] * in_space).sum(dim=0))

    def _reach(self) -> Tensor:
        """The root of the fourth moment over the second. A blur is learnt through the weights alone."""
        box, gaussian = self.window**2, self.deviation().detach() ** 2 + 1e-12
        return torch.sqrt((box**2 / 80 + box * gaussian / 2 + 3 * gaussian**2) / (box / 12 + gaussian))
