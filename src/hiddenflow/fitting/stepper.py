"""One training step, with no exchange between host and device; on CUDA it is replayed from a graph."""

from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel

from hiddenflow.fitting.objective import Objective
from hiddenflow.fitting.optimizers import Optimizer

_STEPS_BEFORE_CAPTURE = 3  # in which the optimiser makes its tensors
_REFRESH_STEPS = {"cpu": 10, "cuda": 40}  # fresher bases give better steps, and on a GPU each costs many


class Stepper:
    """If `is_shared`, the gradient is averaged over the ranks by DDP, which runs outside any graph."""

    def __init__(self, objective: Objective, optimizer: str, is_shared: bool = False) -> None:
        self.objective = objective
        self.shared = DistributedDataParallel(objective, broadcast_buffers=False) if is_shared else None
        self.optimizer = Optimizer([p for p in objective.parameters() if p.requires_grad], optimizer)
        self.device = self.optimizer.rate.device
        self.loss_sums = torch.zeros(len(objective.names), device=self.device)
        self.steps = self.summed_from = self.uncaptured_steps = 0
        self.graph: torch.cuda.CUDAGraph | None = None

    def advance(self, rate: float) -> None:
        self.optimizer.rate.fill_(rate)
        if (
            self.device.type == "cuda"
            and self.uncaptured_steps == _STEPS_BEFORE_CAPTURE
            and not (self.graph or self.shared)
        ):
            self.graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graph):
                self.step()
        if self.graph is None:
            self.step()
            self.uncaptured_steps += 1
        else:
            self.graph.replay()
        self.steps += 1
        if self.steps % (_REFRESH_STEPS[self.device.type] if self.steps > 200 else 5) == 0:
            self.optimizer.refresh()

    def step(self) -> None:
        losses, gradients = self.gradients()
        self.optimizer.step(gradients)
        self.loss_sums += losses.detach()

    def gradients(self) -> tuple[torch.Tensor, tuple[torch.Tensor, ...]]:
        """The losses on a fresh batch, and the gradient of their sum."""
        parameters = self.optimizer.parameters
        if self.shared is None:
            losses = self.objective()
            return losses, torch.autograd.grad(losses.sum(), parameters, materialize_grads=True)
        self.shared.zero_grad()
        (losses := self.shared()).sum().backward()
        return losses, tuple(parameter.grad for parameter in parameters if parameter.grad is not None)

    def state(self) -> dict[str, Any]:
        tensors = [tensor.detach() for tensor in (self.loss_sums, *self.optimizer.parameters)]
        return {
            "tensors": tensors,
            "optimizer": self.optimizer.library.state_dict(),
            "at": (self.steps, self.summed_from),
        }

    @torch.no_grad()
    def restore(self, state: dict[str, Any]) -> None:
        for tensor, saved in zip((self.loss_sums, *self.optimizer.parameters), state["tensors"], strict=True):
            tensor.copy_(saved)
        self.optimizer.restore(state["optimizer"])
        self.steps, self.summed_from = state["at"]
        self.capture_anew()

    def capture_anew(self) -> None:
        """A graph holds the kernels and the optimiser's tensors that it was captured with."""
        self.graph, self.uncaptured_steps = None, 0

    def mean_losses(self) -> dict[str, float]:
        """The losses averaged over the steps since the last call."""
        means = (self.loss_sums / (self.steps - self.summed_from)).tolist()
        self.loss_sums.zero_()
        self.summed_from = self.steps
        return dict(zip(self.objective.names, means, strict=True))
