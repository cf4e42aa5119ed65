"""Draw a term's rows more often where its loss is large, and weigh them so that the loss stays the same on average.

Even draws seldom meet a small vortex, so its gradient would be lost in the scatter of the batches.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

CELLS = 8192  # more single out smaller features, and each is then judged by fewer draws
EVEN_SHARE = 0.4  # of the draws; with less, a cell that seemed easy would weigh much when it is drawn
_MEMORY = 0.5  # of the losses so far, at each renewal
_PRIOR_DRAWS = 0.5  # at the mean loss, which every cell is given
_BITS = 8  # of each coordinate, which tell more places apart than there are cells


class Batch(NamedTuple):
    rows: Tensor
    weights: Tensor
    cells: Tensor


class Sampler(torch.nn.Module):
    """Splits the rows at `points` into `cells` of equally many neighbours. With one cell, every draw is even.

    A batch is spread over the cells as evenly as their `chances` allow. `tally` holds each one's losses and draws.
    """

    order: Tensor
    strata: Tensor
    chances: Tensor
    bounds: Tensor
    tally: Tensor

    def __init__(self, points: np.ndarray, batch: int, cells: int) -> None:
        super().__init__()
        for name, values in {
            "order": torch.as_tensor(_neighbours_together(points)),
            "strata": torch.arange(float(batch)),
            "chances": torch.empty(cells),
            "bounds": torch.empty(cells - 1),
            "tally": torch.zeros(2, cells),
        }.items():
            self.register_buffer(name, values, persistent=False)
        self._follow_tally()

    def draw(self, rows: Tensor) -> Batch:
        cells = torch.searchsorted(self.bounds, self.strata + torch.rand_like(self.strata))
        places = torch.randint_like(cells, len(rows)).add_(cells, alpha=len(rows)) // len(self.chances)
        chosen = rows.index_select(0, self.order.index_select(0, places))
        return Batch(chosen, 1 / self.chances.index_select(0, cells), cells)

    def note(self, batch: Batch, losses: Tensor) -> None:
        self.tally.index_add_(1, batch.cells, torch.stack([losses, torch.ones_like(losses)]))

    def renew(self) -> None:
        """Follow the losses that were noted, and forget some of them."""
        self.tally *= _MEMORY
        self._follow_tally()

    def restore(self, state: dict[str, Tensor]) -> None:
        for name, saved in state.items():
            getattr(self, name).copy_(saved)
        self._spread()

    def state(self) -> dict[str, Tensor]:
        return {"tally": self.tally, "chances": self.chances}

    def _follow_tally(self) -> None:
        """Chances in proportion to the root of the loss give the gradient the least scatter. Their mean is 1."""
        losses, draws = self.tally
        usual = losses.sum() / draws.sum().clamp(min=1) + 1e-30
        sizes = torch.sqrt((losses / usual + _PRIOR_DRAWS) / (draws + _PRIOR_DRAWS))
        self.chances.copy_(EVEN_SHARE + (1 - EVEN_SHARE) * sizes / sizes.mean())
        self._spread()

    def _spread(self) -> None:
        self.bounds.copy_(self.chances[:-1].double().cumsum(0) * (len(self.strata) / len(self.chances)))


def _neighbours_together(points: np.ndarray) -> np.ndarray:
    """The order of the points along a Z-order curve."""
    offsets, dim = points - points.min(axis=0), points.shape[1]
    levels = (offsets * ((2**_BITS - 0.5) / (offsets.max() or 1))).astype(np.uint8)
    bits = np.arange(_BITS)
    spaced = ((np.arange(2**_BITS)[:, None] >> bits & 1) << bits * dim).sum(axis=1)  # with room for other axes' bits
    return np.argsort(spaced[levels] @ 2 ** np.arange(dim), kind="stable")
