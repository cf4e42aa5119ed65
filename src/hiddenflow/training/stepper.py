"""One training step, with no exchange between host and device; on CUDA it is replayed from a graph."""

import torch

from hiddenflow.constraints.objective import Objective
from hiddenflow.training.optimizers import Optimizer

_STEPS_BEFORE_CAPTURE = 3
_REFRESH_STEPS = {"cpu": 10, "cuda": 40}


class Stepper:
    def __init__(self, objective: Objective, optimizer: str) -> None:
        self.objective = objective
        self.optimizer = Optimizer([p for p in objective.parameters() if p.requires_grad], optimizer)
        self.device = self.optimizer.rate.device
        self.loss_sums = torch.zeros(len(objective.names), device=self.device)
        self.steps = self.summed_from = 0
        self.graph: torch.cuda.CUDAGraph | None = None

    def advance(self, rate: float) -> None:
        self.optimizer.rate.fill_(rate)
        if self.device.type == "cuda" and self.steps == _STEPS_BEFORE_CAPTURE:
            self.graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graph):
                self.step()
        if self.graph is None:
            self.step()
        else:
            self.graph.replay()
        self.steps += 1
        if self.steps % (_REFRESH_STEPS[self.device.type] if self.steps > 200 else 5) == 0:
            self.optimizer.refresh()

    def step(self) -> None:
        losses = self.objective()
        self.optimizer.step(torch.autograd.grad(losses.sum(), self.optimizer.parameters, materialize_grads=True))
        self.loss_sums += losses.detach()

    def mean_losses(self) -> dict[str, float]:
        """The losses averaged over the steps since the last call."""
        means = (self.loss_sums / (self.steps - self.summed_from)).tolist()
        self.loss_sums.zero_()
        self.summed_from = self.steps
        return dict(zip(self.objective.names, means, strict=True))
