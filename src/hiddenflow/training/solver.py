"""The training loop."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from hiddenflow.constraints.assembly import assemble
from hiddenflow.errors import HiddenflowError
from hiddenflow.problem import Problem
from hiddenflow.training.acceleration import accelerated, should_compile
from hiddenflow.training.schedule import Schedule
from hiddenflow.training.sizing import choose_device, choose_sizes, new_network
from hiddenflow.training.stepper import Stepper
from hiddenflow.training.watch import ChangeWatch, HeldOutWatch

_CHECK_STEPS = 100
_STEPS_BEFORE_NOISE = 400  # until the pattern is learnt, misfit says nothing about noise


class Solver:
    """Trains a new network on a problem. The budget's clock starts when the solver is made."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        train = problem.settings.train
        self.device = choose_device(train.device)
        self.sizes = choose_sizes(problem, self.device)
        rate = train.learning_rate or self.sizes.learning_rate
        self.schedule = Schedule(rate, train.schedule, train.max_seconds, self._max_steps())
        torch.manual_seed(train.seed)
        self.network = new_network(problem, self.sizes)
        assembly = assemble(problem, self.network, self.sizes.batch, self.sizes.pool)
        self.objective = assembly.objective.to(self.device, torch.float32)
        self.stepper = Stepper(self.objective, train.optimizer)
        self.held_out = HeldOutWatch(assembly)
        gauge_free = [i for i, name in enumerate(problem.system.fields) if name != "p" or name in problem.data.fields]
        self.change = ChangeWatch(self.network, assembly.seen.points, gauge_free)
        self.compiled = should_compile(train.compile, train.max_seconds, self.schedule.max_steps)
        # A full set of equations resists noise by itself, and its hidden fields improve long after the misfit stalls.
        self.can_fit_noise = len(problem.system.equations) < len(problem.system.fields)
        self.ended_by = "settling" if self.schedule.open_ended else "budget"

    def train(self) -> Iterator[dict[str, float]]:
        """Train to the end, yielding the mean losses at each check."""
        stepper, schedule = self.stepper, self.schedule
        with accelerated(self.objective, self.compiled):
            finished = False
            while not finished:
                stepper.advance(schedule.rate(stepper.steps))
                if stepper.steps == 1:
                    schedule.begin_stepping()
                finished = schedule.progress(stepper.steps) >= 1
                if finished or self._check_is_due(stepper.steps):
                    losses = stepper.mean_losses()
                    if not math.isfinite(sum(losses.values())):
                        raise HiddenflowError(
                            f"training diverged by step {stepper.steps}; check the data's units and the fluid, "
                            "or lower train.learning_rate"
                        )
                    finished |= self._check(stepper.steps, finished)
                    yield losses
        if stepper.steps == 1 and schedule.max_steps != 1:
            raise HiddenflowError(f"train.max_seconds ran out during preparation, which took {schedule.elapsed:.1f} s")

    def _check_is_due(self, step: int) -> bool:
        """A small data set can be fitted to its noise within the first hundred steps."""
        is_early = step < 2 * _CHECK_STEPS and self.can_fit_noise
        return step % (_CHECK_STEPS // 10 if is_early else _CHECK_STEPS) == 0

    def _check(self, step: int, is_last: bool) -> bool:
        """Adjust to what the watches see; true if training should stop at once."""
        self.held_out.update()
        if step >= _STEPS_BEFORE_NOISE:
            self.held_out.estimate_noise()
        if self.can_fit_noise and (self.held_out.fitting_noise or (is_last and self.held_out.worse_checks)):
            self.held_out.restore_best()
            self.ended_by = "held-out error"
            return True
        if self.schedule.open_ended and self.change.settled(step):
            self.schedule.wind_down(step)
        return False

    def _max_steps(self) -> int | None:
        train = self.problem.settings.train
        if train.max_steps or train.max_seconds or not train.max_epochs:
            return train.max_steps
        return train.max_epochs * math.ceil(self.problem.data.measured().sum() / self.sizes.batch)

    def coefficients(self) -> dict[str, float]:
        """The equations' coefficients, with the inferred ones as they now stand."""
        interior = self.objective.interior
        learnt = interior.residuals.coefficients() if interior else {}
        return self.problem.coefficients | {name: learnt[name].item() for name in self.problem.settings.infer}

    def misfits(self) -> dict[str, float]:
        """The RMS misfit of each observed field in the user's units, on samples seen and held out."""
        errors = {"misfit_seen": self.held_out.seen_error, "misfit_held_out": self.held_out.held_out_error}
        return {
            f"{kind}/{name}": math.sqrt(error) * self.problem.scales.unit[name]
            for kind, values in errors.items()
            for name, error in zip(self.problem.data.fields, values, strict=True)
            if np.isfinite(error)
        }

    def summary(self) -> dict[str, Any]:
        return {
            **{"steps": self.stepper.steps, "seconds": self.schedule.elapsed, "ended_by": self.ended_by},
            **{"seconds_before_stepping": self.schedule.stepping_since, "batch": self.sizes.batch},
            **{"device": self.device.type, "compiled": self.compiled, "cuda_graph": self.stepper.graph is not None},
            **self.misfits(),
        }
