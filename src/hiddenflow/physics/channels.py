"""Which derivatives travel through the network beside the value."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

from hiddenflow.physics.system import System


@dataclass(frozen=True)
class Channels:
    """The layout of a jet: the value, a first derivative for each of `first`, then one channel for each of `second`.

    `first` holds input columns. Each entry of `second` is a sum of second derivatives, given as pairs of positions
    in `first`; the Laplacian is one such sum.
    """

    first: tuple[int, ...] = ()
    second: tuple[tuple[tuple[int, int], ...], ...] = ()

    @classmethod
    def for_system(cls, system: System, also: tuple[str, ...] = ()) -> "Channels":
        """The fewest channels that give the system's derivatives, and first derivatives along the axes `also`."""
        needed = {*chain.from_iterable(system.derivatives), *also}
        first = [axis for axis in system.axes if axis in needed]
        pairs = sorted((first.index(axes[0]), first.index(axes[1])) for axes in system.derivatives if len(axes) == 2)
        second = (tuple(pairs),) if pairs and system.laplacian_suffices() else tuple((pair,) for pair in pairs)
        return cls(tuple(map(system.axes.index, first)), second)

    @property
    def count(self) -> int:
        return 1 + len(self.first) + len(self.second)

    def index(self, axes: list[str]) -> dict[tuple[str, ...], int | None]:
        """The channel of each derivative. A sum stands for its first term, and its other terms (None) are zero."""
        names = [axes[column] for column in self.first]
        channels: dict[tuple[str, ...], int | None] = {(): 0}
        channels.update(((name,), 1 + i) for i, name in enumerate(names))
        for channel, pairs in enumerate(self.second, 1 + len(names)):
            for term, (i, j) in enumerate(pairs):
                channels[names[i], names[j]] = None if term else channel
        return channels

    def times_factor(self, jets: Any, column: int, factor: Any, slope: Any, curvature: Any) -> list[Any]:
        """The channels of a field times a function of one input column, by the product rule."""
        is_along = [int(each == column) for each in self.first]
        first = [factor * jets[1 + i] + along * slope * jets[0] for i, along in enumerate(is_along)]
        second = [
            factor * jets[channel]
            + sum(slope * (is_along[i] * jets[1 + j] + is_along[j] * jets[1 + i]) for i, j in pairs)
            + sum(is_along[i] * is_along[j] for i, j in pairs) * curvature * jets[0]
            for channel, pairs in enumerate(self.second, 1 + len(is_along))
        ]
        return [factor * jets[0], *first, *second]


VALUES = Channels()
