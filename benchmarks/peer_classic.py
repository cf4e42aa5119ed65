"""The papers' recipes in classic Modulus Sym's `Solver`, run by the Python that `$MODULUS_SYM_PYTHON` names."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "modulus_sym"


def train_in_classic(task, clock, error):
    """Hand the task over in a folder, and score the weights that come back."""
    from peer_torch import BATCH, recipe

    from hiddenflow.fields.network import FieldNetwork

    sizes, activation, weight = recipe(task)
    coefficients = {"nu": task.nu, "rho": 1}
    if task.lift:
        coefficients |= {"alpha": task.alpha, "beta": 1, "ambient": 0, "g_x": -task.lift[0], "g_y": -task.lift[1]}
    shape = {"layers": len(sizes) - 2, "width": sizes[1], "activation": activation}
    plan = {"coefficients": coefficients, "shape": shape, "weight": weight, "batch": BATCH, "seconds": clock.seconds}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "plan.json").write_text(json.dumps(plan))
        measured = {task.fields[column]: values for column, values in zip(task.observed, task.targets.T, strict=True)}
        np.savez(folder / "data.npz", points=task.points, **measured)
        command = [os.environ["MODULUS_SYM_PYTHON"], Path(__file__).resolve()]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        for path in sorted(folder.glob("at_*.npz")):
            network = FieldNetwork(sizes[0], sizes[-1], frequency=1.0, **shape).holding(
                {"weights": list(np.load(path).values())}
            )
            clock.curve.append((float(path.stem[3:]), error(lambda x, network=network: network.evaluate(x)[0])))


def main():
    sys.path.append(str(EXAMPLE))
    import classic
    from modulus.sym.hydra.utils import compose
    from modulus.sym.solver import Solver

    plan, data, started = json.loads(Path("plan.json").read_text()), dict(np.load("data.npz")), time.monotonic()
    cfg = compose("config", os.path.relpath(EXAMPLE / "conf", Path(__file__).resolve().parent))
    cfg.network_dir, cfg.training.max_steps, cfg.scheduler.decay_rate = "network", 10**9, 1.0
    pde = classic.PlanarFlow(plan["coefficients"])
    network = classic.perceptron(pde, **plan["shape"])
    nodes = classic.nodes_of(pde, network)
    domain = classic.fit_domain(pde, nodes, data.pop("points"), data, plan["weight"], plan["batch"])

    class TimedSolver(Solver):
        due = 0.0

        def compute_losses(self, step):
            if (now := time.monotonic() - started) >= min(self.due, plan["seconds"]):
                np.savez(f"at_{now:09.2f}.npz", *classic.weights_of(network))
                self.due = 1.2 * now
            if now >= plan["seconds"]:
                sys.exit()
            return super().compute_losses(step)

    TimedSolver(cfg, domain).solve()


if __name__ == "__main__":
    main()
