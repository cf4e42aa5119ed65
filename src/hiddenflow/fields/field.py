"""What every representation of a flow can do. Points are rows of ([t,] x, y[, z]), all in the network's units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from torch import Tensor

from hiddenflow.fields.jets import Kernels
from hiddenflow.physics.channels import VALUES, Channels

State = dict[str, Any]


class Field:
    """Values and derivatives at points."""

    kind: ClassVar[str]

    def evaluate(self, points: np.ndarray, channels: Channels = VALUES) -> np.ndarray:
        """Jets, shaped (channel, point, field)."""
        raise NotImplementedError

    def state(self) -> State:
        """Plain values and arrays, with the `kind`."""
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: State) -> Self:
        raise NotImplementedError

    def describe(self) -> str:
        return self.kind

    @property
    def trained(self) -> "Field":
        """The part that a solver fitted."""
        return self


class TrainableField(Field):
    """A field that is also a `torch.nn.Module`. `width` is that of its matrices, and a solver may replace `kernels`."""

    inputs: int
    width: int
    kernels: Kernels

    def jets(self, points: Tensor, channels: Channels = VALUES) -> Tensor:
        """`evaluate` on the device, with gradients for the parameters."""
        raise NotImplementedError

    def holding(self, state: State) -> Self:
        """Take the parameters of `state`, in place."""
        raise NotImplementedError


Kind = TypeVar("Kind", bound=type[Field])
_KINDS: dict[str, type[Field]] = {}


def register(kind: str) -> Callable[[Kind], Kind]:
    def add(cls: Kind) -> Kind:
        cls.kind, _KINDS[kind] = kind, cls
        return cls

    return add


def field_from(state: State) -> Field:
    return _KINDS[state["kind"]].from_state(state)


@register("sum")
@dataclass
class Sum(Field):
    """A trained field, and what was added afterwards to its first outputs."""

    parts: list[Field]

    def evaluate(self, points: np.ndarray, channels: Channels = VALUES) -> np.ndarray:
        total, *others = (part.evaluate(points, channels) for part in self.parts)
        for jets in others:
            total[..., : jets.shape[2]] += jets
        return total

    def state(self) -> State:
        return {"kind": self.kind, "parts": [part.state() for part in self.parts]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(list(map(field_from, state["parts"])))

    def describe(self) -> str:
        return " plus a ".join(part.describe() for part in self.parts)

    @property
    def trained(self) -> Field:
        return self.parts[0]
