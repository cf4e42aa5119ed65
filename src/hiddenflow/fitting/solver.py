"""The training loop of one field."""

import copy
import logging
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.fitting.acceleration import cpu_kernels, keep_freed_memory, tensor_cores
from hiddenflow.fitting.checkpoints import State
from hiddenflow.fitting.compilation import Compilation
from hiddenflow.fitting.effort import Effort, flat_misfits
from hiddenflow.fitting.objective import Objective
from hiddenflow.fitting.schedule import Schedule
from hiddenflow.fitting.stepper import Stepper
from hiddenflow.fitting.team import Team
from hiddenflow.fitting.terms.pointwise import PointwiseConstraint
from hiddenflow.fitting.watch import ChangeWatch, HeldOutWatch

log = logging.getLogger(__name__)

_CHECK_STEPS = 100  # a check costs about two steps
STEPS_BEFORE_NOISE = 400  # until the pattern is learnt, misfit says nothing about noise
_ROLLBACKS = 3  # by then the rate is a fortieth of its first, and the cause lies elsewhere
_LOWER_RATE = 0.3  # for weights that are already good; more would undo them


class Solver:
    """Lowers an objective's loss over a schedule, alone or with `partners`.

    An open schedule ends when the outputs `settled_by` stop changing. A field that `can_fit_noise` is stopped when
    it begins to.
    """

    def __init__(
        self,
        objective: Objective,
        schedule: Schedule,
        optimizer: str,
        *,
        settled_by: list[int],
        can_fit_noise: bool,
        accelerates: bool,
        partners: Team,
    ) -> None:
        self.objective, self.field, self.schedule, self.partners = objective, objective.field, schedule, partners
        self.stepper = Stepper(objective, optimizer, is_shared=partners.size > 1)
        self.device, self.seed, self.can_fit_noise = self.stepper.device, torch.initial_seed(), can_fit_noise
        self.misfits = [term for term in objective.terms if isinstance(term, PointwiseConstraint)]
        if not self.misfits:
            raise HiddenflowError("no measurement lies in the fluid; check geometry.bounds and geometry.solids")
        self.held_out = HeldOutWatch(self.field, self.misfits)
        self.change = ChangeWatch(self.field, self.misfits[0].seen.points, settled_by)
        kernels = cpu_kernels() if accelerates and self.device.type == "cpu" else None
        self.field.kernels, self.compiled = kernels or self.field.kernels, kernels is not None
        self.compilation = Compilation(objective) if accelerates and self.device.type == "cuda" else None
        self.ended_by = "settling" if schedule.open_ended else "budget"
        self.history: list[dict[str, float]] = []
        self.interrupted_by = self.rollbacks = 0
        self.is_finished = False
        self._draw_apart()

    def refine(self) -> None:
        """Take the field as one that was fitted to these terms before."""
        self.schedule.peak *= _LOWER_RATE
        self.held_out.update()
        self.held_out.estimate_noise()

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
        for sampler in self.objective.samplers:
            sampler.renew()
        if step >= STEPS_BEFORE_NOISE:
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
        entry = losses | flat_misfits(self.held_out.misfits(), ("seen", "held_out")) | self.objective.learnt()
        self.history.append({"step": step, "seconds": self.schedule.elapsed, **entry})
        return is_overfitted

    def _draw_apart(self) -> None:
        """Partners share their pools of points, and each draws its own batches from them."""
        if not self.partners.leads:
            entropy = [self.seed, self.partners.rank, self.stepper.steps]
            torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))

    def _parts(self) -> dict[str, Any]:
        return {"stepper": self.stepper, "schedule": self.schedule, "held_out": self.held_out, "change": self.change}

    def state(self) -> State:
        """All that the next step depends on, beyond its terms."""
        state = {name: part.state() for name, part in self._parts().items()}
        state["samplers"] = [sampler.state() for sampler in self.objective.samplers]
        random = [torch.get_rng_state(), *([torch.cuda.get_rng_state()] if self.device.type == "cuda" else [])]
        return copy.deepcopy(state) | {"random": random, "history": list(self.history), "rollbacks": self.rollbacks}

    def restore(self, state: State) -> None:
        for name, part in self._parts().items():
            part.restore(copy.deepcopy(state[name]))
        samplers = state.get("samplers", ())  # a checkpoint of version 0.5 has none, and goes on with even draws
        for sampler, saved in zip(self.objective.samplers, samplers, strict=False):
            sampler.restore(saved)
        self.history, self.rollbacks = list(state["history"]), state["rollbacks"]
        torch.set_rng_state(state["random"][0])
        if self.device.type == "cuda" and len(state["random"]) > 1:
            torch.cuda.set_rng_state(state["random"][1])
        self._draw_apart()

    def effort(self) -> Effort:
        return Effort(
            *(self.stepper.steps, self.schedule.elapsed, self.ended_by, self.device.type, list(self.history)),
            misfits=self.held_out.misfits(),
            seconds_before_stepping=self.schedule.stepping_since,
            batch=sum(term.batch for term in self.objective.on_jets or self.objective.on_values),
            compiled=self.compiled,
            cuda_graph=self.stepper.graph is not None,
            rollbacks=self.rollbacks,
            outlier_share=self.held_out.outlier_share(),
        )
