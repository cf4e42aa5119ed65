"""What all constraints share."""

import numpy as np
import torch
from torch import Tensor


class Constraint(torch.nn.Module):
    """Loss terms at points drawn from a pool of rows, each of which starts with a point in the network's units.

    Calling a constraint on a batch of rows and the network's jets there gives one loss for each of `names`.
    """

    rows: Tensor

    def __init__(self, names: list[str], rows: np.ndarray, batch: int) -> None:
        super().__init__()
        self.names, self.batch = names, batch
        self.register_buffer("rows", torch.as_tensor(rows, dtype=torch.float32))

    def draw(self) -> Tensor:
        return self.rows.index_select(0, torch.randint(len(self.rows), (self.batch,), device=self.rows.device))

    def hold(self, **numbers: np.ndarray | list[float] | float) -> None:
        """Keep numbers as buffers, so that compiled and captured steps read them and do not bake them in."""
        for name, value in numbers.items():
            self.register_buffer(name, torch.as_tensor(np.asarray(value), dtype=torch.float32))


def resample(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` flat indices in proportion to `weights`, spread as evenly as chance allows."""
    cumulative = np.cumsum(weights, dtype=float)
    return np.searchsorted(cumulative, (np.arange(count) + rng.random(count)) * (cumulative[-1] / count), side="left")
