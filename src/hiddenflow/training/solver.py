"""The training loop of one network."""

import copy
import logging
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from hiddenflow.constraints.assembly import assemble
from hiddenflow.errors import HiddenflowError
from hiddenflow.problem import Problem
from hiddenflow.training.acceleration import cpu_kernels, keep_freed_memory, tensor_cores
from hiddenflow.training.checkpoints import State
from hiddenflow.training.compilation import Compilation
from hiddenflow.training.devices import choose_device
from hiddenflow.training.schedule import Budget, Schedule
from hiddenflow.training.sizing import choose_sizes, new_network
from hiddenflow.training.stepper import Stepper
from hiddenflow.training.team import Team
from hiddenflow.training.watch import ChangeWatch, HeldOutWatch

log = logging.getLogger(__name__)

_CHECK_STEPS = 100
_STEPS_BEFORE_NOISE = 400  # until the pattern is learnt, misfit says nothing about noise
_ROLLBACKS = 3
_LOWER_RATE = 0.3


@dataclass
class Start:
    """Weights to begin with: those of an earlier fit of the same flow, or of the window before."""

    weights: list[np.ndarray]
    coefficients: dict[str, float]
    is_same_flow: bool


class Solver:
    """Trains a network on a problem, alone or with `partners`. The budget's clock runs from `started`, or from now."""

    def __init__(
        self,
        problem: Problem,
        budget: Budget | None = None,
        start: Start | None = None,
        partners: Team | None = None,
        started: float | None = None,
    ) -> None:
        train = problem.settings.train
        budget = budget or Budget(train.max_seconds, train.max_steps)
        self.problem = problem = replace(problem, coefficients=start.coefficients) if start else problem
        self.partners = partners or Team()
        self.device = choose_device(train.device)
        self.sizes = choose_sizes(problem, self.device, budget)
        rate = train.learning_rate or self.sizes.learning_rate
        self.schedule = Schedule(
            rate, train.schedule, budget.seconds, self._max_steps(budget), started or time.monotonic()
        )
        torch.manual_seed(train.seed)
        self.network = new_network(problem, self.sizes)
        if start:
            self.network.holding(start.weights)
        assembly = assemble(problem, self.network, self.sizes.batch, self.sizes.pool)
        self.objective = assembly.objective.to(self.device, torch.float32)
        self.stepper = Stepper(self.objective, train.optimizer, is_shared=self.partners.size > 1)
        self.held_out = HeldOutWatch(assembly)
        gauge_free = [i for i, name in enumerate(problem.system.fields) if name != "p" or name in problem.data.fields]
        self.change = ChangeWatch(self.network, assembly.seen.points, gauge_free)
        kernels = cpu_kernels() if train.compile and self.device.type == "cpu" else None
        self.network.kernels, self.compiled = kernels or self.network.kernels, kernels is not None
        self.compilation = Compilation(self.objective) if train.compile and self.device.type == "cuda" else None
        # A full set of equations resists noise by itself, and its hidden fields improve long after the misfit stalls.
        self.can_fit_noise = len(problem.system.equations) < len(problem.system.fields) and not problem.hidden
        self.ended_by = "settling" if self.schedule.open_ended else "budget"
        self.history: list[dict[str, float]] = []
        self.interrupted_by = self.rollbacks = 0
        self.is_finished = False
        if start and start.is_same_flow:
            self.schedule.peak *= _LOWER_RATE
            self.held_out.update()
            self.held_out.estimate_noise(smoothing=1.0)
        self._draw_apart()

    def train(self, signal: Callable[[], int] = lambda: 0) -> Iterator[dict[str, float]]:
        """Train to the end, or until `signal` gives a number, yielding the losses and misfits at each check."""
        schedule, last_good, progress = self.schedule, self.state(), self.schedule.progress(self.stepper.steps)
        [progress] = self.partners.greatest(progress)
        keep_freed_memory()
        with tensor_cores(self.objective):
            finished = False
            while not finished:
                if self.compilation and not self.compiled and self.compilation.adopt(self.stepper.steps):
                    self.compiled = True
                    self.stepper.capture_anew()
                self.stepper.advance(schedule.rate(self.stepper.steps, progress))
                step = self.stepper.steps
                if step == 1:
                    schedule.begin_stepping()
                progress, received = self.partners.greatest(schedule.progress(step), signal())
                finished = progress >= 1
                is_due = finished or self._check_is_due(step)
                if (is_due or received) and not self._is_finite():
                    self._roll_back(last_good)
                    progress, finished = self.partners.greatest(schedule.progress(self.stepper.steps))[0], False
                elif is_due:
                    finished |= self._check(step, finished)
                    last_good = self.state()
                    self.is_finished = finished
                    yield self.history[-1]
                if received and not finished:
                    self.interrupted_by, self.ended_by = int(received), "interruption"
                    self.held_out.update(keep_best=False)
                    return
        if self.stepper.steps == 1 and schedule.max_steps != 1:
            raise HiddenflowError(f"train.max_seconds ran out during preparation, which took {schedule.elapsed:.1f} s")

    def _is_finite(self) -> bool:
        tensors = [self.stepper.loss_sums, *self.stepper.optimizer.parameters]
        return not self.partners.greatest(float(not all(tensor.isfinite().all() for tensor in tensors)))[0]

    def _roll_back(self, last_good: State) -> None:
        step, elapsed, rate = self.stepper.steps, self.schedule.elapsed, self.schedule.peak
        if (rollbacks := self.rollbacks + 1) > _ROLLBACKS:
            raise HiddenflowError(
                f"training diverged by step {step}, and again at lower rates; check the data's units and the fluid, "
                "or lower train.learning_rate"
            )
        self.restore(last_good)
        self.schedule.peak, self.rollbacks = _LOWER_RATE * rate, rollbacks
        self.schedule.started = time.monotonic() - elapsed
        log.warning(
            "The loss was not finite at step %d; going back to step %d at a lower rate.", step, self.stepper.steps
        )

    def _check_is_due(self, step: int) -> bool:
        """A small data set can be fitted to its noise within the first hundred steps."""
        is_early = step < 2 * _CHECK_STEPS and self.can_fit_noise
        return step % (_CHECK_STEPS // 10 if is_early else _CHECK_STEPS) == 0

    def _check(self, step: int, is_last: bool) -> bool:
        """Record what the watches see, and adjust to it; true if training should stop at once."""
        self.held_out.update()
        if step >= _STEPS_BEFORE_NOISE:
            self.held_out.estimate_noise()
        is_overfitted = self.can_fit_noise and (self.held_out.fitting_noise or (is_last and self.held_out.worse_checks))
        has_settled = self.schedule.open_ended and self.change.settled(step)
        is_overfitted, has_settled = map(bool, self.partners.greatest(bool(is_overfitted), has_settled))
        if is_overfitted:
            self.held_out.restore_best()
            self.ended_by = "held-out error"
        elif has_settled:
            self.schedule.wind_down(step)
        losses = {f"loss/{name}": value for name, value in self.stepper.mean_losses().items()}
        learnt = {f"inferred/{name}": self.coefficients()[name] for name in self.problem.settings.infer}
        self.history.append({"step": step, "seconds": self.schedule.elapsed, **losses, **self.misfits(), **learnt})
        return is_overfitted

    def _max_steps(self, budget: Budget) -> int | None:
        epochs = self.problem.settings.train.max_epochs
        if budget.steps or budget.seconds or not epochs:
            return budget.steps
        return epochs * math.ceil(self.problem.record.size * self.problem.data.measured.mean() / self.sizes.batch)

    def _draw_apart(self) -> None:
        """Partners share their pools of points, and each draws its own batches from them."""
        if not self.partners.leads:
            entropy = [self.problem.settings.train.seed, self.partners.rank, self.stepper.steps]
            torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))

    def _parts(self) -> dict[str, Any]:
        return {"stepper": self.stepper, "schedule": self.schedule, "held_out": self.held_out, "change": self.change}

    def state(self) -> State:
        """All that the next step depends on, beyond the problem."""
        state = {name: part.state() for name, part in self._parts().items()}
        random = [torch.get_rng_state(), *([torch.cuda.get_rng_state()] if self.device.type == "cuda" else [])]
        return copy.deepcopy(state) | {"random": random, "history": list(self.history), "rollbacks": self.rollbacks}

    def restore(self, state: State) -> None:
        for name, part in self._parts().items():
            part.restore(copy.deepcopy(state[name]))
        self.history, self.rollbacks = list(state["history"]), state["rollbacks"]
        torch.set_rng_state(state["random"][0])
        if self.device.type == "cuda" and len(state["random"]) > 1:
            torch.cuda.set_rng_state(state["random"][1])
        self._draw_apart()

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

    def results(self) -> State:
        """The network and how it came about."""
        summary = {
            **{"steps": self.stepper.steps, "seconds": self.schedule.elapsed, "ended_by": self.ended_by},
            **{"seconds_before_stepping": self.schedule.stepping_since, "batch": self.sizes.batch},
            **{"device": self.device.type, "compiled": self.compiled, "cuda_graph": self.stepper.graph is not None},
            **{
                "rollbacks": self.rollbacks,
                "samples": self.problem.data.size,
                **self.misfits(),
                **self.held_out.findings(self.problem),
            },
        }
        network = {"architecture": self.network.architecture, "weights": self.network.weights()}
        return network | {"coefficients": self.coefficients(), "summary": summary, "history": list(self.history)}
