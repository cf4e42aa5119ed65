"""What all terms share."""

import numpy as np
import torch
from torch import Tensor


class Term(torch.nn.Module):
    """Losses at points drawn from a pool of rows, each of which starts with a point in the network's units.

    Calling a term on a batch of rows, and on the field's jets at their `points`, gives one loss for each of `names`.
    A term that `needs_derivatives` gets them, and one that `holds_everywhere` is given those of all such terms.
    """

    rows: Tensor
    needs_derivatives = False
    holds_everywhere = False

    def __init__(self, names: list[str], rows: np.ndarray, batch: int) -> None:
        super().__init__()
        self.names, self.batch = names, batch
        self.register_buffer("rows", torch.as_tensor(rows, dtype=torch.float32))

    def draw(self) -> Tensor:
        return self.rows.index_select(0, torch.randint(len(self.rows), (self.batch,), device=self.rows.device))

    def points(self, centers: Tensor) -> Tensor:
        """Where the field is needed, given the points with which a batch's rows start."""
        return centers

    def learnt(self) -> dict[str, float]:
        """Its own unknowns as they now stand, in the user's units."""
        return {}

    def hold(self, **numbers: np.ndarray | list[float] | float) -> None:
        """Keep numbers as buffers, so that compiled and captured steps read them and do not bake them in."""
        for name, value in numbers.items():
            self.register_buffer(name, torch.as_tensor(np.asarray(value), dtype=torch.float32))


def batch_of(count: float) -> int:
    """A multiple of 16, which the matrix products run fastest on."""
    return 16 * max(1, round(count / 16))
