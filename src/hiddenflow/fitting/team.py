"""The processes that share a fit, as `torchrun` starts them."""

import os
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from hiddenflow.fitting.devices import choose_device

_PATIENCE = timedelta(days=7)  # ranks that fit separate windows wait for the slowest


@dataclass(frozen=True)
class Team:
    """Gradients travel through the default process group; `group` carries small messages between the hosts."""

    rank: int = 0
    size: int = 1
    group: Any = None

    @classmethod
    def assemble(cls, device: str) -> "Team":
        """`device` is the setting `train.device`."""
        if int(os.environ.get("WORLD_SIZE", 1)) == 1:
            return cls()
        if choose_device(device).type == "cuda":
            from physicsnemo.distributed import DistributedManager

            if not DistributedManager.is_initialized():
                DistributedManager.initialize()
        elif not dist.is_initialized():  # PhysicsNeMo would choose NCCL wherever it sees a GPU
            dist.init_process_group("gloo")
        return cls(dist.get_rank(), dist.get_world_size(), dist.new_group(backend="gloo", timeout=_PATIENCE))

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def greatest(self, *numbers: float) -> list[float]:
        """Each number's maximum over the ranks."""
        if self.size == 1:
            return list(numbers)
        values = torch.tensor(numbers, dtype=torch.float64)
        dist.all_reduce(values, dist.ReduceOp.MAX, self.group)
        return values.tolist()

    def from_leader(self, text: str) -> str:
        """The leader's `text`, once every rank has got here."""
        message = [text]
        if self.size > 1:
            self.greatest(0)
            dist.broadcast_object_list(message, 0, self.group)
        return message[0]
