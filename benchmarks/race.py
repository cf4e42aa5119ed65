"""Velocity error against wall time for hiddenflow and its peers, on the same data. Needs `.[benchmarks]`.

Each entrant runs in a process of its own. Its clock starts once the data is read and its library imported, and
includes preparation and compilation. Scoring is not counted. hiddenflow and the JAX baseline lower their learning rate
over their budget, so each of their points is a whole fit; the papers' recipes are scored as they go.
Classic Modulus takes part if $MODULUS_SYM_PYTHON names the Python of its environment.
"""

import argparse
import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from cases import CASES
from matplotlib.figure import Figure
from peer_task import Clock, Task

import hiddenflow
from hiddenflow.configure import configure
from hiddenflow.problem import pose

ENTRANTS = ("hiddenflow", "JAX baseline", "paper on PhysicsInformer", "paper in DeepXDE", "paper in classic Modulus")
TARGETS = {"plume2d": (30, 10), "cylinder": (5, 0.5)}
BUDGETS = (2, 4, 7, 12, 22, 40)


def curve_of(name, entrant, paper_seconds):
    if entrant.startswith("paper"):
        return enter(name, entrant, paper_seconds)
    enter(name, entrant, BUDGETS[2])  # warms the caches
    return [enter(name, entrant, seconds)[-1] for seconds in BUDGETS]


def enter(name, entrant, seconds):
    case = CASES[name]
    data, truth = case.inputs()
    problem = pose(configure([*case.overrides, f"train.max_seconds={seconds}", "train.device=cpu"]), data)

    def error(run):
        return case.velocity_error(hiddenflow.score(run, truth, case.ambient))

    if entrant == "hiddenflow":
        from hiddenflow.fitting.campaign import Campaign
        from hiddenflow.fitting.schedule import Budget
        from hiddenflow.results.assembly import finish

        clock, spans = Clock(seconds), [(0, len(problem.experiment.times))]
        campaign = Campaign(problem.experiment, problem.recipe, spans, Budget(seconds))
        campaign.run()
        clock.tick(lambda: error(finish(campaign, Path())))
        return clock.curve

    if entrant == "JAX baseline":
        import jax
        from peer_jax import train_in_jax as train

        jax.config.update("jax_compilation_cache_dir", str(Path.home() / ".cache" / "jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    elif "classic" in entrant:
        from peer_classic import train_in_classic as train
    else:
        import peer_torch

        train = peer_torch.train_in_deepxde if "DeepXDE" in entrant else peer_torch.train_on_informer
    task, clock = Task(problem), Clock(seconds)
    train(task, clock, lambda evaluate: error(task.as_run(evaluate, problem.system)))
    return clock.curve


def report(curves, picture):
    figure = Figure(figsize=(11, 4), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(curves), squeeze=False)[0], curves, strict=True):
        for entrant, curve in curves[name].items():
            axes.loglog(*zip(*curve, strict=True), marker=".", label=entrant)
        for target in TARGETS[name]:
            axes.axhline(target, color="grey", linewidth=0.5)
            arrivals = {e: next((t for t, error in c if error <= target), None) for e, c in curves[name].items()}
            for entrant, arrival in arrivals.items():
                (end, last), bound = curves[name][entrant][-1], ">" * (arrival is None)
                ratio = (arrival or end) / (arrivals["hiddenflow"] or float("nan"))
                timing = f"{bound}{arrival or end:.1f} s, {bound}{ratio:.1f}x"
                print(f"{name} {target} %, {entrant}: {timing}; ends at {last:.2f} %")
        axes.set(title=name, xlabel="wall time [s]", ylabel="velocity error [%]")
    axes.legend()
    figure.savefig(picture, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--paper-seconds", type=float, default=600, help="the budget of the papers' recipes")
    parser.add_argument("--peer", default="", help="race only the peers whose names hold this")
    parser.add_argument("--out", type=Path, default=Path("outputs/race.png"))
    options = parser.parse_args()
    peers = [
        e for e in ENTRANTS[1:] if options.peer in e and ("classic" not in e or "MODULUS_SYM_PYTHON" in os.environ)
    ]
    entrants = [ENTRANTS[0], *peers]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        curves = {
            name: {e: pool.submit(curve_of, name, e, options.paper_seconds).result() for e in entrants}
            for name in options.cases
        }
    options.out.with_suffix(".json").write_text(json.dumps(curves))
    report(curves, options.out)


if __name__ == "__main__":
    main()
