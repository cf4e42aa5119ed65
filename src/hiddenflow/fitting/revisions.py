"""Fit a field to what cameras recorded, in turns: their frames are worked out again from the field as it improves.

A revised frame is the field's own, plus the correction that the cameras' misfit calls for. The field can rest only
where no such correction is left. So it answers to the displacements, and the equations supply what those cannot show.
"""

from dataclasses import dataclass

import torch

from hiddenflow.fields import field_from
from hiddenflow.fitting.checkpoints import State
from hiddenflow.fitting.devices import choose_device
from hiddenflow.fitting.outcome import Start
from hiddenflow.fitting.recipe import Recipe
from hiddenflow.fitting.schedule import Budget
from hiddenflow.fitting.solver import Solver
from hiddenflow.fitting.team import Team
from hiddenflow.instruments.experiment import Experiment

STAGES = (0.3, 0.5, 0.7)  # shares of the budget; earlier the field is too poor a guess, and later too set
_FEWEST_STEPS = 1000  # before a revision
_SAMPLES_PER_STEP = 2000  # that a revision may take for each step since the last, so that it costs a tenth of those


@dataclass
class Revisions:
    """`guess` is the state of the field from which the frames were last revised."""

    recipe: Recipe
    window: Experiment
    partners: Team
    stages_passed: int = 0
    last_step: int = 0
    guess: State | None = None

    def is_due(self, solver: Solver) -> bool:
        if not self.recipe.revises or solver.is_finished:
            return False
        samples = sum(each.data.size for each in self.window.instruments if each.is_reconstructed)
        is_affordable = solver.stepper.steps - self.last_step >= max(_FEWEST_STEPS, samples / _SAMPLES_PER_STEP)
        return is_affordable and self.stages_passed < self._stage(solver) <= len(STAGES)

    def carried_on(self, solver: Solver, budget: Budget) -> Solver:
        """A solver of the revised window, in the state of `solver`."""
        self.stages_passed, self.last_step = self._stage(solver), solver.stepper.steps
        self.guess = solver.field.state()
        successor = self._solver(budget)
        successor.restore(solver.state())
        return successor

    def state(self) -> State:
        return {"revisions": [self.stages_passed, self.last_step, self.guess]} if self.guess else {}

    def resumed(self, state: State, budget: Budget) -> Solver:
        """From the state of a solver, joined with the one that this had then."""
        self.stages_passed, self.last_step, self.guess = state["revisions"]
        solver = self._solver(budget)
        solver.restore(state)
        return solver

    def _solver(self, budget: Budget) -> Solver:
        assert self.guess
        field = field_from(self.guess)
        assert isinstance(field, torch.nn.Module)
        field.to(choose_device(self.recipe.train.device))
        return self.recipe.solver(self.window.revised(field.evaluate), budget, Start(self.guess, {}), self.partners)

    def _stage(self, solver: Solver) -> int:
        """Beyond the last in the final fifth, in which the field could no longer follow."""
        [progress] = self.partners.greatest(solver.schedule.progress(solver.stepper.steps))
        return sum(progress >= stage for stage in (*STAGES, 0.8))
