"""Time one residual step, forward and backward: 3-D Boussinesq on the espresso paper's 10 x 150 tanh network.

All three compute the same loss on the same weights in single precision, which is checked. Needs `.[benchmarks]`.
"""

import argparse
import statistics
import time

import numpy as np
import peer_torch
import torch
from peer_task import Task

from hiddenflow.configure import configure
from hiddenflow.fields.network import FieldNetwork
from hiddenflow.fitting.acceleration import cpu_kernels, keep_freed_memory
from hiddenflow.fitting.compilation import compiled_kernels
from hiddenflow.fitting.residuals import Residuals, magnitudes
from hiddenflow.physics.channels import Channels
from hiddenflow.problem import pose


def espresso_problem():
    """Any temperature will do: the preset fixes the scales, and only residuals are timed."""
    axis = np.linspace(0, 0.13, 4)
    temperature = 293.15 + np.random.default_rng(0).random((4, 4, 4, 4))
    problem = pose(
        configure(["case=espresso_paper", "scales.temperature=45.05"]), dict.fromkeys("tzyx", axis) | {"T": temperature}
    )
    problem.experiment.physics.scales.offset["T"] = problem.coefficients["ambient"]
    return problem


def entrants(points):
    """For each entrant, a function that returns the loss and its gradients."""
    problem, device = espresso_problem(), points.device
    task, channels = Task(problem), Channels.for_system(problem.system)
    plain = peer_torch.perceptron(*peer_torch.recipe(task)[:2]).to(device)
    network = FieldNetwork(4, 5, 10, 150, "tanh", 1.0).to(device)
    for ours, theirs in zip(network.layers, plain[::2], strict=True):
        ours.data = torch.cat([theirs.weight, theirs.bias[:, None]], dim=1).detach()
    network.kernels = compiled_kernels() if points.is_cuda else cpu_kernels()
    physics = (problem.system, problem.experiment.physics.scales, problem.coefficients)
    residuals = Residuals(*physics, channels).to(device, torch.float32)
    sizes = torch.tensor(magnitudes(*physics), device=device)

    def head(jets):
        return (residuals(points, jets) / sizes[:, None]).square().mean(1).sum()

    head = torch.compile(head) if points.is_cuda else head
    informer, in_deepxde = peer_torch.informer_loss(task, plain, device), peer_torch.deepxde_residuals(task)

    def deepxde():
        import deepxde as dde

        x = points.clone().requires_grad_()
        loss = sum(residual.square().mean() for residual in in_deepxde(x, plain(x)))
        dde.grad.clear()
        return loss

    def with_gradients(loss, model):
        def step():
            value = loss()
            torch.autograd.grad(value, list(model.parameters()))
            return value.detach()

        return step

    ours = with_gradients(lambda: head(network.jets(points, channels)), network)
    return {
        "hiddenflow": captured(ours) if points.is_cuda else ours,
        "PhysicsInformer": with_gradients(lambda: informer(points), plain),
        "DeepXDE": with_gradients(deepxde, plain),
    }


def captured(step):
    for _ in range(3):
        step()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        loss = step()
    return lambda: (graph.replay(), loss, step)[1]  # holding `step` keeps the captured tensors alive


def compare(device, count, repeats):
    keep_freed_memory()  # for every entrant alike
    torch.manual_seed(0)
    steps = entrants(torch.rand(count, 4, device=device) * 2 - 1)
    losses = [step().item() for step in steps.values()]
    np.testing.assert_allclose(losses, losses[0], rtol=1e-3)
    seconds = {name: [] for name in steps}
    for _ in range(repeats):
        for name, step in steps.items():
            start = time.perf_counter()
            step().item()
            seconds[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        print(f"{device}, {count} points, {name}: {1e3 * median:.1f} ms, {median / medians['hiddenflow']:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--points", type=int, default=2048)
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    compare(options.device, options.points, options.repeats)
