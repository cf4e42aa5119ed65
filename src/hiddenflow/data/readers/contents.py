"""What a reader found, before its names and units are interpreted."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Contents:
    """`arrays` are NumPy arrays or `Stack`s, and a gridded one is shaped ([t,] [z,] y, x).

    `y_axis` is "up" or "down" where the format says which. `pulse` is the pulse separation in seconds.
    `plain` marks the forms that are SI if their names are bare. `one_grid` marks those whose files share a grid.
    `dimensions` has the names of an array's dimensions, if the file gives them, and `usual_order` their order if not.
    """

    format: str
    arrays: dict[str, Any]
    units: dict[str, str] = field(default_factory=dict)
    y_axis: str | None = None
    pulse: float | None = None
    plain: bool = False
    one_grid: bool = True
    dimensions: dict[str, tuple[str, ...]] = field(default_factory=dict)
    usual_order: str = "tzyx"


@dataclass
class Stack:
    """An array that stays in its file, and is read in slices along its first dimension."""

    shape: tuple[int, ...]
    read: Callable[[slice], np.ndarray]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, frames: slice) -> np.ndarray:
        return self.read(frames)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.read(slice(None)), dtype)


def stacked(array: Any, order: Sequence[int] | None = None) -> Stack | np.ndarray:
    """A sliceable array of any library, with its dimensions in `order`."""
    if not array.shape:
        return np.asarray(array)
    axes = list(range(len(array.shape)) if order is None else order)
    if isinstance(array, Stack) and axes[0]:
        array = np.asarray(array)
    before = (slice(None),) * axes[0]
    return Stack(
        tuple(array.shape[i] for i in axes),
        lambda part: np.asarray(array[(*before, part) if before else part]).transpose(axes),
    )


def components(name: str, vectors: Any) -> dict[str, Any]:
    """An array whose last dimension holds components, as `name:0`, `name:1` and so on."""
    return {f"{name}:{i}": vectors[..., i] for i in range(vectors.shape[-1])}


def image_y_axis(y: np.ndarray) -> str | None:
    """For formats that store the top row first: up if y falls from row to row. Rising values prove nothing."""
    return "up" if y.flat[0] > y.flat[-1] else None
