"""The papers' recipes on PhysicsNeMo's `PhysicsInformer` and in DeepXDE."""

import os
from itertools import pairwise

import torch
from physicsnemo.sym import PhysicsInformer
from sympy import Symbol

from hiddenflow.equations.pdes import Boussinesq, HeatTransport, NavierStokes

os.environ["DDE_BACKEND"] = "pytorch"
BATCH = 2048


class Sine(torch.nn.Module):
    def forward(self, z):
        return z.sin()


def recipe(task):
    """The layer sizes, activation and data weight of the paper that treats this kind of flow."""
    width, activation, weight = (150, "tanh", 100.0) if task.lift else (96, "sin", 1.0)
    return [len(task.axes), *[width] * 10, len(task.fields)], activation, weight


def perceptron(sizes, activation):
    layers = []
    for before, after in pairwise(sizes):
        layers += [torch.nn.Linear(before, after), torch.nn.Tanh() if activation == "tanh" else Sine()]
        torch.nn.init.xavier_normal_(layers[-2].weight)
        torch.nn.init.zeros_(layers[-2].bias)
    return torch.nn.Sequential(*layers[:-1])


def informer_loss(task, network, device="cpu"):
    """A function from points to the residual loss. `PhysicsInformer` leaves time derivatives to its caller."""
    pde = Boussinesq(task.dim) if task.lift else NavierStokes(task.dim)
    pde.equations |= HeatTransport(task.dim).equations if task.lift else {}
    numbers = {"nu": task.nu, "alpha": task.alpha, "rho": 1, "beta": 1, "ambient": 0}
    for name, value in (numbers | {f"g_{axis}": -lift for axis, lift in zip("xyz", task.lift, strict=False)}).items():
        pde.subs(Symbol(name), value)
    informer = PhysicsInformer(list(pde.equations), pde, "autodiff", device=device)

    def loss(points):
        t, space = (part.clone().requires_grad_() for part in (points[:, :1], points[:, 1:]))
        fields = dict(zip(task.fields, network(torch.cat([t, space], dim=1)).split(1, dim=1), strict=True))
        rates = {
            f"{n}__t": torch.autograd.grad(f.sum(), t, create_graph=True)[0] for n, f in fields.items() if n != "p"
        }
        return sum(r.square().mean() for r in informer.forward({"coordinates": space} | fields | rates).values())

    return loss


def deepxde_residuals(task):
    import deepxde as dde

    space = range(1, task.dim + 1)

    def residuals(x, y):
        def transport(i, diffusivity):
            advection = sum(y[:, j - 1 : j] * dde.grad.jacobian(y, x, i, j) for j in space)
            diffusion = sum(dde.grad.hessian(y, x, component=i, i=j, j=j) for j in space)
            return dde.grad.jacobian(y, x, i, 0) + advection - diffusivity * diffusion

        equations = [sum(dde.grad.jacobian(y, x, j - 1, j) for j in space)]
        for j in space:
            buoyancy = task.lift[j - 1] * y[:, -1:] if task.lift else 0
            equations.append(transport(j - 1, task.nu) + dde.grad.jacobian(y, x, task.dim, j) - buoyancy)
        return [*equations, transport(task.dim + 1, task.alpha)] if task.lift else equations

    return residuals


def train_on_informer(task, clock, error):
    sizes, activation, weight = recipe(task)
    network = perceptron(sizes, activation)
    residual_loss = informer_loss(task, network)
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)
    points, targets, lower, upper = map(torch.as_tensor, (task.points, task.targets, task.lower, task.upper))
    while clock.elapsed < clock.seconds:
        rows = torch.randint(len(points), (BATCH,))
        misfit = (network(points[rows])[:, task.observed] - targets[rows]).square().mean()
        optimizer.zero_grad()
        (weight * misfit + residual_loss(lower + (upper - lower) * torch.rand(BATCH, len(lower)))).backward()
        optimizer.step()
        clock.tick(lambda: error(torch.no_grad()(lambda x: network(torch.as_tensor(x)))))


def train_in_deepxde(task, clock, error):
    import deepxde as dde

    sizes, activation, weight = recipe(task)
    measured = dde.icbc.PointSetBC(task.points, task.targets, task.observed, batch_size=BATCH)
    box = dde.geometry.Hypercube(task.lower, task.upper)
    data = dde.data.PDE(box, deepxde_residuals(task), [measured], BATCH, train_distribution="pseudo", num_test=16)
    model = dde.Model(data, dde.nn.FNN(sizes, activation, "Glorot normal"))
    model.compile("adam", lr=1e-3, loss_weights=[1] * len(task.fields) + [weight], verbose=0)

    class Timer(dde.callbacks.Callback):
        def on_batch_end(self):
            clock.tick(lambda: error(model.predict))
            model.stop_training = clock.elapsed >= clock.seconds

    callbacks = [dde.callbacks.PDEPointResampler(period=1, bc_points=True), Timer()]
    model.train(iterations=10**9, display_every=10**9, callbacks=callbacks, verbose=0)
