"""Library optimisers, arranged so that a CUDA graph can capture their step."""

import sys
from typing import Any

import torch
from torch import Tensor

BETAS = (0.95, 0.99)  # longer memories average the batches better, and lag behind the weights


class Optimizer:
    """Adam or SOAP with the learning rate in a tensor.

    The library optimiser steps zeroed stand-ins at a rate of one, which leaves its direction in them. SOAP's bases
    are renewed by `refresh`, outside the step, because the library replaces tensors when it does so itself.
    """

    def __init__(self, parameters: list[Tensor], kind: str) -> None:
        self.parameters, self.kind = parameters, kind
        self.directions = [torch.zeros_like(parameter) for parameter in parameters]
        self.rate = parameters[0].new_zeros(())
        self.library: Any
        if kind == "adam":
            self.library = torch.optim.Adam(self.directions, lr=1.0, capturable=self.rate.is_cuda)
        else:
            from pytorch_optimizer import SOAP

            self.library = SOAP(
                self.directions, 1.0, BETAS, weight_decay=0.0, precondition_frequency=sys.maxsize, correct_bias=False
            )

    def restore(self, state: dict[str, Any]) -> None:
        """The state may come from another device, and `capturable` must suit this one."""
        own = {"capturable": self.rate.is_cuda} if self.kind == "adam" else {}
        self.library.load_state_dict(state | {"param_groups": [group | own for group in state["param_groups"]]})

    @torch.no_grad()
    def step(self, gradients: tuple[Tensor, ...]) -> None:
        for direction, gradient in zip(self.directions, gradients, strict=True):
            direction.zero_().grad = gradient
        if self.kind == "soap":
            torch.nn.utils.clip_grad_norm_(self.directions, 1.0)
        self.library.step()
        for parameter, direction in zip(self.parameters, self.directions, strict=True):
            parameter.addcmul_(direction, self.rate)

    @torch.no_grad()
    def refresh(self) -> None:
        if self.kind != "soap":
            return
        for state in self.library.state.values():
            renewed = dict(state)
            for basis, new in zip(state["Q"], self.library.get_orthogonal_matrix_qr(renewed), strict=True):
                if len(basis):
                    basis.copy_(new)
            state["exp_avg_sq"].copy_(renewed["exp_avg_sq"])
