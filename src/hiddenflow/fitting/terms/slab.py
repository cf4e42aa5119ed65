"""The equations in a slab around a measured plane, where hidden motion through it could explain almost anything."""

import numpy as np
import torch
from torch import Tensor

from hiddenflow.fitting.terms import weights
from hiddenflow.fitting.terms.interior import PointwiseInteriorConstraint, weighted_points
from hiddenflow.fitting.terms.stage import Stage
from hiddenflow.fitting.terms.term import Term

_CALM_VORTICITY = 0.2  # of its RMS; with more, the edges of a wake would be held to be 2-D


class SlabConstraint(PointwiseInteriorConstraint):
    """The equations, and a weak pull towards a 2-D flow, which is the loss `level`.

    Both count for more where the fluid hardly turns. What a plane cannot explain lies in its eddies and boundary
    layers, and even weights would spread that over the pressure of the whole view.
    """

    level: Tensor

    def __init__(self, stage: Stage, points: np.ndarray) -> None:
        super().__init__(stage, points, weights.of_equations(stage))
        system = stage.physics.system
        self.names = [*self.names, "level"]
        self.first_hidden, self.has_w = len(system.fields), "w" in system.fields
        self.along_x, self.along_y = (stage.channels.index(system.axes)[axis,] for axis in "xy")
        brevity = weights.brevity(stage.experiment)
        self.weights *= torch.tensor([brevity if name in system.momentum else 1.0 for name in system.equations])
        self.hold(level=[brevity * (weights.LEVEL_WITH_W if self.has_w else weights.LEVEL)])

    def forward(self, points: Tensor, jets: Tensor) -> Tensor:
        turning = self._turning(jets.detach())
        trust = 1 + weights.WHERE_CALM / (1 + turning / (_CALM_VORTICITY**2 * turning.mean() + 1e-12))
        relative = (self.residuals(points, jets) / self.magnitudes[:, None]).view(len(self.weights), -1, len(points))
        hidden = jets[0, :, self.first_hidden :].square().sum(dim=1)
        return trust * torch.cat([self.weights[:, None] * relative.square().mean(dim=1), self.level * hidden[None]])

    def _turning(self, jets: Tensor) -> Tensor:
        """The squared vorticity, as far as it is measured. Stereo also shows eddies that lie in the plane."""
        (u_x, v_x, w_x), (u_y, v_y, w_y) = jets[self.along_x, :, :3].unbind(1), jets[self.along_y, :, :3].unbind(1)
        in_plane = w_x**2 + w_y**2 + (u_x + v_y) ** 2 if self.has_w else 0
        return (v_x - u_y) ** 2 + in_plane


def slab_equations(stage: Stage) -> list[Term]:
    return [SlabConstraint(stage, weighted_points(stage))]
