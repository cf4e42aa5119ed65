"""How a particle's step is seen: as the distance that the flow carries it between two recorded positions."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from hiddenflow.instruments.sight import Sight
from hiddenflow.physics.channels import Channels
from hiddenflow.physics.physics import Physics

if TYPE_CHECKING:
    from hiddenflow.instruments.instrument import Instrument


class AdvectedSight(Sight):
    """The mean velocity over a step, from the flow's velocity and acceleration at its two ends.

    That is Hermite's rule, which is exact for a path of the fourth degree. A place is the middle of the step's chord,
    half of that chord, and the step's duration in the user's units. A bare point is a step of no length.
    """

    def __init__(self, instrument: "Instrument", physics: Physics, has_own_level: bool) -> None:
        super().__init__(instrument, physics, has_own_level)
        self.channels = Channels(tuple(range(self.inputs)))

    @property
    def looks(self) -> int:
        return 2

    def points(self, places: Tensor) -> Tensor:
        middle, half, _ = self._parts(places)
        return torch.cat([middle - half, middle + half])

    def _seen(self, jets: Tensor, places: Tensor) -> Tensor:
        values = jets[0, :, : len(self.fields)].view(2, -1, len(self.fields)).mean(dim=0)
        before, after = self._acceleration(jets).chunk(2)
        bend = self._parts(places)[2] / 12 * (before - after) / self.field_scaling[1, : self.dim]
        columns = [*(values[:, : self.dim] + bend).unbind(1), *values[:, self.dim :].unbind(1)]
        return torch.stack([columns[self.fields.index(name)] for name in self.recorded], dim=1)

    def _parts(self, places: Tensor) -> tuple[Tensor, ...]:
        padded = torch.nn.functional.pad(places, (0, 2 * self.inputs + 1 - places.shape[1]))
        return padded.split([self.inputs, self.inputs, 1], dim=1)
