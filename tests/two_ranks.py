"""Under `torchrun`: compare the ranks' shared gradient with one process's on their batches joined."""

import json

import torch
import torch.distributed as dist
from flows import VISCOUS, vortices

from hiddenflow.configure import configure
from hiddenflow.fitting.team import Team
from hiddenflow.fitting.terms.sampler import Batch
from hiddenflow.problem import pose


def gradient(solver, batches):
    for term, batch in zip(solver.objective.terms, batches, strict=True):
        term.draw = lambda batch=batch: batch
    return torch.cat([part.flatten() for part in solver.stepper.gradients()[1]])


team = Team.assemble("cpu")
problem = pose(configure(["case=piv", *VISCOUS, "infer=[nu]", "train.max_steps=1", "train.batch=64"]), vortices())
together = problem.recipe.solver(problem.experiment, partners=team)
mine = [term.draw() for term in together.objective.terms]
dist.all_gather_object(everyones := [None] * team.size, mine)
shared = gradient(together, mine)
if team.leads:
    joined = [Batch(*map(torch.cat, zip(*batches, strict=True))) for batches in zip(*everyones, strict=True)]
    alone = gradient(problem.recipe.solver(problem.experiment), joined)
    error = float((shared - alone).norm() / alone.norm())
    differ = not torch.equal(everyones[0][0].rows, everyones[1][0].rows)
    print(json.dumps({"batches_differ": differ, "gradient_error": error}))
dist.barrier()
