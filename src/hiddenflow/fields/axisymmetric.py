"""A network for a round flow, which is regular on its axis by construction."""

from typing import Any

import torch
from torch import Tensor

from hiddenflow.fields.field import register
from hiddenflow.fields.jets import Pass, seed
from hiddenflow.fields.network import FieldNetwork
from hiddenflow.physics.channels import Channels

_CORE = 0.15  # of the length scale; less resolves a thinner core, but makes the network bend sharply at the axis


@register("axisymmetric_mlp")
class AxisymmetricNetwork(FieldNetwork):
    """The network sees s = sqrt(x**2 + core**2) for the radius x, so its outputs are even in x. Those listed in `odd`
    are multiplied by x / s. The radius is the last input but one."""

    is_odd: Tensor

    def __init__(self, *shape: Any, odd: list[int], core: float = _CORE, **named: Any) -> None:
        super().__init__(*shape, **named)
        self.core = core
        self.architecture |= {"odd": list(odd), "core": core}
        self.register_buffer("is_odd", torch.tensor([i in odd for i in range(self.architecture["outputs"])]))

    def forward(self, points: Tensor) -> Tensor:
        x = points[:, -2:-1]
        s = torch.sqrt(x * x + self.core**2)
        values = super().forward(torch.cat([points[:, :-2], s, points[:, -1:]], dim=1))
        return torch.where(self.is_odd, values * x / s, values)

    def _propagate(self, points: Tensor, channels: Channels, through: Pass, layers: list[Tensor]) -> Tensor:
        column, x = self.inputs - 2, points[:, -2:-1]
        s = torch.sqrt(x * x + self.core**2)
        slope, curvature = x / s, self.core**2 / s**3
        jets = seed(points, channels)
        jets[0, :, column:-1] = s
        if column in channels.first:
            radial = channels.first.index(column)
            jets[1 + radial, :, column:-1] = slope
            for channel, pairs in enumerate(channels.second, 1 + len(channels.first)):
                jets[channel, :, column:-1] = pairs.count((radial, radial)) * curvature
        jets = through(jets, self.activation, channels, layers)
        factor = torch.where(self.is_odd, slope, 1)
        derivatives = (self.is_odd * curvature, self.is_odd * (-3 * curvature * slope / s))
        return torch.stack(channels.times_factor(jets.unbind(), column, factor, *derivatives))
