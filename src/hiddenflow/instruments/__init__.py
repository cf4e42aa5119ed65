"""How each instrument sees the flow, its noise and its held-out part. Importing a kind here registers it."""

from hiddenflow.instruments.bos.rig import Rig
from hiddenflow.instruments.instrument import KINDS, Instrument, register

__all__ = ["KINDS", "Instrument", "Rig", "register"]
