"""A hot wire, which records the speed and not its direction: an instrument that the engine does not know."""

from typing import ClassVar

import torch

from hiddenflow.instruments import Instrument, register


@register("hot_wire")
class HotWire(Instrument):
    derived: ClassVar = {"speed": ("u", "v")}

    @staticmethod
    def observe(flow):
        return {"speed": torch.hypot(flow["u"], flow["v"])}
