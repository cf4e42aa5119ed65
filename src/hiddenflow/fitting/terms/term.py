"""What all terms share."""

import numpy as np
import torch
from torch import Tensor

from hiddenflow.fitting.terms.sampler import Batch, Sampler
from hiddenflow.fitting.terms.stage import Stage


class Term(torch.nn.Module):
    """Losses at points drawn from a pool of rows, each of which starts with a point in the network's units.

    Calling a term on a batch of rows, and on the field's jets at their `points`, gives losses shaped (name, row).
    A term that `needs_derivatives` gets them. One that `holds_everywhere` is given the points and jets of all such
    terms, and gives losses shaped (name, point).
    """

    rows: Tensor
    needs_derivatives = False
    holds_everywhere = False
    looks = 1  # points for each row

    def __init__(self, stage: Stage, names: list[str], rows: np.ndarray, batch: int) -> None:
        super().__init__()
        self.names, self.batch, self.inputs = names, batch, len(stage.physics.system.axes)
        self.register_buffer("rows", torch.as_tensor(rows, dtype=torch.float32))
        self.sampler = Sampler(rows[:, : self.inputs], batch, stage.cells)

    def draw(self) -> Batch:
        return self.sampler.draw(self.rows)

    def points(self, rows: Tensor) -> Tensor:
        """Where the field is needed for a batch of rows, look by look."""
        return rows[:, : self.inputs]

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
